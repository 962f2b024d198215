//! What a step has taken from its queues. The queues keep it too, until a transaction finishes it.

use std::{ops::Range, sync::Arc};

use millrace_sdk::{FlowFile, Text};

use super::{BatchId, QueueId};

/// In place of a queue, for a FlowFile that is in none.
pub(super) const UNQUEUED: QueueId = 0;

#[derive(Clone, Default)]
pub struct Work {
    pub(super) parts: Vec<Part>,
    /// Timers that are due, with their times.
    pub timers: Vec<(Text, i64)>,
}

#[derive(Clone)]
pub(super) struct Part {
    pub queue: QueueId,
    pub batch: BatchId,
    pub files: Arc<Vec<FlowFile>>,
    pub range: Range<usize>,
    pub expires_at: Option<i64>,
}

impl Part {
    pub fn files(&self) -> &[FlowFile] {
        &self.files[self.range.clone()]
    }
}

impl Work {
    /// A FlowFile that is gone if the step does not finish it.
    pub fn unqueued(file: FlowFile) -> Self {
        let part = Part { queue: UNQUEUED, batch: 0, files: Arc::new(vec![file]), range: 0..1, expires_at: None };
        Self { parts: vec![part], timers: Vec::new() }
    }

    pub fn files(&self) -> impl Iterator<Item = &FlowFile> {
        self.parts.iter().flat_map(Part::files)
    }

    /// The number of FlowFiles.
    pub fn len(&self) -> usize {
        self.parts.iter().map(|part| part.range.len()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty() && self.timers.is_empty()
    }

    pub fn has_expired(&self, now: impl Fn() -> i64) -> bool {
        !self.parts.is_empty() && self.parts.iter().all(|part| part.expires_at.is_some_and(|time| time <= now()))
    }

    /// The FlowFiles at these positions.
    pub fn slice(&self, positions: Range<usize>) -> Self {
        let mut parts = Vec::new();
        let mut first = 0;
        for part in &self.parts {
            let within = |position: usize| part.range.start + position.saturating_sub(first).min(part.range.len());
            let range = within(positions.start)..within(positions.end);
            if !range.is_empty() {
                parts.push(Part { range, ..part.clone() });
            }
            first += part.range.len();
        }
        Self { parts, timers: Vec::new() }
    }

    /// The FlowFiles at `positions`, which are in order, and the others.
    pub fn partition(&self, positions: impl IntoIterator<Item = usize>) -> (Self, Self) {
        let (mut chosen, mut others, mut next) = (Self::default(), Self::default(), 0);
        for position in positions {
            others.parts.extend(self.slice(next..position).parts);
            chosen.parts.extend(self.slice(position..position + 1).parts);
            next = position + 1;
        }
        others.parts.extend(self.slice(next..usize::MAX).parts);
        (chosen, others)
    }
}
