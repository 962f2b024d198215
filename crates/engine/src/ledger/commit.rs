//! Applies a step's transaction.

use std::sync::Arc;

use millrace_sdk::{Acknowledge, Amendment, Content, Family, FlowFile, Port, Receipt, Sent, Text, attr};
use tokio::time::Instant;

use super::{
    Batch, BatchId, Cursor, Destination, Ledger, Progress, QueueId, QueueName, Role, Size, StepId, Wiring, Work,
    acknowledgements::earliest, work::UNQUEUED,
};
use crate::stored::{
    keys,
    table::TableChange,
    values::{self, ValueLayers, Writes},
};

/// Small commits join the queue's last batch up to this weight, so that lone FlowFiles are stored and taken together.
const JOIN_WEIGHT: usize = 256 << 10;

#[derive(Default)]
pub struct Transaction {
    /// The FlowFiles that are finished, and the timers that fired.
    pub finished: Work,
    /// They end because they waited too long.
    pub expired: bool,
    /// The FlowFile that the outputs come from, if it is not finished, and how many of its pieces are now out.
    pub unfinished: Option<(Work, Option<Cursor>)>,
    pub sent: Sent,
    pub tick: Option<FlowFile>,
    pub values: Writes,
    /// The outcome depended on state, which may not be on disk yet.
    pub used_state: bool,
    pub bins: Vec<(Text, BinChange)>,
    pub timers: Vec<(Text, Option<i64>)>,
    /// Keys of timers to make due, in any step.
    pub woken: Vec<Text>,
    pub forgotten: Vec<Family>,
    pub acknowledge: Acknowledge,
    pub table: Option<TableChange>,
    pub amendment: Option<Amendment>,
    /// For a step that works in event time: when to wake it, and whether it has done the flush that it was asked for.
    pub alarm: Option<i64>,
    pub flushed: bool,
}

impl Transaction {
    /// Whether all that it does is to set the alarm.
    fn is_void(&self) -> bool {
        self.finished.is_empty() && self.sent.is_empty() && self.values.is_empty() && self.table.is_none()
    }
}

#[derive(Default)]
pub struct BinChange {
    /// What the bin had before this transaction is gone.
    pub released: Option<Released>,
    pub held: Vec<FlowFile>,
}

#[derive(Default)]
pub struct Released {
    pub batches: Vec<BatchId>,
    /// Once for each member that left.
    pub families: Vec<Family>,
}

pub struct Committed {
    pub receipt: Receipt,
    /// How many went to the dead letters, and the cause of the first.
    pub dead: Option<(usize, String)>,
}

/// FlowFiles on their way into queues.
#[derive(Default)]
struct Deliveries(Vec<(QueueId, Vec<FlowFile>)>);

impl Deliveries {
    #[inline]
    fn add(&mut self, queue: QueueId, file: FlowFile, expected: usize) {
        match self.0.iter_mut().find(|(known, _)| *known == queue) {
            Some((_, files)) => files.push(file),
            None => {
                let mut files = Vec::with_capacity(expected);
                files.push(file);
                self.0.push((queue, files));
            }
        }
    }
}

