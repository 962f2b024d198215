//! The segment log: the only truth, and the commit point.
//!
//! # Invariants
//!
//! 1. Commits are numbered without gaps. A commit is one or more records, side by side in one segment.
//! 2. A commit is written only once the one before it is synced. So only the last commit of the last segment can be
//!    torn, and anything unreadable before that is damage.
//! 3. A segment is named after its first commit, and that name voids every commit of the same or a higher number in
//!    earlier segments.
//! 4. A failed commit closes its segment and keeps its number. The next attempt makes a segment of that name, which
//!    voids or replaces the failed one. So failures neither outlive a later commit nor pile up files.
//! 5. Segments are removed oldest first, and durably in that order, so a deletion outlives the values that it hides.
//!
//! # Layout
//!
//! A segment is records and nothing else. Integers are little-endian.
//!
//! | Bytes | Field |
//! |---|---|
//! | 4 | CRC-32 of the segment's name (8 bytes), this record's offset (8 bytes), the fields below and the key |
//! | 1 | `0xA8`, plus 1 on a commit's first record, 2 on its last, and 4 on a deletion |
//! | 4 | The commit's number, less the segment's name |
//! | 2 | Length of the key |
//! | 4 | Length of the value |
//! | 4 | CRC-32 of the value |
//! | | The key, then the value |
//!
//! The value has a checksum of its own so that replay can step over it. The header's checksum covers its place so that
//! a search past damage is not fooled by a value that holds a copy of a log.

mod reader;
mod record;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::ops::{Bound, Range};
use std::sync::Arc;

use bytes::Bytes;
pub(crate) use reader::Reader;
pub(crate) use record::{Header, Pointer, Record};

use crate::damage::copy_out;
use crate::disk::{Disk, SegmentFile, SegmentId, segment_name};

/// Larger values go to the file without a copy.
const WRITE_BUFFER_BYTES: usize = 64 << 10;

/// A key and its new value, or `None` to delete it.
pub(crate) type Update<'a> = (&'a [u8], Option<&'a Bytes>);

pub(crate) struct Log {
    disk: Arc<dyn Disk>,
    segment_bytes: u64,
    /// The length of each segment.
    segments: BTreeMap<SegmentId, u64>,
    next_commit: u64,
    has_failed_commit: bool,
    active: Option<(SegmentId, Box<dyn SegmentFile>)>,
}

impl Log {
    /// Finds the segments. `settle_tail` must follow before anything is appended.
    pub fn open(disk: Arc<dyn Disk>, segment_bytes: u64) -> io::Result<Log> {
        Ok(Log {
            segments: disk.segments()?,
            disk,
            segment_bytes,
            next_commit: 0,
            has_failed_commit: false,
            active: None,
        })
    }

    pub fn segments(&self) -> &BTreeMap<SegmentId, u64> {
        &self.segments
    }

    /// Whether a crash could still bring back a commit that failed. Only a commit that is written rules that out.
    pub fn has_failed_commit(&self) -> bool {
        self.has_failed_commit
    }

    /// The first commit that does not belong to this segment.
    pub fn commit_after(&self, segment: SegmentId) -> u64 {
        let mut later = self.segments.range((Bound::Excluded(segment), Bound::Unbounded));
        later.next().map_or(self.next_commit, |(next, _)| *next)
    }

    pub fn reader(&self, segment: SegmentId, offset: u64) -> io::Result<Reader> {
        let length = *self.segments.get(&segment).ok_or(io::ErrorKind::NotFound)?;
        Ok(Reader::new(self.disk.open(segment)?, segment, offset..length))
    }

