//! Writes a case from a real FlowFile, by running the flow on it and noting what happens.
//!
//! It is run twice: as the flow is served, and with no parameters given, as `millrace test` would. Only what comes out
//! the same is expected, which leaves out identifiers and whatever is made from a secret.

use anyhow::{Context, ensure};
use indexmap::IndexMap;
use millrace_flow::{Document, Edit, Loaded, Parameters};
use millrace_sdk::{
    FlowFile, Port, Processor, Shared, clock,
    plan::{Secrets, Step, Target},
};
use serde_json::{Value, json};

use crate::{
    Suite,
    case::{Observed, observe},
    transcript::{self, Fields},
};

/// Long enough for most bins and rates.
const WAIT: &str = "1h";
/// It serves as an address, a password or a name.
const STAND_IN_SECRET: &str = "https://unset.invalid";

struct Recording<'a> {
    name: &'a str,
    start: String,
    parameters: IndexMap<String, String>,
    flow: &'a Loaded,
    /// The processors that the case is about.
    subjects: Vec<&'a Step>,
    /// Those that get a reply.
    calls: Vec<&'a Step>,
    entry: Value,
    waits: bool,
}

/// A place where FlowFiles are counted: a relationship, or with no port what is sent outside.
type Outlet<'a> = (&'a Step, Option<Port>);

/// The edit that adds a case in which `processor` takes `file`, or as a source gives it.
pub fn record_case(suite: &Suite, name: &str, processor: &str, file: &FlowFile) -> anyhow::Result<Edit> {
    let flow = suite.load([])?;
    ensure!(!name.trim().is_empty(), "a case needs a name");
    ensure!(flow.tests.iter().all(|case| case.name != name), "there is already a case named `{name}`");
    let mut recording = Recording::new(suite, &flow, name, processor, file)?;
    let bare = Suite { parameters: &Parameters::default(), ..*suite };

    let mut served = recording.observe(suite)?;
    if served.is_waiting || recording.counts(&served).is_empty() {
        recording.waits = true;
        served = recording.observe(suite)?;
    }
    recording.calls.retain(|call| !files(&served, (call, None)).is_empty());
    let tally = |recording: &Recording, observed| -> Vec<_> {
        recording.counts(observed).into_iter().map(|((step, port), count)| (step.name.clone(), port, count)).collect()
    };
    let mut again = recording.observe(&bare).ok();
    if again.as_ref().is_none_or(|again| tally(&recording, again) != tally(&recording, &served)) {
        recording.parameters = given_values(suite, &bare)?;
        again = recording.observe(&bare).ok();
    }
    Ok(recording.edit(recording.expectations(file, &served, again.as_ref(), &flow.plan.secrets)))
}

/// What makes the flow the same wherever the case is run. A secret is needed only where it switches something on.
fn given_values(suite: &Suite, bare: &Suite) -> anyhow::Result<IndexMap<String, String>> {
    let settled = suite.document.draft(suite.parameters, suite.registry, &Shared::default())?.parameters;
    let switches: Vec<_> = bare.load([]).into_iter().flat_map(|flow| flow.disabled).map(|(_, name)| name).collect();
    let given = settled.into_iter().filter(|(_, parameter)| parameter.is_given).filter_map(|(name, parameter)| {
        let stand_in = (parameter.is_set && switches.contains(&name)).then(|| STAND_IN_SECRET.to_owned());
        Some((name, parameter.value.or(stand_in)?))
    });
    Ok(given.collect())
}

impl<'a> Recording<'a> {
    fn new(suite: &Suite, flow: &'a Loaded, name: &'a str, processor: &str, file: &FlowFile) -> anyhow::Result<Self> {
        let steps = &flow.plan.steps;
        let step = steps.iter().find(|step| step.name == processor);
        let step = step.with_context(|| format!("`{processor}` is not in the flow, or is switched off"))?;
        let is_source = matches!(step.processor, Processor::Source(_));
        // A case replaces a source, so it can only tell something about those that follow.
        let next = match step.routes.get(Port::FIRST.0).map(|routing| &routing.target) {
            Some(Target::Steps(connections)) if is_source => connections.as_slice(),
            _ => &[],
        };
        let next: Vec<_> =
            steps.iter().filter(|step| next.iter().any(|connection| connection.to == step.name)).collect();
        let needs_reply = |step: &&Step| {
            let is_sink = suite.registry.processor(step.type_name).is_some_and(|kind| kind.info.is_sink);
            step.processor.reaches_outside() && !is_sink && step.routes[Port::FIRST.0].target != Target::END
        };
        Ok(Self {
            name,
            start: format!("{:.0}", clock::now()),
            parameters: IndexMap::new(),
            flow,
            subjects: if next.is_empty() { vec![step] } else { next },
            calls: steps.iter().filter(needs_reply).collect(),
            entry: action(
                if is_source { "from" } else { "into" },
                (step, None),
                transcript::input(file, &flow.plan.secrets)?,
            ),
            waits: false,
        })
    }

