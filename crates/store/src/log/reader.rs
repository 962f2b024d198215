//! Walks a segment's records, stepping over values and past damage.

use std::io::{self, Read};
use std::ops::Range;

use super::record::{HEADER_BYTES, Header, Pointer, Record};
use crate::disk::{SegmentFile, SegmentId};

const WINDOW_BYTES: u64 = 8 << 10;

pub(crate) struct Reader {
    file: Box<dyn SegmentFile>,
    segment: SegmentId,
    unread: Range<u64>,
    window: Vec<u8>,
    window_start: u64,
}

impl Reader {
    pub fn new(file: Box<dyn SegmentFile>, segment: SegmentId, unread: Range<u64>) -> Reader {
        Reader { file, segment, unread, window: Vec::new(), window_start: 0 }
    }

    /// The next record whose header is sound. Its offset shows whether anything was skipped.
    pub fn next_record(&mut self) -> io::Result<Option<Record>> {
        while self.unread.start + HEADER_BYTES as u64 <= self.unread.end {
            if let Some(record) = self.record_at(self.unread.start)? {
                self.unread.start = record.header.pointer.end();
                return Ok(Some(record));
            }
            self.unread.start += 1;
        }
        Ok(None)
    }

    /// `None` if the value is damaged.
    pub fn value(&mut self, pointer: &Pointer) -> io::Result<Option<&[u8]>> {
        Ok(Some(self.bytes(pointer.value_offset()..pointer.end())?).filter(|value| pointer.matches(value)))
    }

    /// The last commit, if it is whole, or else the place where it would start; and the number of the next.
    /// Commits before `unproven` are taken as whole.
    pub(super) fn find_tail(mut self, mut unproven: u64) -> io::Result<(Range<u64>, u64)> {
        let mut end = self.unread.start;
        let mut last_commit: Vec<Header> = Vec::new();
        while let Some(Record { header, .. }) = self.next_record()? {
            if header.commit > unproven {
                // Any record proves that the commits before its own were synced.
                end = last_commit.last().map_or(end, |previous| previous.pointer.end());
                unproven = header.commit;
                last_commit.clear();
            }
            if header.commit == unproven {
                last_commit.push(header);
            } else {
                end = header.pointer.end();
            }
        }
        Ok(match last_commit.last() {
            Some(last) if self.is_whole(&last_commit)? => (end..last.pointer.end(), unproven + 1),
            _ => (end..end, unproven),
        })
    }

    fn is_whole(&mut self, commit: &[Header]) -> io::Result<bool> {
        for header in commit {
            if self.value(&header.pointer)?.is_none() {
                return Ok(false);
            }
        }
        Ok(commit.first().is_some_and(|header| header.first)
            && commit.last().is_some_and(|header| header.last)
            && commit.windows(2).all(|pair| pair[0].pointer.end() == pair[1].pointer.offset))
    }

    fn record_at(&mut self, offset: u64) -> io::Result<Option<Record>> {
        let (segment, length) = (self.segment, self.unread.end);
        let header = Header::decode(self.bytes(offset..offset + HEADER_BYTES as u64)?, segment, offset);
        let Some(header) = header.filter(|header| header.pointer.end() <= length) else { return Ok(None) };
        let (stored, key) = self.bytes(offset..header.pointer.value_offset())?.split_at(HEADER_BYTES);
        Ok((header.encode(key) == stored).then(|| Record { header, key: key.to_vec() }))
    }

    fn bytes(&mut self, range: Range<u64>) -> io::Result<&[u8]> {
        if range.start < self.window_start || range.end > self.window_start + self.window.len() as u64 {
            let end = (range.start + WINDOW_BYTES).min(self.unread.end).max(range.end);
            self.window_start = range.start;
            self.window.resize((end - range.start) as usize, 0);
            self.file.read_at(&mut self.window, range.start)?;
        }
        Ok(&self.window[(range.start - self.window_start) as usize..(range.end - self.window_start) as usize])
    }
}

/// The unread bytes as they are, for setting aside.
impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (self.unread.end - self.unread.start).min(buffer.len() as u64);
        self.file.read_at(&mut buffer[..count as usize], self.unread.start)?;
        self.unread.start += count;
        Ok(count as usize)
    }
}
