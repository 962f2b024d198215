//! A disk in memory, with the faults of a real one.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind, Read, Write};
use std::ops::{Bound, Range};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::memory_file::MemoryFile;
use super::{Disk, SegmentFile, SegmentId};
use crate::index::{Rows, Table};

type SharedFile = Arc<Mutex<MemoryFile>>;

/// A disk in memory that models unsynced data and directory entries, torn writes, failed syncs and a lack of space.
/// Clones are the same disk.
#[derive(Clone, Default)]
pub struct MemoryDisk(Arc<Mutex<State>>);

#[derive(Default)]
pub(crate) struct State {
    files: BTreeMap<SegmentId, SharedFile>,
    synced_names: BTreeMap<SegmentId, SharedFile>,
    reserve: u64,
    capacity: Option<u64>,
    bytes_written: u64,
    fail_syncs: bool,
    pub table: BTreeMap<Vec<u8>, Vec<u8>>,
    /// Counts the operations that change the disk.
    pub operations: u64,
    /// The operations that fail, by that count.
    pub failing: Range<u64>,
    /// Makes a file's sync report success and do nothing.
    pub lying: bool,
}

impl MemoryDisk {
    /// While set, every sync fails, and the data that it should have written may never reach the disk.
    pub fn fail_syncs(&self, fail: bool) {
        self.state().fail_syncs = fail;
    }

    /// From now on a file's sync reports success and does nothing, as if the call were left out.
    pub fn ignore_syncs(&self) {
        self.state().lying = true;
    }

    /// Limits the log and the store's reserve (1 MiB on this disk) together. `Some(0)` refuses every write.
    pub fn set_capacity(&self, bytes: Option<u64>) {
        self.state().capacity = bytes;
    }

    /// All that was ever written to the log.
    pub fn bytes_written(&self) -> u64 {
        self.state().bytes_written
    }

    /// What might survive a power loss at this moment, as a separate disk with no faults set.
    pub fn crash(&self, seed: u64) -> MemoryDisk {
        let mut random = fastrand::Rng::with_seed(seed);
        let state = self.state();
        let mut files = BTreeMap::new();
        for segment in state.files.keys().chain(state.synced_names.keys()).collect::<BTreeSet<_>>() {
            let names = if random.bool() { &state.files } else { &state.synced_names };
            if let Some(file) = names.get(segment) {
                files.insert(*segment, Arc::new(Mutex::new(file.lock().after_power_loss(&mut random))));
            }
        }
        let table = if random.u8(..4) == 0 { BTreeMap::new() } else { state.table.clone() };
        MemoryDisk(Arc::new(Mutex::new(State { synced_names: files.clone(), files, table, ..State::default() })))
    }

    /// Changes one byte of the log, counted over all its segments. `false` if the log is shorter than that.
    pub fn flip_byte(&self, mut offset: usize) -> bool {
        self.state().files.values().any(|file| {
            let bytes = &mut file.lock().bytes;
            let flipped = bytes.get_mut(offset).map(|byte| *byte ^= 0x10).is_some();
            offset = offset.saturating_sub(bytes.len());
            flipped
        })
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    /// Begins an operation that changes the disk.
    fn operate(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.state();
        let fails = state.failing.contains(&state.operations);
        state.operations += 1;
        if fails { Err(io::Error::other("the disk failed")) } else { Ok(state) }
    }

    fn begin_sync(&self) -> io::Result<MutexGuard<'_, State>> {
        let state = self.operate()?;
        if state.fail_syncs { Err(io::Error::other("the disk failed to sync")) } else { Ok(state) }
    }

    fn handle(&self, file: &SharedFile) -> Box<dyn SegmentFile> {
        Box::new(Handle { disk: self.clone(), file: file.clone() })
    }
}

impl State {
    fn free_bytes(&self) -> u64 {
        let used = || self.reserve + self.files.values().map(|file| file.lock().bytes.len() as u64).sum::<u64>();
        self.capacity.map_or(u64::MAX, |capacity| capacity.saturating_sub(used()))
    }
}

