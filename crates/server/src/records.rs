//! Where the server keeps users, revisions and secrets.

use std::{io, sync::Arc};

use bytes::Bytes;
pub use millrace_cluster::control::Version;
use serde::{Serialize, de::DeserializeOwned};

use crate::error::Result;

/// Each attempt that fails means that another node's change was made.
const MOST_ATTEMPTS: usize = 20;

pub type Changes = Vec<(String, Option<Bytes>)>;

/// An ordered map whose writes are atomic, and synced when they return. Calls may block.
pub trait Records: Send + Sync {
    fn get(&self, key: &str) -> io::Result<Option<Bytes>>;

    /// In order, up to `limit` keys that start with `prefix` and come after `after`.
    fn keys(&self, prefix: &str, after: Option<&str>, limit: usize) -> io::Result<Vec<String>>;

    /// `None` deletes.
    ///
    /// Where other nodes write too, it fails as outdated unless `guard` still has the version `seen`. It gives the
    /// version of the keys that it set.
    fn write(&self, guard: &str, seen: Version, changes: Changes) -> io::Result<Version>;

    /// Changes whenever the key is written, where other nodes write too.
    fn version(&self, _key: &str) -> Version {
        0
    }

    /// Takes in what other nodes have written so far, if it can.
    fn catch_up(&self) {}
}

impl Records for millrace_engine::Records {
    fn get(&self, key: &str) -> io::Result<Option<Bytes>> {
        self.get(key)
    }

    fn keys(&self, prefix: &str, after: Option<&str>, limit: usize) -> io::Result<Vec<String>> {
        self.keys(prefix, after, limit)
    }

    fn write(&self, _: &str, seen: Version, changes: Changes) -> io::Result<Version> {
        self.write(changes).map(|()| seen)
    }
}

/// Makes a change again, on what is stored now, whenever another node got in first.
pub fn until_current<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 1..MOST_ATTEMPTS {
        match attempt() {
            Err(error) if error.is_outdated => {}
            outcome => return outcome,
        }
    }
    attempt()
}

pub type SharedRecords = Arc<dyn Records>;

impl dyn Records {
    pub fn read<T: DeserializeOwned>(&self, key: &str) -> io::Result<Option<T>> {
        Ok(self.get(key)?.map(|bytes| serde_json::from_slice(&bytes)).transpose()?)
    }

    pub fn read_all<T: DeserializeOwned>(&self, prefix: &str) -> io::Result<Vec<T>> {
        self.keys(prefix, None, usize::MAX)?.iter().filter_map(|key| self.read(key).transpose()).collect()
    }
}

/// A change that stores `value` as JSON.
pub fn put(key: String, value: &impl Serialize) -> (String, Option<Bytes>) {
    (key, Some(serde_json::to_vec(value).expect("a record has only text keys").into()))
}
