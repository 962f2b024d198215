//! A few records of a table. A stored page, like the journal, is a series of changes, each with little-endian fields:
//!
//! | Bytes | Field |
//! |---|---|
//! | 8 | The transaction's serial number |
//! | 8 | The key's hash |
//! | 8 | When the record is due |
//! | 4 | Length of the key |
//! | 4 | Length of the value, or all ones for a removal |
//! | | The key, then the value |

use std::{hash::Hasher, iter, mem};

use bytes::{Buf, BufMut, Bytes};
use millrace_sdk::Millis;

pub const NEVER: Millis = Millis::MAX;
const REMOVED: u32 = u32::MAX;
const MOST_RECORDS: usize = 64;
const MOST_WEIGHT: usize = 32 << 10;

#[expect(deprecated, reason = "hashes are stored, and this is the one hasher in std whose algorithm is fixed")]
pub fn hash(key: &str) -> u64 {
    let mut hasher = std::hash::SipHasher::new();
    hasher.write(key.as_bytes());
    hasher.finish()
}

#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub serial: u64,
    pub hash: u64,
    pub due: Millis,
    pub key: &'a [u8],
    /// `None` removes.
    pub value: Option<&'a [u8]>,
}

impl Change<'_> {
    /// With the value that `encode` appends in place of its own.
    pub fn encode_with(&self, bytes: &mut Vec<u8>, encode: impl FnOnce(&mut Vec<u8>)) {
        bytes.put_u64_le(self.serial);
        bytes.put_u64_le(self.hash);
        bytes.put_i64_le(self.due);
        bytes.put_u32_le(self.key.len() as u32);
        let length_at = bytes.len();
        bytes.put_u32_le(REMOVED);
        bytes.extend_from_slice(self.key);
        if self.value.is_some() {
            let start = bytes.len();
            encode(bytes);
            let length = (bytes.len() - start) as u32;
            bytes[length_at..length_at + 4].copy_from_slice(&length.to_le_bytes());
        }
    }
}

pub fn changes(mut bytes: &[u8]) -> impl Iterator<Item = Change<'_>> {
    iter::from_fn(move || {
        let mut head = bytes.split_off(..32)?;
        let (serial, hash, due) = (head.get_u64_le(), head.get_u64_le(), head.get_i64_le());
        let key = bytes.split_off(..head.get_u32_le() as usize)?;
        let value = match head.get_u32_le() {
            REMOVED => None,
            length => Some(bytes.split_off(..length as usize)?),
        };
        Some(Change { serial, hash, due, key, value })
    })
}

pub struct Page {
    /// Of each record. They are apart so that a search reads little memory.
    pub(super) hashes: Vec<u64>,
    pub(super) records: Vec<Record>,
    /// Nothing in it is due before this.
    pub earliest: Millis,
    /// Roughly the memory that its records take.
    pub weight: usize,
    /// The stored page has the changes up to this transaction.
    pub saved_in: u64,
    pub is_changed: bool,
    pub is_resident: bool,
}

pub(super) struct Record {
    due: Millis,
    key_length: usize,
    /// The key, then the value.
    bytes: Box<[u8]>,
}

impl Record {
    fn parts(&self) -> (&[u8], &[u8]) {
        self.bytes.split_at(self.key_length)
    }

    fn weight(&self) -> usize {
        2 * size_of::<Self>() + self.bytes.len()
    }
}

impl Page {
    pub fn empty() -> Self {
        let (hashes, records) = Default::default();
        Self { hashes, records, earliest: NEVER, weight: 0, saved_in: 0, is_changed: false, is_resident: true }
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let mut page = Self::empty();
        for change in changes(bytes) {
            page.change(&change);
            page.saved_in = change.serial;
        }
        Self { is_changed: false, ..page }
    }

    /// `None` if it is empty.
    pub fn save(&mut self, serial: u64) -> Option<Bytes> {
        (self.saved_in, self.is_changed) = (serial, false);
        let mut bytes = Vec::with_capacity(self.weight);
        for (&hash, record) in self.hashes.iter().zip(&self.records) {
            let (key, value) = record.parts();
            let change = Change { serial, hash, due: record.due, key, value: Some(value) };
            change.encode_with(&mut bytes, |bytes| bytes.extend_from_slice(value));
        }
        (!bytes.is_empty()).then(|| bytes.into())
    }

    /// Gives the weight that this frees.
    pub fn unload(&mut self) -> usize {
        (self.hashes, self.records, self.is_resident) = (Vec::new(), Vec::new(), false);
        mem::take(&mut self.weight)
    }

    pub fn get(&self, hash: u64, key: &[u8]) -> Option<&[u8]> {
        Some(self.records[self.position(hash, key)?].parts().1)
    }

    fn position(&self, hash: u64, key: &[u8]) -> Option<usize> {
        self.hashes.iter().zip(&self.records).position(|(own, record)| *own == hash && record.parts().0 == key)
    }

    pub fn change(&mut self, &Change { hash, due, key, value, .. }: &Change) {
        self.is_changed = true;
        self.earliest = self.earliest.min(due);
        let new = |value| Record { due, key_length: key.len(), bytes: [key, value].concat().into() };
        match (self.position(hash, key), value) {
            (Some(at), Some(value)) if self.records[at].parts().1.len() == value.len() => {
                self.records[at].due = due;
                self.records[at].bytes[key.len()..].copy_from_slice(value);
            }
            (Some(at), Some(value)) => {
                self.weight -= mem::replace(&mut self.records[at], new(value)).weight();
                self.weight += self.records[at].weight();
            }
            (Some(at), None) => {
                self.hashes.remove(at);
                self.weight -= self.records.remove(at).weight();
            }
            (None, Some(value)) => self.push(hash, new(value)),
            (None, None) => {}
        }
    }

    fn push(&mut self, hash: u64, record: Record) {
        self.weight += record.weight();
        self.hashes.push(hash);
        self.records.push(record);
    }

    /// Of those that are due at the same time, the oldest.
    pub fn first_due(&self) -> Option<(&str, Millis)> {
        let record = self.records.iter().min_by_key(|record| record.due)?;
        Some((str::from_utf8(record.parts().0).ok()?, record.due))
    }

    /// Gives the upper half, and its lowest hash.
    pub fn split_if_full(&mut self) -> Option<(u64, Self)> {
        if self.records.len() < MOST_RECORDS && self.weight < MOST_WEIGHT {
            return None;
        }
        let mut hashes = self.hashes.clone();
        hashes.sort_unstable();
        let middle = Some(hashes[hashes.len() / 2]).filter(|middle| *middle > hashes[0])?;
        let half = || Self { earliest: self.earliest, saved_in: self.saved_in, is_changed: true, ..Self::empty() };
        let (lower, mut upper) = (half(), half());
        let whole = mem::replace(self, lower);
        for (hash, record) in whole.hashes.into_iter().zip(whole.records) {
            if hash < middle { self.push(hash, record) } else { upper.push(hash, record) }
        }
        Some((middle, upper))
    }
}
