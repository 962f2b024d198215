//! Records that were read once, for an input that is small and is needed twice.

use std::borrow::Cow;

use millrace_formats::Map;
use millrace_sdk::prelude::*;

use super::Source;
use crate::row::Row;

pub struct Held {
    /// Each with its line.
    records: Arc<Vec<(Map, Option<u64>)>>,
    given: usize,
}

impl Held {
    /// Records take many times the room of their text.
    pub const MAX_INPUT: u64 = 256 << 10;

    pub fn new(source: &mut dyn Source) -> Result<Self, Fault> {
        let mut records = Vec::new();
        while let Some(row) = source.next()? {
            records.push((row.into_map()?.into_owned(), source.line()));
        }
        Ok(Self { records: records.into(), given: 0 })
    }
}

impl Source for Held {
    fn next(&mut self) -> Result<Option<Row<'_>>, Fault> {
        let Some((record, _)) = self.records.get(self.given) else { return Ok(None) };
        self.given += 1;
        Ok(Some(Row::Map(Cow::Borrowed(record))))
    }

    fn again(&self) -> Result<Box<dyn Source>, Fault> {
        Ok(Box::new(Self { records: self.records.clone(), given: 0 }))
    }

    fn line(&self) -> Option<u64> {
        self.records[..self.given].last().and_then(|(_, line)| *line)
    }
}
