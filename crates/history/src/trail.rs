//! Follows links from one event, back to its ancestors and on to its descendants.

use std::{io, ops::ControlFlow};

use foldhash::{HashMap, HashSet};

use crate::{
    BORN, EventId, Trail,
    record::{File, Link},
    search::{Reader, Scan},
};

/// In each direction.
const MOST_EVENTS: usize = 250;

pub fn follow(reader: &Reader, start: EventId) -> io::Result<Option<Trail>> {
    let mut walk = Walk { reader, trail: Trail::default(), onward: HashMap::default() };
    walk.back_from(start)?;
    if walk.trail.events.is_empty() {
        return Ok(None);
    }
    walk.trail.events.reverse();
    walk.on_from(start)?;
    Ok(Some(walk.trail))
}

struct Walk<'a> {
    reader: &'a Reader<'a>,
    trail: Trail,
    /// The outputs that lead to descendants, and the events that made them.
    onward: HashMap<Link, EventId>,
}

impl Walk<'_> {
    fn back_from(&mut self, start: EventId) -> io::Result<()> {
        // By mark: each FlowFile that is wanted, and the position of the event that took it.
        let mut wanted = HashMap::<u32, Vec<(u64, usize)>>::default();
        let Self { reader, trail, onward } = self;
        let from_start = Scan::Before(EventId(start.0.saturating_add(1)));
        reader.scan(
            from_start,
            |_| true,
            |segment, frame| {
                let is_start = frame.id == start;
                if !is_start && wanted.is_empty() {
                    return ControlFlow::Break(());
                }
                let takers = wanted.get(&frame.id.mark()).map_or(&[][..], Vec::as_slice);
                let Some(body) = (is_start || !takers.is_empty()).then(|| frame.body()).flatten() else {
                    return ControlFlow::Continue(());
                };
                let made: HashSet<_> = body.outputs.iter().map(|(_, file)| file.id).collect();
                let (on_the_way, children): (HashSet<_>, HashSet<_>) =
                    takers.iter().copied().filter(|(id, _)| made.contains(id)).unzip();
                if is_start {
                    onward.extend(made.iter().map(|&id| ((start.mark(), id), start)));
                } else if children.is_empty() {
                    return ControlFlow::Continue(());
                } else if trail.events.len() >= MOST_EVENTS || reader.is_full() {
                    trail.truncated = true;
                    return ControlFlow::Break(());
                }
                wanted.remove(&frame.id.mark());
                children.into_iter().for_each(|child| trail.events[child].parents.insert(0, frame.id));
                for &(mark, id) in frame.head.links.iter().filter(|(mark, _)| ![0, BORN].contains(mark)) {
                    wanted.entry(mark).or_default().push((id, trail.events.len()));
                }
                trail
                    .events
                    .push(reader.event(segment, frame, &body, |file| is_start || on_the_way.contains(&file.id)));
                ControlFlow::Continue(())
            },
        )
    }

    fn on_from(&mut self, start: EventId) -> io::Result<()> {
        let Self { reader, trail, onward } = self;
        let most = trail.events.len() + MOST_EVENTS;
        reader.scan(
            Scan::After(start),
            |_| true,
            |segment, frame| {
                let links = frame.head.links.iter();
                let mut parents: Vec<_> = links.clone().filter_map(|link| onward.get(link).copied()).collect();
                let Some(body) = (!parents.is_empty()).then(|| frame.body()).flatten() else {
                    return ControlFlow::Continue(());
                };
                if trail.events.len() >= most || reader.is_full() {
                    trail.truncated = true;
                    return ControlFlow::Break(());
                }
                // A merge may also pass on its other inputs, which are no descendants.
                let others: HashSet<_> = links.filter(|link| !onward.contains_key(link)).map(|(_, id)| *id).collect();
                let descends = |file: &File| !others.contains(&file.id);
                let outputs = body.outputs.iter().map(|(_, file)| file).filter(|file| descends(file));
                onward.extend(outputs.map(|file| ((frame.id.mark(), file.id), frame.id)));
                parents.sort_unstable();
                parents.dedup();
                trail.events.push(crate::Event { parents, ..reader.event(segment, frame, &body, descends) });
                ControlFlow::Continue(())
            },
        )
    }
}
