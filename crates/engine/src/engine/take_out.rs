//! Deletes or moves queued FlowFiles, in rounds: read some batches, change the ledger at once, and sync.

use std::{io, ops::ControlFlow, sync::Arc};

use millrace_history::{Draft, Kind};
use millrace_sdk::FlowFile;

use super::{
    Engine, Error,
    queues::{MOVED, forget_failure},
    task::{EDIT_GRACE, stop_all},
};
use crate::{
    core::Core,
    ledger::{Pick, Position, QueueId, QueueName, Role, StepId, View},
    runner::Mode,
};

/// A round ends when the batches that it picks from weigh this much, or when it has read eight times that.
const ROUND_WEIGHT: usize = 8 << 20;
/// Of one call's FlowFiles, the history follows this many, so that they do not push out all else.
const MOST_EVENTS: usize = 5000;

#[derive(Clone)]
pub enum Selection {
    All,
    /// Those that are gone are passed over.
    Positions(Vec<Position>),
    Matching(Arc<dyn Fn(&FlowFile) -> bool + Send + Sync>),
}

#[derive(Clone, Debug)]
pub enum Disposal {
    Delete,
    /// To the inbox of this step of the same flow.
    To(String),
}

impl Engine {
    /// Takes out of a connection, an inbox or dead letters the selected FlowFiles that are there now, and gives their
    /// number once that is synced. A consumer that has some in hand is restarted. If this is dropped or fails, each
    /// FlowFile is in one place or the other.
    pub async fn take_out(&self, queue: u64, mut selection: Selection, disposal: Disposal) -> Result<u64, Error> {
        let (status, end) = self.core.change(|ledger| (ledger.status(queue), ledger.end_of(queue)));
        let name = status.ok_or(Error::NoQueue(queue))?.name;
        if matches!(name.role, Role::Ticks | Role::Announcements | Role::Bin { .. }) {
            return Err(Error::Refused(format!("what is {name} cannot be moved or deleted")));
        }
        if let Disposal::To(step) = &disposal {
            self.check_consumer(&name.flow, step)?;
        }
        if let Selection::Positions(positions) = &mut selection {
            positions.sort_unstable();
        }
        let job = Arc::new(Job { queue, name, selection, disposal, end });
        let _paused = Paused::new(&self.core, queue);
        let (mut from, mut count, mut events_left) = (Some(0), 0, MOST_EVENTS);
        while let Some(first) = from {
            let Some(view) = self.core.ledger.lock().view(queue) else { break };
            let Some(version) = view.version else {
                self.synced().await?;
                continue;
            };
            let reading = job.clone();
            let (mut picks, next) = self.off_thread(move |core| reading.pick(core, view, first)).await?;
            if picks.iter().any(|pick| pick.positions.first().is_some_and(|&first| first < pick.batch.next)) {
                self.restart_consumer(&job).await?;
                continue;
            }
            job.record(&self.core, &mut picks, &mut events_left);
            if picks.is_empty() || self.commit_round(&job, version, &mut picks)? {
                count += picks.iter().map(|pick| pick.positions.len() as u64).sum::<u64>();
                from = next;
            }
        }
        self.synced().await?;
        Ok(count)
    }

    fn commit_round(&self, job: &Job, version: u64, picks: &mut [Pick]) -> Result<bool, Error> {
        let mut commit = |to| self.core.change(|ledger| ledger.take_out(job.queue, version, picks, to));
        match &job.disposal {
            Disposal::Delete => Ok(commit(None)),
            Disposal::To(step) => self.with_task(&job.name.flow, step, |task| commit(Some(task.running.id))),
        }
    }

    /// Makes the queue's consumer let go of what it has in hand.
    async fn restart_consumer(&self, job: &Job) -> Result<(), Error> {
        let _editing = self.editing.lock().await;
        let consumer = self.core.ledger.lock().consumer_of(job.queue);
        let Some(step) = self.steps().into_iter().find(|step| Some(step.id) == consumer) else {
            return Err(Error::Refused(format!("the flow `{}` has stopped", job.name.flow)));
        };
        let _restart = Restart { engine: self, step: step.id };
        stop_all(&[step], EDIT_GRACE).await;
        Ok(())
    }
}

