//! Finds the values of one row. Unlike a general CSV library, it copies nothing unless a value has escapes, tells
//! `""` from nothing, and refuses a quote that is never closed.

use crate::row::{Span, Tag};

pub const MAX_COLUMNS: usize = 100_000;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub comment: Option<u8>,
    pub trim: bool,
}

/// Why there is no row.
#[derive(Debug, PartialEq)]
pub enum Stop {
    /// The text ends, and more may follow.
    Short,
    Unclosed,
    AfterQuote,
    TooWide,
}

/// The last row that was scanned. Each span is tagged null if it is empty and had no quotes, and otherwise text.
#[derive(Default)]
pub struct Scanned {
    pub spans: Vec<Span>,
    /// With its line break.
    pub length: usize,
    /// How many lines it takes.
    pub lines: u64,
    /// The positions of the values that have escapes.
    escaped: Vec<(usize, bool)>,
    /// If any value has escapes: the row, and then those values without them.
    unescaped: String,
}

impl Scanned {
    /// What the spans refer to, given the text that was scanned.
    #[inline]
    pub fn text<'a>(&'a self, scanned: &'a str) -> &'a str {
        if self.escaped.is_empty() { scanned } else { &self.unescaped }
    }

    pub fn values<'a>(&'a self, scanned: &'a str) -> impl ExactSizeIterator<Item = &'a str> {
        self.spans.iter().map(|span| span.of(self.text(scanned)))
    }

    /// Whether it has only spaces and separators. `""` is a value.
    #[inline]
    pub fn is_empty(&self, scanned: &str) -> bool {
        let is_blank = |span: &Span| span.end > span.start && span.of(self.text(scanned)).trim_ascii_start().is_empty();
        self.spans.iter().all(|span| span.tag == Tag::Null || is_blank(span))
    }

    /// Whether it has a space after each separator, as a sentence does.
    pub fn is_spaced(&self, scanned: &str) -> bool {
        self.spans.len() > 1 && self.values(scanned).skip(1).all(|value| value.starts_with(' '))
    }

    fn note_escape(&mut self, is_quoted: bool) {
        if self.escaped.last().is_none_or(|(position, _)| *position != self.spans.len()) {
            self.escaped.push((self.spans.len(), is_quoted));
        }
    }

    #[inline]
    pub fn parts<'a>(&'a mut self, scanned: &'a str) -> (&'a str, &'a mut Vec<Span>) {
        (if self.escaped.is_empty() { scanned } else { &self.unescaped }, &mut self.spans)
    }
}

impl Dialect {
    /// Scans the row at the start of `text`. A comment is a row of no values.
    #[inline]
    pub fn scan(&self, text: &str, is_last: bool, row: &mut Scanned) -> Result<(), Stop> {
        let bytes = text.as_bytes();
        row.spans.clear();
        row.escaped.clear();
        row.lines = 1;
        let mut at = 0;
        if self.comment.is_some() && bytes.first() == self.comment.as_ref() {
            at = find(bytes, 0, [b'\n'; 2]);
        } else {
            loop {
                at = self.value(bytes, at, is_last, row)?;
                if bytes.get(at) != Some(&self.separator) {
                    break;
                }
                if row.spans.len() == MAX_COLUMNS {
                    return Err(Stop::TooWide);
                }
                at += 1;
            }
        }
        row.length = match bytes[at..] {
            [] | [b'\r'] if !is_last => return Err(Stop::Short),
            [] => at,
            [b'\r', b'\n', ..] => at + 2,
            [b'\r' | b'\n', ..] => at + 1,
            _ => {
                row.spans.pop();
                return Err(Stop::AfterQuote);
            }
        };
        if !row.escaped.is_empty() {
            self.unescape(text, row);
        }
        Ok(())
    }

