//! CSV as records. A first pass finds which columns are all numbers or all booleans.

use std::{io::BufRead, iter};

use encoding_rs::Encoding;
use millrace_sdk::prelude::*;

use super::{
    asides::{Found, Header, Suspects},
    header::{self, Sample},
    rows::Rows,
    scan::{self, Dialect, Scanned},
};
use crate::{
    Field, Format, Layout, OtherFields, Schema, Type,
    read::{Opened, Source},
    row::{Flat, Row, Span, Tag},
    scalar::{Spelling, spelling},
    settings::{self, Asides, ReaderOptions, Typing},
};

pub struct Options {
    dialect: Dialect,
    has_separator: bool,
    encoding: &'static Encoding,
}

impl Options {
    pub fn new(options: &ReaderOptions) -> Result<Self, Invalid> {
        let separator = settings::character("separator", options.separator.as_deref())?;
        let quote = settings::character("quote", options.quote.as_deref().or(Some("\"")))?;
        let escape = settings::character("escape", options.escape.as_deref())?.filter(|escape| Some(*escape) != quote);
        if separator.is_some() && [quote, escape].contains(&separator) {
            return Err(Invalid::new("separator", "must differ from `quote` and `escape`"));
        }
        let comment = settings::character("comment", options.comment.as_deref())?;
        let dialect =
            Dialect { separator: separator.unwrap_or(b','), quote, escape, comment, trim: options.trim == Some(true) };
        Ok(Self {
            dialect,
            has_separator: separator.is_some(),
            encoding: settings::encoding(options.encoding.as_deref())?,
        })
    }
}

/// All that is needed to read a file's records, once its start has been studied.
#[derive(Clone)]
struct Table {
    content: Content,
    encoding: &'static Encoding,
    /// The bytes of text and the line at which the records start.
    start: (u64, u64),
    names: Arc<[Text]>,
    /// For each column: how all its values are spelt, or `None` to judge each alone.
    spellings: Vec<Option<Spelling>>,
    null_texts: Vec<String>,
    skipped: Found,
    keeps_empty_rows: bool,
    pads_short_rows: bool,
    cuts_long_rows: bool,
}

pub struct Csv {
    rows: Rows,
    table: Table,
}

pub fn open(
    content: &Content,
    options: &ReaderOptions,
    compiled: &Options,
    given: Option<&Schema>,
    pads_short_rows: bool,
) -> Result<Opened, Fault> {
    let mut rows = Rows::new(content, compiled.encoding, compiled.dialect)?;
    let first_break = &rows.window.text().as_bytes()[scan::find(rows.window.text().as_bytes(), 0, [b'\n'; 2])..];
    let (crlf, has_header) = (first_break.starts_with(b"\r\n"), options.header.unwrap_or(true));
    find_first_row(&mut rows, options, compiled.has_separator)?;
    let headings: Vec<_> = rows.row.values(rows.window.text()).collect();
    let unnamed = headings.iter().rev().take_while(|heading| has_header && heading.trim().is_empty()).count();
    let header = has_header.then(|| Header::of(&headings));
    let names = match given {
        _ if has_header => header::names(headings.into_iter()),
        Some(schema) => schema.fields().iter().map(|field| field.name.clone()).collect(),
        None => header::names(iter::repeat_n("", headings.len())),
    };
    if has_header {
        rows.pass();
    }
    rows.rewind();

    let typing = options.types.unwrap_or_default();
    let is_text = |name: &Text| typing == Typing::Text || given.is_some_and(|schema| schema.field(name).is_some());
    let table = Table {
        content: content.clone(),
        encoding: compiled.encoding,
        start: (rows.window.offset(), rows.line),
        spellings: names.iter().map(|name| is_text(name).then_some(Spelling::Text)).collect(),
        names: names.into(),
        null_texts: options.null_texts.clone(),
        skipped: Found::default(),
        keeps_empty_rows: options.keep_empty_rows,
        pads_short_rows,
        cuts_long_rows: options.other_fields == Some(OtherFields::Drop),
    };
    let layout = Layout { separator: Some(rows.dialect.separator), headless: !has_header, crlf, ..Format::Csv.into() };
    let mut csv = Csv { rows, table };
    let infers = typing == Typing::ByField && csv.table.spellings.contains(&None);
    let asides = options.units_and_totals.unwrap_or(if infers { Asides::Fail } else { Asides::Keep });
    if infers || asides != Asides::Keep {
        let (mut spellings, suspects) = csv.study(asides != Asides::Keep)?;
        let found = suspects.confirmed(&csv, header)?;
        if let Some(aside) = found.first() {
            if asides == Asides::Fail {
                return Err(aside.refusal());
            }
            csv = csv.without(found);
            (spellings, _) = csv.restarted()?.study(false)?;
        }
        if infers {
            csv.table.settle_columns(spellings, unnamed);
        }
        csv = csv.restarted()?;
    }
    Ok((Box::new(csv), layout))
}

