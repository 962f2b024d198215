//! What lies before a step that works in event time, and whether all that was there at some moment has passed.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use millrace_sdk::{Millis, Progress};
use parking_lot::Mutex;
use petgraph::{
    Direction::Incoming,
    algo::tarjan_scc,
    graphmap::DiGraphMap,
    visit::{Dfs, Reversed, Walker},
};
use tokio_util::sync::CancellationToken;

use super::{BatchId, Ledger, Member, StepId, Wiring, queue::Queue};

/// The type of a source that stands for the other shards' ends of a connection.
pub const RELAY: &str = "/Relay";
/// The type of a sink that passes FlowFiles to relays, where a step after those works in event time.
pub const TIMED_EXIT: &str = "/TimedExit";
/// After a FlowFile, its sender may send two surveys that began before it. The third has passed it, and the round that
/// is under way may have had that sender's already.
const ROUNDS_TO_PASS: u64 = 4;

/// How far a source, or a step with a schedule, has come.
#[derive(Default)]
pub struct Reading(pub Mutex<Option<Report>>);

pub struct Report {
    pub partitions: Vec<Progress>,
    /// Of the step that made it.
    pub stop: CancellationToken,
    pub relayed: Option<Relayed>,
}

/// What a relay knows of the other shards.
#[derive(Clone, Copy)]
pub struct Relayed {
    pub reorders: bool,
    pub round: u64,
}

impl Reading {
    fn relayed(&self) -> Option<Relayed> {
        self.0.lock().as_ref()?.relayed
    }
}

pub struct Upstream {
    readings: Vec<Arc<Reading>>,
    /// Those of them that are relays'.
    relays: Vec<Arc<Reading>>,
    /// One partition's FlowFiles may overtake each other on the way through this engine.
    reorders: bool,
    /// In the order that data passes them, ending with the step itself. One with several steps is a cycle.
    stages: Vec<Stage>,
}

struct Stage {
    steps: Vec<StepId>,
    is_cycle: bool,
}

/// Follows, from stage to stage, the last of what was on its way when it began.
#[derive(Default)]
pub struct Tail {
    stage: usize,
    last_batch: Option<BatchId>,
    /// The round that each relay must reach, before the first stage is looked at.
    rounds: Option<Vec<u64>>,
    pub is_in_other_shards: bool,
}

/// Why a step is to go as far as it can at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flush {
    /// The server is about to exit, and more may come after it restarts.
    Pause,
    /// Nothing more will come.
    End,
}

/// The ledger's part of a step's event time. None of it is stored.
pub struct Timekeeping {
    pub upstream: Arc<Upstream>,
    /// When the step next has something to do, with no input.
    pub alarm: Option<Millis>,
    pub flush: Option<Flush>,
}

impl Upstream {
    pub(super) fn of(position: usize, graph: &DiGraphMap<usize, ()>, members: &[Member]) -> Self {
        let before: HashSet<_> = Dfs::new(Reversed(graph), position).iter(Reversed(graph)).collect();
        let mut components = tarjan_scc(graph);
        components.retain(|component| before.contains(&component[0]));
        let stage = |all: &Vec<usize>| Stage {
            steps: all.iter().map(|&one| members[one].id).collect(),
            is_cycle: all.len() > 1 || graph.contains_edge(all[0], all[0]),
        };
        let mut ways_on = HashMap::<usize, usize>::default();
        let feeders = before.iter().flat_map(|&step| graph.neighbors_directed(step, Incoming));
        feeders.for_each(|feeder| *ways_on.entry(feeder).or_default() += 1);
        // A call that is retried lets others pass.
        let calls = before.iter().any(|&step| step != position && members[step].step.processor.reaches_outside());
        let mut connections = before.iter().flat_map(|&step| members[step].step.connections());
        let prioritizes = connections.any(|connection| connection.limits.order != Default::default());
        // An invalid step may be a source, for all that can be told.
        let is_root = |&&step: &&usize| {
            let has_no_feeder = graph.neighbors_directed(step, Incoming).next().is_none();
            super::is_origin(members[step].step) || (members[step].step.stopped && has_no_feeder)
        };
        let reading = |&step: &usize| members[step].reading.clone();
        let readings: Vec<_> = before.iter().filter(is_root).map(reading).collect();
        let relays: Vec<_> =
            before.iter().filter(|&&step| members[step].step.type_name == RELAY).map(reading).collect();
        // One partition may come both through a relay and by another way.
        let rejoins = ways_on.values().any(|ways| *ways > 1) || (!relays.is_empty() && readings.len() > 1);
        Self {
            readings,
            relays,
            reorders: calls || prioritizes || rejoins,
            stages: components.iter().rev().map(stage).collect(),
        }
    }

