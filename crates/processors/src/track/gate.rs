//! Tells the fixes that a vehicle can have made from those that it cannot.

use millrace_sdk::{Millis, clock};

use super::Fix;

/// How far apart two fixes of one place may be.
const NOISE_METRES: f64 = 200.0;
/// How far a receiver's clock may be ahead of ours.
const SKEW: Millis = 5 * 60_000;

#[derive(Clone, Copy)]
pub struct Gate {
    metres_per_millisecond: f64,
}

impl Gate {
    /// A limit of 0 is no gate.
    pub fn new(kilometres_per_hour: f64) -> Option<Self> {
        (kilometres_per_hour > 0.0).then_some(Self { metres_per_millisecond: kilometres_per_hour / 3600.0 })
    }

    #[inline]
    pub fn allows(self, from: Fix, to: Fix) -> bool {
        let reach = NOISE_METRES + self.metres_per_millisecond * (to.at - from.at) as f64;
        from.position.roughly_metres_to(to.position) <= reach && !leaps_into_the_future(from, to)
    }
}

/// Receivers report 0, 0 while they have no position.
pub fn is_nowhere(fix: Fix) -> bool {
    fix.position.longitude() == 0.0 && fix.position.latitude() == 0.0
}

/// Believing such a fix would make all of the vehicle's next ones late.
#[inline]
pub fn leaps_into_the_future(from: Fix, to: Fix) -> bool {
    to.at - from.at > SKEW && to.at - clock::now().as_millisecond() > SKEW
}
