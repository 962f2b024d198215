//! One vehicle: which of its fixes to believe, and what the passing of time means for it.

use std::mem;

use millrace_sdk::prelude::*;
use serde::Serialize;

use super::{
    Fix,
    episodes::{Episodes, FenceEvent, FenceRules, Found, Kind},
    gate::{self, Gate},
    in_order::Arrival,
};

/// How many fixes must agree to place a new vehicle, and to move one further than it can have driven.
const TO_PLACE: usize = 2;
const TO_MOVE: usize = 3;
const MOST_DOUBTED: usize = 4;
/// How long the `enter` of a vehicle's first fix waits for a second fix.
const FIRST_FIX_WAIT: Millis = 30_000;

pub struct Rules {
    pub fencing: FenceRules,
    pub gate: Option<Gate>,
    pub silent: Option<Millis>,
    pub expire: Millis,
}

/// What a vehicle works with during one call.
pub struct Context<'a> {
    pub rules: &'a Rules,
    pub found: &'a mut Found,
    /// Takes an event and the fix that caused it.
    pub emit: &'a mut dyn FnMut(FenceEvent, &FlowFile),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Taken,
    Late,
    /// With the reason.
    Gated(&'static str),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Vehicle {
    /// The last fix that was believed.
    last: Option<Fix>,
    /// That fix's FlowFile, while a `silent` may yet carry it.
    last_file: Option<SavedFile>,
    /// Fixes since then that it cannot have made, or its first ones, oldest first. Later ones may bear them out.
    doubted: Vec<(Fix, SavedFile)>,
    /// Of the latest arrival. The vehicle's own time runs this far behind the clock.
    delay: Millis,
    episodes: Episodes,
}

/// What happens if no fix comes.
enum Lapse {
    BelieveFirst,
    FallSilent,
    Expire,
}

impl Vehicle {
    #[inline]
    pub fn take(&mut self, Arrival { fix, file, delay, .. }: Arrival, context: &mut Context) -> Result<Verdict, Fault> {
        let gate = context.rules.gate;
        self.doubted.retain(|(doubted, _)| !gate::leaps_into_the_future(fix, *doubted));
        match self.doubted.last().map(|(doubted, _)| *doubted).or(self.last) {
            Some(latest) if fix.at < latest.at => return Ok(Verdict::Late),
            Some(latest) if fix == latest => return Ok(Verdict::Gated("repeat")),
            _ if gate.is_some() && gate::is_nowhere(fix) => return Ok(Verdict::Gated("nowhere")),
            _ => self.delay = delay,
        }
        if gate.is_none() || !self.last.is_some_and(|last| gate::leaps_into_the_future(last, fix)) {
            self.pass_time(fix.at, context);
        }

        if let Some(gate) = gate.filter(|gate| !self.last.is_some_and(|last| gate.allows(last, fix))) {
            let agrees = |(doubted, _): &(Fix, SavedFile)| gate.allows(*doubted, fix);
            let needed = if self.last.is_some() { TO_MOVE } else { TO_PLACE };
            if 1 + self.doubted.iter().filter(|doubted| agrees(doubted)).count() < needed {
                return self.doubt(fix, file);
            }
            self.doubted.retain(agrees);
            self.believe_doubted(context);
        }
        self.doubted.clear();
        self.believe(fix, file, context);
        self.last_file = context.rules.silent.map(|_| SavedFile::of(file)).transpose()?;
        Ok(Verdict::Taken)
    }

    /// When [`Self::wake`] has something to do, on the clock. `None` means that there is nothing left to remember.
    #[inline]
    pub fn due(&self, context: &mut Context) -> Option<Millis> {
        self.next_lapse(context).map(|(at, _)| at + self.delay)
    }

    pub fn wake(&mut self, clock: Millis, context: &mut Context) {
        self.pass_time(clock - self.delay, context);
    }

    /// No more fixes will come, and no more time will pass.
    pub fn end(mut self, context: &mut Context) {
        if self.last.is_none() {
            self.believe_first(context);
        }
    }

    #[inline]
    fn pass_time(&mut self, now: Millis, context: &mut Context) {
        while let Some((at, lapse)) = self.next_lapse(context).filter(|(at, _)| *at <= now) {
            match lapse {
                Lapse::BelieveFirst => self.believe_first(context),
                Lapse::FallSilent => {
                    let Some((last, file)) = self.last.zip(self.last_file.take()) else { continue };
                    let fence = self.episodes.latest_fence();
                    (context.emit)(
                        FenceEvent { kind: Kind::Silent, fence, since: last.at, at: at - 1 },
                        &file.restore(),
                    );
                }
                Lapse::Expire => *self = Self { delay: self.delay, ..Self::default() },
            }
        }
    }

    /// In the vehicle's own time. A fix that comes at the very end of a wait is in time, hence the extra millisecond.
    #[inline]
    fn next_lapse(&self, context: &mut Context) -> Option<(Millis, Lapse)> {
        let Rules { fencing, silent, expire, .. } = context.rules;
        let (from, wait, lapse) = match (self.last, silent.filter(|_| self.last_file.is_some())) {
            (Some(last), Some(silent)) => (last, silent, Lapse::FallSilent),
            (Some(last), None) => (last, *expire, Lapse::Expire),
            (None, _) => {
                let first = self.doubted.last()?.0;
                let enter = context.found.any_holds(&fencing.fences, first).then_some(FIRST_FIX_WAIT);
                (first, [enter, *silent].into_iter().flatten().fold(*expire, Millis::min), Lapse::BelieveFirst)
            }
        };
        Some((from.at + wait + 1, lapse))
    }

    fn doubt(&mut self, fix: Fix, file: &FlowFile) -> Result<Verdict, Fault> {
        let is_first = self.last.is_none() && self.doubted.is_empty();
        if self.doubted.len() == MOST_DOUBTED {
            self.doubted.remove(0);
        }
        self.doubted.push((fix, SavedFile::of(file)?));
        Ok(if is_first { Verdict::Taken } else { Verdict::Gated("jump") })
    }

    /// Of several that disagree, the latest.
    fn believe_first(&mut self, context: &mut Context) {
        self.doubted.drain(..self.doubted.len().saturating_sub(1));
        self.believe_doubted(context);
    }

    fn believe_doubted(&mut self, context: &mut Context) {
        // It did not come straight from where it was, so it crossed nothing on the way.
        self.last = None;
        for (fix, saved) in mem::take(&mut self.doubted) {
            self.last_file = context.rules.silent.map(|_| saved.clone());
            self.believe(fix, &saved.restore(), context);
        }
    }

    #[inline]
    fn believe(&mut self, fix: Fix, file: &FlowFile, Context { rules, found, emit }: &mut Context) {
        self.episodes.advance(&rules.fencing, self.last.replace(fix), fix, found, &mut |event| emit(event, file));
    }
}
