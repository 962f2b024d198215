//! Starts a flow, or changes a running one by diff.

use std::{mem, sync::Arc};

use foldhash::{HashMap, HashSet};
use futures::future::join_all;
use millrace_sdk::{
    Processor, Text,
    plan::{Plan, Step},
};
use tokio::{sync::oneshot, time::timeout};

use super::{
    Engine, Error, Note, SHUTDOWN_GRACE,
    residents::is_service,
    task::{EDIT_GRACE, Task, end_all, stop_all},
};
use crate::{
    ledger::{Ledger, Leftovers, Member, QueueStatus, Renames, StepId, takes_input},
    runner::{Mode, Place, RunningStep},
};

/// What a plan alone does not say about an edit.
#[derive(Clone, Debug, Default)]
pub struct Change {
    /// Old and new full names. A renamed step restarts, and keeps its queues, state, history and totals.
    pub renamed: Vec<(String, String)>,
    pub leftovers: Leftovers,
}

/// What an edit did, by step name. A step that was restarted is in both lists.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Applied {
    pub started: Vec<String>,
    pub stopped: Vec<String>,
}

impl Engine {
    /// [`Self::edit`], with nothing renamed and leftovers sent onward.
    pub async fn apply(&self, plan: Plan) -> Result<Applied, Error> {
        self.edit(plan, &Change::default()).await
    }

    /// Makes the flow of that name run as `plan` says. Only steps that changed restart, even if they are stuck,
    /// and queued data is kept. On an error nothing has changed.
    pub async fn edit(&self, plan: Plan, change: &Change) -> Result<Applied, Error> {
        self.edit_with(plan, change, None).await
    }

    pub(super) async fn edit_with(
        &self,
        mut plan: Plan,
        change: &Change,
        note: Option<Note>,
    ) -> Result<Applied, Error> {
        check(&plan, change)?;
        let editing = self.editing.lock().await;
        let renames = self.core.ledger.lock().renames(&plan.name, &change.renamed);
        self.house(&mut plan, &renames).await?;
        let outdated = self.outdated(&plan, &renames, &change.leftovers);
        let (_, replaced): (Vec<_>, Vec<_>) = outdated.iter().cloned().partition(|step| step.is_source);
        stop_all(&replaced, EDIT_GRACE).await;

        let outdated = outdated.iter().map(|step| step.id).collect();
        let mut swap = Swap { engine: self, plan, outdated, old: HashMap::default(), outcome: Outcome::default() };
        let begun = swap.run(&renames, &change.leftovers, note);
        self.clear_departed_later(&swap.plan);
        let Outcome { mut applied, retired, stopping } = swap.outcome;
        applied.started.retain(|name| !is_service(name));
        applied.stopped.retain(|name| !is_service(name));
        let (old_sources, _): (Vec<_>, Vec<_>) = retired.into_iter().partition(|task| task.running.is_source);

        // A new listener takes over its port before the old one lets go. Closing may be slow, so little waits for it.
        _ = timeout(EDIT_GRACE, join_all(begun)).await;
        tokio::spawn(end_all(old_sources, SHUTDOWN_GRACE));
        stop_all(&stopping, EDIT_GRACE).await;
        drop(editing);
        if !change.renamed.is_empty() || change.leftovers != Leftovers::Onward {
            // Applying the same plan after a crash would not repeat these. The checkpoints report a failing disk.
            _ = self.synced().await;
        }
        Ok(applied)
    }

    /// The connections, inboxes and bins that hold something and that the edit would remove.
    /// One entry stands for all of a step's bins.
    pub fn stranded(&self, plan: &Plan, renamed: &[(String, String)]) -> Vec<QueueStatus> {
        let ledger = self.core.ledger.lock();
        let mut queues = ledger.stranded(&plan.name, &plan.steps, &ledger.renames(&plan.name, renamed));
        queues.retain(|queue| queue.count > 0);
        queues
    }

    /// The steps that cannot go on as they are.
    fn outdated(&self, plan: &Plan, renames: &Renames, leftovers: &Leftovers) -> Vec<Arc<RunningStep>> {
        let mut new: HashMap<&str, &Step> = plan.steps.iter().map(|step| (step.name.as_str(), step)).collect();
        if *leftovers != Leftovers::Onward {
            // They may have in hand some FlowFiles that are now to go elsewhere.
            let losing = self.core.ledger.lock().stranded(&plan.name, &plan.steps, renames);
            losing.iter().for_each(|queue| _ = new.remove(queue.name.step.as_str()));
        }
        let goes_on = |Task { running, step: old, .. }: &Task| {
            let runs = !old.stopped && !running.stop.is_cancelled();
            let step = new.get(running.name.as_str()).filter(|_| renames.of(&running.name) == running.name);
            step.is_some_and(|step| running.can_continue_as(step) && (runs || step.stopped))
        };
        let flows = self.flows.lock();
        let tasks = flows.get(&plan.name).into_iter().flatten();
        tasks.filter(|task| !goes_on(task)).map(|task| task.running.clone()).collect()
    }
}

/// The moment at which the new flow takes the old one's place.
struct Swap<'a> {
    engine: &'a Engine,
    plan: Plan,
    outdated: HashSet<StepId>,
    /// By new name.
    old: HashMap<Text, Task>,
    outcome: Outcome,
}

