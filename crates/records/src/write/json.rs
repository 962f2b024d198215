//! JSON records: an array, one object, or lines.

use millrace_formats::{Map, Value, write_compact, write_string};
use millrace_sdk::prelude::*;

use super::{Encoder, text::TextOut};
use crate::{
    Format, Layout,
    row::{Cell, Flat, Row},
    settings::{Nulls, WriterOptions},
};

pub struct Json {
    out: TextOut,
    style: Style,
    shape: Shape,
    count: u64,
    /// The names of the last flat row, and each as `,"name":`.
    keys: Option<(Arc<[Text]>, Vec<String>)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Array,
    /// An object, unless there turn out to be none or several.
    Single,
    Lines {
        final_newline: bool,
    },
}

#[derive(Clone, Copy)]
struct Style {
    pretty: bool,
    omits_nulls: bool,
}

impl Json {
    pub fn new(options: &WriterOptions, layout: &Layout, content: ContentWriter) -> Self {
        let shape = match layout.format {
            Format::Jsonl => Shape::Lines { final_newline: options.final_newline.unwrap_or(true) },
            _ if layout.single => Shape::Single,
            _ => Shape::Array,
        };
        let pretty = options.pretty && layout.format != Format::Jsonl;
        let style = Style { pretty, omits_nulls: options.nulls == Some(Nulls::Omit) };
        Self { out: TextOut::new(content), style, shape, count: 0, keys: None }
    }

    /// Keeps no keys, since a piece of a split often has no second row.
    fn first_flat(&mut self, row: &Flat) {
        let (out, mut before) = (&mut self.out.text, "");
        out.push('{');
        for (name, cell) in row.fields().filter(|(_, cell)| !(self.style.omits_nulls && matches!(cell, Cell::Null))) {
            out.push_str(std::mem::replace(&mut before, ","));
            write_string(out, name);
            out.push(':');
            self.style.value(out, cell, 0);
        }
        out.push('}');
    }

    #[inline]
    fn flat(&mut self, row: &Flat) {
        let key = |name: &Text| {
            let mut key = String::from(",");
            write_string(&mut key, name);
            key + ":"
        };
        self.keys.take_if(|(names, _)| !Arc::ptr_eq(names, row.names));
        let (_, keys) = self.keys.get_or_insert_with(|| (row.names.clone(), row.names.iter().map(key).collect()));
        let out = &mut self.out.text;
        let mut skipped = ",".len();
        out.push('{');
        for (key, cell) in keys.iter().zip(row.cells()) {
            if !(self.style.omits_nulls && matches!(cell, Cell::Null)) {
                out.push_str(&key[std::mem::take(&mut skipped)..]);
                self.style.value(out, cell, 0);
            }
        }
        out.push('}');
    }
}

impl Encoder for Json {
    fn write(&mut self, row: Row) -> Result<(), Fault> {
        let [open, between, _] = self.style.array_marks();
        match (self.shape, self.count) {
            (Shape::Array, 0) => self.out.text.push_str(open),
            (_, 0) => {}
            (Shape::Lines { .. }, _) => self.out.text.push('\n'),
            (Shape::Array, _) => self.out.text.push_str(between),
            (Shape::Single, _) => {
                self.shape = Shape::Array;
                self.out.text.insert_str(0, open);
                self.out.text.push_str(between);
            }
        }
        self.count += 1;
        match row {
            Row::Flat(flat) if !self.style.pretty && self.count == 1 => self.first_flat(&flat),
            Row::Flat(flat) if !self.style.pretty => self.flat(&flat),
            Row::Json(json) if !self.style.pretty && !self.style.omits_nulls => write_compact(&mut self.out.text, json),
            row => self.style.object(&mut self.out.text, &*row.into_map()?, 0),
        }
        if self.shape == Shape::Single { Ok(()) } else { self.out.end_record() }
    }

    fn finish(mut self: Box<Self>) -> Result<Content, Fault> {
        self.out.text.push_str(match (self.shape, self.count) {
            (Shape::Lines { final_newline: true }, 1..) => "\n",
            (Shape::Lines { .. }, _) | (Shape::Single, 1..) => "",
            (_, 0) => self.style.empty_array(),
            (Shape::Array, _) => self.style.array_marks()[2],
        });
        self.out.finish()
    }
}

/// Appends a value as NiFi indents it: each field on a line, and an array's elements on one.
pub fn write_pretty_json(value: &Value, out: &mut String) {
    Style { pretty: true, omits_nulls: false }.value(out, value.into(), 0);
}

/// The pretty style is NiFi's.
impl Style {
    /// What comes before, between and after elements.
    fn array_marks(self) -> [&'static str; 3] {
        if self.pretty { ["[ ", ", ", " ]"] } else { ["[", ",", "]"] }
    }

    fn empty_array(self) -> &'static str {
        if self.pretty { "[ ]" } else { "[]" }
    }

    #[inline(always)]
    fn value(self, out: &mut String, cell: Cell, depth: usize) {
        match cell {
            Cell::Null => out.push_str("null"),
            Cell::Bool(_) => out.push_str(&cell.text()),
            Cell::Number(number) => out.push_str(number),
            Cell::Text(text) => write_string(out, text),
            Cell::Array(elements) => self.array(out, elements, depth),
            Cell::Object(record) => self.object(out, record, depth),
        }
    }

    fn array(self, out: &mut String, elements: &[Value], depth: usize) {
        let [open, between, close] = self.array_marks();
        for (index, element) in elements.iter().enumerate() {
            out.push_str(if index == 0 { open } else { between });
            self.value(out, element.into(), depth);
        }
        out.push_str(if elements.is_empty() { self.empty_array() } else { close });
    }

    fn object(self, out: &mut String, record: &Map, depth: usize) {
        let new_line = |out: &mut String, depth| out.extend(["\n"].into_iter().chain(std::iter::repeat_n("  ", depth)));
        let mut is_empty = true;
        out.push('{');
        for (name, value) in record {
            if self.omits_nulls && matches!(value.into(), Cell::Null) {
                continue;
            }
            if !std::mem::take(&mut is_empty) {
                out.push(',');
            }
            if self.pretty {
                new_line(out, depth + 1);
            }
            write_string(out, name);
            out.push_str(if self.pretty { " : " } else { ":" });
            self.value(out, value.into(), depth + 1);
        }
        match (self.pretty, is_empty) {
            (true, true) => out.push(' '),
            (true, false) => new_line(out, depth),
            (false, _) => {}
        }
        out.push('}');
    }
}
