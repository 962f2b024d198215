//! Turns a transaction into the history's events.

use std::{mem, ops::Range};

use foldhash::HashSet;
use millrace_history::{BORN, Draft, Kind, Recorder};
use millrace_sdk::{Port, Sent, Trace, attr};

use super::{RunningStep, step::Outlet};
use crate::ledger::{SWEEPER, Transaction};

/// An event keeps this many of the outputs whose routes end.
const MOST_ENDED: usize = 16;

/// `any_failed` saves looking for failures among the outputs.
pub fn record(step: &RunningStep, transaction: &mut Transaction, outlets: &[Outlet], any_failed: bool) {
    let Some(recorder) = step.recorder.as_deref() else { return };
    let sent = &mut transaction.sent;
    let born = if step.is_source && !sent.is_empty() { recorder.admit(Some(&step.home), sent.len()) } else { 0 };
    let mut drafter = Drafter { step, recorder, outlets, born, drafts: Vec::new() };
    if transaction.expired {
        let kind = if step.type_name == SWEEPER { Kind::Deleted } else { Kind::Expired };
        let followed = transaction.finished.files().filter(|file| ![0, BORN].contains(&file.mark()));
        drafter.drafts.extend(followed.map(|file| Draft::single(kind, Some(file), None)));
    }
    let (mut next, last) = (0, if any_failed || step.is_sink { sent.len() } else { born });
    for trace in mem::take(&mut sent.traces) {
        drafter.add_untraced(sent, next..trace.outputs.start.min(last));
        next = trace.outputs.end;
        drafter.add_traced(sent, trace);
    }
    drafter.add_untraced(sent, next..last);
    recorder.record(&step.home, &drafter.drafts, sent.files_mut());
}

struct Drafter<'a> {
    step: &'a RunningStep,
    recorder: &'a Recorder,
    outlets: &'a [Outlet],
    /// How many of a source's outputs begin a trail.
    born: usize,
    drafts: Vec<Draft>,
}

impl Drafter<'_> {
    /// These outputs are their own inputs: what a source brought in, what a sink delivered, and what failed.
    fn add_untraced(&mut self, sent: &mut Sent, positions: Range<usize>) {
        for position in positions {
            let Some(outlet) = self.outlets.get(sent.ports()[position].0) else { continue };
            let (file, output) = (&sent.files_mut()[position], || Some((outlet.relationship.clone(), position)));
            if outlet.fails {
                let mut input = file.clone();
                input.remove(attr::ERROR_MESSAGE);
                self.drafts.push(Draft::single(Kind::Failed, Some(&input), output()));
            } else if position < self.born {
                self.drafts.push(Draft::single(Kind::Received, None, output()));
            } else if self.step.is_sink && file.mark() != 0 {
                self.drafts.push(Draft::single(Kind::Delivered, Some(file), output()));
            }
        }
    }

    /// The inputs' trails go on in the inputs themselves and in one new FlowFile. More than that are new trails.
    fn add_traced(&mut self, sent: &mut Sent, trace: Trace) {
        let inputs: HashSet<_> = trace.links.iter().map(|(_, id)| *id).collect();
        let (mut kept, mut new, mut ended) = (Vec::new(), Vec::new(), 0);
        for position in trace.outputs.clone() {
            let (outlet, file) = (&self.outlets[sent.ports()[position].0], &mut sent.files_mut()[position]);
            file.set_mark(0);
            ended += usize::from(outlet.ends);
            if outlet.fails || (outlet.ends && ended <= MOST_ENDED) || (!outlet.ends && inputs.contains(&file.id())) {
                kept.push(position);
            } else if !outlet.ends {
                new.push(position);
            }
        }
        if new.len() > 1 {
            new.truncate(1 + self.recorder.admit(None, new.len() - 1));
        }
        kept.append(&mut new);
        kept.sort_unstable();

        let outlet = |position: usize| &self.outlets[sent.ports()[position].0];
        let only_ends = || kept.iter().all(|&position| sent.ports()[position] == Port::FIRST && outlet(position).ends);
        let kind = if kept.iter().any(|&position| outlet(position).fails) {
            Kind::Failed
        } else if trace.links.iter().all(|(mark, _)| *mark == BORN) {
            Kind::Received
        } else if self.step.reaches_outside && !kept.is_empty() && only_ends() {
            Kind::Delivered
        } else {
            Kind::Processed
        };
        let outputs = kept.iter().map(|&position| (outlet(position).relationship.clone(), position)).collect();
        self.drafts.push(Draft { kind, outputs, output_count: (trace.outputs.len() + trace.unmade) as u64, trace });
    }
}
