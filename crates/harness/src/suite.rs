//! A flow's `tests`.

use std::time::Duration;

use millrace_flow::{Document, Loaded, Parameters, Problems, Purpose};
use millrace_sdk::{Registry, Shared};

use crate::case::run_case;

#[derive(Clone, Copy)]
pub struct Suite<'a> {
    pub document: &'a Document,
    pub parameters: &'a Parameters,
    pub registry: &'a Registry,
    /// The real time that one case may take.
    pub timeout: Duration,
}

pub struct Outcome {
    pub name: String,
    /// Each way in which the case failed, with its file and line.
    pub reports: Vec<String>,
}

impl Suite<'_> {
    /// The flow and its cases, sharing nothing with any other load. `values` beat the suite's parameters.
    pub fn load<'v>(&self, values: impl IntoIterator<Item = (&'v String, &'v String)>) -> Result<Loaded, Problems> {
        let mut parameters = self.parameters.clone();
        values.into_iter().for_each(|(name, value)| parameters.set(name, value));
        self.document.load(Purpose::Check, &parameters, self.registry, &Shared::default())
    }

    /// Runs one of `checked.tests`.
    pub fn run(&self, checked: &Loaded, index: usize) -> Outcome {
        let (case, file) = (&checked.tests[index], &self.document.file);
        // Loading afresh also keeps what one case leaves in a processor from the next.
        let reports = match self.load(&case.parameters) {
            Ok(loaded) => {
                let failures = run_case(&loaded, &loaded.tests[index], self.registry, self.timeout);
                failures.iter().map(|failure| format!("{file}:{}: {}", failure.line, failure.report)).collect()
            }
            Err(problems) => vec![problems.to_string()],
        };
        Outcome { name: case.name.clone(), reports }
    }
}
