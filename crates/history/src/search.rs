//! Reads one flow's events, a segment at a time.

use std::{cell::Cell, io, ops::ControlFlow, sync::Arc};

use memchr::memmem::Finder;
use millrace_sdk::Spool;

use crate::{
    Event, EventId, Found, Kind, Query, Recorder,
    record::{Body, File},
    segments::{Frame, Segment, frames},
};

const MOST_EVENTS: usize = 500;
const MOST_OUTPUTS: usize = 20;
/// An answer ends with the event that brings it to this much memory.
const MOST_WEIGHT: usize = 32 << 20;

pub struct Reader<'a> {
    pub recorder: Arc<Recorder>,
    spool: &'a Spool,
    /// Of the events that were made so far.
    weight: Cell<usize>,
}

/// Which events to visit, and so in which direction.
#[derive(Clone, Copy)]
pub enum Scan {
    Before(EventId),
    After(EventId),
}

impl<'a> Reader<'a> {
    pub fn new(recorder: Arc<Recorder>, spool: &'a Spool) -> Self {
        Self { recorder, spool, weight: Cell::new(0) }
    }

    pub fn search(&self, query: &Query) -> io::Result<Found> {
        let is_step = |home: &str| query.step.as_ref().is_none_or(|step| self.recorder.name_of(home) == *step);
        // Text is stored as it is, so most events are ruled out without being decoded.
        let needle = Finder::new(query.value.as_deref().or(query.attribute.as_deref()).unwrap_or_default());
        let mut found = Found::default();
        self.scan(Scan::Before(query.before.unwrap_or(EventId(u64::MAX))), is_step, |segment, frame| {
            if (!query.failures_only || frame.head.kind == Kind::Failed)
                && needle.find(frame.body).is_some()
                && is_step(frame.head.home)
                && let Some(body) = frame.body()
                && let by_output = body.outputs.iter().any(|(_, file)| query.matches(file))
                && (by_output || body.inputs.iter().any(|file| query.matches(file)))
            {
                if found.events.len() >= query.limit.clamp(1, MOST_EVENTS) || self.is_full() {
                    found.next = found.events.last().map(|last| last.id);
                    return ControlFlow::Break(());
                }
                found.events.push(self.event(segment, frame, &body, |file| !by_output || query.matches(file)));
            }
            ControlFlow::Continue(())
        })?;
        Ok(found)
    }

    /// Passes over the segments that have nothing of the steps whose homes are wanted.
    pub fn scan(
        &self,
        scan: Scan,
        is_wanted: impl Fn(&str) -> bool,
        mut visit: impl FnMut(&Segment, &Frame) -> ControlFlow<()>,
    ) -> io::Result<()> {
        let (flow, mut segments) = (&self.recorder.flow, self.recorder.segments.all());
        match scan {
            Scan::Before(id) => {
                segments.retain(|segment| segment.first < id);
                segments.reverse();
            }
            Scan::After(id) => _ = segments.drain(..segments.partition_point(|one| one.first <= id).saturating_sub(1)),
        }
        for segment in segments.iter().filter(|segment| segment.first_time(flow, &is_wanted).is_some()) {
            let bytes = segment.read()?;
            let own = frames(&bytes).filter(|frame| frame.head.flow == *flow);
            let visit = |frame| visit(segment, &frame);
            let progress = match scan {
                Scan::Before(id) => {
                    Vec::from_iter(own.filter(|frame| frame.id < id)).into_iter().rev().try_for_each(visit)
                }
                Scan::After(id) => own.filter(|frame| frame.id > id).try_for_each(visit),
            };
            if progress.is_break() {
                break;
            }
        }
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        self.weight.get() >= MOST_WEIGHT
    }

    /// With the first few of the outputs that it `shows`.
    pub fn event(&self, segment: &Segment, frame: &Frame, body: &Body, shows: impl Fn(&File) -> bool) -> Event {
        let restore = |file: &File, mark, first_input| {
            self.weight.set(self.weight.get() + file.weight());
            file.restore(mark, first_input, &segment.links, self.spool)
        };
        let inputs: Vec<_> =
            body.inputs.iter().zip(&*frame.head.links).map(|(file, (mark, _))| restore(file, *mark, None)).collect();
        let outputs = (body.outputs.iter().filter(|(_, file)| shows(file)).take(MOST_OUTPUTS))
            .map(|(relationship, file)| ((*relationship).into(), restore(file, frame.id.mark(), inputs.first())))
            .collect();
        Event {
            id: frame.id,
            at: frame.head.at,
            step: self.recorder.name_of(frame.head.home),
            kind: frame.head.kind,
            parents: Vec::new(),
            inputs,
            outputs,
            output_count: body.output_count,
        }
    }
}

impl Frame<'_> {
    pub fn body(&self) -> Option<Body<'_>> {
        postcard::from_bytes(self.body).ok()
    }
}

impl Query {
    fn matches(&self, file: &File) -> bool {
        file.attributes.iter().any(|(name, value)| match (&self.attribute, &self.value) {
            (Some(wanted), whole) => name.0 == *wanted && whole.as_ref().is_none_or(|whole| value.0 == *whole),
            (None, part) => part.as_ref().is_none_or(|part| value.0.contains(part)),
        })
    }
}
