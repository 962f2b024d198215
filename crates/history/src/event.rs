//! Questions to the history, and its answers.

use std::{fmt, num::ParseIntError, str::FromStr};

use millrace_sdk::{FlowFile, Text};
use serde::{Deserialize, Serialize};

/// Later events have greater ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventId(pub(crate) u64);

impl EventId {
    /// What its outputs carry. It is never 0, and need not be unique, since a link also has the FlowFile's id.
    pub(crate) fn mark(self) -> u32 {
        (self.0 as u32).clamp(1, crate::BORN - 1)
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl FromStr for EventId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// A source brought it in, or a tick made it.
    Received,
    Processed,
    Delivered,
    Failed,
    Expired,
    /// Someone moved, retried or replayed it into the step.
    Moved,
    Deleted,
}

/// What one step did with one FlowFile, or with several that it merged.
#[derive(Clone, Debug)]
pub struct Event {
    pub id: EventId,
    /// Milliseconds since 1970.
    pub at: i64,
    pub step: Text,
    pub kind: Kind,
    /// In a trail, the events that its inputs came from.
    pub parents: Vec<EventId>,
    /// The first few.
    pub inputs: Vec<FlowFile>,
    /// The first few, with their relationships.
    pub outputs: Vec<(Text, FlowFile)>,
    pub output_count: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub flow: String,
    pub step: Option<String>,
    /// An input or output has it.
    pub attribute: Option<String>,
    /// With `attribute`, its whole value. Alone, part of any attribute's value.
    pub value: Option<String>,
    pub failures_only: bool,
    pub before: Option<EventId>,
    /// From 1 to 500.
    pub limit: usize,
}

#[derive(Debug, Default)]
pub struct Found {
    pub events: Vec<Event>,
    /// Give it as `before` for older events.
    pub next: Option<EventId>,
}

#[derive(Debug, Default)]
pub struct Trail {
    /// Oldest first.
    pub events: Vec<Event>,
    pub truncated: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Coverage {
    /// Trails a second that are kept.
    pub rate: u64,
    /// FlowFiles that went unrecorded since the server started.
    pub unrecorded: u64,
    /// The time of the oldest event.
    pub since: Option<i64>,
}
