use std::{path::PathBuf, process::ExitCode, time::Duration};

use clap::Args;
use millrace_harness::{Outcome, Suite};
use millrace_sdk::{Registry, Span};

use super::print_verdict;
use crate::loading::{Flow, ParameterArguments};

/// Run the cases under each flow's `tests:`, on a virtual clock and with sources and sinks replaced
#[derive(Args)]
pub struct Test {
    /// The flow files
    #[arg(required = true, value_name = "FLOW")]
    flows: Vec<PathBuf>,
    #[command(flatten)]
    parameters: ParameterArguments,
    /// The real time that one case may take
    #[arg(long, env = "MILLRACE_TIMEOUT", default_value = "30s", value_name = "TIME")]
    timeout: Span,
}

/// The lines to print about one flow, and the count of its cases.
#[derive(Default)]
pub struct Tally {
    pub lines: Vec<String>,
    pub passed: usize,
    pub failed: usize,
}

impl Test {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let registry = crate::registry();
        let mut code = ExitCode::SUCCESS;
        for flow in self.parameters.read(&self.flows) {
            match flow.map_err(anyhow::Error::from).and_then(|flow| test(&flow, &registry, self.timeout.0)) {
                Ok(tally) => {
                    tally.lines.iter().for_each(print_verdict);
                    code = if tally.failed > 0 { ExitCode::FAILURE } else { code };
                }
                Err(error) => {
                    print_verdict(format_args!("{error:#}"));
                    code = ExitCode::FAILURE;
                }
            }
        }
        Ok(code)
    }
}

pub fn test(flow: &Flow, registry: &Registry, timeout: Duration) -> anyhow::Result<Tally> {
    let suite = Suite { document: &flow.document, parameters: &flow.parameters, registry, timeout };
    let (file, checked) = (&flow.document.file, suite.load([])?);
    let mut tally = Tally { lines: checked.warnings.iter().map(ToString::to_string).collect(), ..Tally::default() };
    for Outcome { name, reports } in (0..checked.tests.len()).map(|index| suite.run(&checked, index)) {
        *if reports.is_empty() { &mut tally.passed } else { &mut tally.failed } += 1;
        tally.lines.push(format!("{} {name}", if reports.is_empty() { "ok  " } else { "FAIL" }));
        tally.lines.extend(reports.iter().map(|report| format!("     {}", report.replace('\n', "\n       "))));
    }
    tally.lines.push(match checked.tests.len() {
        0 => format!("{file}: no cases under `tests:`"),
        _ => format!("{file}: {} passed, {} failed", tally.passed, tally.failed),
    });
    Ok(tally)
}