    /// Cuts off a torn last commit, and says so. Commits up to that of `synced` are known to have been whole.
    pub fn settle_tail(&mut self, synced: Option<&Header>) -> io::Result<Option<String>> {
        let Some((&segment, &length)) = self.segments.last_key_value() else { return Ok(None) };
        let (start, unproven) = match synced.filter(|header| header.pointer.segment == segment) {
            Some(header) => (header.pointer.end(), header.commit + 1),
            None => (0, segment),
        };
        let (last_commit, next_commit) = self.reader(segment, start)?.find_tail(unproven)?;
        let end = last_commit.end;
        self.next_commit = next_commit;
        self.has_failed_commit = next_commit == segment;
        self.segments.insert(segment, end);

        let file = self.disk.open(segment)?;
        // Damage to the last commit looks like a tear, so its bytes are worth keeping.
        let fate = (end < length).then(|| copy_out(&*self.disk, segment, end..length));
        if end < length {
            file.truncate(end)?;
        }
        // After a kill, what was just read may be in the page cache alone, and we are about to build on it.
        // If its own sync failed, Linux takes those pages for clean, and would leave them out of this one.
        match self.disk.write_again(segment, last_commit) {
            // A full copy-on-write file system must not stop the draining that would empty it.
            Err(error) if error.kind() == io::ErrorKind::StorageFull => {}
            written => written?,
        }
        file.sync()?;
        self.disk.sync_names()?;
        let name = segment_name(segment);
        Ok(fate
            .map(|fate| format!("cut {} bytes of an unfinished commit from {name}, which were {fate}", length - end)))
    }

    /// Writes and syncs one commit, and returns a header for each update.
    pub fn append(&mut self, updates: &[Update]) -> io::Result<Vec<Header>> {
        // Taken, and put back only on success: see invariant 4.
        let (segment, mut file, start) = match self.active.take() {
            Some((segment, file)) if self.segments[&segment] < self.segment_bytes => {
                (segment, file, self.segments[&segment])
            }
            _ => (self.next_commit, self.disk.create(self.next_commit)?, 0),
        };
        let mut end = start;
        let mut headers = Vec::with_capacity(updates.len());
        for (place, &(key, value)) in updates.iter().enumerate() {
            let header = Header {
                pointer: Pointer::new(segment, end, key, value.map_or(&[], |value| value)),
                commit: self.next_commit,
                first: place == 0,
                last: place + 1 == updates.len(),
                deletion: value.is_none(),
            };
            end = header.pointer.end();
            headers.push(header);
        }

        let synced = write_records(&mut *file, &headers, updates).and_then(|()| file.sync());
        if let Err(error) = synced.and_then(|()| if start == 0 { self.disk.sync_names() } else { Ok(()) }) {
            // This returns the space, and hides unwritten pages from a restart. The commit is void even if it fails.
            let _ = file.truncate(start);
            self.has_failed_commit = true;
            return Err(error);
        }
        self.segments.insert(segment, end);
        self.next_commit += 1;
        self.has_failed_commit = false;
        self.active = Some((segment, file));
        Ok(headers)
    }

    /// The next commit starts a new segment.
    pub fn close_segment(&mut self) {
        self.active = None;
    }

    pub fn remove_oldest(&mut self) -> io::Result<()> {
        let Some(oldest) = self.segments.first_entry() else { return Ok(()) };
        // The removal before this one must be durable first: see invariant 5.
        self.disk.sync_names()?;
        self.disk.remove(*oldest.key())?;
        oldest.remove();
        Ok(())
    }

    /// Copies damaged bytes out of the log, and returns a sentence on what became of them.
    pub fn set_aside(&self, segment: SegmentId, range: Range<u64>) -> String {
        let name = segment_name(segment);
        let found = format!("{} bytes at offset {} of {name} are damaged", range.end - range.start, range.start);
        format!("{found}, and were {}", copy_out(&*self.disk, segment, range))
    }
}

fn write_records(file: &mut dyn SegmentFile, headers: &[Header], updates: &[Update]) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(WRITE_BUFFER_BYTES, file);
    for (header, &(key, value)) in headers.iter().zip(updates) {
        writer.write_all(&header.encode(key))?;
        writer.write_all(key)?;
        writer.write_all(value.map_or(&[], |value| value))?;
    }
    writer.flush()
}
