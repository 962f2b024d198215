//! How far each partition is read, and when the group may be told.
//!
//! A position is stored with the messages before it, so a restart feeds no message to the flow twice. Once the group
//! has confirmed that same offset the stored one is deleted, and the group's rules: Kafka's own tools can move it.
//!
//! A cluster's shard keeps its positions, since a node that was paused may wake and commit older ones. It marks its
//! commits, and follows the group only to an offset that someone else has set since one of them was confirmed.

use std::collections::{HashMap, VecDeque};

use futures::FutureExt;
use millrace_sdk::prelude::*;
use rdkafka::{
    Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer, ConsumerContext},
    error::KafkaResult,
    topic_partition_list::TopicPartitionListElem,
};

use super::{Start, native::Commit};

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// How long leaving a partition waits for the disk. After that, its next owner reads some messages again.
const SYNC_TIMEOUT: Duration = Duration::from_secs(3);

pub type Partition = (Text, i32);

/// The metadata of a shard's commits.
const BY_A_SHARD: &str = "millrace shard";
/// Follows a shard's stored position once the group has it.
const CONFIRMED: &str = " confirmed";

/// Who else reads the partitions.
#[derive(Clone, Copy, PartialEq)]
pub enum Tenure {
    /// Other members of the group may have them in between.
    Member,
    /// The group has no other member, and a position may move back.
    Alone,
    /// They are one shard's for good.
    Shard,
}

pub struct Positions {
    intake: Arc<dyn Intake>,
    /// The cluster and group, since an offset means nothing in another.
    scope: String,
    tenure: Tenure,
    /// Of the partitions whose position is stored.
    emitted: HashMap<Partition, i64>,
    unsynced: VecDeque<(Receipt, Vec<(Partition, i64)>)>,
    /// On disk, and not yet committed to the group.
    synced: HashMap<Partition, i64>,
    /// Those of them that the group has been sent.
    committing: Option<(Commit, HashMap<Partition, i64>)>,
}

impl Positions {
    pub fn new(intake: Arc<dyn Intake>, scope: String, tenure: Tenure) -> Self {
        let (emitted, unsynced, synced) = Default::default();
        Self { intake, scope, tenure, emitted, unsynced, synced, committing: None }
    }

    pub fn emit(&mut self, files: Sent, reached: Vec<(Partition, i64)>) -> Result<(), Fault> {
        let values =
            reached.iter().map(|(partition, offset)| (self.key(partition), Some(offset.to_string().into()))).collect();
        let receipt = self.intake.emit(Emission { files, values, acknowledge: Acknowledge::Eventually })?;
        self.emitted.extend(reached.iter().cloned());
        self.unsynced.push_back((receipt, reached));
        Ok(())
    }

    /// Sets where each newly assigned partition starts, unless the group's offset is right.
    pub fn assign<C: ConsumerContext>(
        &mut self,
        consumer: &BaseConsumer<C>,
        assigned: &TopicPartitionList,
        start: Start,
    ) -> Result<(), Fault> {
        let mut stored = HashMap::new();
        for partition in partitions(assigned) {
            let value = self.intake.get(&self.key(&partition))?;
            stored.extend(value.and_then(|text| read_position(&text)).map(|position| (partition, position)));
        }
        if assigned.count() == 0 || (stored.is_empty() && start == Start::Earliest) {
            return Ok(());
        }

        let failed = |error| Fault::unavailable(format!("cannot find where to start reading: {error}"));
        let committed = consumer.committed_offsets(assigned.clone(), REQUEST_TIMEOUT).map_err(failed)?;
        let mut starts = offsets(&committed).map_err(failed)?;
        for (partition, (offset, is_confirmed)) in stored {
            let is_foreign =
                || committed.find_partition(&partition.0, partition.1).is_some_and(|found| !is_marked(&found));
            let start = match (self.tenure, starts.get(&partition)) {
                // Another member may have read further since.
                (Tenure::Member, Some(committed)) => offset.max(*committed),
                (Tenure::Shard, Some(committed)) if is_confirmed && is_foreign() => *committed,
                _ => offset,
            };
            starts.insert(partition, start);
        }
        let unknown: Vec<_> = partitions(assigned).filter(|partition| !starts.contains_key(partition)).collect();
        starts.extend(match start {
            Start::Earliest => HashMap::new(),
            Start::Latest => look_up(consumer, &unknown, Offset::End).map_err(failed)?,
            Start::Time(time) => offsets_at(consumer, &unknown, time.as_millisecond()).map_err(failed)?,
        });
        for mut element in assigned.elements() {
            if let Some(&offset) = starts.get(&(element.topic().into(), element.partition())) {
                element.set_offset(Offset::Offset(offset)).map_err(failed)?;
            }
        }
        // So `latest` means the first start, even if no message comes before the next.
        self.emit(Sent::default(), starts.into_iter().collect())
    }

    /// Starts to commit whatever is on disk, unless a commit is under way. [`Self::confirm`] sees it through.
    pub fn commit<C: ConsumerContext>(&mut self, consumer: &BaseConsumer<C>) -> Result<(), Fault> {
        while let Some(receipt) = self.unsynced.front_mut().and_then(|(receipt, _)| receipt.now_or_never()) {
            let reached = self.unsynced.pop_front().into_iter().flat_map(|(_, reached)| reached);
            receipt?;
            self.synced.extend(reached);
        }
        if self.synced.is_empty() || self.committing.is_some() {
            return Ok(());
        }
        let offsets = list(self.synced.iter().map(|(partition, offset)| (partition.clone(), Offset::Offset(*offset))));
        if self.tenure == Tenure::Shard {
            offsets.elements().iter_mut().for_each(|element| element.set_metadata(BY_A_SHARD));
        }
        let commit = Commit::start(consumer.client(), &offsets).map_err(not_committed)?;
        self.committing = Some((commit, self.synced.clone()));
        Ok(())
    }

