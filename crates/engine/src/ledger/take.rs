//! Hands out work, within back pressure.

use millrace_sdk::{Port, Text};
use tokio::time::Instant;

use super::{
    Batch, BatchId, Destination, INTAKE_WEIGHT, Ledger, MAX_WEIGHT, QueueId, Role, Size, StepId, Wiring, Work,
    ranking::Ranked, work::Part,
};
use crate::stored::values::now;

/// A step gets about this much content at a time, or one FlowFile if that is larger.
const BATCH_BYTES: u64 = 512 << 10;
/// A FlowFile that is being retried keeps its whole batch in memory, so a queue opens no more past this weight.
pub(super) const MAX_OPEN_WEIGHT: usize = 32 << 20;
/// How many of a step's inboxes one call looks at. A step that lost its bins has one for each.
const INBOXES_AT_ONCE: usize = 256;

pub enum Taken {
    Work(Work),
    /// These waited past their connection's `expire`.
    Expired(Work),
    /// The next batches must be read from disk first.
    Load(Load),
    /// Nothing until the step is signalled, or until this time.
    Nothing(Option<Instant>),
}

#[derive(Clone, Copy)]
pub struct Load {
    pub queue: QueueId,
    pub after: BatchId,
    pub stored: u64,
    amended_in: u64,
    /// In place of the next ones: a batch that a ranked queue had closed.
    pub again: Option<BatchId>,
}

impl Load {
    pub(super) fn again(queue: QueueId, batch: BatchId) -> Self {
        Self { queue, after: 0, stored: 0, amended_in: 0, again: Some(batch) }
    }
}

/// What a step may add to its queues.
pub enum Room {
    For(u64),
    /// Nothing until the step is signalled, or until this time.
    Nothing(Option<Instant>),
}

pub(super) enum Head {
    At(usize),
    Stored(Load),
    Empty,
}

impl Ledger {
    /// Up to `limit` FlowFiles or timers. With a limit of 0, only what has expired. An alarm gives empty work.
    pub fn take(&mut self, step: StepId, limit: usize, with_timers: bool) -> Taken {
        self.remove_drained_inboxes(step);
        let instant = Instant::now();
        let (limit, mut wake_at) = match self.room(step, instant) {
            Room::For(room) => (room.min(limit as u64) as usize, None),
            Room::Nothing(until) => (0, until),
        };
        let Some(wiring) = self.steps.get_mut(&step) else { return Taken::Nothing(None) };
        let (inputs, first) = (wiring.inputs.len(), wiring.next_input);
        wiring.next_input = (first + 1) % inputs.max(1);
        let mut wake_by = |time: i64| {
            let at = instant + std::time::Duration::from_millis(time.saturating_sub(now()).max(0) as u64);
            wake_at = Some(wake_at.map_or(at, |other: Instant| other.min(at)));
        };

        let wiring = &self.steps[&step];
        if limit > 0
            && with_timers
            && let Some((_, next)) = self.timers.of(&wiring.space).next()
        {
            let timers = self.due_timers(wiring, limit);
            if !timers.is_empty() {
                return Taken::Work(Work { timers, parts: Vec::new() });
            }
            wake_by(next);
        }

        let alarm = wiring.alarm().filter(|_| limit > 0 && with_timers);
        alarm.into_iter().for_each(&mut wake_by);

        // What an edit left over is older than anything in the connection that replaced it.
        let leftovers = wiring.leftovers.len().min(INBOXES_AT_ONCE);
        let cycle_is_full = wiring.cycle.iter().any(|id| self.queues[id].room() == 0);

        let (mut work, mut size) = (Work::default(), Size::default());
        for turn in 0..leftovers + inputs {
            if size.count >= limit.max(1) as u64 {
                break;
            }
            let wiring = &self.steps[&step];
            let id = match turn.checked_sub(leftovers) {
                None => wiring.leftovers[turn],
                Some(turn) => wiring.inputs[(first + turn) % inputs],
            };
            let limit = if cycle_is_full && !wiring.cycle.contains(&id) { 0 } else { limit as u64 };
            let queue = &self.queues[&id];
            let expire = queue.limits.expire.map(|expire| expire.as_millis() as i64);
            if queue.ranking.is_some() {
                let most =
                    Size { count: limit.saturating_sub(size.count), bytes: BATCH_BYTES.saturating_sub(size.bytes) };
                match self.take_ranked(id, most, &mut work, instant) {
                    Ranked::Taken(more, expires_at) => {
                        size += more;
                        expires_at.into_iter().for_each(&mut wake_by);
                    }
                    Ranked::Expired => return Taken::Expired(work),
                    Ranked::Load(load) if work.is_empty() => return Taken::Load(load),
                    Ranked::Load(_) => return Taken::Work(work),
                }
                continue;
            }
            loop {
                let wants_more = size.count < limit && size.bytes < BATCH_BYTES;
                if !wants_more && (expire.is_none() || !work.is_empty()) {
                    break;
                }
                let position = match self.head(id) {
                    Head::At(position) => position,
                    Head::Stored(load) if work.is_empty() => return Taken::Load(load),
                    Head::Stored(_) => return Taken::Work(work),
                    Head::Empty => break,
                };
                let expires_at = expire.map(|expire| self.queues[&id].open[position].queued_at + expire);
                let expired = expires_at.is_some_and(|time| time <= now());
                if expired && work.is_empty() {
                    let everything = Size { count: u64::MAX, bytes: u64::MAX };
                    work.parts.push(self.take_part(id, position, everything, expires_at, instant).0);
                    return Taken::Expired(work);
                }
                if expired || !wants_more {
                    expires_at.into_iter().for_each(&mut wake_by);
                    break;
                }
                let most = Size { count: limit - size.count, bytes: BATCH_BYTES - size.bytes };
                let (part, part_size) = self.take_part(id, position, most, expires_at, instant);
                work.parts.push(part);
                size += part_size;
            }
        }
        if work.is_empty() && alarm.is_none_or(|alarm| now() < alarm) {
            Taken::Nothing(wake_at)
        } else {
            Taken::Work(work)
        }
    }