/// Settles the separator, and scans the header, or the first record if there is none.
fn find_first_row(rows: &mut Rows, options: &ReaderOptions, has_separator: bool) -> Result<(), Fault> {
    let declared = header::declared_separator(rows.window.text());
    let skipped = options.skip_lines.unwrap_or(0).max(declared.is_some().into());
    for _ in 0..skipped {
        if !rows.skip_line()? {
            break;
        }
    }
    // The sample must hold the header and a row, however wide they are.
    while !rows.is_whole && rows.window.text().bytes().filter(|byte| b"\r\n".contains(byte)).nth(3).is_none() {
        rows.grow()?;
    }
    let may_have_title = options.skip_lines.is_none() && options.header != Some(false);
    let sample = Sample { text: rows.window.text(), is_whole: rows.is_whole, may_have_title };
    let reading = match declared {
        _ if has_separator => sample.read(rows.dialect),
        Some(separator) => sample.read(Dialect { separator, ..rows.dialect }),
        None => sample.choose(rows.dialect).map_err(Fault::Bad)?,
    };
    rows.dialect.separator = reading.separator;
    for _ in 0..=reading.titles {
        if !rows.scan_filled(&[], false)? {
            rows.row = Scanned::default();
        }
    }
    if options.trim.is_none() && options.header != Some(false) && rows.row.is_spaced(rows.window.text()) {
        rows.dialect.trim = true;
        rows.rewind();
        rows.scan_filled(&[], false)?;
    }
    Ok(())
}

impl Table {
    /// Also drops any of the last `unnamed` columns that hold nothing, which come of a separator at each line's end.
    fn settle_columns(&mut self, spellings: Vec<Option<Spelling>>, unnamed: usize) {
        let unused = spellings.iter().rev().take(unnamed).take_while(|known| known.is_none()).count();
        self.names = self.names[..spellings.len() - unused].into();
        self.spellings = spellings.into_iter().map(|known| known.or(Some(Spelling::Text))).collect();
    }
}

impl Csv {
    /// The first pass. Gives how each column is spelt, or `None` where it is empty.
    fn study(&mut self, seeks_asides: bool) -> Result<(Vec<Option<Spelling>>, Suspects), Fault> {
        let mut suspects = Suspects::default();
        let mut spellings = self.table.spellings.clone();
        let mut open: Vec<_> = (0..spellings.len()).filter(|column| spellings[*column].is_none()).collect();
        while (seeks_asides || !open.is_empty()) && self.scan()? {
            if seeks_asides {
                suspects.see(self);
            }
            let (text, spans) = self.rows.row.parts(self.rows.window.text());
            open.retain(|&column| {
                if spans[column].tag != Tag::Null && spans[column].end > spans[column].start {
                    let own = spelling(spans[column].of(text));
                    let agrees = spellings[column].is_none_or(|known| known == own);
                    spellings[column] = Some(if agrees { own } else { Spelling::Text });
                }
                spellings[column] != Some(Spelling::Text)
            });
        }
        Ok((spellings, suspects))
    }

