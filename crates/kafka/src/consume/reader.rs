//! The thread that reads from Kafka into the engine.

use std::{collections::HashSet, thread, time::Instant};

use jiff::Timestamp;
use millrace_sdk::prelude::*;
use parking_lot::Mutex;
use rdkafka::{
    ClientContext, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer, ConsumerContext, Rebalance},
    error::KafkaError,
    types::RDKafkaErrorCode,
};
use tokio::{runtime::Handle, time::timeout};

use super::{
    Batch, Decoder, Start, Subscription,
    barriers::{Barriers, partition_of},
    ends::Ends,
    expectation::Expectation,
    native::{Message, MessageQueue, is_member},
    positions::{Partition, Positions, Tenure, list, partitions},
    share::{Found, Share},
};

/// The longest wait for messages or for room, between looks at the group and at the stop signal.
const PATIENCE: Duration = Duration::from_millis(100);
const COMMIT_INTERVAL: Duration = Duration::from_millis(500);
/// How long messages are still expected after an error from a cluster that answers, such as a missing topic.
const RECOVERY_TIME: Duration = Duration::from_secs(10);
/// The same before the cluster has answered. librdkafka tries its next address only after a second.
const NEXT_ADDRESS_TIME: Duration = Duration::from_secs(3);
const LEAVE_TIME: Duration = Duration::from_secs(2);
const BATCH_COUNT: usize = 2048;
/// With what the next steps make of it, this fits in a core's cache.
const BATCH_BYTES: usize = 64 << 10;

/// What rebalances, which run inside `poll`, share with the reading loop.
pub struct Member {
    intake: Arc<dyn Intake>,
    expectation: Expectation,
    ends: Ends,
    /// Present where it takes its partitions by itself, and not from the group.
    share: Option<Share>,
    began: Timestamp,
    state: Mutex<MemberState>,
    /// Made from the consumer, which owns this, and dropped before it.
    queue: Mutex<Option<MessageQueue>>,
}

struct MemberState {
    positions: Positions,
    owned: HashSet<Partition>,
    /// Those of them whose end has not been reached yet.
    behind: HashSet<Partition>,
    barriers: Barriers,
    start: Start,
    has_met_cluster: bool,
    last_error: Option<String>,
    /// Set when reading must start again from the stored positions.
    fatal: Option<Fault>,
}

/// Gives the consumer back, because dropping it may block.
pub fn read(
    subscription: &Subscription,
    intake: Arc<dyn Intake>,
    expectation: Expectation,
    mut decoder: Box<dyn Decoder>,
) -> (Result<(), Fault>, Option<BaseConsumer<Member>>) {
    let mut config = subscription.config.clone();
    if config.get("group.id").is_none() {
        let name = intake.first_name().replace(|letter: char| letter == '/' || letter.is_control(), ".");
        config.set("group.id", format!("millrace.{}.{name}", subscription.flow));
    }
    let share = intake.shard().filter(|_| subscription.is_shared).map(Share::new);
    if share.is_some() {
        config.remove("group.instance.id");
    } else if config.get("group.instance.id").is_none() {
        // After a crash the group hands the partitions straight back, instead of waiting out the old member.
        // It would do so even if the topics had changed meanwhile, so they are part of the name.
        let topics = crc32fast::hash(subscription.topics.join(",").as_bytes());
        config.set("group.instance.id", format!("millrace-{}-{topics:08x}", intake.identity()));
    }
    let scope = ["bootstrap.servers", "group.id"].map(|name| config.get(name).unwrap_or_default()).join("/");
    let tenure = match (&share, decoder.barriers()) {
        (Some(_), _) => Tenure::Shard,
        (None, Some(_)) => Tenure::Alone,
        (None, None) => Tenure::Member,
    };
    let state = Mutex::new(MemberState {
        positions: Positions::new(intake.clone(), scope, tenure),
        owned: HashSet::new(),
        behind: HashSet::new(),
        barriers: Barriers::default(),
        start: subscription.start,
        has_met_cluster: false,
        last_error: None,
        fatal: None,
    });
    let ends = Ends::new(intake.clone());
    let member = Member { intake, expectation, ends, share, began: Timestamp::now(), state, queue: Mutex::default() };
    let consumer: BaseConsumer<Member> = match config.create_with_context(member) {
        Ok(consumer) => consumer,
        Err(error) => return (Err(Fault::unavailable(error)), None),
    };
    *consumer.context().queue.lock() = Some(MessageQueue::new(consumer.client()));
    let ends = &consumer.context().ends;
    let result = thread::scope(|scope| {
        let _even_on_a_panic = ends.done.drop_guard_ref();
        let asking = scope.spawn(|| ends.keep_asking(&consumer));
        let share = consumer.context().share.as_ref();
        let looking =
            share.map(|share| scope.spawn(|| share.keep_looking(&consumer, &subscription.topics, &ends.done)));
        let result = pump(subscription, &consumer, &mut *decoder);
        ends.done.cancel();
        looking.iter().chain([&asking]).for_each(|helper| helper.thread().unpark());
        if share.is_some() {
            consumer.context().give_up_share(&consumer)
        } else {
            leave(&consumer)
        }
        result
    });
    consumer.context().queue.lock().take();
    consumer.context().state.lock().positions.abandon_commit();
    (result, Some(consumer))
}

