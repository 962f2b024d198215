//! The loader, on a few small types that stand for the real ones.

mod drafts;
mod edits;
mod merges;
mod mistakes;
mod plans;
mod random_edits;
mod secrets;
mod types;
mod values;

use millrace_sdk::{Shared, plan::Step};

use crate::{Document, Loaded, Parameters, Problems, Purpose};

const IRISH_RAIL: &str = include_str!("../../../../flows/irish-rail.yaml");

/// `version: 1` is added as the last line, so that line numbers are those of `text`.
fn document(text: &str) -> Document {
    Document { file: "f".into(), folder: ".".into(), text: format!("{text}\nversion: 1\n") }
}

fn parameters(given: &[(&str, &str)]) -> Parameters {
    let mut parameters = Parameters::default();
    given.iter().for_each(|(name, value)| parameters.set(*name, *value));
    parameters
}

fn load_for(purpose: Purpose, text: &str, parameters: &Parameters) -> Result<Loaded, Problems> {
    document(text).load(purpose, parameters, &types::registry(), &Shared::default())
}

fn load(text: &str, given: &[(&str, &str)]) -> Loaded {
    load_for(Purpose::Run, text, &parameters(given)).unwrap_or_else(|problems| panic!("{text}\n{problems}"))
}

fn step<'a>(loaded: &'a Loaded, name: &str) -> &'a Step {
    loaded.plan.steps.iter().find(|step| step.name == name).unwrap()
}