impl Disk for MemoryDisk {
    fn segments(&self) -> io::Result<BTreeMap<SegmentId, u64>> {
        Ok(self.state().files.iter().map(|(segment, file)| (*segment, file.lock().bytes.len() as u64)).collect())
    }

    fn create(&self, segment: SegmentId) -> io::Result<Box<dyn SegmentFile>> {
        let file = SharedFile::default();
        self.operate()?.files.insert(segment, file.clone());
        Ok(self.handle(&file))
    }

    fn open(&self, segment: SegmentId) -> io::Result<Box<dyn SegmentFile>> {
        Ok(self.handle(self.state().files.get(&segment).ok_or(ErrorKind::NotFound)?))
    }

    fn write_again(&self, segment: SegmentId, range: Range<u64>) -> io::Result<()> {
        let state = self.operate()?;
        state.files.get(&segment).ok_or(ErrorKind::NotFound)?.lock().rewritten =
            range.start as usize..range.end as usize;
        Ok(())
    }

    fn remove(&self, segment: SegmentId) -> io::Result<()> {
        self.operate()?.files.remove(&segment);
        Ok(())
    }

    fn sync_names(&self) -> io::Result<()> {
        let mut state = self.begin_sync()?;
        state.synced_names = state.files.clone();
        Ok(())
    }

    fn set_aside(&self, _name: &str, _bytes: &mut dyn Read) -> io::Result<()> {
        Err(io::Error::other("a disk in memory keeps no copies"))
    }

    fn take_reserve(&self, bytes: u64) -> io::Result<()> {
        let mut state = self.operate()?;
        if state.free_bytes() < bytes.saturating_sub(state.reserve) {
            return Err(ErrorKind::StorageFull.into());
        }
        state.reserve = bytes;
        Ok(())
    }

    fn release_reserve(&self) -> io::Result<()> {
        self.operate()?.reserve = 0;
        Ok(())
    }

    fn open_table(&self) -> io::Result<Box<dyn Table>> {
        Ok(Box::new(self.clone()))
    }

    fn remove_table(&self) -> io::Result<()> {
        self.operate()?.table.clear();
        Ok(())
    }
}

impl Table for MemoryDisk {
    fn get(&self, key: &[u8]) -> io::Result<Option<Vec<u8>>> {
        Ok(self.state().table.get(key).cloned())
    }

    fn keys(&self, prefix: &[u8], from: Bound<&[u8]>, limit: usize) -> io::Result<Vec<Vec<u8>>> {
        let state = self.state();
        let keys = state.table.range::<[u8], _>((from, Bound::Unbounded)).map(|(key, _)| key);
        Ok(keys.take_while(|key| key.starts_with(prefix)).take(limit).cloned().collect())
    }

    fn apply(&self, rows: Rows) -> io::Result<()> {
        let mut state = self.operate()?;
        for (key, value) in rows {
            match value {
                Some(value) => state.table.insert(key, value),
                None => state.table.remove(&key),
            };
        }
        Ok(())
    }
}

struct Handle {
    disk: MemoryDisk,
    file: SharedFile,
}

impl Write for Handle {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut state = self.disk.operate()?;
        let fits = state.free_bytes().min(bytes.len() as u64);
        if fits == 0 && !bytes.is_empty() {
            return Err(ErrorKind::StorageFull.into());
        }
        state.bytes_written += fits;
        self.file.lock().bytes.extend_from_slice(&bytes[..fits as usize]);
        Ok(fits as usize)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl SegmentFile for Handle {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.file.lock().bytes.get(offset as usize..).unwrap_or_default().read_exact(buffer)
    }

    fn truncate(&self, length: u64) -> io::Result<()> {
        let _operation = self.disk.operate()?;
        self.file.lock().truncate(length as usize);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let state = self.disk.begin_sync().inspect_err(|_| self.file.lock().fail_sync())?;
        if !state.lying {
            self.file.lock().sync();
        }
        Ok(())
    }
}
