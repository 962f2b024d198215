//! Where a FlowFile came in, and how far a source has read. Event-time clocks go by these.

use serde::{Deserialize, Serialize};

use super::Millis;

/// Outputs inherit it from their input. The default is no partition at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The lowest bit says whether it had a key.
    partition: u32,
    /// Seconds since 1970, or 0.
    written: u32,
}

impl Origin {
    /// `partition` is from [`Self::partition_named`]. `written` is when the message reached it, if that is known.
    pub fn new(partition: u32, is_keyed: bool, written: Option<Millis>) -> Self {
        let written = written.and_then(|time| u32::try_from(time / 1000).ok()).unwrap_or(0);
        Self { partition: partition | u32::from(is_keyed), written }
    }

    /// The same after every restart.
    pub fn partition_named(name: &str) -> u32 {
        let id = uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_OID, name.as_bytes());
        id.as_fields().0 & !1
    }

    pub fn partition(self) -> u32 {
        self.partition & !1
    }

    pub fn is_keyed(self) -> bool {
        self.partition & 1 == 1
    }

    pub fn written_by(self) -> Option<Millis> {
        (self.written != 0).then(|| Millis::from(self.written) * 1000 + 999)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub partition: u32,
    /// The first and last real times of an unbroken stretch in which it was connected and at its end.
    /// All that was written by the last has been emitted.
    pub caught_up: Option<(Millis, Millis)>,
}

impl Progress {
    /// A partition that has not been found at its end for this long is behind.
    pub const LONGEST_GAP: Millis = 3000;

    /// Of a partition that has whatever comes as soon as it comes.
    pub fn always(partition: u32) -> Self {
        Self { partition, caught_up: Some((crate::clock::now().as_millisecond(), Millis::MAX)) }
    }
}