    /// Waits this long for the commit that is under way, if there is one.
    pub fn confirm(&mut self, patience: Duration) -> Result<(), Fault> {
        let Some(outcome) = self.committing.as_ref().and_then(|(commit, _)| commit.outcome(patience)) else {
            return Ok(());
        };
        let sent = self.committing.take().map(|(_, sent)| sent).unwrap_or_default();
        outcome.map_err(not_committed)?;
        self.synced.retain(|partition, offset| sent.get(partition) != Some(offset));
        let confirmed: Vec<_> =
            self.emitted.extract_if(|partition, offset| sent.get(partition) == Some(offset)).collect();
        if !confirmed.is_empty() {
            let kept = |offset| (self.tenure == Tenure::Shard).then(|| format!("{offset}{CONFIRMED}").into());
            let values = confirmed.iter().map(|(partition, offset)| (self.key(partition), kept(offset))).collect();
            self.intake.emit(Emission { values, ..Emission::default() })?;
        }
        Ok(())
    }

    /// Commits all that was read, so that the partitions' next owner repeats nothing.
    pub fn hand_over<C: ConsumerContext>(
        &mut self,
        consumer: &BaseConsumer<C>,
        revoked: &TopicPartitionList,
    ) -> Result<(), Fault> {
        if !self.unsynced.is_empty() {
            _ = tokio::runtime::Handle::current().block_on(tokio::time::timeout(SYNC_TIMEOUT, self.intake.sync()));
        }
        let committed = if consumer.assignment_lost() { Ok(()) } else { self.commit_and_wait(consumer) };
        self.abandon_commit();
        // A later commit of these would move their new owner back.
        for partition in partitions(revoked) {
            self.unsynced.iter_mut().for_each(|(_, reached)| reached.retain(|(other, _)| *other != partition));
            self.synced.remove(&partition);
            self.emitted.remove(&partition);
        }
        committed
    }

    fn commit_and_wait<C: ConsumerContext>(&mut self, consumer: &BaseConsumer<C>) -> Result<(), Fault> {
        // If an earlier one fails, the next has its offsets.
        _ = self.confirm(REQUEST_TIMEOUT);
        if self.committing.is_none() {
            self.commit(consumer)?;
            self.confirm(REQUEST_TIMEOUT)?;
        }
        self.committing.is_none().then_some(()).ok_or_else(|| not_committed("the group does not answer"))
    }

    /// Call it before the consumer is dropped.
    pub fn abandon_commit(&mut self) {
        self.committing = None;
    }

    fn key(&self, (topic, partition): &Partition) -> String {
        format!("{}/{topic}/{partition}", self.scope)
    }
}

fn not_committed(cause: impl std::fmt::Display) -> Fault {
    Fault::unavailable(format!("cannot commit offsets: {cause}"))
}

/// Also gives whether it is confirmed.
fn read_position(stored: &[u8]) -> Option<(i64, bool)> {
    let text = str::from_utf8(stored).ok()?;
    Some((text.trim_end_matches(CONFIRMED).parse().ok()?, text.ends_with(CONFIRMED)))
}

fn is_marked(committed: &TopicPartitionListElem) -> bool {
    committed.metadata() == BY_A_SHARD
}

/// The first offset of each partition that was written at `time` or later, or else its end.
pub fn offsets_at<C: ConsumerContext>(
    consumer: &BaseConsumer<C>,
    partitions: &[Partition],
    time: Millis,
) -> KafkaResult<HashMap<Partition, i64>> {
    // Asked in the other order, an end could lie after a message that came between the two questions.
    let mut found = look_up(consumer, partitions, Offset::End)?;
    found.extend(look_up(consumer, partitions, Offset::Offset(time.max(0)))?);
    Ok(found)
}

fn look_up<C: ConsumerContext>(
    consumer: &BaseConsumer<C>,
    partitions: &[Partition],
    time: Offset,
) -> KafkaResult<HashMap<Partition, i64>> {
    if partitions.is_empty() {
        return Ok(HashMap::new());
    }
    let question = list(partitions.iter().map(|partition| (partition.clone(), time)));
    offsets(&consumer.offsets_for_times(question, REQUEST_TIMEOUT)?)
}

pub fn partitions(list: &TopicPartitionList) -> impl Iterator<Item = Partition> {
    list.elements().into_iter().map(|element| (element.topic().into(), element.partition()))
}

pub fn list(offsets: impl Iterator<Item = (Partition, Offset)>) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for ((topic, partition), offset) in offsets {
        list.add_partition_offset(&topic, partition, offset).expect("no offset here is negative");
    }
    list
}

/// Those that are numbers.
pub fn offsets(list: &TopicPartitionList) -> KafkaResult<HashMap<Partition, i64>> {
    let mut offsets = HashMap::new();
    for element in list.elements() {
        element.error()?;
        if let Offset::Offset(offset) = element.offset() {
            offsets.insert((element.topic().into(), element.partition()), offset);
        }
    }
    Ok(offsets)
}
