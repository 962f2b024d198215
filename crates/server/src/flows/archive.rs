//! Flows and their revisions in the server's records. Texts and parameters' values are sealed, as both may hold secrets.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Read, Write},
    path::PathBuf,
};

use bytes::Bytes;
use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use serde::{Deserialize, Serialize};

use crate::{
    error::{Code, Result},
    model::Revision,
    records::{SharedRecords, put},
    vault::Vault,
};

/// Of each flow.
const REVISIONS_KEPT: u64 = 1000;

/// What is kept of a flow beside its text.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Kept {
    pub name: String,
    /// 0 until it has one.
    pub revision: u64,
    pub file: Option<PathBuf>,
    /// A deleted processor stays listed, so that undo brings it back stopped.
    pub stopped: BTreeSet<String>,
    #[serde(skip)]
    pub values: BTreeMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub revision: Revision,
    /// Processors' full names, before and after.
    pub renamed: Vec<(String, String)>,
}

pub struct Archive {
    records: SharedRecords,
    vault: Vault,
}

impl Archive {
    pub fn new(records: SharedRecords, vault: Vault) -> Self {
        Self { records, vault }
    }

    pub fn flows(&self) -> io::Result<Vec<Kept>> {
        let with_values = |kept: Kept| {
            let values = self.unseal(&key("values", &kept.name))?;
            Ok(Kept { values: values.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default(), ..kept })
        };
        self.records.read_all("flow/")?.into_iter().map(with_values).collect()
    }

    pub fn entry(&self, flow: &str, number: u64) -> Result<Entry> {
        self.records.read(&numbered("revision", flow, number))?.ok_or_else(|| absent(flow, number))
    }

    pub fn text(&self, flow: &str, number: u64) -> Result<String> {
        self.unseal(&numbered("text", flow, number))?.ok_or_else(|| absent(flow, number))
    }

    /// Newest first, from `last` back to the oldest that is kept.
    pub fn entries(&self, flow: &str, last: u64) -> impl Iterator<Item = io::Result<Entry>> {
        (1..=last).rev().map_while(move |number| self.records.read(&numbered("revision", flow, number)).transpose())
    }

    pub fn save(&self, kept: &Kept, revision: Option<(&Entry, &str)>) -> io::Result<()> {
        let name = &kept.name;
        let mut changes =
            vec![put(key("flow", name), kept), self.seal(key("values", name), &serde_json::to_string(&kept.values)?)?];
        if let Some((entry, text)) = revision {
            let number = entry.revision.number;
            changes.push(put(numbered("revision", name, number), entry));
            changes.push(self.seal(numbered("text", name, number), text)?);
            changes.extend(number.checked_sub(REVISIONS_KEPT).into_iter().flat_map(|old| forget(name, old)));
        }
        self.records.write(changes)
    }

    pub fn remove(&self, kept: &Kept) -> io::Result<()> {
        let numbers = kept.revision.saturating_sub(REVISIONS_KEPT)..=kept.revision;
        let own = ["flow", "values"].map(|kind| (key(kind, &kept.name), None));
        self.records.write(numbers.flat_map(|number| forget(&kept.name, number)).chain(own).collect())
    }

    fn seal(&self, key: String, text: &str) -> io::Result<(String, Option<Bytes>)> {
        let mut packer = DeflateEncoder::new(Vec::new(), Compression::fast());
        packer.write_all(text.as_bytes())?;
        let sealed = self.vault.seal(&key, &packer.finish()?);
        Ok((key, Some(sealed.into())))
    }

    fn unseal(&self, key: &str) -> io::Result<Option<String>> {
        let Some(sealed) = self.records.get(key)? else { return Ok(None) };
        let mut text = String::new();
        DeflateDecoder::new(&self.vault.unseal(key, &sealed)?[..]).read_to_string(&mut text)?;
        Ok(Some(text))
    }
}

fn key(kind: &str, flow: &str) -> String {
    format!("{kind}/{flow}")
}

fn numbered(kind: &str, flow: &str, number: u64) -> String {
    format!("{kind}/{number}/{flow}")
}

fn forget(flow: &str, number: u64) -> [(String, Option<Bytes>); 2] {
    ["revision", "text"].map(|kind| (numbered(kind, flow, number), None))
}

fn absent(flow: &str, number: u64) -> crate::Error {
    Code::NotFound.because(format!("`{flow}` has no revision {number}; the last {REVISIONS_KEPT} are kept"))
}
