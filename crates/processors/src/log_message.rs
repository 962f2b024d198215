use millrace_sdk::{plan::Secrets, prelude::*};

/// Writes a message to the server's log for each FlowFile, on one line and with secrets masked.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LogMessage {
    /// The message, such as `order ${id} is late`. It is cut at 16,000 characters.
    message: Option<Expr>,
    /// `trace`, `debug`, `info`, `warn` or `error`, or an expression that gives one. If that gives anything else, `info`.
    #[serde(default = "default_level")]
    level: Expr,
}

fn default_level() -> Expr {
    Expr::fixed("info")
}

routes! {
    /// The FlowFile, unchanged.
    Success = "success",
}

struct Logger {
    settings: LogMessage,
    flow: String,
    name: String,
    secrets: Secrets,
}

impl Definition for LogMessage {
    const INFO: Info =
        Info::new("LogMessage", ROUTES).listed(Category::Other, "log print console say warn").sink().examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        if self.level.as_constant().is_some_and(|level| level.trim().parse::<tracing::Level>().is_err()) {
            return Err(Invalid::new("level", "must be `trace`, `debug`, `info`, `warn` or `error`"));
        }
        build.works_in_order = true;
        let (flow, name, secrets) = (build.flow.into(), build.name.into(), build.secrets.clone());
        Ok(Processor::transform(Logger { settings: self, flow, name, secrets }))
    }
}

impl Transform for Logger {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        use tracing::Level;
        let message = self.settings.message.as_ref().map(|message| message.evaluate(file)).transpose()?;
        // Masked before it is cut or escaped, either of which could hide a secret from the log's own masking.
        let text = format!("{:.16000}", self.secrets.mask(&message.unwrap_or_default()));
        // Printed as `Debug`, so that data cannot end the line and forge another.
        let (flow, processor) = (&self.flow, &self.name);
        match self.settings.level.evaluate(file)?.trim().parse().unwrap_or(Level::INFO) {
            Level::TRACE => tracing::trace!(%flow, %processor, ?text),
            Level::DEBUG => tracing::debug!(%flow, %processor, ?text),
            Level::INFO => tracing::info!(%flow, %processor, ?text),
            Level::WARN => tracing::warn!(%flow, %processor, ?text),
            Level::ERROR => tracing::error!(%flow, %processor, ?text),
        }
        Ok(out.forward(Route::Success, file))
    }
}

const EXAMPLES: &[Example] = &[
    example("passes it on", "{message: 'order ${id} is late', level: debug}", "(id=7) a", "success (id=7): a"),
    rejected("an unknown level", "{message: hello, level: loud}", "must be `trace`"),
];
