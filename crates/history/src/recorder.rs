//! One flow's way into the history: which trails to follow, and writing their events.

use std::sync::Arc;

use foldhash::HashMap;
use millrace_sdk::{FlowFile, Text, Trace, clock, plan::Secrets};
use parking_lot::{Mutex, RwLock};

use crate::{
    Coverage, Kind,
    record::{Body, Head, Keeper},
    segments::Segments,
};

/// The mark of a FlowFile that is followed, and has no event yet.
pub const BORN: u32 = u32::MAX;

const TRAILS_A_SECOND: i64 = 100;
const TRAILS_AT_ONCE: i64 = 5000;
const BYTES_A_SECOND: i64 = 1 << 20;
const BYTES_AT_ONCE: i64 = 32 << 20;
/// The allowance comes in lumps, so that most batches of a busy flow have nothing to record.
const REFILL_MILLISECONDS: i64 = 200;

/// An event that is about to be written.
pub struct Draft {
    pub kind: Kind,
    pub trace: Trace,
    /// Each relationship, and the position of the FlowFile among those given to [`Recorder::record`].
    pub outputs: Vec<(Text, usize)>,
    pub output_count: u64,
}

impl Draft {
    /// An event of at most one input and one output.
    pub fn single(kind: Kind, input: Option<&FlowFile>, output: Option<(Text, usize)>) -> Self {
        let mut trace = Trace::default();
        input.into_iter().for_each(|input| trace.add(input));
        Self { kind, trace, output_count: output.is_some().into(), outputs: output.into_iter().collect() }
    }
}

pub struct Recorder {
    pub(crate) flow: Text,
    pub(crate) segments: Arc<Segments>,
    secrets: RwLock<Secrets>,
    /// Each step's name, by the name that its state is kept under.
    names: RwLock<HashMap<Text, Text>>,
    allowance: Mutex<Allowance>,
}

struct Allowance {
    trails: i64,
    /// Negative after trails that were longer or heavier than they began.
    bytes: i64,
    refilled_at: i64,
    unrecorded: u64,
    /// When each step last began a trail, by its home.
    begun_at: HashMap<Text, i64>,
}

impl Recorder {
    pub(crate) fn new(flow: &str, segments: Arc<Segments>) -> Self {
        let allowance = Allowance {
            trails: TRAILS_AT_ONCE,
            bytes: BYTES_AT_ONCE,
            refilled_at: 0,
            unrecorded: 0,
            begun_at: HashMap::default(),
        };
        let (secrets, names) = Default::default();
        Self { flow: flow.into(), segments, secrets, names, allowance: Mutex::new(allowance) }
    }

    /// For each edit. `names` gives each step's home and name, so that a renamed step keeps its events.
    pub fn update(&self, secrets: &Secrets, names: impl Iterator<Item = (Text, Text)>) {
        // What was queued before the edit may still hold a secret that the edit replaced.
        let mut known = self.secrets.write();
        for secret in secrets.values() {
            if known.values().all(|own| own != secret) {
                known.add(secret);
            }
        }
        self.names.write().extend(names);
    }

    pub(crate) fn name_of(&self, home: &str) -> Text {
        let first_name = || home.split(char::is_control).next().unwrap_or_default().into();
        self.names.read().get(home).cloned().unwrap_or_else(first_name)
    }

    /// How many of `wanted` new trails to follow. A step that gives its `home` gets one a second, however busy others are.
    pub fn admit(&self, home: Option<&Text>, wanted: usize) -> usize {
        let now = clock::now().as_millisecond();
        let allowance = &mut *self.allowance.lock();
        let elapsed = now.abs_diff(allowance.refilled_at).min(3_600_000) as i64;
        if elapsed >= REFILL_MILLISECONDS {
            allowance.trails = TRAILS_AT_ONCE.min(allowance.trails + elapsed * TRAILS_A_SECOND / 1000);
            allowance.bytes = BYTES_AT_ONCE.min(allowance.bytes + elapsed * BYTES_A_SECOND / 1000);
            allowance.refilled_at = now;
        }
        let mut admitted = if allowance.bytes > 0 { wanted.min(allowance.trails as usize) } else { 0 };
        allowance.trails -= admitted as i64;
        let begun_at = home.map(|home| allowance.begun_at.entry(home.clone()).or_default());
        if let Some(begun_at) = begun_at.filter(|at| admitted > 0 || at.abs_diff(now) >= 1000) {
            (*begun_at, admitted) = (now, admitted.max(wanted.min(1)));
        }
        allowance.unrecorded += (wanted - admitted) as u64;
        admitted
    }

    /// Writes the events of the step kept under `home`, and marks their outputs. A failure to write only loses them.
    pub fn record(&self, home: &str, drafts: &[Draft], files: &mut [FlowFile]) {
        if drafts.is_empty() {
            return;
        }
        let (at, secrets) = (clock::now().as_millisecond(), self.secrets.read());
        let mut keeper = Keeper { secrets: &secrets, largest_content: self.segments.budget / 16, blobs: Vec::new() };
        let encode = |draft: &Draft| {
            let Trace { inputs, links, .. } = &draft.trace;
            let head = Head { flow: &self.flow, home, kind: draft.kind, at, links: links.into() };
            let body = Body {
                inputs: inputs.iter().map(|input| keeper.keep(input, None)).collect(),
                outputs: (draft.outputs.iter())
                    .map(|(relationship, at)| (relationship.as_str(), keeper.keep(&files[*at], inputs.first())))
                    .collect(),
                output_count: draft.output_count,
            };
            postcard::to_extend(&(head, body), Vec::with_capacity(1024)).expect("an event holds only plain data")
        };
        let records: Vec<_> = drafts.iter().map(encode).collect();
        let (ids, written) = self.segments.append((&self.flow, home, at), &records, &keeper.blobs);
        for (draft, id) in drafts.iter().zip(ids) {
            draft.outputs.iter().for_each(|(_, position)| files[*position].set_mark(id.mark()));
        }

        let mut allowance = self.allowance.lock();
        match written {
            Some(bytes) => allowance.bytes = (allowance.bytes - bytes as i64).max(-BYTES_AT_ONCE),
            None => allowance.unrecorded += drafts.len() as u64,
        }
    }

    pub(crate) fn coverage(&self) -> Coverage {
        let since = self.segments.all().iter().find_map(|segment| segment.first_time(&self.flow, |_| true));
        Coverage { rate: TRAILS_A_SECOND as u64, unrecorded: self.allowance.lock().unrecorded, since }
    }
}
