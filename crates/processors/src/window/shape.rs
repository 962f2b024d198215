//! Which windows a time falls in.
//!
//! A session is kept in parts, one for each stretch of time as long as the gap, since no gap fits inside one. A part
//! that falls due joins the next if that begins soon enough. So an event touches one record, however many are open.

use std::fmt;

use millrace_sdk::prelude::*;

const MOST_OVERLAP: Millis = 100;

#[derive(Clone, Copy)]
pub struct Shape {
    is_session: bool,
    length: Millis,
    every: Millis,
}

impl Shape {
    pub fn new(size: Option<Span>, every: Option<Span>, gap: Option<Span>) -> Result<Self, Invalid> {
        let given = [("size", size), ("every", every), ("gap", gap)];
        if let Some((field, _)) = given.iter().find(|(_, span)| span.is_some_and(|span| span.millis() == 0)) {
            return Err(Invalid::new(*field, "must be at least 1ms"));
        }
        let length = match (size, every, gap) {
            (Some(length), _, None) | (None, None, Some(length)) => length.millis(),
            (None, _, None) => {
                return Err(Invalid::new("size", "give a `size`, such as `30s`, or a `gap` for sessions"));
            }
            _ => return Err(Invalid::new("gap", "sessions have no `size` or `every`")),
        };
        let every = every.map_or(length, Span::millis);
        if every > length {
            Err(Invalid::new("every", "is longer than `size`, so some times would be in no window"))
        } else if every * MOST_OVERLAP < length {
            Err(Invalid::new("every", format!("is too short for `size`: at most {MOST_OVERLAP} windows may overlap")))
        } else {
            Ok(Self { is_session: gap.is_some(), length, every })
        }
    }

    pub fn places(self, time: Millis, key: &str, keeps_all: bool) -> impl Iterator<Item = Place<'_>> {
        let Self { is_session, length, every } = self;
        let turns = (time - length).div_euclid(every) + 1..=time.div_euclid(every);
        turns.map(move |turn| Place { is_session, keeps_all, from: turn * every, length, key })
    }
}

/// Names a window, or a part of a session. It says all that closing one needs, so that an edit strands none.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    is_session: bool,
    pub keeps_all: bool,
    from: Millis,
    length: Millis,
    pub key: &'a str,
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let kind = [["w", "wa"], ["s", "sa"]][usize::from(self.is_session)][usize::from(self.keeps_all)];
        write!(formatter, "{kind}/{}/{}/{}", self.from, self.length, self.key)
    }
}

impl<'a> Place<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let mut parts = name.splitn(4, '/');
        let (kind, from, length) = (parts.next()?, parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(Self {
            is_session: kind.starts_with('s'),
            keeps_all: kind.ends_with('a'),
            from,
            length,
            key: parts.next()?,
        })
    }

    /// `first` is the earliest time that it has. Before that, a session could reach back to one that was sent.
    pub fn is_closed(self, time: Millis, first: Option<Millis>, clock: Millis) -> bool {
        if self.is_session { time < clock.min(first.unwrap_or(clock)) } else { self.end(time) <= clock }
    }

    pub fn start(self, first: Millis) -> Millis {
        if self.is_session { first } else { self.from }
    }

    pub fn end(self, last: Millis) -> Millis {
        self.length + if self.is_session { last } else { self.from }
    }

    pub fn next_of_session(self) -> Option<Self> {
        self.is_session.then_some(Self { from: self.from + self.length, ..self })
    }

    /// It and the parts that have joined it, oldest first.
    pub fn parts_since(self, first: Millis) -> impl Iterator<Item = Self> {
        let turns = (first - self.from).div_euclid(self.length)..=0;
        turns.map(move |turn| Self { from: self.from + turn * self.length, ..self })
    }
}
