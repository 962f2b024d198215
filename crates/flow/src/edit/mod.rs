//! Changes to a flow's text.
#![allow(unused_variables)]

mod command;

pub use command::{Edit, Edited, Refusal};
use millrace_sdk::Registry;

use crate::Problems;

/// Both sides changed the same parts in different ways.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// Such as "processor `split`".
    pub parts: Vec<String>,
}

pub fn tree(text: &str) -> Result<serde_json::Value, Problems> { todo!() }
pub fn apply(text: &str, edits: &[Edit]) -> Result<Edited, Refusal> { todo!() }
pub fn copy(text: &str, names: &[String]) -> Result<String, Refusal> { todo!() }
pub fn new_flow(name: &str) -> String { todo!() }
pub fn without_tests(text: &str) -> String { todo!() }
pub fn merge(base: &str, current: &str, proposed: &str) -> Result<String, Conflict> { todo!() }
pub fn describe(before: &str, after: &str) -> String { todo!() }
pub fn hide_secrets(text: &str, registry: &Registry) -> String { todo!() }
pub fn restore_secrets(text: &str, current: &str, registry: &Registry) -> Result<String, Refusal> { todo!() }
pub fn written_secrets(text: &str, registry: &Registry) -> Vec<String> { todo!() }
