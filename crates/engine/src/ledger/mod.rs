//! The state of every flow, in memory and behind one lock, which is taken once per batch.
//!
//! Invariants:
//! - A transaction applies whole, so the ledger is a consistent cut whenever the lock is free.
//! - A batch leaves its queue only when all its FlowFiles are finished. Taking one changes nothing that is stored.
//! - Ids only grow. Batches up to `cut_id` belong to a checkpoint, and no longer change.
//! - The ledger does no I/O.

mod acknowledgements;
mod amend;
mod arrivals;
mod batch;
mod commit;
mod cut;
mod families;
mod journals;
mod names;
mod queue;
mod ranking;
mod retire;
mod rewire;
mod settling;
mod take;
mod timers;
mod upstream;
mod view;
mod work;

use std::{collections::VecDeque, sync::Arc};

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use millrace_sdk::Text;
use tokio::{sync::Notify, time::Instant};

use self::{
    acknowledgements::Acknowledgements, families::Families, journals::Journals, names::Bins, queue::Queue,
    timers::Timers, upstream::Timekeeping,
};
pub use self::{
    amend::Pick,
    batch::{Batch, Cursor, Progress},
    commit::{BinChange, Committed, Released, Transaction},
    cut::Cut,
    names::{FlowRecord, Renames, space, spaces_of, spaces_of_home},
    queue::{QueueName, QueueRecord, Role, Size},
    retire::{Leftovers, SWEEPER, takes_input},
    rewire::{Member, is_origin},
    take::{Load, Room, Taken},
    timers::TimerRecord,
    upstream::{Flush, RELAY, Reading, Relayed, Report, TIMED_EXIT, Tail, Upstream},
    view::{Position, QueueStatus, View},
    work::Work,
};
use crate::stored::keys::Key;

pub type QueueId = u64;
pub type BatchId = u64;
/// One start of one step. A step that was replaced is no longer in the ledger, which is what fences it off.
pub type StepId = u64;

/// Queued FlowFiles and values in memory: at this weight a checkpoint starts, to move them to disk.
const SPILL_WEIGHT: usize = 12 << 20;
/// At this weight sources pause.
const INTAKE_WEIGHT: usize = 16 << 20;
/// At this weight every step that adds to a queue pauses. Sinks go on.
const MAX_WEIGHT: usize = 20 << 20;

pub struct Ledger {
    queues: HashMap<QueueId, Queue>,
    /// Of all but bins.
    names: HashMap<QueueName, QueueId>,
    /// By space.
    bins: HashMap<Text, Bins>,
    flows: HashMap<Text, FlowRecord>,
    steps: HashMap<StepId, Wiring>,
    pub timers: Timers,
    pub journals: Journals,
    pub families: Families,
    acknowledgements: Acknowledgements,
    last_id: u64,
    cut_id: u64,
    /// Batches up to this id are on disk.
    synced_id: u64,
    /// How many cuts were made, and how many of them are on disk.
    cuts: u64,
    written_cuts: u64,
    /// The latest cut that amends a queue.
    last_amended_in: u64,
    /// To be stored with the next cut. `None` deletes.
    records: Vec<(Key, Option<Bytes>)>,
    /// The same for the parts of services' states, of which only the last version is stored. They add nothing to the
    /// weight, since their services have them in memory anyway.
    parts: HashMap<Key, Option<Bytes>>,
    /// Queues that changed since the last cut.
    changed: HashSet<QueueId>,
    /// Queues that may have batches both on disk and in memory.
    evictable: HashSet<QueueId>,
    /// Stored batches that were finished since the last cut.
    removed: Vec<(QueueId, BatchId)>,
    batch_weight: usize,
    value_weight: usize,
    writing_value_weight: usize,
    /// When the first change since the last cut was made.
    changed_at: Option<Instant>,
    /// Whether the disk is failing or full.
    intake_paused: bool,
    intake_resumed_at: i64,
    /// Sources that can wait do so until the next cut.
    is_settling: bool,
    pub last_movement: Instant,
}