impl Ledger {
    /// `None` if the step was replaced, in which case its successor does the work again.
    /// The caller keeps `transaction`, so that finished FlowFiles are freed outside the lock.
    pub fn commit(&mut self, step: StepId, transaction: &mut Transaction, values: &ValueLayers) -> Option<Committed> {
        if let Some(timekeeping) = self.timekeeping(step).filter(|_| transaction.used_state) {
            timekeeping.alarm = transaction.alarm;
            timekeeping.flush.take_if(|_| transaction.flushed);
            if transaction.is_void() {
                return Some(Committed { receipt: Receipt::READY, dead: None });
            }
        }
        let wiring = self.steps.remove(&step)?;
        let now = Instant::now();
        self.changed_at.get_or_insert(now);
        if !transaction.finished.is_empty() || !transaction.sent.is_empty() {
            self.last_movement = now;
        }

        let (origin, receipt) = match transaction.acknowledge {
            Acknowledge::Nothing => (self.origin_of(transaction), Receipt::READY),
            Acknowledge::Eventually => (None, self.acknowledgements.expect_checkpoint(false)),
            Acknowledge::Promptly => {
                let (origin, receipt) = self.acknowledgements.expect_promptly(now);
                (Some(origin), receipt)
            }
        };
        if transaction.used_state || !transaction.values.is_empty() {
            self.acknowledgements.hold_until_checkpoint(origin);
        }

        if wiring.stamps_entry {
            let time = values::now().to_string();
            let files = transaction.sent.files_mut().iter_mut().chain(&mut transaction.tick);
            files.filter(|file| file.get(attr::ENTERED).is_none()).for_each(|file| file.set(attr::ENTERED, &time));
        }
        let mut left = Vec::new();
        let (mut deliveries, dead) = self.route(&wiring, std::mem::take(&mut transaction.sent));
        if let Some(tick) = transaction.tick.take() {
            deliveries.add(self.queue_named(wiring.queue_name(Role::Ticks)), tick, 1);
        }
        for (key, change) in transaction.bins.drain(..) {
            self.change_bin(&wiring, key, change, &mut deliveries, &mut left);
        }
        for (queue, files) in deliveries.0 {
            self.push(queue, files, origin);
        }
        self.finish(transaction, now, &mut left);
        self.keep_state(&wiring, transaction, values);
        self.steps.insert(step, wiring);

        // Outputs joined their families above, so a count reaches zero only when nothing of the family is left.
        left.into_iter().for_each(|family| self.leave(family));
        self.acknowledgements.answer_delivered();
        Some(Committed { receipt, dead })
    }

    fn origin_of(&mut self, transaction: &Transaction) -> Option<u64> {
        let inputs = transaction.unfinished.iter().map(|(work, _)| work).chain([&transaction.finished]);
        let uncut = inputs.flat_map(|work| &work.parts).filter(|part| part.batch > self.cut_id);
        uncut.filter_map(|part| self.queues.get_mut(&part.queue)?.open_batch(part.batch)?.origin).min()
    }

    fn route(&mut self, wiring: &Wiring, sent: Sent) -> (Deliveries, Option<(usize, String)>) {
        if let Some(queue) = wiring.only_queue_for(&sent) {
            return (Deliveries(vec![(queue, sent.into_files())]), None);
        }
        let (mut deliveries, mut dead) = (Deliveries::default(), Vec::new());
        let mut remaining = sent.len();
        for (port, mut file) in sent {
            match wiring.destination(port) {
                Destination::Queues(queues) if file.families.is_empty() && wiring.followers.is_empty() => {
                    if let Some((last, others)) = queues.split_last() {
                        others.iter().for_each(|&queue| deliveries.add(queue, file.clone(), remaining));
                        deliveries.add(*last, file, remaining);
                    }
                }
                Destination::Queues(queues) => self.route_member(wiring, port, file, queues, &mut deliveries),
                // A step that retries does so before it commits, so this one's rule changed in between.
                Destination::DeadLetters | Destination::Retry => {
                    std::mem::take(&mut file.families)
                        .into_iter()
                        .for_each(|family| self.families.count_failure(family));
                    dead.push(file.with(attr::ERROR_PROCESSOR, &wiring.fails_to));
                }
            }
            remaining -= 1;
        }
        let report =
            dead.first().map(|first| (dead.len(), first.get(attr::ERROR_MESSAGE).unwrap_or_default().into_owned()));
        if !dead.is_empty() {
            let name = QueueName { step: wiring.fails_to.clone(), ..wiring.queue_name(Role::DeadLetters) };
            deliveries.0.push((self.queue_named(name), dead));
        }
        (deliveries, report)
    }

