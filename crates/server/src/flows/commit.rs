//! Takes a new text for a flow: checks it, stores it, saves it and makes it run.

use std::{collections::HashSet, sync::Arc};

use indexmap::IndexMap;
use millrace_cluster::{Edition, control};
use millrace_engine::Change;
use millrace_flow::{Problems, describe, written_secrets};
use millrace_sdk::{
    Shared,
    plan::{Plan, Target},
};

use super::{
    Flows, Live,
    archive::{Entry, Kept, Offered},
    now, wait,
};
use crate::{
    cluster::{Question, add_queues},
    error::{Code, Error, Result},
    model::{Leftovers, QueueView, Revision},
    monitor::queue_view,
    saving::Saving,
};

const LONGEST_SUMMARY: usize = 200;

pub struct Proposal {
    pub text: String,
    pub manner: Manner,
    pub summary: Option<String>,
    pub renamed: Vec<(String, String)>,
    pub added: Vec<String>,
    pub values: IndexMap<String, String>,
    pub leftovers: Option<Leftovers>,
    /// In a cluster, the file that it comes from.
    pub offered: Option<Offered>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// Work in progress: processors may be invalid, and new sources stay stopped.
    Draft,
    /// A draft that brings back earlier text, whose processors are stopped if they were then.
    Undo,
    /// The same, and it may overwrite a file that has mistakes.
    Restore,
    /// It may bring no new mistake, and its sources start.
    Finished,
    /// Finished, and already in the flow's file.
    FromFile,
}

impl Proposal {
    pub fn new(text: String, manner: Manner) -> Self {
        let (summary, renamed, added, values, leftovers, offered) = Default::default();
        Self { text, manner, summary, renamed, added, values, leftovers, offered }
    }

    fn is_finished(&self) -> bool {
        matches!(self.manner, Manner::Finished | Manner::FromFile)
    }
}

impl Flows {
    /// The flow as it would be, and the queues that would need somewhere to go.
    pub(super) fn rehearse(&self, name: &str, proposal: &Proposal) -> Result<(Arc<Live>, Vec<QueueView>)> {
        let after = self.prepare(name, self.get(name).ok().as_deref(), proposal, &self.runner.new_shared())?;
        let stranded = self.stranded(&after, proposal);
        Ok((Arc::new(after), stranded))
    }

    pub(super) fn commit(&self, name: &str, author: &str, proposal: Proposal) -> Result<Arc<Live>> {
        let before = self.get(name).ok();
        let after = self.prepare(name, before.as_deref(), &proposal, &self.shared)?;
        let stranded = if proposal.leftovers.is_none() { self.stranded(&after, &proposal) } else { Vec::new() };
        if !stranded.is_empty() {
            let count: u64 = stranded.iter().map(|queue| queue.count).sum();
            let message = format!("the change removes queues that hold {count} FlowFiles; say where they should go");
            return Err(Error { queues: stranded, ..Code::HoldsData.because(message) });
        }
        self.install(before.as_deref(), after, author, proposal)
    }

    /// `after` is prepared.
    pub(super) fn install(
        &self,
        before: Option<&Live>,
        mut after: Live,
        author: &str,
        proposal: Proposal,
    ) -> Result<Arc<Live>> {
        let (old_text, text) = (before.map(|before| before.document.text.as_str()), &after.document.text);
        let is_new_text = old_text != Some(text);
        let must_save = proposal.manner != Manner::FromFile && (is_new_text || proposal.manner == Manner::Restore);
        let saving =
            after.kept.file.as_deref().filter(|_| must_save).map(|path| Saving::begin(path, text)).transpose()?;
        let entry = is_new_text.then(|| {
            let summary = proposal.summary.clone().unwrap_or_else(|| match old_text {
                Some(old_text) => describe(old_text, text),
                None => "Create the flow".into(),
            });
            let summary = after.plan.secrets.mask(&summary).chars().take(LONGEST_SUMMARY).collect();
            let revision = Revision { number: after.revision() + 1, at: now(), author: author.into(), summary };
            Entry { revision, renamed: proposal.renamed.clone() }
        });
        if let Some(entry) = &entry {
            (after.kept.revision, after.last_change) = (entry.revision.number, Some(entry.revision.clone()));
            after.kept.leftovers.clone_from(&proposal.leftovers);
            if self.cluster.is_some() {
                after.kept.rename(&proposal.renamed);
            }
        }
        after.kept.version = self.archive.save(&after.kept, entry.as_ref().map(|entry| (entry, text.as_str())))?;
        if let Some(Err(error)) = saving.map(Saving::finish) {
            before.map(|before| self.archive.save(&before.kept, None)).transpose()?;
            return Err(error);
        }
        let change =
            Change { leftovers: proposal.leftovers.map(Into::into).unwrap_or_default(), renamed: proposal.renamed };
        self.run(after, &change)
    }