    /// Gives the position after the value.
    #[inline(always)]
    fn value(&self, bytes: &[u8], mut start: usize, is_last: bool, row: &mut Scanned) -> Result<usize, Stop> {
        if self.trim {
            start = self.after_spaces(bytes, start);
        }
        if let Some(quote) = self.quote.filter(|quote| bytes.get(start) == Some(quote)) {
            return self.quoted(bytes, start + 1, quote, is_last, row);
        }
        let stops = [self.separator, self.escape.unwrap_or(self.separator)];
        let mut at = find(bytes, start, stops);
        while self.escape.is_some() && bytes.get(at) == self.escape.as_ref() {
            row.note_escape(false);
            at = find(bytes, (at + 2).min(bytes.len()), stops);
        }
        let end = if self.trim { start + bytes[start..at].trim_ascii_end().len() } else { at };
        row.spans.push(Span {
            start: start as u32,
            end: end as u32,
            tag: if start == end { Tag::Null } else { Tag::Text },
        });
        Ok(at)
    }

    #[inline(always)]
    fn quoted(
        &self,
        bytes: &[u8],
        mut start: usize,
        quote: u8,
        is_last: bool,
        row: &mut Scanned,
    ) -> Result<usize, Stop> {
        let mut at = start;
        loop {
            at = find(bytes, at, [quote, self.escape.unwrap_or(quote)]);
            match bytes[at..] {
                [] => return Err(if is_last { Stop::Unclosed } else { Stop::Short }),
                [b'\r', b'\n', ..] => at += 1,
                [b'\r' | b'\n', ..] => (at, row.lines) = (at + 1, row.lines + 1),
                [found, ..] if found == quote && bytes.get(at + 1) != Some(&quote) => break,
                _ => {
                    row.note_escape(true);
                    at = (at + 2).min(bytes.len());
                }
            }
        }
        let mut end = at;
        if self.trim {
            end = start + bytes[start..at].trim_ascii_end().len();
            start = end - bytes[start..end].trim_ascii_start().len();
        }
        row.spans.push(Span { start: start as u32, end: end as u32, tag: Tag::Text });
        Ok(self.after_spaces(bytes, at + 1))
    }

    #[inline(always)]
    fn after_spaces(&self, bytes: &[u8], mut at: usize) -> usize {
        while bytes.get(at).is_some_and(|&byte| matches!(byte, b' ' | b'\t') && byte != self.separator) {
            at += 1;
        }
        at
    }

    /// An escape before an ordinary character is kept, so that `C:\temp` survives.
    fn unescape(&self, text: &str, row: &mut Scanned) {
        let special = [Some(self.separator), self.quote, self.escape, self.comment, Some(b'\r'), Some(b'\n')];
        text[..row.length].clone_into(&mut row.unescaped);
        for &(position, is_quoted) in &row.escaped {
            let span = &mut row.spans[position];
            let (mut rest, start) = (span.of(text), row.unescaped.len() as u32);
            let is_mark = |byte: u8| Some(byte) == self.escape || (is_quoted && Some(byte) == self.quote);
            while let Some(mark) = rest.bytes().position(is_mark) {
                let escapes = rest.as_bytes().get(mark + 1).is_some_and(|next| special.contains(&Some(*next)));
                let kept = mark + usize::from(escapes);
                row.unescaped.extend([&rest[..mark], &rest[kept..=kept]]);
                rest = &rest[kept + 1..];
            }
            row.unescaped.push_str(rest);
            (span.start, span.end) = (start, row.unescaped.len() as u32);
        }
    }
}

/// Goes up to either of `stops`, a line break or the end, eight bytes at a time. Values are too short for `memchr`.
#[inline(always)]
pub fn find(bytes: &[u8], mut at: usize, stops: [u8; 2]) -> usize {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    let all = [stops[0], stops[1], b'\n', b'\r'];
    while let Some(chunk) = bytes[at..].first_chunk() {
        let differences = all.map(|stop| u64::from_le_bytes(*chunk) ^ (EACH * u64::from(stop)));
        let zeros = differences.iter().fold(0, |zeros, word| zeros | (word.wrapping_sub(EACH) & !word)) & (EACH << 7);
        if zeros != 0 {
            return at + zeros.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    bytes[at..].iter().position(|byte| all.contains(byte)).map_or(bytes.len(), |found| at + found)
}