    pub(super) fn with_step_replaced(&self, old: StepId, new: StepId) -> Self {
        let stage = |stage: &Stage| Stage {
            steps: stage.steps.iter().map(|&step| if step == old { new } else { step }).collect(),
            is_cycle: stage.is_cycle,
        };
        Self {
            readings: self.readings.clone(),
            relays: self.relays.clone(),
            reorders: self.reorders,
            stages: self.stages.iter().map(stage).collect(),
        }
    }

    pub fn has_relays(&self) -> bool {
        !self.relays.is_empty()
    }

    /// Whether one partition's FlowFiles may overtake each other on the way.
    pub fn reorders(&self) -> bool {
        self.reorders || self.relays.iter().any(|relay| relay.relayed().is_none_or(|relayed| relayed.reorders))
    }

    /// `None` while some source cannot say which it has.
    pub fn partitions(&self, takes_writes_since: Option<Millis>, now: Millis) -> Option<Vec<Progress>> {
        let mut all = Vec::new();
        for reading in &self.readings {
            let report = reading.0.lock();
            let report = report.as_ref()?;
            let open_since = takes_writes_since.filter(|_| !report.stop.is_cancelled());
            all.extend(report.partitions.iter().map(|own| Progress {
                caught_up:
                    own.caught_up.zip(open_since).map(|((since, until), open)| (since.max(open), until.min(now))),
                ..*own
            }));
        }
        Some(all)
    }

    /// Whether the other shards have sent on all that might have been overtaken when the tail began.
    fn has_crossed(&self, tail: &mut Tail) -> bool {
        if !self.has_relays() || !self.reorders() {
            return true;
        }
        let rounds = || self.relays.iter().map(|relay| relay.relayed().map_or(0, |relayed| relayed.round));
        let awaited = tail.rounds.get_or_insert_with(|| rounds().map(|round| round + ROUNDS_TO_PASS).collect());
        rounds().zip(awaited).all(|(round, awaited)| round >= *awaited)
    }
}

impl Ledger {
    pub fn timekeeping(&mut self, step: StepId) -> Option<&mut Timekeeping> {
        self.steps.get_mut(&step)?.timekeeping.as_mut()
    }

    /// Of a [`TIMED_EXIT`].
    pub fn upstream_of(&self, exit: StepId) -> Option<Arc<Upstream>> {
        self.steps.get(&exit)?.exit.clone()
    }

    /// Moves the tail on as far as it has come. `true` once the step itself has finished with it.
    pub fn has_passed(&self, upstream: &Upstream, tail: &mut Tail) -> bool {
        tail.is_in_other_shards = tail.stage == 0 && !upstream.has_crossed(tail);
        if tail.is_in_other_shards {
            return false;
        }
        while let Some(stage) = upstream.stages.get(tail.stage) {
            // What goes round a cycle gets a new batch each time, so only an empty one is known to be passed.
            let last = if stage.is_cycle { BatchId::MAX } else { *tail.last_batch.get_or_insert(self.last_id) };
            let mut inputs =
                stage.steps.iter().filter_map(|step| self.steps.get(step)).flat_map(|own| own.all_inputs());
            if inputs.any(|id| self.queues[id].may_hold_up_to(last)) {
                return false;
            }
            (tail.stage, tail.last_batch) = (tail.stage + 1, None);
        }
        true
    }

    pub fn flush(&mut self, steps: &[StepId], flush: Flush) {
        for &step in steps {
            self.timekeeping(step).into_iter().for_each(|timekeeping| timekeeping.flush = Some(flush));
        }
        self.wake_all();
    }

    /// Whether the step has been asked to flush, and has room to.
    pub fn is_flushing(&mut self, step: StepId) -> bool {
        self.has_room(step) && self.timekeeping(step).is_some_and(|timekeeping| timekeeping.flush.is_some())
    }
}

impl Wiring {
    pub(super) fn alarm(&self) -> Option<Millis> {
        let timekeeping = self.timekeeping.as_ref()?;
        if timekeeping.flush.is_some() { Some(0) } else { timekeeping.alarm }
    }
}

impl Queue {
    fn may_hold_up_to(&self, last: BatchId) -> bool {
        let stored = (self.stored > 0).then_some(self.last_opened + 1);
        let oldest = self.open.front().map(|batch| batch.id).or(stored).or(self.fresh.front().map(|batch| batch.id));
        oldest.into_iter().chain(self.closed().next().map(|batch| batch.id)).any(|oldest| oldest <= last)
    }
}
