//! A FlowFile as part of a record.

use std::{borrow::Cow, sync::Arc};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{ByteSize, Fault, FlowFile, Rows};

/// Saving copies every attribute, so save only what may be sent later.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedFile {
    id: u64,
    mark: u32,
    attributes: Packed,
    content: Bytes,
}

/// Names and values in turn, end to end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Packed {
    text: String,
    lengths: Vec<(usize, usize)>,
}

impl SavedFile {
    /// Larger content is bad data here. A bin can hold it.
    pub const MAX_CONTENT: ByteSize = ByteSize(1 << 20);

    pub fn of(file: &FlowFile) -> Result<Self, Fault> {
        let mut attributes = Packed { text: String::with_capacity(256), lengths: Vec::with_capacity(16) };
        file.each_written(&mut |name, value| {
            attributes.text.extend([name, value]);
            attributes.lengths.push((name.len(), value.len()));
        });
        let content = file.content.load(Self::MAX_CONTENT, "the limit for a FlowFile that is kept as state")?;
        Ok(Self { id: file.id(), mark: file.mark(), attributes, content })
    }

    /// It has the `uuid` that it had. Pass it to [`crate::Output::follow`], so that its history goes on.
    pub fn restore(self) -> FlowFile {
        let mut file = FlowFile::restore(self.id, self.content.into(), Arc::new(self.attributes), 0);
        file.set_mark(self.mark);
        file
    }
}

impl Packed {
    fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.lengths.iter().scan(self.text.as_str(), |rest, &(name, value)| {
            let (pair, later) = rest.split_at_checked(name + value)?;
            *rest = later;
            pair.split_at_checked(name)
        })
    }
}

impl Rows for Packed {
    fn get(&self, _: u32, name: &str) -> Option<Cow<'_, str>> {
        self.iter().find(|(own, _)| *own == name).map(|(_, value)| value.into())
    }

    fn each(&self, _: u32, visit: &mut dyn FnMut(&str, &str)) {
        self.iter().for_each(|(name, value)| visit(name, value));
    }

    fn weight(&self, _: u32) -> usize {
        self.text.len()
    }
}