fn pump(subscription: &Subscription, consumer: &BaseConsumer<Member>, decoder: &mut dyn Decoder) -> Result<(), Fault> {
    let member = consumer.context();
    let intake = &member.intake;
    if member.share.is_none() {
        consumer
            .subscribe(&subscription.topics.iter().map(String::as_str).collect::<Vec<_>>())
            .map_err(|error| Fault::unavailable(format!("cannot subscribe; check any pattern in `topics`: {error}")))?;
    }
    let (mut batch_count, mut committed_at) = (16, Instant::now());
    while !intake.stopping().is_cancelled() && subscription.quota.left() > 0 {
        if let Some(found) = member.share.as_ref().and_then(Share::take) {
            member.take_share(consumer, found)?;
        }
        let has_partitions = !member.state.lock().owned.is_empty();
        member.serve_group(consumer, if has_partitions { Duration::ZERO } else { PATIENCE })?;
        if !has_partitions {
            decoder.refresh()?;
        }
        let warn = |fault: Fault| intake.warn(fault.cause());
        member.state.lock().positions.confirm(Duration::ZERO).unwrap_or_else(warn);
        if committed_at.elapsed() >= COMMIT_INTERVAL {
            member.state.lock().positions.commit(consumer).unwrap_or_else(warn);
            committed_at = Instant::now();
        }
        if has_partitions && member.wait_for_room() {
            let remaining = usize::try_from(subscription.quota.left()).unwrap_or(usize::MAX);
            let (count, bytes) = member.read_batch(consumer, decoder, batch_count.min(remaining))?;
            subscription.quota.take(count);
            if count > 0 {
                batch_count = (count * BATCH_BYTES / bytes.max(1)).clamp(1, BATCH_COUNT);
            }
        }
    }
    Ok(())
}

/// A static member that merely closes keeps its partitions until its session ends. One that unsubscribes frees them.
fn leave(consumer: &BaseConsumer<Member>) {
    let deadline = Instant::now() + LEAVE_TIME;
    let any_partition = consumer.context().state.lock().owned.iter().next().cloned();
    consumer.unsubscribe();
    while is_member(consumer.client()) && Instant::now() < deadline {
        _ = consumer.poll(PATIENCE / 20);
    }
    // librdkafka does not say when its goodbye has arrived, but the coordinator answers a connection in order.
    if let Some((topic, partition)) = any_partition {
        let mut question = TopicPartitionList::new();
        question.add_partition(&topic, partition);
        _ = consumer.committed_offsets(question, deadline.saturating_duration_since(Instant::now()));
    }
}

