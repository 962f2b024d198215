//! Joins the changes that each step's table has between two cuts, so that they are stored as one value.

use std::{collections::VecDeque, mem};

use bytes::Bytes;
use foldhash::HashMap;

use crate::stored::{
    keys::{self, Key},
    table::TableChange,
};

/// By what their keys start with.
#[derive(Default)]
pub struct Journals(HashMap<Key, Journal>);

#[derive(Default)]
struct Journal {
    /// The last transaction in each stored value.
    stored: VecDeque<u64>,
    uncut: Vec<u8>,
    serial: u64,
    swept: u64,
}

impl Journals {
    /// In order.
    pub fn restore(&mut self, key: &[u8]) {
        let prefix = key[..key.len().saturating_sub(size_of::<u64>())].to_vec();
        self.0.entry(prefix).or_default().stored.push_back(keys::last_id(key));
    }

    pub(super) fn append(&mut self, space: &str, change: &TableChange) {
        let journal = self.0.entry(keys::named(keys::JOURNAL, space, "")).or_default();
        journal.uncut.extend_from_slice(&change.journal);
        (journal.serial, journal.swept) = (change.serial, change.swept.unwrap_or(journal.swept));
    }

    pub(super) fn forget(&mut self, spaces: &str) {
        self.0.retain(|prefix, _| !prefix[1..].starts_with(spaces.as_bytes()));
    }

    pub(super) fn cut(&mut self, records: &mut Vec<(Key, Option<Bytes>)>) {
        for (prefix, journal) in &mut self.0 {
            // A table that is loaded again counts on from what is stored, which may be less than this.
            let swept = mem::take(&mut journal.swept);
            while let Some(serial) = journal.stored.pop_front_if(|serial| *serial <= swept) {
                records.push((keys::with_id(prefix, serial), None));
            }
            if !journal.uncut.is_empty() {
                journal.stored.push_back(journal.serial);
                records.push((keys::with_id(prefix, journal.serial), Some(mem::take(&mut journal.uncut).into())));
            }
        }
    }
}
