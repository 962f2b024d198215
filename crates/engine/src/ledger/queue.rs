//! One queue. From oldest to newest its batches are *open* (in memory, for the consumer), *stored* (only on disk, and
//! only counted here) and *fresh* (in memory until a checkpoint has written them). So memory is flat in the backlog.

use std::{
    collections::VecDeque,
    fmt,
    ops::{AddAssign, SubAssign},
    sync::Arc,
    time::Duration,
};

use millrace_sdk::{FlowFile, Text, plan::Limits};
use serde::{Deserialize, Serialize};
use tokio::{sync::Notify, time::Instant};

use super::{Batch, BatchId, StepId, ranking::Ranking};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct QueueName {
    pub flow: Text,
    /// The step that the FlowFiles wait for, or that they failed in.
    pub step: Text,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    Connection {
        from: Text,
    },
    /// The step's schedule.
    Ticks,
    /// New families, for a gatherer.
    Announcements,
    Bin {
        space: Text,
        key: Text,
    },
    DeadLetters,
    /// An inbox: it was one of the others until an edit, or was filled by hand. It goes once it has drained.
    /// Without `keep`, its FlowFiles are discarded.
    Leftover {
        id: u64,
        keep: bool,
    },
}

impl Role {
    /// For what is moved, retried or replayed into a step.
    pub const INBOX: Self = Self::Leftover { id: 0, keep: true };
}

impl fmt::Display for QueueName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let step = &self.step;
        match &self.role {
            Role::Connection { from } => write!(formatter, "queued from `{from}` to `{step}`"),
            Role::Ticks => write!(formatter, "scheduled for `{step}`"),
            Role::Announcements | Role::Leftover { .. } => write!(formatter, "queued for `{step}`"),
            Role::Bin { .. } => write!(formatter, "held by `{step}`"),
            Role::DeadLetters => write!(formatter, "in the dead letters of `{step}`"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub count: u64,
    pub bytes: u64,
}

impl Size {
    pub fn of<'a>(files: impl IntoIterator<Item = &'a FlowFile>) -> Self {
        files
            .into_iter()
            .fold(Self::default(), |size, file| Self { count: size.count + 1, bytes: size.bytes + file.content.len() })
    }

    pub fn reaches(self, limit: Self) -> bool {
        self.count >= limit.count || self.bytes >= limit.bytes
    }
}

impl AddAssign for Size {
    fn add_assign(&mut self, more: Self) {
        self.count += more.count;
        self.bytes += more.bytes;
    }
}

