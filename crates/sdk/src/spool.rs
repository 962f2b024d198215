//! Content too large for memory, one file each. A file is synced before any FlowFile refers to it.

use std::{
    fs::File,
    io::{self, Write},
    path::Path,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use bytes::Bytes;
use futures::{Stream, StreamExt};
use tokio::task::spawn_blocking;
use uuid::Uuid;

use crate::{Blob, Content, Fault};

/// The folder that holds large content.
#[derive(Clone, Debug)]
pub struct Spool {
    directory: Arc<Path>,
    /// The size of its files.
    total: Arc<AtomicU64>,
    /// The total that a write may not pass.
    limit: Option<Arc<AtomicU64>>,
}

impl Spool {
    /// Content up to this size stays in memory.
    pub const MEMORY_LIMIT: usize = 1 << 20;

    pub fn new(directory: &Path) -> Self {
        Self { directory: directory.into(), total: Arc::default(), limit: None }
    }

    /// The same folder, for those who bring data in and so must keep to the disk budget.
    pub fn within(&self, limit: Arc<AtomicU64>) -> Self {
        Self { limit: Some(limit), ..self.clone() }
    }

    /// The size of its files.
    pub fn total(&self) -> u64 {
        self.total.load(Relaxed)
    }

    fn make_sure_of_room(&self, more: usize) -> io::Result<()> {
        if self.limit.as_ref().is_some_and(|limit| self.total() + more as u64 > limit.load(Relaxed)) {
            let cause = "there is no room for this content on the disk, or within --disk-budget";
            return Err(io::Error::new(io::ErrorKind::StorageFull, cause));
        }
        Ok(())
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn writer(&self) -> ContentWriter {
        ContentWriter { spool: self.clone(), buffer: Vec::new(), file: None }
    }

    /// Gathers a body of any size in flat memory.
    pub async fn collect(&self, chunks: impl Stream<Item = Result<Bytes, Fault>>) -> Result<Content, Fault> {
        let mut chunks = pin!(chunks);
        let mut writer = self.writer();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk?;
            if writer.fits_in_memory(chunk.len()) {
                writer.write_all(&chunk)?;
            } else {
                writer = off_thread(move || writer.write_all(&chunk).map(|()| writer)).await?;
            }
        }
        Ok(if writer.file.is_some() { off_thread(|| writer.finish()).await? } else { writer.finish()? })
    }

    /// Puts bytes in a file however few they are, for a caller that holds too many in memory.
    pub async fn to_file(&self, bytes: Bytes) -> io::Result<Content> {
        let writer = self.writer();
        off_thread(move || writer.finish_in_file(&bytes)).await
    }

    /// The handle of a content file. Make one for each file, since the file goes when its handle does.
    pub fn blob(&self, id: Uuid, size: u64, checksum: u32) -> Blob {
        Blob::new(&self.directory, id, size, checksum, self.total.clone())
    }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    spawn_blocking(work).await?
}

/// Builds content in memory, and moves to a file once it outgrows [`Spool::MEMORY_LIMIT`].
pub struct ContentWriter {
    spool: Spool,
    /// What is not in the file.
    buffer: Vec<u8>,
    file: Option<(File, Blob)>,
}

impl ContentWriter {
    /// Small writes are gathered up to this size, since a checksum and the disk's account cost much for each call.
    const BLOCK: usize = 256 << 10;

    pub fn finish(self) -> io::Result<Content> {
        if self.file.is_none() { Ok(self.buffer.into()) } else { self.finish_in_file(&[]) }
    }

    fn finish_in_file(mut self, last: &[u8]) -> io::Result<Content> {
        self.write_to_file(last)?;
        let (file, blob) = self.file.expect("writing opened it");
        file.sync_all()?;
        File::open(self.spool.directory())?.sync_all()?;
        blob.trust();
        Ok(Content::File(Arc::new(blob)))
    }

    #[inline]
    fn fits_in_memory(&self, more: usize) -> bool {
        self.buffer.len() + more <= if self.file.is_none() { Spool::MEMORY_LIMIT } else { Self::BLOCK }
    }

    /// Writes the buffer, and then `bytes`.
    fn write_to_file(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.spool.make_sure_of_room(self.buffer.len() + bytes.len())?;
        let (file, blob) = match self.file {
            Some(ref mut open) => open,
            None => {
                let blob = self.spool.blob(Uuid::new_v4(), 0, 0);
                self.file.insert((File::create_new(blob.path())?, blob))
            }
        };
        for part in [&self.buffer, bytes] {
            file.write_all(part)?;
            blob.grow(part);
        }
        self.buffer.clear();
        self.buffer.shrink_to(Self::BLOCK);
        Ok(())
    }
}

impl Write for ContentWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !self.fits_in_memory(bytes.len()) {
            return self.write_to_file(bytes);
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn writes_of_any_size_reach_the_file_in_order_and_are_counted() {
        let directory = tempfile::tempdir().unwrap();
        let (spool, mut random) = (Spool::new(directory.path()), fastrand::Rng::with_seed(3));
        let (mut writer, mut expected) = (spool.writer(), Vec::new());
        while expected.len() < 3 * Spool::MEMORY_LIMIT {
            let most = if random.u32(..2000) == 0 { 2 * ContentWriter::BLOCK } else { 40 };
            let piece = vec![random.u8(..); random.usize(..most)];
            writer.write_all(&piece).unwrap();
            expected.extend(piece);
        }

        let Content::File(blob) = writer.finish().unwrap() else { panic!("it stayed in memory") };
        assert!(fs::read(blob.path()).unwrap() == expected);
        assert_eq!(blob.checksum(), crc32fast::hash(&expected));
        assert_eq!([blob.size(), spool.total()], [expected.len() as u64; 2]);
    }

    #[test]
    fn the_last_small_write_keeps_to_the_limit_too() {
        let directory = tempfile::tempdir().unwrap();
        let large = vec![0; 2 * Spool::MEMORY_LIMIT];
        let spool = Spool::new(directory.path()).within(Arc::new((large.len() as u64).into()));
        let mut writer = spool.writer();
        writer.write_all(&large).unwrap();

        let outcome = writer.write_all(b"x").and_then(|()| writer.finish());
        assert_eq!(outcome.err().map(|error| error.kind()), Some(io::ErrorKind::StorageFull));
        assert_eq!((spool.total(), fs::read_dir(directory.path()).unwrap().count()), (0, 0));
    }
}
