//! A step's event-time clock, worked out from the times that it sees and from what its sources report.
//! `docs/time.md` gives the rules. Times called *real* are of the real clock, and the others are event times.

use foldhash::HashMap;
use millrace_sdk::{Millis, Origin, Progress, Timing};
use serde::{Deserialize, Serialize};

use crate::clock_steps::CORRECTION;

const NONE: Millis = Millis::MIN;
/// A time may be this far after its message was written, and still move the clock.
const SKEW: Millis = 1000;
/// How long an idle partition gets to show data as recent as the others', when that data is live.
const LIVE_PATIENCE: Millis = 500;
pub const DAY: Millis = 86_400_000;

/// What survives a restart. Each partition then holds the clock until it is heard from again.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub time: Millis,
    /// The latest time seen.
    pub front: Millis,
}

impl Default for Position {
    fn default() -> Self {
        Self { time: NONE, front: NONE }
    }
}

/// How things stood at one moment. It can be believed once all that was then on its way has come.
pub struct Survey {
    pub at: Millis,
    /// `None` while some source cannot say which partitions it has.
    pub partitions: Option<Vec<Progress>>,
    pub latest: Vec<(u32, Millis)>,
}

struct Lane {
    latest: Millis,
    /// Nothing before this is still to come through it.
    passed: Millis,
    /// When it last brought a later time, in real time.
    moved_at: Millis,
    /// The real time of the last event that was ahead of it, if none that was not has come since.
    ahead_at: Millis,
    /// A real time since it moved, and the front then.
    waiting_since: Option<(Millis, Millis)>,
}

pub struct Clock {
    pub position: Position,
    grace: Millis,
    idle_timeout: Millis,
    is_arrival_time: bool,
    /// By partition.
    lanes: HashMap<u32, Lane>,
    knows_lanes: bool,
    /// Times count only once a survey has confirmed them.
    pub reorders: bool,
    /// The least that the lanes have passed.
    slowest: Millis,
    /// The real time since which all has been quiet, and the time that the clock runs on from.
    quiet: Option<(Millis, Millis)>,
    /// When a backlog was last seen on the way, in real time.
    pub held_up_at: Millis,
    /// How far it has run on. It goes there only as records fall due, so a pause makes as little late as it can.
    pub run_on: Millis,
}

impl Lane {
    fn new(now: Millis) -> Self {
        Self { latest: NONE, passed: NONE, moved_at: now, ahead_at: NONE, waiting_since: None }
    }
}

impl Clock {
    pub fn new(timing: &Timing, position: Position) -> Self {
        Self {
            position,
            grace: if timing.reader.is_some() { timing.grace } else { 0 },
            idle_timeout: timing.idle_timeout,
            is_arrival_time: timing.reader.is_none(),
            lanes: HashMap::default(),
            knows_lanes: false,
            reorders: false,
            slowest: NONE,
            quiet: None,
            held_up_at: NONE,
            run_on: NONE,
        }
    }

    /// Arrival time waits out a small step back of the real clock. After a large one it follows, or it would stall.
    pub fn follow_correction(&mut self, now: Millis) {
        if self.is_arrival_time && self.position.time > now + CORRECTION {
            self.position = Position { time: now, front: now };
        }
    }

    /// A partition holds the clock from when its source first names it.
    pub fn expect(&mut self, partitions: Option<&[Progress]>, now: Millis) {
        self.knows_lanes = partitions.is_some();
        for progress in partitions.unwrap_or_default() {
            self.lanes.entry(progress.partition).or_insert_with(|| Lane::new(now));
        }
        self.advance();
    }

    pub fn observe(&mut self, time: Millis, origin: Origin, now: Millis) {
        // In a backlog, a device whose clock is fast is known by when its message was written.
        let arrived =
            origin.written_by().filter(|written| time - written < DAY).map_or(now, |written| written.min(now));
        let lane = self.lanes.entry(origin.partition()).or_insert_with(|| Lane::new(now));
        if time > arrived + SKEW {
            lane.ahead_at = arrived;
            return;
        }
        let time = time.min(now);
        if time > lane.latest {
            let (passed, was_slowest) = (lane.passed, lane.passed <= self.slowest);
            let passed = if self.reorders { passed } else { passed.max(time) };
            *lane = Lane { latest: time, passed, ..Lane::new(now) };
            self.position.front = self.position.front.max(time);
            (self.quiet, self.run_on) = (None, NONE);
            if was_slowest {
                self.advance();
            }
        }
    }

    pub fn survey(&self, partitions: Option<Vec<Progress>>, now: Millis) -> Survey {
        // A shard takes its input for reordered until the others have reported, so such times can outlast `reorders`.
        let unconfirmed = self.lanes.iter().filter(|(_, lane)| lane.passed < lane.latest);
        let latest = unconfirmed.map(|(id, lane)| (*id, lane.latest)).collect();
        Survey { at: now, partitions, latest }
    }

