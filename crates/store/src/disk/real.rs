//! The data directory on a real file system.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{FallocateFlags, fallocate, statvfs};
use rustix::io::Errno;

use super::{Disk, SegmentFile, SegmentId, segment_name};
use crate::directory::{self, DAMAGED, Error, INDEX, LOG, RESERVE, allow_missing, sync_folder};
use crate::index::{SledTable, Table};
use crate::space::Survey;

pub(crate) struct RealDisk {
    directory: PathBuf,
    _lock: File,
}

impl RealDisk {
    pub fn claim(directory: &Path) -> Result<RealDisk, Error> {
        Ok(RealDisk { _lock: directory::claim(directory)?, directory: directory.to_owned() })
    }

    fn path(&self, segment: SegmentId) -> PathBuf {
        self.directory.join(LOG).join(segment_name(segment))
    }
}

impl Disk for RealDisk {
    fn segments(&self) -> io::Result<BTreeMap<SegmentId, u64>> {
        let mut segments = BTreeMap::new();
        for file in fs::read_dir(self.directory.join(LOG))? {
            let file = file?;
            if let Some(segment) = file.file_name().to_str().and_then(|name| name.strip_suffix(".seg")?.parse().ok()) {
                segments.insert(segment, file.metadata()?.len());
            }
        }
        Ok(segments)
    }

    fn create(&self, segment: SegmentId) -> io::Result<Box<dyn SegmentFile>> {
        // Truncating instead could leave a mixture of the old file and the new after a power loss.
        self.remove(segment)?;
        Ok(Box::new(File::options().create_new(true).append(true).open(self.path(segment))?))
    }

    fn open(&self, segment: SegmentId) -> io::Result<Box<dyn SegmentFile>> {
        Ok(Box::new(File::options().read(true).append(true).open(self.path(segment))?))
    }

    fn write_again(&self, segment: SegmentId, range: Range<u64>) -> io::Result<()> {
        let file = File::options().read(true).write(true).open(self.path(segment))?;
        let mut buffer = vec![0; 64 << 10];
        for offset in range.clone().step_by(buffer.len()) {
            let length = (range.end - offset).min(buffer.len() as u64) as usize;
            file.read_exact_at(&mut buffer[..length], offset)?;
            file.write_all_at(&buffer[..length], offset)?;
        }
        Ok(())
    }

    fn remove(&self, segment: SegmentId) -> io::Result<()> {
        allow_missing(fs::remove_file(self.path(segment)))
    }

    fn sync_names(&self) -> io::Result<()> {
        sync_folder(&self.directory.join(LOG))
    }

    fn set_aside(&self, name: &str, bytes: &mut dyn Read) -> io::Result<()> {
        let folder = self.directory.join(DAMAGED);
        fs::create_dir_all(&folder)?;
        let mut file = File::create(folder.join(name))?;
        // Part of a copy would take what room a full disk has left.
        io::copy(bytes, &mut file).and_then(|_| file.sync_all()).inspect_err(|_| _ = fs::remove_file(folder.join(name)))
    }

    fn take_reserve(&self, bytes: u64) -> io::Result<()> {
        let path = self.directory.join(RESERVE);
        if fs::metadata(&path).is_ok_and(|reserve| reserve.len() == bytes) {
            return Ok(());
        }
        // An attempt that cannot succeed would still, for a moment, take the space that draining needs.
        let space = statvfs(&self.directory)?;
        if space.f_blocks > 0 && space.f_bavail.saturating_mul(space.f_frsize) < bytes {
            return Err(ErrorKind::StorageFull.into());
        }
        let mut file = File::create(&path)?;
        let taken = match fallocate(&file, FallocateFlags::empty(), 0, bytes) {
            Err(Errno::OPNOTSUPP) => io::copy(&mut io::repeat(0).take(bytes), &mut file).map(drop),
            result => result.map_err(io::Error::from),
        };
        taken.or_else(|error| self.release_reserve().and(Err(error)))
    }

    fn release_reserve(&self) -> io::Result<()> {
        allow_missing(fs::remove_file(self.directory.join(RESERVE)))
    }

    fn open_table(&self) -> io::Result<Box<dyn Table>> {
        Ok(Box::new(SledTable::open(self.directory.join(INDEX))?))
    }

    fn remove_table(&self) -> io::Result<()> {
        SledTable::remove(&self.directory.join(INDEX))
    }

    fn directory(&self) -> Option<&Path> {
        Some(&self.directory)
    }

    fn survey(&self) -> io::Result<Option<Survey>> {
        let space = statvfs(&self.directory)?;
        let [free, capacity] = [space.f_bavail, space.f_blocks].map(|blocks| blocks.saturating_mul(space.f_frsize));
        let beside_log = [INDEX, RESERVE, DAMAGED].iter().map(|name| bytes_under(&self.directory.join(name))).sum();
        Ok(Some(Survey { beside_log, free, capacity }))
    }
}

/// Files may come and go meanwhile, so one that cannot be found counts as nothing.
fn bytes_under(path: &Path) -> u64 {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => {
            fs::read_dir(path).into_iter().flatten().flatten().map(|child| bytes_under(&child.path())).sum()
        }
        found => found.map_or(0, |file| file.blocks() * 512),
    }
}

impl SegmentFile for File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.read_exact_at(buffer, offset)
    }

    fn truncate(&self, length: u64) -> io::Result<()> {
        self.set_len(length)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}