    /// Of the row that was scanned last.
    #[inline]
    pub(super) fn cells(&self) -> impl ExactSizeIterator<Item = &str> {
        self.rows.row.values(self.rows.window.text()).map(str::trim_ascii)
    }

    pub(super) fn row_line(&self) -> u64 {
        self.rows.line
    }

    pub(super) fn restarted(&self) -> Result<Self, Fault> {
        let (offset, line) = self.table.start;
        let mut rows = Rows::new(&self.table.content, self.table.encoding, self.rows.dialect)?;
        while rows.window.offset() < offset && !(rows.is_whole && rows.window.text().is_empty()) {
            rows.window.consume(rows.window.text().len().min((offset - rows.window.offset()) as usize));
            rows.grow()?;
        }
        rows.line = line;
        Ok(Self { rows, table: self.table.clone() })
    }

    pub(super) fn without(mut self, skipped: Found) -> Self {
        self.table.skipped = skipped;
        self
    }

    /// Scans the next record, leaving one span for each column.
    #[inline]
    pub(super) fn scan(&mut self) -> Result<bool, Fault> {
        loop {
            if !self.rows.scan_filled(&self.table.names, self.table.keeps_empty_rows)? {
                return Ok(false);
            }
            if !self.table.skipped.has_row_of(self) {
                break;
            }
        }
        if self.rows.row.spans.len() != self.table.names.len() {
            self.fit_width()?;
        }
        if !self.table.null_texts.is_empty() {
            let (text, spans) = self.rows.row.parts(self.rows.window.text());
            let is_null = |span: &&mut Span| self.table.null_texts.iter().any(|null| null == span.of(text));
            spans.iter_mut().filter(is_null).for_each(|span| span.tag = Tag::Null);
        }
        Ok(true)
    }

    fn fit_width(&mut self) -> Result<(), Fault> {
        let (spans, names) = (&mut self.rows.row.spans, &self.table.names);
        let fits = match spans.get(names.len()..) {
            Some(extra) => self.table.cuts_long_rows || extra.iter().all(|span| span.start == span.end),
            None => self.table.pads_short_rows,
        };
        if fits {
            spans.resize(names.len(), Span { start: 0, end: 0, tag: Tag::Null });
            return Ok(());
        }
        let (found, width) = (spans.len(), names.len());
        let hint = if found > width { "; check `separator`, and `skip_lines` for a title" } else { "" };
        Err(self.rows.bad(names.get(found), &format!("the row has {found} values, not {width}{hint}")))
    }
}

impl Source for Csv {
    #[inline]
    fn next(&mut self) -> Result<Option<Row<'_>>, Fault> {
        if !self.scan()? {
            return Ok(None);
        }
        let (text, spans) = self.rows.row.parts(self.rows.window.text());
        for (span, known) in spans.iter_mut().zip(&self.table.spellings) {
            span.tag = match known.unwrap_or_else(|| spelling(span.of(text))) {
                Spelling::Text => span.tag,
                _ if span.start == span.end || span.tag == Tag::Null => Tag::Null,
                Spelling::Number => Tag::Number,
                Spelling::Boolean => Tag::Bool,
            };
        }
        Ok(Some(Row::Flat(Flat { names: &self.table.names, text, spans })))
    }

    fn again(&self) -> Result<Box<dyn Source>, Fault> {
        Ok(Box::new(self.restarted()?))
    }

    fn line(&self) -> Option<u64> {
        Some(self.rows.line)
    }

    fn outline(&self) -> Option<Schema> {
        Some(Schema::new(self.table.names.iter().map(|name| Field::optional(name.clone(), Type::String)).collect()))
    }
}
