//! What a power loss may do to one file.

use std::ops::Range;

use fastrand::Rng;

#[derive(Clone, Default)]
pub(super) struct MemoryFile {
    /// What a reader sees, as from the page cache.
    pub bytes: Vec<u8>,
    synced: usize,
    /// Written before a sync that failed. As on Linux, a later sync succeeds without writing these.
    abandoned: Vec<Range<usize>>,
    /// Written again since the last sync.
    pub rewritten: Range<usize>,
    /// The file as it was before a truncation that is not yet synced.
    untruncated: Option<Box<MemoryFile>>,
}

impl MemoryFile {
    pub fn durable(bytes: Vec<u8>) -> MemoryFile {
        MemoryFile { synced: bytes.len(), bytes, ..MemoryFile::default() }
    }

    pub fn sync(&mut self) {
        self.synced = self.bytes.len();
        self.untruncated = None;
        let rewritten = std::mem::take(&mut self.rewritten);
        self.abandoned.retain(|range| range.start < rewritten.start || range.end > rewritten.end);
    }

    pub fn fail_sync(&mut self) {
        self.rewritten = 0..0;
        self.abandoned.push(self.synced..self.bytes.len());
    }

    pub fn truncate(&mut self, length: usize) {
        self.untruncated = Some(Box::new(self.clone()));
        self.bytes.truncate(length);
        self.synced = self.synced.min(length);
        self.abandoned.retain_mut(|range| {
            range.end = range.end.min(length);
            range.start < range.end
        });
    }

    pub fn after_power_loss(&self, random: &mut Rng) -> MemoryFile {
        if let Some(untruncated) = self.untruncated.as_ref().filter(|_| random.bool()) {
            return untruncated.after_power_loss(random);
        }
        let mut bytes = self.bytes.clone();
        for range in self.abandoned.iter().filter(|_| random.bool()) {
            bytes[range.clone()].fill(0);
        }
        let tear = random.usize(self.synced..=bytes.len());
        let hole = tear..random.usize(tear..=bytes.len());
        match random.u8(..6) {
            0 => bytes.truncate(self.synced),
            1 => bytes.truncate(tear),
            2 => bytes[tear..].fill(0),
            3 => bytes[hole].fill(0),
            4 => random.fill(&mut bytes[hole]),
            _ => {}
        }
        MemoryFile::durable(bytes)
    }
}