    /// Whether the lanes have brought times that a survey has yet to confirm.
    pub fn awaits_survey(&self) -> bool {
        self.lanes.values().any(|lane| lane.passed < lane.latest)
    }

    /// Gives the real time at which another survey would find a lane idle, or let it be passed over.
    pub fn believe(&mut self, survey: &Survey, now: Millis) -> Option<Millis> {
        for (id, latest) in &survey.latest {
            self.lanes.entry(*id).and_modify(|lane| lane.passed = lane.passed.max(*latest));
        }
        let next = survey.partitions.as_ref().and_then(|partitions| self.pass_idle_lanes(partitions, survey.at, now));
        self.advance();
        next
    }

    fn pass_idle_lanes(&mut self, partitions: &[Progress], surveyed_at: Millis, now: Millis) -> Option<Millis> {
        let reported: HashMap<_, _> = partitions.iter().map(|own| (own.partition, own.caught_up)).collect();
        // What has no partition, or one that is no longer read, is caught up while all the others are.
        let all = partitions.iter().try_fold((NONE, surveyed_at), |(since, until), own| {
            own.caught_up.map(|own| (since.max(own.0), until.min(own.1)))
        });
        if self.is_arrival_time {
            self.run_to(all?.1);
            return None;
        }
        let (idle, mut next) = (self.idle_timeout, Millis::MAX);
        let mut quiet_since = all.map(|(since, _)| since.max(self.held_up_at));
        for (id, lane) in &mut self.lanes {
            let Some((since, until)) = reported.get(id).copied().unwrap_or(all) else { continue };
            let silent_since = since.max(lane.moved_at);
            quiet_since = quiet_since.map(|others| others.max(silent_since));
            let (waiting_since, front) = *lane.waiting_since.get_or_insert((now, self.position.front));
            // Old data comes in bursts, and this partition's share may still be being written.
            let is_live = front >= waiting_since - idle - self.grace;
            let patience = if is_live { idle.min(LIVE_PATIENCE) } else { idle };
            let passes_at = (silent_since + idle).max(waiting_since + patience);
            if until < passes_at {
                next = next.min(passes_at);
                continue;
            }
            // Where every time is ahead, the real clock is all that there is to go by.
            self.position.front = self.position.front.max(lane.ahead_at);
            lane.passed = lane.passed.max(front);
            lane.waiting_since = Some((now, self.position.front));
        }
        self.quiet = quiet_since.zip(all).and_then(|(since, (_, until))| self.run_on_from(since, until));
        if self.quiet.is_some() {
            self.lanes.retain(|id, _| reported.contains_key(id));
            return None;
        }
        let all_idle_at = quiet_since.map_or(Millis::MAX, |since| since + idle);
        Some(next.min(all_idle_at)).filter(|next| *next != Millis::MAX)
    }

    fn run_on_from(&mut self, since: Millis, until: Millis) -> Option<(Millis, Millis)> {
        let beyond = Some(until.saturating_sub(since) - self.idle_timeout).filter(|beyond| *beyond >= 0)?;
        self.skip_idle_timeout();
        let from = self.quiet.filter(|(own, _)| *own == since).map_or(self.position.time, |(_, from)| from);
        let from = from.max(self.position.front.saturating_sub(self.grace));
        self.run_on = if from == NONE { NONE } else { from.saturating_add(beyond).min(until - self.grace) };
        Some((since, from))
    }

    /// The real time at which the clock will have run on to `due`, if all stays as it is.
    pub fn reaches(&self, due: Millis) -> Option<Millis> {
        if self.is_arrival_time {
            return Some(due);
        }
        let (since, from) = self.quiet.filter(|(_, from)| *from != NONE)?;
        Some((since + self.idle_timeout).saturating_add(due - from).max(due.saturating_add(self.grace)))
    }

    pub fn skip_idle_timeout(&mut self) {
        self.run_to(self.position.front.saturating_sub(self.grace));
    }

    pub fn run_to(&mut self, time: Millis) {
        self.position.time = self.position.time.max(time);
    }

    fn advance(&mut self) {
        self.slowest = self.lanes.values().map(|lane| lane.passed).min().unwrap_or(NONE);
        if self.knows_lanes {
            self.run_to(self.slowest.saturating_sub(self.grace));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_that_came_before_the_input_was_known_to_be_in_order_moves_the_clock() {
        let timing = Timing { reader: None, grace: 0, idle_timeout: DAY, runs_out: false };
        let mut clock = Clock { is_arrival_time: false, reorders: true, ..Clock::new(&timing, Position::default()) };
        clock.observe(5000, Origin::new(2, true, None), 9000);
        clock.reorders = false;
        clock.expect(Some(&[Progress { partition: 2, caught_up: None }]), 9000);
        assert_eq!(clock.position.time, NONE);
        clock.believe(&clock.survey(None, 9000), 9000);
        assert_eq!(clock.position.time, 5000);
    }
}
