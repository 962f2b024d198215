use millrace_sdk::prelude::*;

/// Sets and deletes attributes. Every expression sees the attributes as they came in.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateAttribute {
    /// Each attribute's name and new value.
    #[serde(default)]
    set: IndexMap<String, Expr>,
    /// Attributes to delete: names, or regular expressions that match whole names. Those in `set` stay.
    #[serde(default)]
    delete: Vec<Pattern>,
}

routes! {
    /// The FlowFile with its new attributes.
    Success = "success",
}

impl Definition for UpdateAttribute {
    const INFO: Info = Info::new("UpdateAttribute", ROUTES)
        .listed(Category::Attributes, "set variable metadata rename delete compute")
        .writes(&["*"])
        .examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        Ok(Processor::transform(self))
    }
}

impl Transform for UpdateAttribute {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let mut updated = file.clone();
        if !self.delete.is_empty() {
            let mut names = Vec::new();
            file.each_written(&mut |name, _| names.push(Text::new(name)));
            for (name, pattern) in names.iter().flat_map(|name| self.delete.iter().map(move |pattern| (name, pattern)))
            {
                if pattern.matches(name)? {
                    updated.remove(name);
                }
            }
        }
        for (name, value) in &self.set {
            updated.set(name, value.evaluate(file).map_err(|error| Fault::Bad(format!("`{name}`: {error}")))?);
        }
        Ok(out.send(Route::Success, updated))
    }
}

const EXAMPLES: &[Example] = &[
    example("a swap", "set: {a: '${b}', b: '${a}'}", "(a=1; b=00420) x", "success (a=00420; b=1): x"),
    example(
        "keeping one of those deleted",
        "{delete: 'tmp\\..*', set: {id: '${tmp.id}'}}",
        "(tmp.id=7) x",
        "success (id=7): x",
    ),
    example("a value that cannot be computed", "set: {half: '${n:divide(0)}'}", "(n=4) x", "failure: `half`"),
];
