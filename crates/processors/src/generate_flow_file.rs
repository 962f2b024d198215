use millrace_sdk::prelude::*;

/// Makes one FlowFile at each time of its `schedule`, by default every minute.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GenerateFlowFile {
    /// The content, which may use the `attributes`. By default it is empty.
    #[schemars(extend("multiline" = true))]
    text: Option<Expr>,
    /// Attributes to give it.
    #[serde(default)]
    attributes: IndexMap<String, Expr>,
}

routes! {
    /// The new FlowFile.
    Success = "success",
}

impl Definition for GenerateFlowFile {
    const INFO: Info = Info::new("GenerateFlowFile", ROUTES)
        .listed(Category::Other, "timer schedule cron tick inject sample test start")
        .scheduled(Span::seconds(60))
        .writes(&["*"])
        .examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        Ok(Processor::transform(self))
    }
}

impl Transform for GenerateFlowFile {
    fn run(&self, tick: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let mut file = tick.clone();
        for (name, value) in &self.attributes {
            file.set(name, value.evaluate(tick)?);
        }
        if let Some(text) = &self.text {
            file.content = crate::document::store(text.evaluate(&file)?.into_owned(), out)?;
        }
        Ok(out.send(Route::Success, file))
    }
}

const EXAMPLES: &[Example] = &[example(
    "text and attributes",
    "{text: 'to ${city}', attributes: {city: Cork}}",
    "",
    "success (city=Cork): to Cork",
)];