    fn observe(&self, suite: &Suite) -> anyhow::Result<Observed> {
        let watching = self.subjects.iter().flat_map(|step| outlets(step));
        let edit = self.edit(watching.map(|outlet| action("expect", outlet, Fields::new())).collect());
        let Document { file, folder, text } = suite.document;
        let document =
            Document { file: file.clone(), folder: folder.clone(), text: millrace_flow::apply(text, &[edit])?.text };
        let flow = Suite { document: &document, ..*suite }.load(&self.parameters)?;
        observe(&flow, flow.tests.last().context("the case was not added")?, suite.registry, suite.timeout)
    }

    /// What the subjects gave, and the dead letters further on, which would fail a case that did not expect them.
    fn counts(&self, observed: &Observed) -> Vec<(Outlet<'a>, usize)> {
        let own = self.subjects.iter().flat_map(|step| outlets(step));
        let others = self.flow.plan.steps.iter().filter(|step| self.subjects.iter().all(|own| own.name != step.name));
        let all = own.chain(others.map(|step| (step, Some(Port::FAILURE))));
        all.map(|outlet| (outlet, files(observed, outlet).len())).filter(|(_, count)| *count > 0).collect()
    }

    fn expectations(
        &self,
        input: &FlowFile,
        served: &Observed,
        again: Option<&Observed>,
        secrets: &Secrets,
    ) -> Vec<Value> {
        let mut counts = self.counts(served);
        if counts.is_empty() {
            counts.push(((self.subjects[0], Some(Port::FAILURE)), 0));
        }
        let mut steps = Vec::new();
        for (outlet, count) in counts {
            let firsts = files(served, outlet).first().zip(again.and_then(|again| files(again, outlet).first()));
            let firsts = firsts.filter(|_| outlet.1 != Some(Port::FAILURE));
            let changes = firsts.map(|(first, again)| transcript::changes(input, first, again, secrets));
            let with = |key: &str, number: usize, more: Fields| {
                [(key.to_owned(), number.into())].into_iter().chain(more).collect()
            };
            steps.push(action("expect", outlet, with("count", count, Fields::new())));
            steps.extend(
                changes
                    .filter(|changes| !changes.is_empty())
                    .map(|changes| action("expect", outlet, with("nth", 1, changes))),
            );
        }
        steps
    }

    fn edit(&self, expectations: Vec<Value>) -> Edit {
        // A call's second relationship, such as `original` or `not_found`, needs no reply to be made up.
        let reply = |call: &&Step| {
            action("reply", (call, Some(Port((Port::FIRST.0 + 1).min(call.routes.len() - 1)))), Fields::new())
        };
        let wait = self.waits.then(|| json!({"wait": WAIT}));
        let mut case = json!({"name": transcript::literal(self.name), "start": self.start});
        if !self.parameters.is_empty() {
            case["parameters"] = json!(self.parameters);
        }
        case["steps"] =
            self.calls.iter().map(reply).chain([self.entry.clone()]).chain(wait).chain(expectations).collect();
        Edit::Set { path: vec!["tests".into(), "-".into()], value: case }
    }
}

/// The other relationships of one that reaches outside carry only what its stand-in makes up.
fn outlets(step: &Step) -> Vec<Outlet<'_>> {
    match step.processor.reaches_outside() {
        true => vec![(step, None), (step, Some(Port::FAILURE))],
        false => (0..step.routes.len()).map(|port| (step, Some(Port(port)))).collect(),
    }
}

fn files<'a>(observed: &'a Observed, (step, port): Outlet) -> &'a [FlowFile] {
    observed.seen.get(&(step.name.clone(), port)).map_or(&[], Vec::as_slice)
}

fn action(verb: &str, (step, port): Outlet, fields: Fields) -> Value {
    let relationship = port.map(|port| ("relationship".to_owned(), json!(step.routes[port.0].relationship)));
    [(verb.to_owned(), json!(step.name))].into_iter().chain(relationship).chain(fields).collect::<Fields>().into()
}
