use std::{
    io::{self, BufRead, Read, Seek, SeekFrom, Write},
    num::NonZeroU64,
    ops::Range,
};

use millrace_sdk::prelude::*;

/// Splits text of any size into groups of lines. Lines end in LF, CRLF or CR. Line ends after a group's last text
/// are dropped, and so is a group with no text.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SplitText {
    /// How many lines go in each split. By default 1, unless there is a `max_size`.
    lines: Option<NonZeroU64>,
    /// The most that a split may have, with its header and line ends. A longer line goes alone.
    max_size: Option<ByteSize>,
    /// How many lines at the top are a header, which every split starts with.
    #[serde(default)]
    header_lines: u64,
    /// In place of `header_lines`: the lines at the top that start with this, such as `#`, are the header.
    header_marker: Option<String>,
    /// A header with nothing under it is a split by itself, as in NiFi.
    #[serde(default)]
    keep_lone_header: bool,
    /// Keeps every line end, and so every empty line.
    #[serde(default)]
    keep_line_ends: bool,
}

routes! {
    /// One FlowFile for each group, numbered from 1.
    Splits = "splits",
    /// The input, once all its groups are out.
    Original = "original",
}

const LINE_COUNT: &str = "text.line.count";
const WRITES: &[&str] =
    &[attr::FRAGMENT_IDENTIFIER, attr::FRAGMENT_INDEX, attr::FRAGMENT_COUNT, attr::ORIGINAL_FILENAME, LINE_COUNT];

impl Definition for SplitText {
    const INFO: Info = Info::new("SplitText", ROUTES)
        .listed(Category::JsonAndText, "split lines csv ndjson chunk each")
        .writes(WRITES)
        .examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        if self.header_marker.as_ref().is_some_and(|marker| marker.is_empty() || self.header_lines > 0) {
            return Err(Invalid::new("header_marker", "give some text, and leave out `header_lines`"));
        }
        Ok(Processor::transform(self))
    }
}

impl Transform for SplitText {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let (mut counting, mut count) = (self.groups(file)?, 0);
        while counting.next()?.is_some() {
            count += 1;
        }
        let mut groups = self.groups(file)?;
        let mut parts = Parts { content: &file.content, reader: file.content.reader()?, position: 0 };
        let is_lone_header = count == 0 && self.keep_lone_header && !groups.header.is_empty();
        let mut fragments = Fragments::new(file, count + u64::from(is_lone_header), 1);
        if is_lone_header {
            let header = parts.cut(&Content::default(), groups.header.start..groups.header_text_end, out)?;
            out.piece(Route::Splits, fragments.piece(header).with(LINE_COUNT, "0"))?;
        } else {
            let header = parts.cut(&Content::default(), groups.header.clone(), out)?;
            while let Some((range, line_count)) = groups.next()? {
                let piece = fragments.piece(parts.cut(&header, range, out)?);
                out.piece(Route::Splits, piece.with(LINE_COUNT, itoa::Buffer::new().format(line_count)))?;
            }
        }
        Ok(out.send_with(Route::Original, || fragments.original(file)))
    }
}

impl SplitText {
    fn groups(&self, file: &FlowFile) -> Result<Groups, Fault> {
        let mut lines = Lines { reader: file.content.reader()?, position: 0 };
        match lines.reader.fill_buf()? {
            [0xEF, 0xBB, 0xBF, ..] => lines.advance(3),
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => return Err(Fault::bad("the text is UTF-16; save it as UTF-8")),
            _ => {}
        }
        let (start, mut text_end) = (lines.position, lines.position);
        for found in 0..if file.content.is_empty() { 0 } else { self.header_lines } {
            let short = || Fault::Bad(format!("header_lines is {}, but the text has only {found}", self.header_lines));
            text_end = lines.line()?.ok_or_else(short)?.end;
        }
        while let Some(marker) = &self.header_marker
            && lines.starts_with(marker.as_bytes())?
            && let Some(line) = lines.line()?
        {
            text_end = line.end;
        }
        Ok(Groups {
            header: start..lines.position,
            header_text_end: if self.keep_line_ends { lines.position } else { text_end },
            most_lines: self.lines.map_or(if self.max_size.is_some() { u64::MAX } else { 1 }, NonZeroU64::get),
            most_bytes: self.max_size.map_or(u64::MAX, |size| size.0.saturating_sub(lines.position - start)),
            keeps_line_ends: self.keep_line_ends,
            left_over: None,
            lines,
        })
    }
}

/// The groups of lines under a header.
struct Groups {
    lines: Lines,
    header: Range<u64>,
    header_text_end: u64,
    most_lines: u64,
    most_bytes: u64,
    keeps_line_ends: bool,
    /// The line just read, which did not fit in the last group.
    left_over: Option<Range<u64>>,
}