impl SubAssign for Size {
    /// Damage can leave a total short.
    fn sub_assign(&mut self, less: Self) {
        self.count = self.count.saturating_sub(less.count);
        self.bytes = self.bytes.saturating_sub(less.bytes);
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct QueueRecord {
    pub name: QueueName,
    relationships: Vec<Text>,
    pub size: Size,
    pub batches: u64,
}

impl QueueRecord {
    pub fn empty(name: QueueName) -> Self {
        Self { name, relationships: Vec::new(), size: Size::default(), batches: 0 }
    }
}

pub struct Queue {
    pub name: QueueName,
    /// Those of the producer's that feed it.
    pub relationships: Vec<Text>,
    pub limits: Limits,
    /// The gatherers that its FlowFiles can reach.
    pub reaches: Vec<u64>,
    pub consumer: Option<(StepId, Arc<Notify>)>,
    /// Whether the consumer is a sink or a call.
    pub feeds_io: bool,
    /// The steps that wait while it is full.
    pub producers: Vec<Arc<Notify>>,
    /// Of unfinished FlowFiles, taken or not.
    pub size: Size,
    /// The part of `size` that the consumer is working on.
    pub taken: Size,
    /// Arrivals do not wake the consumer until this much is waiting.
    pub awaited: Size,
    pub open: VecDeque<Batch>,
    pub stored: u64,
    pub fresh: VecDeque<Batch>,
    pub last_opened: BatchId,
    /// While there are any, nothing is taken.
    pub pauses: usize,
    /// The last cut in which FlowFiles were taken out by hand.
    pub amended_in: u64,
    /// Present while it is not first in, first out.
    pub ranking: Option<Box<Ranking>>,
    saved: Option<QueueRecord>,
    pace: Pace,
}

/// Whether the consumer is so quick that reading ahead of it would only fill the disk.
#[derive(Default)]
struct Pace {
    finished: Size,
    since: Option<Instant>,
    brisk_until: Option<Instant>,
}

impl Pace {
    /// A consumer that finishes this much in [`Self::WINDOW`] is brisk, and its producers stay this far ahead.
    const LEAD: Size = Size { count: 4096, bytes: 1 << 20 };
    /// Enough for a step that only computes, since it has no round trips to fill.
    const SHORT_LEAD: Size = Size { count: 1024, bytes: 64 << 10 };
    const WINDOW: Duration = Duration::from_millis(100);
    /// A pause this short does not start a backlog.
    const PATIENCE: Duration = Duration::from_secs(1);
}

impl Queue {
    pub fn new(name: QueueName) -> Self {
        Self {
            name,
            relationships: Vec::new(),
            limits: Limits::default(),
            reaches: Vec::new(),
            consumer: None,
            feeds_io: false,
            producers: Vec::new(),
            size: Size::default(),
            taken: Size::default(),
            awaited: Size::default(),
            open: VecDeque::new(),
            stored: 0,
            fresh: VecDeque::new(),
            last_opened: 0,
            pauses: 0,
            amended_in: 0,
            ranking: None,
            saved: None,
            pace: Pace::default(),
        }
    }

    pub fn restore(record: QueueRecord) -> Self {
        let QueueRecord { name, relationships, size, batches } = record.clone();
        Self { relationships, size, stored: batches, saved: Some(record), ..Self::new(name) }
    }

    /// Its record, unless the store already has the same.
    pub fn record_if_changed(&mut self) -> Option<&QueueRecord> {
        let batches = self.stored + (self.open.len() + self.closed().count() + self.fresh.len()) as u64;
        let record = QueueRecord {
            name: self.name.clone(),
            relationships: self.relationships.clone(),
            size: self.size,
            batches,
        };
        (self.saved.as_ref() != Some(&record)).then(|| &*self.saved.insert(record))
    }

    /// How many more FlowFiles fit.
    pub fn room(&self) -> u64 {
        if self.size.bytes >= self.limits.max_bytes { 0 } else { self.limits.max_count.saturating_sub(self.size.count) }
    }

    /// Until when producers that can wait should, although there is room.
    pub fn paced_until(&self, now: Instant) -> Option<Instant> {
        let lead = if self.feeds_io { Pace::LEAD } else { Pace::SHORT_LEAD };
        self.pace.brisk_until.filter(|until| now < *until && self.waiting().reaches(lead))
    }

    /// What the consumer has not taken.
    pub fn waiting(&self) -> Size {
        let mut waiting = self.size;
        waiting -= self.taken;
        waiting
    }

    /// Runs `change`, and wakes the producers if that lets them go on.
    pub fn relieve<T>(&mut self, now: Instant, change: impl FnOnce(&mut Self) -> T) -> T {
        let holds_back = |queue: &Self| (queue.room() == 0, queue.paced_until(now).is_some());
        let (was_full, was_paced) = holds_back(self);
        let result = change(self);
        let (full, paced) = holds_back(self);
        if (was_full && !full) || (was_paced && !paced) {
            self.producers.iter().for_each(|producer| producer.notify_waiters());
        }
        result
    }

    pub fn count_finished(&mut self, finished: Size, now: Instant) {
        self.size -= finished;
        self.taken -= finished;
        self.pace.finished += finished;
        if self.pace.finished.reaches(Pace::LEAD) {
            if self.pace.since.is_none_or(|since| now < since + Pace::WINDOW) {
                self.pace.brisk_until = Some(now + Pace::PATIENCE);
            }
            (self.pace.finished, self.pace.since) = (Size::default(), Some(now));
        }
    }

    /// Offers again whatever the last consumer took and did not finish.
    pub fn reset_taken(&mut self) {
        (self.taken, self.awaited) = Default::default();
        self.open.iter_mut().for_each(|batch| (batch.next, batch.ranks) = (0, None));
    }

    /// With nothing only on disk the size can be counted, which corrects it if damage has cost a batch.
    pub fn recount(&mut self) {
        if self.stored == 0 && self.closed().next().is_none() {
            self.size = Size::of(self.open.iter().chain(&self.fresh).flat_map(Batch::unfinished).map(|(_, file)| file));
        }
    }

    pub fn open_batch(&mut self, id: BatchId) -> Option<&mut Batch> {
        let position = self.open.binary_search_by_key(&id, |batch| batch.id).ok()?;
        self.open.get_mut(position)
    }

    pub fn fresh_weight(&self) -> usize {
        self.fresh.iter().map(|batch| batch.weight).sum()
    }

    pub fn batch_in_memory(&mut self, id: BatchId) -> Option<&mut Batch> {
        self.open.iter_mut().chain(&mut self.fresh).find(|batch| batch.id == id)
    }

    pub fn wake_consumer(&self) {
        self.consumer.iter().for_each(|(_, signal)| signal.notify_waiters());
    }
}
