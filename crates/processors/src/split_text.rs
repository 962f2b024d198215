use std::{
    io::{self, BufRead, Read, Write},
    num::NonZeroU64,
    ops::Range,
};

use millrace_sdk::prelude::*;

/// Splits text of any size into groups of lines. Lines end in LF, CRLF or CR. Line ends after a group's last text
/// are dropped, and so is a group with no text.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SplitText {
    /// How many lines go in each split.
    #[serde(default = "one")]
    lines: NonZeroU64,
    /// How many lines at the top are a header, which every split starts with.
    #[serde(default)]
    header_lines: u64,
}

fn one() -> NonZeroU64 {
    NonZeroU64::MIN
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
        Ok(Processor::transform(self))
    }
}

impl Transform for SplitText {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let (mut counting, mut count) = (self.after_header(file)?.0, 0);
        while counting.group(self.lines.get())?.is_some() {
            count += 1;
        }
        let (mut lines, header) = self.after_header(file)?;
        let mut parts = Parts { content: &file.content, reader: file.content.reader()?, position: 0 };
        let header = parts.cut(&Content::default(), header, out)?;
        let mut fragments = Fragments::new(file, count, 1);
        while let Some((range, line_count)) = lines.group(self.lines.get())? {
            let piece = fragments.piece(parts.cut(&header, range, out)?);
            out.piece(Route::Splits, piece.with(LINE_COUNT, line_count.to_string()))?;
        }
        Ok(out.send_with(Route::Original, || fragments.original(file)))
    }
}

impl SplitText {
    fn after_header(&self, file: &FlowFile) -> Result<(Lines, Range<u64>), Fault> {
        let mut lines = Lines { reader: file.content.reader()?, position: 0 };
        match lines.reader.fill_buf()? {
            [0xEF, 0xBB, 0xBF, ..] => lines.advance(3),
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => return Err(Fault::bad("the text is UTF-16; save it as UTF-8")),
            _ => {}
        }
        let start = lines.position;
        for found in 0..if file.content.is_empty() { 0 } else { self.header_lines } {
            let short = || Fault::Bad(format!("header_lines is {}, but the text has only {found}", self.header_lines));
            lines.line()?.ok_or_else(short)?;
        }
        let header = start..lines.position;
        Ok((lines, header))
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

    /// The next `size` lines that have any text, up to the end of that text, and how many lines that is.
    fn group(&mut self, size: u64) -> io::Result<Option<(Range<u64>, u64)>> {
        loop {
            let (start, mut group) = (self.position, None);
            for count in 1..=size {
                let Some(line) = self.line()? else { return Ok(group) };
                if !line.is_empty() {
                    group = Some((start..line.end, count));
                }
            }
            if group.is_some() {
                return Ok(group);
            }
        }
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
        let mut writer = out.writer();
        if !header.is_empty() {
            io::copy(&mut header.reader()?, &mut writer)?;
        }
        match self.content.in_memory().map(|bytes| bytes.slice(range.start as usize..range.end as usize)) {
            Some(slice) if header.is_empty() => return Ok(slice.into()),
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
    example("too short for its header", "header_lines: 3", "h\n", "failure: the text has only 1"),
];