    /// A FlowFile is a member only on its way to the gatherer, so that no side branch holds the family up.
    fn route_member(
        &mut self,
        wiring: &Wiring,
        port: Port,
        mut file: FlowFile,
        queues: &[QueueId],
        deliveries: &mut Deliveries,
    ) {
        let leads_to =
            |ledger: &Self, gatherer: u64| queues.iter().any(|id| ledger.queues[id].reaches.contains(&gatherer));
        for &family in &file.families {
            if port == Port::FAILURE && !leads_to(self, family.gatherer) {
                self.families.count_failure(family);
            }
        }
        for follower in &wiring.followers {
            if leads_to(self, follower.gatherer)
                && file.families.iter().all(|family| family.gatherer != follower.gatherer)
            {
                let mut announcement = file.child(Content::default());
                file.families.push(Family { gatherer: follower.gatherer, root: announcement.id() });
                announcement.families = file.families.clone();
                self.deliver_member(follower.announcements, announcement, deliveries);
            }
        }
        queues.iter().for_each(|&queue| self.deliver_member(queue, file.clone(), deliveries));
    }

    fn deliver_member(&mut self, queue: QueueId, mut file: FlowFile, deliveries: &mut Deliveries) {
        file.families.retain(|family| self.queues[&queue].reaches.contains(&family.gatherer));
        file.families.iter().for_each(|&family| self.families.join(family));
        deliveries.add(queue, file, 1);
    }

    fn change_bin(
        &mut self,
        wiring: &Wiring,
        key: Text,
        mut change: BinChange,
        deliveries: &mut Deliveries,
        left: &mut Vec<Family>,
    ) {
        let name = wiring.queue_name(Role::Bin { space: wiring.space.clone(), key });
        if let (Some(released), Some(id)) = (change.released, self.id_of(&name)) {
            self.removed
                .extend(released.batches.into_iter().filter(|&batch| batch <= self.cut_id).map(|batch| (id, batch)));
            left.extend(released.families);
            self.lighten(|ledger| ledger.remove_queue(id));
        }
        if !change.held.is_empty() {
            change.held.iter_mut().for_each(|file| file.families.iter().for_each(|&family| self.families.join(family)));
            deliveries.0.push((self.queue_named(name), change.held));
        }
    }

    pub(super) fn push(&mut self, id: QueueId, mut files: Vec<FlowFile>, origin: Option<u64>) {
        if files.len() < files.capacity() / 2 {
            files.shrink_to_fit();
        }
        let size = Size::of(&files);
        let mut batch = Batch::new(self.next_id(), files, values::now(), Progress::default());
        self.batch_weight += batch.weight;
        self.changed.insert(id);
        let queue = self.queues.get_mut(&id).expect("a wiring's queues exist");
        queue.size += size;
        if let Role::Bin { space, .. } = &queue.name.role
            && let Some(bins) = self.bins.get_mut(space)
        {
            bins.size += size;
        }
        let last =
            queue.fresh.back_mut().filter(|last| last.id > self.cut_id && last.weight + batch.weight <= JOIN_WEIGHT);
        if let Some(last) = last {
            Arc::make_mut(&mut last.files).append(Arc::make_mut(&mut batch.files));
            (last.weight, last.queued_at) = (last.weight + batch.weight, batch.queued_at);
            let joined = earliest(last.origin, origin);
            if joined != last.origin {
                self.acknowledgements.hold(joined);
                self.acknowledgements.let_go(std::mem::replace(&mut last.origin, joined));
            }
        } else {
            self.acknowledgements.hold(origin);
            queue.fresh.push_back(Batch { origin, ..batch });
        }
        if queue.waiting().reaches(queue.awaited) {
            queue.wake_consumer();
        }
    }

