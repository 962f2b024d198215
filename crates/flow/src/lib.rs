//! The flow file: from its text to a [`millrace_sdk::plan::Plan`], or to all of its mistakes at once.
//!
//! The text becomes a tree with positions (`yaml`), which is read against each type's schema (`reader`). Services
//! and processors are then built (`builder`), and joined through any groups (`outline`, `routes`, `graph`).
//! A half-built flow is read in the same way (`draft`). Changes (`edit`) are made to a second tree, which keeps the
//! text's spelling (`syntax`).

mod builder;
mod cases;
mod document;
mod draft;
mod edit;
mod graph;
mod outline;
mod parameters;
mod placeholder;
mod placement;
mod problem;
mod processors;
mod reader;
mod routes;
mod service_settings;
mod shape;
mod syntax;
mod template;
#[cfg(test)]
mod tests;
mod yaml;

use std::path::Path;

pub use cases::{Action, Case, Expectation, JsonText, Message, Reply};
pub use document::{Document, Loaded, Purpose};
pub use draft::{Draft, Outlined, Settled};
pub use edit::{
    Conflict, Edit, Edited, Refusal, apply, copy, describe, hide_secrets, merge, new_flow, restore_secrets, tree,
    without_tests, write, written_secrets,
};
use millrace_sdk::{Registry, Shared};
pub use parameters::Parameters;
pub use placeholder::PLACEHOLDER;
pub use problem::{Component, Position, Problem, Problems, Severity};
pub use processors::PROCESSOR_KEYS;
pub use shape::{Field, Object, Shape};

/// Loads a flow file in order to run it. [`Document::load`] takes text, and other purposes.
pub fn load(path: &Path, parameters: &Parameters, registry: &Registry, shared: &Shared) -> Result<Loaded, Problems> {
    Document::read(path)?.load(Purpose::Run, parameters, registry, shared)
}