#[derive(Default)]
struct Outcome {
    applied: Applied,
    retired: Vec<Task>,
    /// They keep their place while they finish the work in hand.
    stopping: Vec<Arc<RunningStep>>,
}

impl Swap<'_> {
    /// Gives signals that the new steps have begun.
    fn run(&mut self, renames: &Renames, leftovers: &Leftovers, note: Option<Note>) -> Vec<oneshot::Receiver<()>> {
        let (engine, flow, mut steps) = (self.engine, Text::new(&self.plan.name), mem::take(&mut self.plan.steps));
        let mut flows = engine.flows.lock();
        let tasks = flows.entry(self.plan.name.clone()).or_default();
        let stopped = tasks.iter().filter(|task| self.outdated.contains(&task.running.id) && !task.step.stopped);
        self.outcome.applied.stopped = stopped.map(|task| task.step.name.clone()).collect();
        self.old = tasks.drain(..).map(|task| (renames.of(&task.running.name), task)).collect();

        let mut fresh = Vec::new();
        engine.core.change(|ledger| {
            ledger.adopt_strays(&flow);
            ledger.keep_record(note.map(Note::into_record));
            ledger.rename(&flow, renames);
            ledger.recall_shapes(&flow, &mut steps);
            let sweepers = ledger.retire_queues(&flow, &steps, leftovers);
            for step in steps.into_iter().chain(sweepers) {
                let task = match self.old.remove(step.name.as_str()) {
                    Some(task) if !self.outdated.contains(&task.running.id) => self.carry_on(task, step),
                    old => {
                        fresh.push(tasks.len());
                        self.replace(ledger, old, step)
                    }
                };
                tasks.push(task);
            }
            ledger.rewire(&flow, &tasks.iter().map(member).collect::<Vec<_>>());
        });
        self.outcome.retired.extend(self.old.drain().map(|(_, task)| task));
        if let Some(recorder) = engine.core.history.recorder(&flow) {
            let names = tasks.iter().map(|task| (task.running.home.clone(), task.running.name.clone()));
            recorder.update(&self.plan.secrets, names);
        }
        for step in fresh.iter().map(|position| &tasks[*position].step) {
            if let (Processor::Source(source), false) = (&step.processor, step.stopped) {
                source.about_to_run();
            }
        }
        let start = |position: usize| {
            let begun = tasks[position].start()?;
            self.outcome.applied.started.push(tasks[position].step.name.clone());
            Some(begun)
        };
        fresh.into_iter().filter_map(start).collect()
    }

    fn carry_on(&mut self, mut task: Task, mut step: Step) -> Task {
        task.running.reroute(&step);
        if !step.stopped {
            step.processor = task.step.processor.clone();
        } else if !task.step.stopped {
            task.running.stop.cancel();
            self.outcome.applied.stopped.push(step.name.clone());
            self.outcome.stopping.push(task.running.clone());
        }
        task.step = step;
        task
    }

    fn replace(&mut self, ledger: &mut Ledger, old: Option<Task>, step: Step) -> Task {
        let before = old.as_ref().map(|task| &task.running);
        // A source shares its id with the one that it replaces, so that requests in hand are still taken in.
        let shared = before.filter(|old| old.is_source && old.type_name == step.type_name);
        let (id, signal) =
            shared.map_or_else(|| (ledger.next_id(), Arc::default()), |old| (old.id, old.signal.clone()));
        let place = Place {
            core: self.engine.core.clone(),
            flow: Text::new(&self.plan.name),
            home: ledger.home(&self.plan.name, &step.name),
            secrets: self.plan.secrets.clone(),
            meter: before.map(|old| old.meter.clone()).unwrap_or_default(),
            signal,
        };
        self.outcome.retired.extend(old);
        Task::new(RunningStep::new(id, place, &step, Mode::Continuous), step)
    }
}

fn member(Task { running, step, .. }: &Task) -> Member<'_> {
    let (space, signal) = (running.space.clone(), running.signal.clone());
    Member { id: running.id, step, space, gatherer: running.gatherer, signal, reading: running.reading.clone() }
}

fn check(plan: &Plan, change: &Change) -> Result<(), Error> {
    let steps: HashMap<&str, &Step> = plan.steps.iter().map(|step| (step.name.as_str(), step)).collect();
    let is_consumer = |name: &str| steps.get(name).is_some_and(|step| takes_input(step));
    for step in &plan.steps {
        let bad_target = step.connections().map(|connection| &connection.to).find(|to| !is_consumer(to));
        let bad_origin =
            step.following.as_ref().map(|following| &following.from).filter(|from| !steps.contains_key(from.as_str()));
        if let Some(missing) = bad_target.or(bad_origin) {
            return Err(Error::Plan { step: step.name.clone(), missing: missing.clone() });
        }
    }
    let (mut olds, mut news) = (HashSet::default(), HashSet::default());
    for (old, new) in &change.renamed {
        if !olds.insert(old) || !news.insert(new) {
            return Err(Error::Refused(format!("renaming `{old}` to `{new}` clashes with another renaming")));
        }
    }
    match &change.leftovers {
        Leftovers::To(step) if !is_consumer(step) => Err(Error::takes_no_input(step)),
        _ => Ok(()),
    }
}
