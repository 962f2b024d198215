use std::{
    convert::Infallible,
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Context;
use clap::{Args, builder::FalseyValueParser};
use indexmap::IndexMap;
use millrace_flow::{Component, Document, Parameters, Position};
use millrace_server::model::{ComponentKind, Leftovers, Outcome, Problem, QueueView, ReplaceFlow, Severity};
use reqwest::Method;

use super::print_verdict;
use crate::{
    client::{
        Client, Remote, queues,
        terminal::{ask, harmless, harmless_lines},
    },
    loading::PairParser,
};

/// Show how a flow file differs from what a server runs, and then make it run that
#[derive(Args)]
pub struct Apply {
    /// The flow file
    flow: PathBuf,
    /// A value for one of the flow's parameters, which the server keeps encrypted
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = PairParser)]
    values: Vec<(String, String)>,
    /// A file that holds such a value
    #[arg(long = "param-file", value_name = "NAME=PATH", value_parser = PairParser)]
    files: Vec<(String, String)>,
    /// Only show what would change
    #[arg(long, env = "MILLRACE_DRY_RUN", value_parser = FalseyValueParser::new())]
    dry_run: bool,
    /// Ask nothing, even at a terminal
    #[arg(long, short, env = "MILLRACE_YES", value_parser = FalseyValueParser::new())]
    yes: bool,
    /// Where FlowFiles go whose queue is removed: `onward`, `dead-letters`, `discard` or a processor's name
    #[arg(long, env = "MILLRACE_LEFTOVERS", value_name = "WHERE", value_parser = |text: &str| Ok::<_, Infallible>(leftovers(text)))]
    leftovers: Option<Leftovers>,
    #[command(flatten)]
    remote: Remote,
}

impl Apply {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let document = Document::read(&self.flow)?;
        millrace_flow::tree(&document.text).map_err(|mut problems| {
            problems.0.iter_mut().for_each(|problem| problem.file.clone_from(&document.file));
            problems
        })?;
        let name = document.name().with_context(|| format!("{} gives the flow no `name`", document.file))?;
        let (parameters, leftovers) = (self.parameters()?, self.leftovers.clone());
        let request =
            ReplaceFlow { text: document.text, base: None, draft: false, parameters, leftovers, dry_run: true };
        self.remote.run(async |client| {
            self.apply(&client, &name, request).await.or_else(|error| {
                match error.downcast_ref::<millrace_server::Error>() {
                    Some(refusal) if !refusal.problems.is_empty() => {
                        self.print_problems(&refusal.problems);
                        print_verdict(format_args!("{name}: not applied"));
                        Ok(ExitCode::FAILURE)
                    }
                    _ => Err(error),
                }
            })
        })
    }

    async fn apply(&self, client: &Client, name: &str, mut request: ReplaceFlow) -> anyhow::Result<ExitCode> {
        let rehearsal: Outcome = client.send(Method::PUT, &["flows", name], &request).await?;
        harmless_lines(&rehearsal.diff).lines().for_each(print_verdict);
        request.parameters.keys().for_each(|parameter| print_verdict(format_args!("sets the parameter `{parameter}`")));
        // The server lets through the mistakes that the flow had already.
        let has_errors = self.print_problems(&rehearsal.flow.problems);
        let conclude = |verdict: &str, has_failed: bool| {
            print_verdict(format_args!("{name}: {verdict}"));
            Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
        };
        if !rehearsal.changed && request.parameters.is_empty() {
            return conclude("no change", has_errors);
        }
        rehearsal.holds_data.iter().for_each(print_removal);
        if self.dry_run {
            return conclude("not applied, as this is a dry run", has_errors);
        }
        let may_ask = !self.yes && io::stdin().is_terminal();
        if request.leftovers.is_none() && !rehearsal.holds_data.is_empty() {
            request.leftovers = ask_for_leftovers(may_ask)?;
        }
        if may_ask && !ask("Apply? [y/N]")?.is_some_and(|answer| ["y", "yes"].contains(&answer.to_lowercase().as_str()))
        {
            return conclude("not applied", true);
        }
        // A queue that was empty in the rehearsal may hold something by now.
        request.leftovers.get_or_insert(Leftovers::Onward);
        (request.base, request.dry_run) = (Some(rehearsal.flow.revision), false);
        let outcome: Outcome = client.send(Method::PUT, &["flows", name], &request).await?;
        conclude(&format!("revision {} is live", outcome.flow.revision), has_errors)
    }

    fn parameters(&self) -> anyhow::Result<IndexMap<String, String>> {
        let from_files = self
            .files
            .iter()
            .map(|(name, path)| Ok((name.clone(), Parameters::value_in(path.as_ref()).map_err(anyhow::Error::msg)?)));
        from_files.chain(self.values.iter().cloned().map(Ok)).collect()
    }

    /// Words them as `check` does, and says whether any is an error.
    fn print_problems(&self, problems: &[Problem]) -> bool {
        for Problem { severity, component, name, field, message, line, column } in problems.iter().cloned() {
            let component = match component {
                ComponentKind::Flow => Component::Flow,
                ComponentKind::Parameter => Component::Parameter(name),
                ComponentKind::Service => Component::Service(name),
                ComponentKind::Group => Component::Group(name),
                ComponentKind::Processor => Component::Processor(name),
                ComponentKind::Test => Component::Test(name),
            };
            let severity = match severity {
                Severity::Error => millrace_flow::Severity::Error,
                Severity::Warning => millrace_flow::Severity::Warning,
            };
            let (file, position) =
                (self.flow.display().to_string(), line.zip(column).map(|(line, column)| Position { line, column }));
            print_verdict(harmless(
                &millrace_flow::Problem { file, position, severity, component, field, message }.to_string(),
            ));
        }
        problems.iter().any(|problem| problem.severity == Severity::Error)
    }
}

fn print_removal(queue: &QueueView) {
    print_verdict(format_args!(
        "removes the queue {}, which holds {}",
        queues::name(queue),
        queues::flow_files(queue.count)
    ));
}

/// `None` leaves it to the default.
fn ask_for_leftovers(may_ask: bool) -> io::Result<Option<Leftovers>> {
    if !may_ask {
        print_verdict(
            "they go onward, to the processor that they wait for or else to the dead letters; see --leftovers",
        );
        return Ok(None);
    }
    let answer = ask("Where should they go? [onward (the default), dead-letters, discard, or a processor]")?;
    Ok(answer.filter(|answer| !answer.is_empty()).map(|answer| leftovers(&answer)))
}

fn leftovers(text: &str) -> Leftovers {
    match text {
        "onward" => Leftovers::Onward,
        "dead-letters" => Leftovers::DeadLetters,
        "discard" => Leftovers::Discard,
        name => Leftovers::Processor { name: name.to_owned() },
    }
}