    fn finish(&mut self, transaction: &Transaction, now: Instant, left: &mut Vec<Family>) {
        for part in transaction.finished.parts.iter().filter(|part| part.queue != UNQUEUED) {
            let first_left = left.len();
            left.extend(part.files().iter().flat_map(|file| &file.families));
            if transaction.expired {
                left[first_left..].iter().for_each(|&family| self.families.count_failure(family));
            }
            self.changed.insert(part.queue);
            let queue = self.queues.get_mut(&part.queue).expect("a queue outlives its consumer's work");
            queue.relieve(now, |queue| queue.count_finished(Size::of(part.files()), now));
            let batch = queue.open_batch(part.batch).expect("a batch is open until it is finished");
            batch.finish(part.range.clone());
            if batch.is_finished() {
                if batch.id <= self.cut_id {
                    self.removed.push((part.queue, batch.id));
                } else {
                    self.acknowledgements.let_go(batch.origin);
                }
                queue.open.retain(|batch| batch.id != part.batch);
            }
        }
        if let Some((work, Some(cursor))) = &transaction.unfinished
            && let Some(part) = work.parts.first()
            && let Some(batch) = self.queues.get_mut(&part.queue).and_then(|queue| queue.open_batch(part.batch))
        {
            batch.progress.cursor = Some(Cursor { position: part.range.start, ..*cursor });
            batch.progress_changed = true;
            self.changed.insert(part.queue);
        }
    }

    fn keep_state(&mut self, wiring: &Wiring, transaction: &mut Transaction, values: &ValueLayers) {
        if !transaction.values.is_empty() {
            self.value_weight +=
                transaction.values.iter().map(|(key, value)| values::weight(key, value.as_ref())).sum::<usize>();
            values.commit(std::mem::take(&mut transaction.values));
        }
        if let Some(change) = &mut transaction.table {
            let pages = change.pages.iter().flat_map(|(_, page)| page).map(|page| page.len());
            self.value_weight += change.journal.len() + pages.sum::<usize>();
            self.journals.append(&wiring.space, change);
            self.records.append(&mut change.pages);
        }
        if let Some(Amendment { space, parts, publish }) = &mut transaction.amendment {
            let prefix = keys::named(keys::PART, space, "");
            self.parts.extend(parts.drain(..).map(|(number, part)| (keys::with_id(&prefix, number), part)));
            publish();
        }
        for (key, at) in transaction.finished.timers.drain(..) {
            // A family may have settled while its time-out ran, and set the same timer again.
            if self.timers.time_of(&wiring.space, &key) == Some(at) {
                self.timers.set(&wiring.space, key, None);
            }
        }
        transaction.timers.drain(..).for_each(|(key, at)| self.timers.set(&wiring.space, key, at));
        for space in transaction.woken.drain(..).flat_map(|key| self.timers.make_due(key)) {
            self.steps.values().filter(|other| other.space == space).for_each(|other| other.signal.notify_waiters());
        }
        transaction.forgotten.drain(..).for_each(|family| self.families.forget(family));
    }

    pub(super) fn leave(&mut self, family: Family) {
        if !self.families.leave(family) {
            return;
        }
        match self.steps.values().find(|wiring| wiring.gatherer == Some(family.gatherer)) {
            Some(gatherer) => {
                self.timers.set(&gatherer.space, family.root.to_string().into(), Some(0));
                gatherer.signal.notify_waiters();
            }
            None => self.families.forget(family),
        }
    }
}

impl Wiring {
    /// A source that is still closing may use a port that the invalid step in its place does not have.
    pub(super) fn destination(&self, port: Port) -> &Destination {
        self.ports.get(port.0).unwrap_or(&Destination::DeadLetters)
    }

    /// The usual case: everything goes to one queue, and no family needs counting.
    fn only_queue_for(&self, sent: &Sent) -> Option<QueueId> {
        let port = *sent.ports().first()?;
        let Destination::Queues(queues) = self.destination(port) else { return None };
        let is_plain =
            self.followers.is_empty() && sent.iter().all(|(own, file)| own == port && file.families.is_empty());
        queues.first().copied().filter(|_| is_plain && queues.len() == 1)
    }

    pub(super) fn queue_name(&self, role: Role) -> QueueName {
        QueueName { flow: self.flow.clone(), step: self.name.clone(), role }
    }
}
