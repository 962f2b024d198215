//! A flow that may be half built: what is sound runs, and the rest keeps its queues.

use indexmap::IndexMap;
use millrace_sdk::{Registry, Shared, plan::Plan};

use crate::{Document, Parameters, Problem, Problems};

#[derive(Clone, Default)]
pub struct Draft {
    /// Has a step for every processor that is not disabled. An invalid one is `stopped`, and must stay so.
    pub plan: Plan,
    pub problems: Vec<Problem>,
    /// By full name.
    pub processors: IndexMap<String, Outlined>,
    pub parameters: IndexMap<String, Settled>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outlined {
    pub relationships: Vec<String>,
    /// It is a source, or has a schedule, given or by default.
    pub is_source: bool,
    pub is_valid: bool,
    /// The unset parameter that switches it off.
    pub disabled_by: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settled {
    pub secret: bool,
    /// `None` for a secret.
    pub value: Option<String>,
    pub is_set: bool,
    /// Its value is from [`Parameters`], not the default.
    pub is_given: bool,
}

impl Document {
    pub fn draft(&self, _: &Parameters, _: &Registry, _: &Shared) -> Result<Draft, Problems> { todo!() }
    pub fn name(&self) -> Option<String> { todo!() }
}

impl Problem {
    pub fn is_missing_value(&self) -> bool { todo!() }
}
