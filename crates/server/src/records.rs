//! Where the server keeps users, revisions and secrets.

use std::{io, sync::Arc};

use bytes::Bytes;
use serde::{Serialize, de::DeserializeOwned};

/// An ordered map whose writes are atomic, and synced when they return. Calls may block.
pub trait Records: Send + Sync {
    fn get(&self, key: &str) -> io::Result<Option<Bytes>>;

    /// In order, up to `limit` keys that start with `prefix` and come after `after`.
    fn keys(&self, prefix: &str, after: Option<&str>, limit: usize) -> io::Result<Vec<String>>;

    /// `None` deletes.
    fn write(&self, changes: Vec<(String, Option<Bytes>)>) -> io::Result<()>;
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