    /// Opens the batches that a [`Load`] asked for. `lost` of them were damaged.
    pub fn loaded(&mut self, load: Load, batches: Vec<Batch>, lost: &[BatchId]) {
        let Some(queue) = self.queues.get_mut(&load.queue) else { return };
        if (queue.last_opened, queue.amended_in) != (load.after, load.amended_in) {
            return;
        }
        if queue.ranking.is_some() {
            // Nothing is taken until all is read, and that is not idleness.
            self.last_movement = Instant::now();
        }
        let last = batches.iter().map(|batch| batch.id).chain(lost.iter().copied()).max();
        queue.last_opened = last.unwrap_or(load.after);
        queue.stored -= if last.is_some() { (batches.len() + lost.len()) as u64 } else { load.stored };
        queue.open.extend(batches);
        queue.relieve(Instant::now(), |queue| queue.recount());
        lost.iter().for_each(|&batch| self.give_up_batch(load.queue, batch));
    }

    /// Opens the batch that [`Load::again`] asked for. `None` if it is damaged.
    pub fn loaded_again(&mut self, queue_id: QueueId, id: BatchId, batch: Option<Batch>) {
        let Some(queue) = self.queues.get_mut(&queue_id) else { return };
        self.last_movement = Instant::now();
        if let Some(batch) = batch {
            queue.reopen(id, batch.files);
        } else if queue.remove_closed(id).is_some() {
            queue.relieve(Instant::now(), |queue| queue.recount());
            self.give_up_batch(queue_id, id);
        }
    }

    /// How many more FlowFiles fit in the queues of one route.
    pub fn room_at(&self, step: StepId, port: Port) -> u64 {
        self.steps.get(&step).map_or(0, |wiring| self.room_for(wiring, wiring.destination(port)))
    }

    fn room_for(&self, wiring: &Wiring, destination: &Destination) -> u64 {
        let Destination::Queues(queues) = destination else { return u64::MAX };
        let limiting = queues.iter().filter(|id| wiring.outputs.contains(id));
        limiting.map(|id| self.queues[id].room()).min().unwrap_or(u64::MAX)
    }