impl Member {
    fn serve_group(&self, consumer: &BaseConsumer<Self>, wait: Duration) -> Result<(), Fault> {
        let polled = consumer.poll(wait).map(|result| result.map(drop));
        let mut state = self.state.lock();
        if !state.has_met_cluster && consumer.client().fetch_cluster_id(Duration::ZERO).is_some() {
            // An earlier error may have been one address of several.
            state.has_met_cluster = true;
            self.expectation.renew();
        }
        match polled {
            Some(Err(error @ KafkaError::MessageConsumptionFatal(_))) => {
                return Err(Fault::unavailable(state.last_error.take().unwrap_or_else(|| error.to_string())));
            }
            Some(Err(error)) => {
                self.expectation.end_within(if state.has_met_cluster { RECOVERY_TIME } else { NEXT_ADDRESS_TIME });
                if error.rdkafka_error_code() == Some(RDKafkaErrorCode::UnknownTopicOrPartition) {
                    self.pin_latest(&mut state);
                }
            }
            Some(Ok(())) => return Err(Fault::unavailable("a message came by the wrong queue")),
            None => {}
        }
        state.fatal.take().map_or(Ok(()), Err)
    }

    /// Starts on those of the shard's partitions that are new.
    fn take_share(&self, consumer: &BaseConsumer<Self>, Found { mut partitions, trouble }: Found) -> Result<(), Fault> {
        partitions.retain(|partition| !self.state.lock().owned.contains(partition));
        if let Some(trouble) = &trouble {
            self.intake.warn(trouble);
            self.expectation.end_within(RECOVERY_TIME);
        }
        if !partitions.is_empty() {
            let assigned = list(partitions.into_iter().map(|partition| (partition, Offset::Stored)));
            self.pre_rebalance(consumer, &Rebalance::Assign(&assigned));
            self.state.lock().fatal.take().map_or(Ok(()), Err)?;
            consumer.incremental_assign(&assigned).map_err(Fault::unavailable)?;
        } else if trouble.is_none() && self.state.lock().owned.is_empty() {
            self.ends.assign(std::iter::empty());
            self.expectation.end_within(Duration::ZERO);
        }
        self.pin_latest(&mut self.state.lock());
        Ok(())
    }

    fn give_up_share(&self, consumer: &BaseConsumer<Self>) {
        let owned = list(self.state.lock().owned.iter().map(|partition| (partition.clone(), Offset::Stored)));
        self.pre_rebalance(consumer, &Rebalance::Revoke(&owned));
    }

    /// A partition that is made from now on may get messages before we hear of it, and `latest` must not skip those.
    fn pin_latest(&self, state: &mut MemberState) {
        if state.start == Start::Latest {
            state.start = Start::Time(self.began);
        }
    }

    fn wait_for_room(&self) -> bool {
        let has_room = Handle::current().block_on(timeout(PATIENCE, self.intake.room())).is_ok();
        if !has_room && !self.intake.has_room() {
            self.expectation.end_within(Duration::ZERO);
        }
        has_room
    }

    /// Gives the number of messages and of their bytes.
    fn read_batch(
        &self,
        consumer: &BaseConsumer<Self>,
        decoder: &mut dyn Decoder,
        limit: usize,
    ) -> Result<(usize, usize), Fault> {
        let queue = self.queue.lock();
        let Some(queue) = queue.as_ref() else { return Ok((0, 0)) };
        let mut messages = queue.take(limit, PATIENCE);
        let notices: Vec<_> = messages.extract_if(.., |message| message.error().is_some()).collect();
        let size = (messages.len(), messages.iter().filter_map(Message::payload).map(<[u8]>::len).sum());
        decoder.refresh()?;
        if let Some(is_barrier) = decoder.barriers() {
            messages = self.stop_at_barrier(consumer, decoder, messages, is_barrier)?;
        }
        self.decode(decoder, messages)?;
        // Only now has all that came before a partition's end been emitted.
        notices.iter().for_each(|notice| notice.error().into_iter().for_each(|code| self.take_notice(code, notice)));
        let released = self.state.lock().barriers.release(consumer)?;
        if let Some(files) = released {
            let cuts = self.state.lock().barriers.cuts();
            self.emit(files, cuts)?;
        }
        Ok(size)
    }