impl Groups {
    /// Where the next one is, and how many of its lines have text.
    fn next(&mut self) -> io::Result<Option<(Range<u64>, u64)>> {
        loop {
            let start = self.left_over.as_ref().map_or(self.lines.position, |line| line.start);
            let (mut end, mut with_text) = (None, 0);
            for taken in 0..self.most_lines {
                let Some(line) = self.next_line()? else { return Ok(end.map(|end| (start..end, with_text))) };
                if taken > 0 && self.lines.position - start > self.most_bytes {
                    self.left_over = Some(line);
                    break;
                }
                with_text += u64::from(!line.is_empty());
                if self.keeps_line_ends {
                    end = Some(self.lines.position);
                } else if !line.is_empty() {
                    end = Some(line.end);
                }
            }
            if let Some(end) = end {
                return Ok(Some((start..end, with_text)));
            }
        }
    }

    fn next_line(&mut self) -> io::Result<Option<Range<u64>>> {
        self.left_over.take().map_or_else(|| self.lines.line(), |line| Ok(Some(line)))
    }
}

/// Finds where lines are, without keeping them.
struct Lines {
    reader: Box<dyn Reader>,
    position: u64,
}

impl Lines {
    /// The next line, without its end.
    fn line(&mut self) -> io::Result<Option<Range<u64>>> {
        let start = self.position;
        loop {
            let buffer = self.reader.fill_buf()?;
            let (length, found) = (buffer.len(), memchr::memchr2(b'\n', b'\r', buffer).map(|at| (at, buffer[at])));
            match found {
                None if length == 0 => return Ok((self.position > start).then_some(start..self.position)),
                None => self.advance(length),
                Some((at, ending)) => {
                    let end = self.position + at as u64;
                    self.advance(at + 1);
                    if ending == b'\r' && self.reader.fill_buf()?.starts_with(b"\n") {
                        self.advance(1);
                    }
                    return Ok(Some(start..end));
                }
            }
        }
    }

    fn starts_with(&mut self, marker: &[u8]) -> io::Result<bool> {
        let mut start = Vec::with_capacity(marker.len());
        self.reader.by_ref().take(marker.len() as u64).read_to_end(&mut start)?;
        self.reader.seek(SeekFrom::Start(self.position))?;
        Ok(start == marker)
    }

    fn advance(&mut self, bytes: usize) {
        self.reader.consume(bytes);
        self.position += bytes as u64;
    }
}

/// Cuts ranges out of content, in rising order.
struct Parts<'a> {
    content: &'a Content,
    reader: Box<dyn Reader>,
    position: u64,
}

impl Parts<'_> {
    fn cut(&mut self, header: &Content, range: Range<u64>, out: &Output) -> io::Result<Content> {
        let mut slice = self.content.in_memory().map(|bytes| bytes.slice(range.start as usize..range.end as usize));
        if let Some(alone) = slice.take_if(|_| header.is_empty()) {
            return Ok(alone.into());
        }
        let mut writer = out.writer();
        io::copy(&mut header.reader()?, &mut writer)?;
        match slice {
            Some(slice) => writer.write_all(&slice)?,
            None => {
                io::copy(&mut self.reader.by_ref().take(range.start - self.position), &mut io::sink())?;
                io::copy(&mut self.reader.by_ref().take(range.end - range.start), &mut writer)?;
                self.position = range.end;
            }
        }
        writer.finish()
    }
}

const EXAMPLES: &[Example] = &[
    example(
        "any line ends, and empty lines",
        "{}",
        "\u{feff}a\r\n\r\nb\rc\n",
        "splits (fragment.index=1; fragment.count=3): a | splits: b | splits (fragment.index=3): c | original",
    ),
    example(
        "pairs under a header",
        "{lines: 2, header_lines: 1}",
        "h\n1\n2\n3\n",
        "splits (text.line.count=2): h\n1\n2 | splits (text.line.count=1): h\n3 | original",
    ),
    example("only a header", "header_lines: 1", "h\n", "original (fragment.count=0)"),
    example("a header that is kept alone", "{header_lines: 1, keep_lone_header: true}", "h\n", "splits: h | original"),
    example(
        "a marked header",
        "header_marker: '#'",
        "#a\n#b\n1\n#2",
        "splits: #a\n#b\n1 | splits: #a\n#b\n#2 | original",
    ),
    example(
        "by size",
        "max_size: 8B",
        "aaaa\nbb\ncc\ndddddddddd\ne",
        "splits: aaaa\nbb | splits: cc | splits: dddddddddd | splits: e | original",
    ),
    example(
        "an empty line is kept with its end",
        "keep_line_ends: true",
        "a\n\nb",
        "splits (text.line.count=1) | splits (text.line.count=0) | splits: b | original",
    ),
    example("too short for its header", "header_lines: 3", "h\n", "failure: the text has only 1"),
];