    pub(super) fn run(&self, mut live: Live, change: &Change) -> Result<Arc<Live>> {
        if let Ok(before) = self.get(&live.name) {
            live.note_changes_since(&before);
        }
        (self.hide)(&live.plan.secrets);
        let edition = Edition { life: live.kept.life.clone(), number: live.kept.version, ids: live.kept.ids.clone() };
        let applied = wait(self.runner.edit(live.plan.clone(), change, edition))?;
        live.monitor.rename(&change.renamed);
        if live.generation > 0 && !(applied.started.is_empty() && applied.stopped.is_empty()) {
            tracing::info!(flow = %live.name, stopped = ?applied.stopped, started = ?applied.started, "changed");
        }
        Ok(self.publish(live))
    }

    pub(super) fn prepare(
        &self,
        name: &str,
        before: Option<&Live>,
        proposal: &Proposal,
        shared: &Shared,
    ) -> Result<Live> {
        let mut kept = before.map_or_else(|| self.dormant(name), |before| Ok(before.kept.clone()))?;
        kept.values.extend(proposal.values.clone());
        kept.offered = proposal.offered.clone().or(kept.offered);
        let mut after = self.load(kept, proposal.text.clone(), shared)?;
        if after.name != name {
            return Err(Code::Invalid.because(format!(
                "the text names the flow `{}`, but its queues and state are kept under `{name}`",
                after.name
            )));
        }
        if let Some(unknown) = proposal.values.keys().find(|name| !after.settled.contains_key(*name)) {
            return Err(
                Code::Invalid.because(format!("a value is given for `{unknown}`, but the flow has no such parameter"))
            );
        }
        if let Some(Leftovers::Processor { name }) = &proposal.leftovers
            && !after
                .plan
                .steps
                .iter()
                .any(|step| step.name == *name && !matches!(step.processor, millrace_sdk::Processor::Source(_)))
        {
            return Err(Code::Invalid.because(format!("the flow has no processor `{name}` that takes input")));
        }
        self.check_secrets(before, &after)?;
        if proposal.is_finished() {
            refuse_new_mistakes(before, &after, proposal.manner)?;
        }
        if let Some(before) = before {
            if before.kept.file.is_some() && proposal.manner != Manner::FromFile {
                self.check_saving(before, proposal)?;
            }
            (after.generation, after.monitor) = (before.generation, before.monitor.clone());
            after.last_change.clone_from(&before.last_change);
        }
        carry_stops(before, &mut after, proposal);
        Ok(after)
    }

    /// A flow that was served from a file, and is not now, goes on with its revisions and values when its name is reused.
    fn dormant(&self, name: &str) -> Result<Kept> {
        match self.archive.kept(name)? {
            Some(kept) if kept.file.is_none() && self.cluster.is_some() => Err(control::Error::Outdated.into()),
            kept => Ok(Kept { file: None, ..kept.unwrap_or_else(|| Kept::new(name.to_owned())) }),
        }
    }

    /// A cluster with no key would store a secret in Kafka as it is.
    pub(super) fn check_secrets(&self, before: Option<&Live>, after: &Live) -> Result<()> {
        let is_secret = |(name, value): (&String, &String)| match after.settled.get(name) {
            Some(parameter) => parameter.secret || after.plan.secrets.mask(value) != *value,
            None => before.and_then(|before| before.kept.values.get(name)) != Some(value),
        };
        let writes_one = || !written_secrets(&after.document.text, &self.registry).is_empty();
        if self.archive.keeps_secrets() || !(after.kept.values.iter().any(is_secret) || writes_one()) {
            return Ok(());
        }
        Err(Code::Invalid.because(
            "a secret would be stored in Kafka, and this cluster has no key to encrypt it with; start every node with \
             the same --key-file, or use a parameter with `secret: true` and give each node its value",
        ))
    }

