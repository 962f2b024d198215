//! Finds out when each partition is at its end, for the event-time clocks downstream.
//!
//! Silence proves nothing, since the brokers may be out of reach. So they are asked where each partition ends, and it
//! counts as caught up at the time of asking once it has been read that far.

use std::{collections::HashMap, thread};

use millrace_sdk::prelude::*;
use parking_lot::Mutex;
use rdkafka::{
    Offset,
    consumer::{BaseConsumer, Consumer, ConsumerContext},
};
use tokio_util::sync::CancellationToken;

use super::positions::{Partition, list, offsets};

const ASKING_INTERVAL: Duration = Duration::from_millis(400);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Ends {
    intake: Arc<dyn Intake>,
    owned: Mutex<HashMap<Partition, Reading>>,
    /// The consumer is leaving. Its last report stands, for what is still queued.
    pub done: CancellationToken,
}

struct Reading {
    progress: Progress,
    assigned_at: Millis,
    next_offset: i64,
    /// When the brokers were asked, and the end that they gave.
    goal: Option<(Millis, i64)>,
}

impl Reading {
    fn confirm(&mut self, at: Millis) {
        let unbroken = self.progress.caught_up.filter(|(_, until)| at - until <= Progress::LONGEST_GAP);
        self.progress.caught_up = Some(unbroken.map_or((at, at), |(since, until)| (since, until.max(at))));
    }

    fn reaches_goal(&mut self) -> bool {
        let reached = self.goal.take_if(|(_, end)| self.next_offset >= *end);
        reached.map(|(asked_at, _)| self.confirm(asked_at)).is_some()
    }
}

impl Ends {
    pub fn new(intake: Arc<dyn Intake>) -> Self {
        Self { intake, owned: Mutex::default(), done: CancellationToken::new() }
    }

    pub fn assign(&self, partitions: impl Iterator<Item = Partition>) {
        let (mut owned, assigned_at) = (self.owned.lock(), clock::now().as_millisecond());
        for (topic, number) in partitions {
            let partition = Origin::partition_named(&format!("{}/{topic}/{number}", self.intake.identity()));
            let progress = Progress { partition, caught_up: None };
            owned.insert((topic, number), Reading { progress, assigned_at, next_offset: -1, goal: None });
        }
        self.report(&owned);
    }

    /// Any partition may be next, until the assignment that follows.
    pub fn revoke(&self, partitions: impl Iterator<Item = Partition>) {
        let mut owned = self.owned.lock();
        partitions.for_each(|partition| _ = owned.remove(&partition));
        if !self.done.is_cancelled() {
            self.intake.report(None);
        }
    }

    pub fn id_of(&self, partition: &Partition) -> u32 {
        self.owned.lock().get(partition).map_or(0, |reading| reading.progress.partition)
    }

    /// All before these offsets has been emitted. With `is_end`, the consumer found nothing after them.
    pub fn reach(&self, reached: &[(Partition, i64)], is_end: bool) {
        let (mut owned, mut has_news) = (self.owned.lock(), false);
        for (partition, offset) in reached {
            let Some(reading) = owned.get_mut(partition) else { continue };
            reading.next_offset = reading.next_offset.max(*offset);
            if is_end && reading.progress.caught_up.is_none() {
                reading.confirm(reading.assigned_at);
                has_news = true;
            }
            has_news |= reading.reaches_goal();
        }
        if has_news {
            self.report(&owned);
        }
    }

    /// For a thread of its own, because an answer waits behind a fetch. Unpark it once `done` is cancelled.
    pub fn keep_asking<C: ConsumerContext>(&self, consumer: &BaseConsumer<C>) {
        while !self.done.is_cancelled() {
            let question = list(self.owned.lock().keys().map(|partition| (partition.clone(), Offset::End)));
            let asked_at = clock::now().as_millisecond();
            // The reading thread reports whatever is wrong with the brokers.
            if question.count() > 0
                && self.intake.is_timed()
                && let Ok(ends) = consumer.offsets_for_times(question, REQUEST_TIMEOUT).and_then(|ends| offsets(&ends))
            {
                self.aim(&ends, asked_at);
            }
            thread::park_timeout(ASKING_INTERVAL);
        }
    }

    fn aim(&self, ends: &HashMap<Partition, i64>, asked_at: Millis) {
        let (mut owned, mut has_news) = (self.owned.lock(), false);
        for (partition, reading) in owned.iter_mut() {
            reading.goal = reading.goal.or(ends.get(partition).map(|end| (asked_at, *end)));
            has_news |= reading.reaches_goal();
        }
        if has_news {
            self.report(&owned);
        }
    }

    fn report(&self, owned: &HashMap<Partition, Reading>) {
        self.intake.report(Some(owned.values().map(|reading| reading.progress).collect()));
    }
}
