//! Holds a busy sink's next batch back until it is worth a round trip.
//!
//! Those who feed it may each be waiting for their last FlowFile to be delivered, so no fixed size or time would suit.
//! Now and then it waits until no more come, and from then on it sends at seven eighths of that many, so that a
//! straggler holds nobody up. A lone FlowFile goes at once.

use std::time::Duration;

use tokio::time::Instant;

use crate::ledger::Size;

/// This much goes at once, even while another batch is on its way.
const PLENTY: Size = Size { count: 1024, bytes: 256 << 10 };
/// With no arrival for this long, no more are coming.
const LULL: Duration = Duration::from_millis(1);
const LONGEST_WAIT: Duration = Duration::from_millis(4);
const SURVEY_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Linger {
    wanted: u64,
    surveyed_at: Option<Instant>,
    /// When the last batch left, if it had more than one FlowFile.
    company_left_at: Option<Instant>,
    wait: Option<Wait>,
}

struct Wait {
    since: Instant,
    next_look: Instant,
    last_seen: u64,
}

/// Nothing is to be taken until this much waits, or this time comes, or a batch is delivered.
#[derive(Debug, PartialEq)]
pub struct Hold {
    pub awaited: Size,
    pub until: Option<Instant>,
}

impl Linger {
    pub fn review(&mut self, waiting: Size, is_sending: bool, now: Instant) -> Option<Hold> {
        if waiting.count == 0 {
            self.wait = None;
            return None;
        }
        let hold = match (waiting.reaches(PLENTY), is_sending) {
            (true, _) => None,
            (false, true) => Some(Hold { awaited: PLENTY, until: None }),
            (false, false) => self.wait_for_more(waiting.count, now),
        };
        if hold.is_none() {
            (self.wait, self.company_left_at) = (None, (waiting.count > 1).then_some(now));
        }
        hold
    }

    fn wait_for_more(&mut self, count: u64, now: Instant) -> Option<Hold> {
        let is_busy = self.company_left_at.is_some_and(|left_at| now < left_at + LONGEST_WAIT);
        if is_busy && self.surveyed_at.is_none_or(|surveyed_at| now >= surveyed_at + SURVEY_INTERVAL) {
            (self.wanted, self.surveyed_at) = (PLENTY.count, Some(now));
        }
        if count >= self.wanted {
            return None;
        }
        let wait = self.wait.get_or_insert(Wait { since: now, next_look: now + LULL, last_seen: count });
        if now >= wait.next_look {
            if count == wait.last_seen || now >= wait.since + LONGEST_WAIT {
                self.wanted = count - count.div_ceil(8);
                return None;
            }
            (wait.next_look, wait.last_seen) = (now + LULL, count);
        }
        Some(Hold { awaited: Size { count: self.wanted, ..PLENTY }, until: Some(wait.next_look) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row is the time in milliseconds, how many wait, whether a batch is on its way, and whether they go.
    fn check(rows: &[(u64, u64, bool, bool)]) {
        let (mut linger, start) = (Linger::default(), Instant::now());
        for row @ &(millis, count, is_sending, goes) in rows {
            let now = start + Duration::from_millis(millis);
            let hold = linger.review(Size { count, bytes: count }, is_sending, now);
            assert_eq!(hold.is_none(), goes, "{row:?}");
            assert!(hold.is_none_or(|hold| is_sending || hold.until > Some(now)), "{row:?} could wait for ever");
        }
    }

    #[test]
    fn lone_flowfiles_never_wait() {
        check(&[(0, 1, false, true), (0, 1, false, true), (1, 1, false, true), (900, 1, false, true)]);
    }

    #[test]
    fn only_plenty_goes_while_a_batch_is_on_its_way() {
        check(&[(0, 1, false, true), (0, 1023, true, false), (0, 1024, true, true)]);
    }

    #[test]
    fn it_learns_how_many_callers_there_are_and_when_they_have_gone() {
        let survey = [(0, 5, false, true), (0, 3, false, false), (1, 64, false, false), (2, 64, false, true)];
        let steady = [(3, 55, false, false), (3, 56, false, true)];
        let gone = [(50, 1, false, false), (51, 1, false, true), (52, 1, false, true)];
        check(&[&survey[..], &steady, &gone].concat());
    }

    #[test]
    fn a_steady_trickle_waits_only_so_long() {
        check(&[(0, 2, false, true), (0, 1, false, false), (3, 4, false, false), (4, 5, false, true)]);
    }
}