/// A running step's place in its flow.
struct Wiring {
    flow: Text,
    name: Text,
    /// Under which its timers and bins are kept.
    space: Text,
    /// Wakes it: there may be input, room or a timer.
    signal: Arc<Notify>,
    /// By port.
    ports: Vec<Destination>,
    /// Whose dead letters take its failures: its own, unless it is a sweeper.
    fails_to: Text,
    /// It adds to no queue, as a rule, so it may run when memory is short.
    only_drains: bool,
    inputs: Vec<QueueId>,
    /// Its inboxes, oldest first. Each goes once it has drained.
    leftovers: VecDeque<QueueId>,
    /// Where the search for input starts, so that no queue starves another.
    next_input: usize,
    /// Queues whose limits hold this step back. Those within a cycle are not among them.
    outputs: Vec<QueueId>,
    /// The queues within its cycle. While one is full, the step takes nothing from outside the cycle.
    cycle: Vec<QueueId>,
    /// The gatherers that follow this step.
    followers: Vec<Follower>,
    /// The gatherers that are it or downstream of it.
    reaches: Vec<u64>,
    /// Its own id as a gatherer.
    gatherer: Option<u64>,
    /// Present if it works in event time.
    timekeeping: Option<Timekeeping>,
    /// Present if it passes FlowFiles to other shards, for a step that does.
    exit: Option<Arc<Upstream>>,
    /// It or a step downstream does either.
    is_timed: bool,
    /// FlowFiles begin here, and a queue downstream is ordered by when they did.
    stamps_entry: bool,
    /// It runs while any of its routes has room.
    spreads: bool,
}

enum Destination {
    Queues(Vec<QueueId>),
    DeadLetters,
    Retry,
}

struct Follower {
    gatherer: u64,
    announcements: QueueId,
    one_at_a_time: bool,
}

impl Ledger {
    pub fn new(last_id: u64) -> Self {
        Self {
            queues: HashMap::default(),
            names: HashMap::default(),
            bins: HashMap::default(),
            flows: HashMap::default(),
            steps: HashMap::default(),
            timers: Timers::default(),
            journals: Journals::default(),
            families: Families::default(),
            acknowledgements: Acknowledgements::default(),
            last_id,
            cut_id: last_id,
            synced_id: last_id,
            cuts: 0,
            written_cuts: 0,
            last_amended_in: 0,
            records: Vec::new(),
            parts: HashMap::default(),
            changed: HashSet::default(),
            evictable: HashSet::default(),
            removed: Vec::new(),
            batch_weight: 0,
            value_weight: 0,
            writing_value_weight: 0,
            changed_at: None,
            intake_paused: false,
            intake_resumed_at: 0,
            is_settling: false,
            last_movement: Instant::now(),
        }
    }

    pub fn restore_queue(&mut self, id: QueueId, record: QueueRecord) {
        self.queues.insert(id, Queue::restore(record));
        self.index(id);
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn size_of(&self, name: &QueueName) -> Size {
        self.id_of(name).map_or(Size::default(), |id| self.queues[&id].size)
    }

    /// Whether the flow leaves this port to be retried.
    pub fn retries(&self, step: StepId, port: millrace_sdk::Port) -> bool {
        self.steps.get(&step).is_some_and(|wiring| matches!(wiring.destination(port), Destination::Retry))
    }

    /// Whether FlowFiles sent to this port simply end.
    pub fn ends(&self, step: StepId, port: millrace_sdk::Port) -> bool {
        let ends =
            |wiring: &Wiring| matches!(wiring.destination(port), Destination::Queues(queues) if queues.is_empty());
        self.steps.get(&step).is_some_and(ends)
    }

    pub fn is_timed(&self, step: StepId) -> bool {
        self.steps.get(&step).is_some_and(|wiring| wiring.is_timed)
    }

    pub fn wake_all(&self) {
        self.steps.values().for_each(|wiring| wiring.signal.notify_waiters());
    }

    fn weight(&self) -> usize {
        self.batch_weight + self.value_weight + self.writing_value_weight
    }

    fn queue_named(&mut self, name: QueueName) -> QueueId {
        if let Some(id) = self.id_of(&name) {
            return id;
        }
        let id = self.next_id();
        self.queues.insert(id, Queue::new(name));
        self.index(id);
        self.changed.insert(id);
        id
    }

    fn remove_queue(&mut self, id: QueueId) {
        self.unindex(id);
        if let Some(queue) = self.queues.remove(&id) {
            self.batch_weight -= queue.fresh_weight();
            if id <= self.cut_id {
                self.changed.insert(id);
            } else {
                self.changed.remove(&id);
            }
        }
    }
}