    fn check_saving(&self, before: &Live, proposal: &Proposal) -> Result<()> {
        if !before.file_problems.is_empty() && proposal.manner != Manner::Restore {
            return Err(Code::Conflict.because(
                "the flow's file has changes with mistakes, which saving would overwrite; fix it, or restore a revision",
            ));
        }
        let brings_a_secret = || {
            let written = written_secrets(&proposal.text, &self.registry);
            !written.is_empty() && {
                let known = written_secrets(&before.document.text, &self.registry);
                written.iter().any(|secret| !known.contains(secret))
            }
        };
        if matches!(proposal.manner, Manner::Draft | Manner::Finished) && brings_a_secret() {
            return Err(Code::Invalid
                .because("a secret would be written to the flow's file; use a parameter with `secret: true`"));
        }
        Ok(())
    }

    fn stranded(&self, after: &Live, proposal: &Proposal) -> Vec<QueueView> {
        let own = self.runner.stranded(&after.plan, &proposal.renamed).iter().map(queue_view).collect();
        let Some(cluster) = &self.cluster else { return own };
        // Most edits remove nothing, and need not wait for the other nodes.
        if self.get(&after.name).map_or(true, |before| places(&before.plan).is_subset(&places(&after.plan))) {
            return add_queues(own);
        }
        let (flow, text, renamed) = (after.name.clone(), after.document.text.clone(), proposal.renamed.clone());
        // A node that does not say gives its FlowFiles the default, which drops none.
        wait(cluster.peers.add_queues_of_others(own, &after.name, &Question::Stranded { flow, text, renamed }))
    }

    /// This node's queues that would have nowhere to go, if the flow had this text. It blocks.
    pub fn stranded_by(&self, flow: &str, text: String, renamed: &[(String, String)]) -> Result<Vec<QueueView>> {
        let after = self.load(self.get(flow)?.kept.clone(), text, &self.runner.new_shared())?;
        Ok(self.runner.stranded(&after.plan, renamed).iter().map(queue_view).collect())
    }
}

/// Where FlowFiles can wait: each step with its type, and with each step that it leads to.
fn places(plan: &Plan) -> HashSet<(&str, &str)> {
    let mut places = HashSet::new();
    for step in &plan.steps {
        places.insert((step.name.as_str(), step.type_name));
        for routing in &step.routes {
            if let Target::Steps(connections) = &routing.target {
                places.extend(connections.iter().map(|connection| (step.name.as_str(), connection.to.as_str())));
            }
        }
    }
    places
}

/// A file may bring a parameter whose value is yet to be entered in the editor, if nothing that runs needs it.
fn refuse_new_mistakes(before: Option<&Live>, after: &Live, manner: Manner) -> Result<()> {
    let was_valid =
        |name: &String| before.and_then(|before| before.processors.get(name)).is_some_and(|old| old.is_valid);
    let breaks_nothing = after.processors.iter().all(|(name, processor)| processor.is_valid || !was_valid(name));
    let may_lack_values = manner == Manner::FromFile && breaks_nothing;
    if after.errors_since(before).any(|error| !(may_lack_values && error.is_missing_value())) {
        return Err(Problems(after.problems.clone()).into());
    }
    Ok(())
}

pub(super) fn carry_stops(before: Option<&Live>, after: &mut Live, proposal: &Proposal) {
    let former: IndexMap<_, _> = proposal.renamed.iter().map(|(old, new)| (new, old)).collect();
    for (name, processor) in &after.processors {
        let former = former.get(name).copied().unwrap_or(name);
        let was =
            before.and_then(|before| Some((before.processors.get(former)?, before.kept.stopped.contains(former))));
        let is_new_source = processor.is_source && !was.is_some_and(|(was, _)| was.is_source);
        let returns_stopped =
            matches!(proposal.manner, Manner::Undo | Manner::Restore) && after.kept.stopped.contains(name);
        let stays_stopped = match was {
            Some((was, stopped)) if was.starts_stopped == processor.starts_stopped => stopped,
            Some(_) => processor.starts_stopped,
            None => processor.starts_stopped || returns_stopped,
        };
        if (is_new_source && !proposal.is_finished()) || stays_stopped {
            after.kept.stopped.insert(name.clone());
        } else {
            after.kept.stopped.remove(name);
        }
    }
    after.mark_stopped();
}

impl From<Leftovers> for millrace_engine::Leftovers {
    fn from(leftovers: Leftovers) -> Self {
        match leftovers {
            Leftovers::Onward => Self::Onward,
            Leftovers::DeadLetters => Self::DeadLetters,
            Leftovers::Discard => Self::Discard,
            Leftovers::Processor { name } => Self::To(name),
        }
    }
}
