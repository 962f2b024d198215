//! All that the store asks of a disk, so that a faulty one can take the real one's place.

mod memory;
mod memory_file;
mod real;

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;

pub use memory::MemoryDisk;
pub(crate) use real::RealDisk;

use crate::index::Table;
use crate::space::Survey;

/// A segment is named after the sequence number of its first commit.
pub(crate) type SegmentId = u64;

pub(crate) trait Disk: Send + Sync {
    /// Every segment, with its length.
    fn segments(&self) -> io::Result<BTreeMap<SegmentId, u64>>;
    /// Makes a new, empty file, in place of any of that name.
    fn create(&self, segment: SegmentId) -> io::Result<Box<dyn SegmentFile>>;
    /// The file stays readable even if the segment is then removed.
    fn open(&self, segment: SegmentId) -> io::Result<Box<dyn SegmentFile>>;
    /// Writes these bytes over themselves, so that the file's next sync covers them.
    fn write_again(&self, segment: SegmentId, range: Range<u64>) -> io::Result<()>;
    fn remove(&self, segment: SegmentId) -> io::Result<()>;
    /// Makes creations and removals durable.
    fn sync_names(&self) -> io::Result<()>;
    /// Keeps damaged bytes for a person to look at.
    fn set_aside(&self, name: &str, bytes: &mut dyn Read) -> io::Result<()>;
    fn take_reserve(&self, bytes: u64) -> io::Result<()>;
    fn release_reserve(&self) -> io::Result<()>;
    fn open_table(&self) -> io::Result<Box<dyn Table>>;
    fn remove_table(&self) -> io::Result<()>;

    fn directory(&self) -> Option<&Path> {
        None
    }

    fn survey(&self) -> io::Result<Option<Survey>> {
        Ok(None)
    }
}

/// Writes go to the end of the file.
pub(crate) trait SegmentFile: Write + Send {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
    fn truncate(&self, length: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
}

pub(crate) fn segment_name(segment: SegmentId) -> String {
    format!("{segment:020}.seg")
}
