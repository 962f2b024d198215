//! The records of one FlowFile, and their schema.

use std::{borrow::Cow, fmt};

use millrace_formats::Map;
use millrace_sdk::Fault;

use super::{Opened, Reader, Source, held::Held};
use crate::{Coercion, Format, Inference, Layout, OtherFields, Schema, row::Row, settings::Typing};

/// Which record of an input. `Display` gives "line 7" where the format has lines, and else "record 7".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// From 1.
    pub number: u64,
    pub line: Option<u64>,
}

impl Place {
    /// Names this place in a fault of the data.
    pub fn locate(self, fault: impl Into<Fault>) -> Fault {
        match fault.into() {
            Fault::Bad(cause) => Fault::Bad(format!("{self}: {cause}")),
            other => other,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(1) if self.number > 1 => write!(f, "line 1, record {}", self.number),
            Some(line) => write!(f, "line {line}"),
            None => write!(f, "record {}", self.number),
        }
    }
}

/// Holds one record at a time. The content is known to be sound only once all have been read.
pub struct Records {
    reader: Reader,
    source: Box<dyn Source>,
    layout: Layout,
    /// The reader's own schema.
    given: Option<Schema>,
    /// Once it is known.
    schema: Option<Schema>,
    /// What each record is converted to, and how.
    conversion: Option<(Schema, Coercion)>,
    count: u64,
}

impl Records {
    pub(super) fn new(reader: Reader, (source, layout): Opened, given: Option<Schema>) -> Self {
        Self { reader, source, layout, given, schema: None, conversion: None, count: 0 }
    }

    pub(super) fn conformed(mut self, input_bytes: u64) -> Result<Self, Fault> {
        let coercion = self.reader.0.coercion.clone();
        let keeps_others = self.given.is_none() || coercion.other_fields == OtherFields::Keep;
        let infers_first = keeps_others && (self.infers_from_text() || !coercion.times.is_empty());
        if infers_first && self.infers_from_text() && input_bytes <= Held::MAX_INPUT {
            self.source = Box::new(Held::new(&mut *self.source)?);
        }
        let embedded = self.source.embedded();
        self.conversion = match &self.given {
            given if embedded.is_some() && (given.is_none() || *given == embedded) => None,
            None if infers_first => Some((self.schema()?, Coercion { is_inferred: true, ..coercion })),
            Some(_) if infers_first => Some((self.schema()?, coercion)),
            given => given.clone().map(|given| (given, coercion)),
        };
        Ok(self)
    }

    fn infers_from_text(&self) -> bool {
        self.layout.format == Format::Xml && self.reader.0.options.types.unwrap_or_default() == Typing::ByField
    }

    pub fn next_record(&mut self) -> Result<Option<Map>, Fault> {
        self.with_next(|row| Ok(row.into_map()?.into_owned()))
    }

    /// Gives the next record to `take` with as little copying as can be, and locates any fault.
    #[inline]
    pub(crate) fn with_next<T>(&mut self, take: impl FnOnce(Row) -> Result<T, Fault>) -> Result<Option<T>, Fault> {
        let Some(row) = self.source.next()? else { return Ok(None) };
        self.count += 1;
        let taken = match &self.conversion {
            None => take(row),
            Some((schema, coercion)) => row
                .into_map()
                .map(Cow::into_owned)
                .and_then(|mut record| coercion.record(schema, &mut record).map(|()| record))
                .map_err(Fault::from)
                .and_then(|record| take(Row::Map(Cow::Owned(record)))),
        };
        taken.map(Some).map_err(|fault| self.locate(fault))
    }

    /// Where the last record was.
    pub fn place(&self) -> Place {
        Place { number: self.count, line: self.source.line() }
    }

    /// Names the last record's place in a fault of the data.
    pub fn locate(&self, fault: impl Into<Fault>) -> Fault {
        self.place().locate(fault)
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The schema that the reader or the content gives, which costs nothing. Records may have other fields too.
    pub fn declared_schema(&self) -> Option<Schema> {
        self.given.clone().or_else(|| self.source.embedded())
    }

    /// The schema of all the records. If it must be inferred, the first call reads them all, apart from this stream.
    pub fn schema(&mut self) -> Result<Schema, Fault> {
        let is_whole = self.reader.0.coercion.other_fields != OtherFields::Keep;
        let schema = match (self.schema.take(), &self.given, self.source.embedded()) {
            (Some(known), ..) => known,
            (_, None, Some(embedded)) => embedded,
            (_, Some(given), embedded) if is_whole || embedded.as_ref() == Some(given) => given.clone(),
            _ => self.infer()?,
        };
        Ok(self.schema.insert(schema).clone())
    }

    fn infer(&self) -> Result<Schema, Fault> {
        let times = self.reader.0.coercion.times.clone();
        let mut inference = Inference::reading(self.given.clone(), self.infers_from_text(), times);
        let mut raw = Self::new(self.reader.clone(), (self.source.again()?, Layout::default()), None);
        let mut add = |row: Row| {
            match row {
                Row::Flat(flat) => inference.add_flat(&flat),
                row => inference.add(&*row.into_map()?),
            }
            Ok(inference.check_width()?)
        };
        while raw.with_next(&mut add)?.is_some() {}
        let outline = self.source.outline().filter(|_| raw.count == 0 && self.given.is_none());
        Ok(outline.unwrap_or_else(|| inference.finish()))
    }

    /// The same records from the start, for another pass. What was inferred is kept.
    pub fn again(&self) -> Result<Self, Fault> {
        let fresh = Self::new(self.reader.clone(), (self.source.again()?, self.layout.clone()), self.given.clone());
        Ok(Self { schema: self.schema.clone(), conversion: self.conversion.clone(), ..fresh })
    }

    /// Checks the remaining records, and counts them.
    pub fn count_rest(mut self) -> Result<u64, Fault> {
        let before = self.count;
        while self.with_next(|_| Ok(()))?.is_some() {}
        Ok(self.count - before)
    }

    /// Whether records are as the content has them, with no type that JSON lacks.
    pub fn is_plain(&self) -> bool {
        self.conversion.is_none() && self.source.embedded().is_none()
    }
}

impl Iterator for Records {
    type Item = Result<Map, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_record().transpose()
    }
}
