//! Reads back what must be in memory. Batches stay on disk, so starting takes no longer with a backlog.

use std::io;

use millrace_sdk::{Family, Spool};
use millrace_store::{Change, Store};
use serde::de::DeserializeOwned;

use super::{
    content_files::ContentFiles,
    decode, encode,
    keys::{self, Key},
};
use crate::ledger::{Ledger, QueueRecord, TimerRecord};

pub fn ledger(store: &Store) -> io::Result<Ledger> {
    let last_id = store.get(&[keys::LAST_ID])?.map(|bytes| decode(&bytes)).transpose()?;
    let mut ledger = Ledger::new(last_id.unwrap_or(0));
    for (key, record) in records::<QueueRecord>(store, keys::QUEUE)? {
        ledger.restore_queue(keys::id_at(&key, 0), record);
    }
    for (_, (flow, record)) in records(store, keys::FLOW)? {
        ledger.restore_flow(flow, record);
    }
    for (_, record) in records::<TimerRecord>(store, keys::TIMER)? {
        ledger.timers.restore(record);
    }
    for (key, counts) in records(store, keys::FAMILY)? {
        ledger.families.restore(Family { gatherer: keys::id_at(&key, 0), root: keys::id_at(&key, 1) }, counts);
    }
    store.keys(&[keys::JOURNAL], None, usize::MAX)?.iter().for_each(|key| ledger.journals.restore(key));
    Ok(ledger)
}

pub fn content_files(store: &Store, spool: &Spool) -> io::Result<ContentFiles> {
    let lists = records(store, keys::CONTENT_FILES)?;
    ContentFiles::recover(spool, lists.into_iter().map(|(key, list)| (keys::id_at(&key, 0), list)).collect())
}

/// A random name, made when the directory is first used.
pub fn identity(store: &Store) -> io::Result<String> {
    if let Some(bytes) = store.get(&[keys::IDENTITY])? {
        return decode(&bytes);
    }
    let identity = uuid::Uuid::new_v4().simple().to_string();
    store.commit(&[Change::Put(vec![keys::IDENTITY], encode(&identity))])?;
    Ok(identity)
}

fn records<T: DeserializeOwned>(store: &Store, kind: u8) -> io::Result<Vec<(Key, T)>> {
    let mut records = Vec::new();
    for key in store.keys(&[kind], None, usize::MAX)? {
        if let Some(bytes) = store.get(&key)? {
            records.push((key, decode(&bytes)?));
        }
    }
    Ok(records)
}