    /// Emits the messages before a barrier and holds it. Gives those that may still go ahead of it.
    fn stop_at_barrier<'a>(
        &self,
        consumer: &BaseConsumer<Self>,
        decoder: &mut dyn Decoder,
        mut messages: Vec<Message<'a>>,
        is_barrier: fn(&Message) -> bool,
    ) -> Result<Vec<Message<'a>>, Fault> {
        if !self.state.lock().barriers.is_holding() {
            let found = messages.iter().position(|message| is_barrier(message) && message.timestamp() >= 0);
            let Some(position) = found.filter(|_| self.state.lock().owned.len() > 1) else { return Ok(messages) };
            self.decode(decoder, messages.drain(..position).collect())?;
            let files = decoder.decode(&Batch::new(&messages[..1], &self.ends, decoder.keeps_headers()))?;
            let state = &mut *self.state.lock();
            state.barriers.hold(consumer, &Vec::from_iter(state.owned.clone()), &messages[0], files)?;
        }
        let barriers = &mut self.state.lock().barriers;
        messages.retain(|message| barriers.admits(message));
        Ok(messages)
    }

    fn decode(&self, decoder: &mut dyn Decoder, messages: Vec<Message>) -> Result<(), Fault> {
        if messages.is_empty() {
            return Ok(());
        }
        let batch = Batch::new(&messages, &self.ends, decoder.keeps_headers());
        let (files, reached) = (decoder.decode(&batch)?, batch.reached());
        drop(messages);
        let mut emitted = Ok(());
        self.intake.lend_thread(Box::new(|| emitted = self.emit(files, reached)));
        emitted
    }

    fn emit(&self, files: Sent, reached: Vec<(Partition, i64)>) -> Result<(), Fault> {
        let mut state = self.state.lock();
        state.positions.emit(files, reached.clone())?;
        self.ends.reach(&reached, false);
        reached.into_iter().for_each(|(partition, offset)| state.barriers.reach(partition, offset));
        Ok(())
    }

    /// A partition's end and its errors come in the place of a message.
    fn take_notice(&self, code: RDKafkaErrorCode, notice: &Message) {
        if code == RDKafkaErrorCode::PartitionEOF {
            let (partition, state) = (partition_of(notice), &mut *self.state.lock());
            state.barriers.reach(partition.clone(), notice.offset());
            if state.barriers.is_holding() {
                // Some of what came before it was thrown away. The end is reported again once that has been read again.
                return;
            }
            self.ends.reach(&[(partition.clone(), notice.offset())], true);
            if state.behind.remove(&partition) && state.behind.is_empty() {
                self.expectation.end_within(Duration::ZERO);
            }
        } else {
            let (topic, partition) = partition_of(notice);
            let reason = String::from_utf8_lossy(notice.payload().unwrap_or_default());
            self.intake.warn(&format!("cannot read `{topic}` partition {partition}: {code}: {reason}"));
            self.expectation.end_within(RECOVERY_TIME);
        }
    }
}

impl ClientContext for Member {
    fn error(&self, error: KafkaError, reason: &str) {
        let last_error = &mut self.state.lock().last_error;
        // librdkafka says why a broker is away only every 30 s, and that all are away each time that it tries.
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown) {
            *last_error = None;
        }
        self.intake.warn(last_error.get_or_insert_with(|| format!("Kafka: {reason}")));
    }
}

impl ConsumerContext for Member {
    fn pre_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance) {
        let mut state = self.state.lock();
        (state.has_met_cluster, state.last_error) = (true, None);
        self.expectation.renew();
        match rebalance {
            Rebalance::Assign(assigned) => {
                for (topic, partition) in partitions(assigned) {
                    self.queue.lock().iter().for_each(|queue| queue.attach(consumer.client(), &topic, partition));
                    state.behind.insert((topic.clone(), partition));
                    state.owned.insert((topic, partition));
                }
                self.ends.assign(partitions(assigned));
                let start = state.start;
                state.fatal = state.positions.assign(consumer, assigned, start).err();
                self.pin_latest(&mut state);
                if state.behind.is_empty() {
                    self.expectation.end_within(Duration::ZERO);
                }
            }
            Rebalance::Revoke(revoked) => {
                self.ends.revoke(partitions(revoked));
                state.positions.hand_over(consumer, revoked).unwrap_or_else(|fault| self.intake.warn(fault.cause()));
                for partition in partitions(revoked) {
                    state.owned.remove(&partition);
                    state.behind.remove(&partition);
                }
            }
            Rebalance::Error(error) => self.intake.warn(&format!("Kafka: {error}")),
        }
        if std::mem::take(&mut state.barriers).is_holding() {
            state.fatal = Some(Fault::unavailable("the partitions changed while they were being lined up"));
        }
    }
}
