use std::io::Read;

use millrace_sdk::prelude::*;

/// Writes a line to the server's log for each FlowFile, with its attributes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LogAttribute {
    /// The attributes to log: names, or regular expressions that match whole names. By default all.
    #[serde(default)]
    attributes: Vec<Pattern>,
    /// Attributes to leave out, named in the same way.
    #[serde(default)]
    except: Vec<Pattern>,
    /// Text for the start of the line.
    prefix: Option<Expr>,
    /// Logs the start of the content too, up to 4 kB.
    #[serde(default)]
    content: bool,
    /// The line's level. By default `info`.
    level: Option<Level>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

routes! {
    /// The FlowFile, unchanged.
    Success = "success",
}

const CONTENT_BYTES: u64 = 4000;

struct Logger {
    settings: LogAttribute,
    name: String,
}

impl Definition for LogAttribute {
    const INFO: Info = Info::new("LogAttribute", ROUTES)
        .listed(Category::Other, "log debug print console inspect")
        .sink()
        .examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        build.works_in_order = true;
        Ok(Processor::transform(Logger { settings: self, name: build.name.into() }))
    }
}

impl Transform for Logger {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let LogAttribute { attributes: wanted, except, prefix, content, level } = &self.settings;
        let mut attributes = file.attributes();
        let has = |patterns: &[Pattern], name: &str| patterns.iter().any(|pattern| pattern.matches(name) == Ok(true));
        attributes.retain(|name, _| (wanted.is_empty() || has(wanted, name)) && !has(except, name));
        let prefix = prefix.as_ref().map(|prefix| prefix.evaluate(file)).transpose()?.map(tracing::field::debug);
        let mut start = Vec::new();
        if *content {
            file.content.reader()?.take(CONTENT_BYTES).read_to_end(&mut start)?;
        }
        // Printed as `Debug`, so that data cannot end the line and forge another.
        let content = content.then(|| tracing::field::debug(String::from_utf8_lossy(&start)));
        let (processor, size) = (&self.name, file.content.len());
        match level.unwrap_or(Level::Info) {
            Level::Debug => tracing::debug!(%processor, prefix, size, ?attributes, content),
            Level::Info => tracing::info!(%processor, prefix, size, ?attributes, content),
            Level::Warn => tracing::warn!(%processor, prefix, size, ?attributes, content),
            Level::Error => tracing::error!(%processor, prefix, size, ?attributes, content),
        }
        Ok(out.forward(Route::Success, file))
    }
}

const EXAMPLES: &[Example] =
    &[example("passes it on", "{attributes: [id], level: debug}", "(id=7) a", "success (id=7): a")];
