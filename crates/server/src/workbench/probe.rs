//! Processors that exist only here. A flow of just one of them reads a setting or a service exactly as any flow does.

use millrace_flow::Document;
use millrace_sdk::prelude::*;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::trial::Trial;

pub const NAME: &str = "probe";
/// The attribute that has the number of matches.
pub const MATCHES: &str = "probe.matches";

routes! {
    /// The result, as content.
    Success = "success",
}

pub fn registry(offered: &Registry) -> Registry {
    let mut registry = offered.clone();
    registry.add::<Probe<Expr>>();
    registry.add::<Probe<JsonPath>>();
    registry.add::<Probe<Pattern>>();
    registry.add::<ServiceProbe>();
    registry
}

/// The flow's parameters and `services`, with `processor` in place of all that it has. `tree` is the flow's.
pub fn flow(trial: &Trial, tree: &Value, services: Value, processor: Value) -> Trial {
    let flow =
        json!({"version": 1, "parameters": tree["parameters"], "services": services, "processors": {NAME: processor}});
    let Trial { document: Document { file, folder, .. }, parameters, secrets } = trial;
    let document = Document { file: file.clone(), folder: folder.clone(), text: format!("{flow:#}") };
    Trial { document, parameters: parameters.clone(), secrets: secrets.clone() }
}

pub const fn info(name: &'static str) -> Info {
    Info::new(name, ROUTES)
}

/// For a probe whose work is done once it is built.
pub fn idle() -> Processor {
    Processor::transform(Probe { text: Expr::fixed("") })
}

#[derive(Deserialize, JsonSchema)]
struct Probe<T> {
    text: T,
}

pub trait Question: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const TYPE: &'static str;

    /// The result, and how many matches it has.
    fn answer(&self, file: &FlowFile) -> Result<(String, Option<usize>), Fault>;
}

impl<T: Question> Definition for Probe<T> {
    const INFO: Info = Info::new(T::TYPE, ROUTES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        Ok(Processor::transform(self))
    }
}

impl<T: Question> Transform for Probe<T> {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let (result, matches) = self.text.answer(file)?;
        let matches = matches.map(|count| count.to_string()).unwrap_or_default();
        Ok(out.send(Route::Success, FlowFile::new(result).with(MATCHES, matches)))
    }
}

impl Question for Expr {
    const TYPE: &'static str = "ExpressionProbe";

    fn answer(&self, file: &FlowFile) -> Result<(String, Option<usize>), Fault> {
        Ok((self.evaluate(file)?.into_owned(), None))
    }
}

impl Question for JsonPath {
    const TYPE: &'static str = "PathProbe";

    fn answer(&self, file: &FlowFile) -> Result<(String, Option<usize>), Fault> {
        let document = millrace_formats::Value::parse(&file.content.load(limits::in_memory(), "the limit")?);
        let document = document.map_err(Fault::bad)?;
        let result = self.evaluate(&document).map(|value| value.to_string());
        Ok((result.unwrap_or_default(), Some(self.matches(&document).len())))
    }
}

impl Question for Pattern {
    const TYPE: &'static str = "RegexProbe";

    /// Settings use patterns to choose attributes.
    fn answer(&self, file: &FlowFile) -> Result<(String, Option<usize>), Fault> {
        let mut names = Vec::new();
        for name in file.attributes().into_keys() {
            names.extend(self.matches(&name)?.then_some(name));
        }
        Ok((names.join("\n"), Some(names.len())))
    }
}

/// Hands a service to whoever holds its [`Catch`].
#[derive(Deserialize, JsonSchema)]
pub struct ServiceProbe {
    service: String,
}

pub type Catch = Mutex<Option<Service>>;

pub fn catch(shared: &Shared) -> Arc<Catch> {
    shared.get_or_make(NAME, Catch::default)
}

impl Definition for ServiceProbe {
    const INFO: Info = Info::new("ServiceProbe", ROUTES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        let service = build.services().iter().find(|service| service.name == self.service);
        let service = service.ok_or_else(|| Invalid::new("service", "it is switched off by `when_set`"))?;
        *catch(build.shared).lock() = Some(service.clone());
        Ok(idle())
    }
}