    pub fn room(&self, step: StepId, now: Instant) -> Room {
        let Some(wiring) = self.steps.get(&step) else { return Room::Nothing(None) };
        let room = if self.has_memory_for(wiring) { self.room_in_queues(wiring) } else { 0 };
        let paced_until = wiring.outputs.iter().filter_map(|id| self.queues[id].paced_until(now)).max();
        if room == 0 || paced_until.is_some() { Room::Nothing(paced_until) } else { Room::For(room) }
    }

    /// Whether a source's queues and the disk can take more.
    pub fn takes_in(&self, step: StepId) -> bool {
        !self.intake_paused && self.has_room(step)
    }

    /// Whether steps may be waiting for a checkpoint to free memory.
    pub fn is_spilling(&self) -> bool {
        !self.intake_paused && !self.has_memory_for_intake()
    }

    pub fn has_memory_for_intake(&self) -> bool {
        self.weight() < INTAKE_WEIGHT && !self.is_settling
    }

    /// Whether all that the step's last tick began is done, as far as it must be before the next.
    pub fn may_tick(&self, step: StepId) -> bool {
        let Some(wiring) = self.steps.get(&step) else { return false };
        let pending = |id: &QueueId| self.queues[id].name.role == Role::Ticks && self.queues[id].size.count > 0;
        let unsettled =
            |follower: &super::Follower| follower.one_at_a_time && self.families.any_unsettled(follower.gatherer);
        !wiring.inputs.iter().any(pending) && !wiring.followers.iter().any(unsettled)
    }

    /// Whether the step has something to do, and no full queue stops it.
    pub fn has_work(&self, step: StepId) -> bool {
        let is_due =
            |wiring: &Wiring| wiring.alarm().is_some_and(|at| at <= now()) || !self.due_timers(wiring, 1).is_empty();
        let has_timer = || self.steps.get(&step).is_some_and(is_due);
        self.has_room(step) && (self.has_input(step) || has_timer())
    }

    pub fn has_input(&self, step: StepId) -> bool {
        let mut inputs = self.steps.get(&step).into_iter().flat_map(Wiring::all_inputs);
        inputs.any(|id| self.queues[id].size.count > 0)
    }

    /// What the step has not taken yet.
    pub fn waiting_for(&self, step: StepId) -> Size {
        let mut waiting = Size::default();
        let inputs = self.steps.get(&step).into_iter().flat_map(Wiring::all_inputs);
        inputs.take(INBOXES_AT_ONCE).for_each(|id| waiting += self.queues[id].waiting());
        waiting
    }

    /// Arrivals do not wake the step until one of its connections has its share of `awaited`.
    pub fn wake_only_for(&mut self, step: StepId, awaited: Size) {
        let inputs = self.steps.get(&step).map_or(&[][..], |wiring| &wiring.inputs);
        let share = |total: u64| total / inputs.len() as u64;
        for id in inputs {
            let awaited = Size { count: share(awaited.count), bytes: share(awaited.bytes) };
            self.queues.entry(*id).and_modify(|queue| queue.awaited = awaited);
        }
    }

    /// Whether none of the queues that hold the step back is full.
    pub fn has_room(&self, step: StepId) -> bool {
        self.steps.get(&step).is_some_and(|wiring| self.room_in_queues(wiring) > 0)
    }

    /// Makes the timers of these steps due.
    pub fn expire_timers(&mut self, steps: &[StepId]) {
        for wiring in steps.iter().filter_map(|step| self.steps.get(step)) {
            for (key, _) in self.timers.of(&wiring.space).collect::<Vec<_>>() {
                self.timers.set(&wiring.space, key, Some(0));
            }
        }
        self.flush(steps, super::Flush::End);
    }