/// Starts a step again when it is dropped, so that giving up on the call leaves nothing stopped.
struct Restart<'a> {
    engine: &'a Engine,
    step: StepId,
}

impl Drop for Restart<'_> {
    fn drop(&mut self) {
        if let Some(task) = self.engine.flows.lock().values_mut().flatten().find(|task| task.running.id == self.step) {
            *task = self.engine.core.change(|ledger| task.successor(ledger, Mode::Continuous));
            task.start();
        }
    }
}

/// Keeps the consumer from taking more, so that it is restarted at most once.
struct Paused<'a>(&'a Core, QueueId);

impl<'a> Paused<'a> {
    fn new(core: &'a Core, queue: QueueId) -> Self {
        core.change(|ledger| ledger.pause_queue(queue, true));
        Self(core, queue)
    }
}

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        self.0.change(|ledger| ledger.pause_queue(self.1, false));
    }
}

struct Job {
    queue: QueueId,
    name: QueueName,
    selection: Selection,
    disposal: Disposal,
    end: Position,
}

impl Job {
    /// One round's FlowFiles, from the batch `first` on, and the batch at which the next round starts.
    fn pick(&self, core: &Core, view: View, first: u64) -> io::Result<(Vec<Pick>, Option<u64>)> {
        let is_wanted = |batch: u64| match &self.selection {
            Selection::Positions(positions) => positions.binary_search_by_key(&batch, |one| one.batch).is_ok(),
            Selection::All | Selection::Matching(_) => batch <= self.end.batch,
        };
        let is_selected = |(position, file): &(Position, &FlowFile)| match &self.selection {
            _ if *position >= self.end => false,
            Selection::All => true,
            Selection::Positions(positions) => positions.binary_search(position).is_ok(),
            Selection::Matching(matches) => matches(file),
        };
        let (mut picks, mut cost) = (Vec::new(), 0);
        let progress = core.scan(view, first, is_wanted, |batch, from_disk| {
            let positions: Vec<_> =
                batch.unfinished().filter(is_selected).map(|(position, _)| position.index).collect();
            let is_damaged = batch.files.is_empty();
            if positions.is_empty() && !is_damaged {
                cost += batch.weight / 8;
            } else {
                cost += batch.weight;
                let moved = positions.iter().filter_map(|&index| self.moved(&batch.files[index])).collect();
                picks.push(Pick { batch: batch.clone(), from_disk, positions, moved });
            }
            if cost >= ROUND_WEIGHT { ControlFlow::Break(batch.id + 1) } else { ControlFlow::Continue(()) }
        })?;
        Ok((picks, progress.break_value()))
    }

    fn moved(&self, file: &FlowFile) -> Option<FlowFile> {
        let mut file = matches!(self.disposal, Disposal::To(_)).then(|| file.clone())?;
        if self.name.role == Role::DeadLetters {
            forget_failure(&mut file);
        }
        file.set_mark(0);
        Some(file)
    }

    fn record(&self, core: &Core, picks: &mut [Pick], events_left: &mut usize) {
        let Some(recorder) = core.history.recorder(&self.name.flow) else { return };
        let (kind, step) = match &self.disposal {
            Disposal::Delete => (Kind::Deleted, self.name.step.as_str()),
            Disposal::To(step) => (Kind::Moved, step.as_str()),
        };
        let home = core.ledger.lock().home(&self.name.flow, step);
        for Pick { batch, positions, moved, .. } in picks {
            let files = positions.iter().map(|&index| &batch.files[index]).enumerate();
            let draft = |(at, file)| Draft::single(kind, Some(file), moved.get(at).map(|_| (MOVED.into(), at)));
            let drafts: Vec<_> = files.filter(|(_, file)| file.mark() != 0).take(*events_left).map(draft).collect();
            *events_left -= drafts.len();
            recorder.record(&home, &drafts, moved);
        }
    }
}
