//! What each step did to which FlowFile, within a disk budget. It knows FlowFiles, and no queues.
//!
//! A FlowFile that is followed carries a *mark*: the low 32 bits of the id of the last event that put it out. A mark
//! and the FlowFile's id make a *link*, which joins an event's input to an earlier event's output. The engine's tests
//! cover this crate. See `docs/storage.md` for the files.

mod event;
mod record;
mod recorder;
mod search;
mod segments;
mod trail;

use std::{io, path::Path, sync::Arc};

use foldhash::HashMap;
use millrace_sdk::{Spool, Text};
use parking_lot::Mutex;

pub use self::{
    event::{Coverage, Event, EventId, Found, Kind, Query, Trail},
    record::CONTENT_OMITTED,
    recorder::{BORN, Draft, Recorder},
};
use crate::segments::Segments;

/// Calls that read it block. The default keeps nothing.
#[derive(Clone, Default)]
pub struct History(Option<Arc<Open>>);

struct Open {
    segments: Arc<Segments>,
    /// Where large content is linked again when it is read.
    spool: Spool,
    recorders: Mutex<HashMap<Text, Arc<Recorder>>>,
}

impl History {
    /// A budget of 0 deletes what there is, and keeps nothing.
    pub fn open(directory: &Path, budget: u64, spool: Spool) -> io::Result<Self> {
        let segments = Arc::new(Segments::open(directory, budget)?);
        Ok(Self((budget > 0).then(|| Arc::new(Open { segments, spool, recorders: Mutex::default() }))))
    }

    pub fn recorder(&self, flow: &str) -> Option<Arc<Recorder>> {
        let open = self.0.as_ref()?;
        let new = || Arc::new(Recorder::new(flow, open.segments.clone()));
        Some(open.recorders.lock().entry(flow.into()).or_insert_with(new).clone())
    }

    /// While the disk is full, the history is empty.
    pub fn set_disk_full(&self, full: bool) {
        self.0.iter().for_each(|open| open.segments.set_disk_full(full));
    }

    fn reader(&self, flow: &str) -> Option<search::Reader<'_>> {
        let open = self.0.as_ref()?;
        let known = open.recorders.lock().get(flow).cloned();
        let recorder = known.unwrap_or_else(|| Arc::new(Recorder::new(flow, open.segments.clone())));
        Some(search::Reader::new(recorder, &open.spool))
    }

    /// Newest first. A page may be shorter than the limit where content is large.
    pub fn search(&self, query: &Query) -> io::Result<Found> {
        self.reader(&query.flow).map_or_else(|| Ok(Found::default()), |reader| reader.search(query))
    }

    /// The step's last events, newest first.
    pub fn recent(&self, flow: &str, step: &str, limit: usize) -> io::Result<Vec<Event>> {
        Ok(self.search(&Query { flow: flow.into(), step: Some(step.into()), limit, ..Query::default() })?.events)
    }

    /// The event with its ancestors and descendants. `None` if it is no longer kept.
    pub fn trail(&self, flow: &str, event: EventId) -> io::Result<Option<Trail>> {
        self.reader(flow).map_or(Ok(None), |reader| trail::follow(&reader, event))
    }

    pub fn coverage(&self, flow: &str) -> Coverage {
        self.reader(flow).map(|reader| reader.recorder.coverage()).unwrap_or_default()
    }
}