    /// For the FlowFiles of `work` whose split was interrupted: their positions, and the pieces already committed.
    pub fn cursors(&mut self, work: &Work, fingerprint: u64) -> Vec<(usize, u64)> {
        let (mut cursors, mut first) = (Vec::new(), 0);
        for part in &work.parts {
            let cursor =
                self.queues.get_mut(&part.queue).and_then(|queue| queue.open_batch(part.batch)?.progress.cursor);
            let cursor =
                cursor.filter(|cursor| cursor.fingerprint == fingerprint && part.range.contains(&cursor.position));
            cursors.extend(cursor.map(|cursor| (first + cursor.position - part.range.start, cursor.pieces)));
            first += part.range.len();
        }
        cursors
    }

    fn remove_drained_inboxes(&mut self, step: StepId) {
        while let Some(wiring) = self.steps.get_mut(&step)
            && let Some(id) = wiring.leftovers.pop_front_if(|id| self.queues[id].size.count == 0)
        {
            self.remove_queue(id);
        }
    }

    fn room_in_queues(&self, wiring: &Wiring) -> u64 {
        if wiring.spreads {
            let routes = wiring.ports.iter().skip(Port::FIRST.0);
            return routes.map(|route| self.room_for(wiring, route)).max().unwrap_or(0);
        }
        wiring.outputs.iter().map(|id| self.queues[id].room()).min().unwrap_or(u64::MAX)
    }

    fn has_memory_for(&self, wiring: &Wiring) -> bool {
        (if wiring.only_drains { self.value_weight } else { self.weight() }) < MAX_WEIGHT
    }

    fn due_timers(&self, wiring: &Wiring, limit: usize) -> Vec<(Text, i64)> {
        self.timers.of(&wiring.space).take_while(|(_, at)| *at <= now()).take(limit).collect()
    }

    /// Finds the oldest batch with something to take, opening it if need be.
    fn head(&mut self, id: QueueId) -> Head {
        let Some(queue) = self.queues.get_mut(&id).filter(|queue| queue.pauses == 0) else { return Head::Empty };
        if let Some(position) = queue.open.iter().position(|batch| !batch.available().is_empty()) {
            return Head::At(position);
        }
        if queue.open.iter().map(|batch| batch.weight).sum::<usize>() >= MAX_OPEN_WEIGHT {
            return Head::Empty;
        }
        self.open_next(id)
    }

    pub(super) fn open_next(&mut self, id: QueueId) -> Head {
        let Some(queue) = self.queues.get_mut(&id) else { return Head::Empty };
        if queue.stored > 0 {
            let (after, stored, amended_in) = (queue.last_opened, queue.stored, queue.amended_in);
            let load = Load { queue: id, after, stored, amended_in, again: None };
            return if queue.amended_in <= self.written_cuts { Head::Stored(load) } else { Head::Empty };
        }
        let Some(batch) = queue.fresh.pop_front() else { return Head::Empty };
        let weight = batch.weight;
        queue.last_opened = batch.id;
        queue.open.push_back(batch);
        let position = queue.open.len() - 1;
        self.lighten(|ledger| ledger.batch_weight -= weight);
        Head::At(position)
    }

    fn take_part(
        &mut self,
        id: QueueId,
        position: usize,
        most: Size,
        expires_at: Option<i64>,
        now: Instant,
    ) -> (Part, Size) {
        let queue = self.queues.get_mut(&id).expect("`head` just found it");
        let batch = &mut queue.open[position];
        let available = batch.available();
        let mut size = Size::default();
        for file in &batch.files[available.clone()] {
            if size.count >= most.count || size.bytes >= most.bytes {
                break;
            }
            size += Size { count: 1, bytes: file.content.len() };
        }
        batch.next = available.start + size.count as usize;
        let part = Part {
            queue: id,
            batch: batch.id,
            files: batch.files.clone(),
            range: available.start..batch.next,
            expires_at,
        };
        queue.relieve(now, |queue| queue.taken += size);
        (part, size)
    }

    /// Runs a change that frees memory, and wakes the steps if that lets any go on.
    pub(super) fn lighten(&mut self, change: impl FnOnce(&mut Self)) {
        let before = self.weight();
        change(self);
        if [INTAKE_WEIGHT, MAX_WEIGHT].iter().any(|limit| (self.weight() + 1..=before).contains(limit)) {
            self.wake_all();
        }
    }
}
