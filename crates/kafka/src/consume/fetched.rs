//! Turns a batch of messages into FlowFiles that share one buffer and one table of attributes.

use std::{borrow::Cow, ops::Range};

use millrace_sdk::prelude::*;

use super::{ends::Ends, native::Message};
use crate::message::{self, Header};

/// Messages that follow each other in one partition.
pub struct Run {
    pub topic: Text,
    pub partition: i32,
    pub next_offset: i64,
    id: u32,
}

#[derive(Default)]
struct Table {
    runs: Vec<Run>,
    rows: Vec<Row>,
    /// Every key, end to end.
    keys: Vec<u8>,
}

struct Row {
    run: usize,
    offset: i64,
    timestamp: i64,
    key: Option<Range<usize>>,
    is_tombstone: bool,
    headers: Box<[Header]>,
}

pub struct Fetched {
    pub files: Sent,
    table: Arc<Table>,
}

impl Fetched {
    pub fn new(messages: &[Message], ends: &Ends) -> Self {
        let mut table = Table { rows: Vec::with_capacity(messages.len()), ..Table::default() };
        let mut payloads = Vec::with_capacity(messages.iter().filter_map(Message::payload).map(<[u8]>::len).sum());
        let mut current = None;
        for message in messages {
            let place = Some((message.topic_handle(), message.partition()));
            if std::mem::replace(&mut current, place) != place {
                let place = (message.topic().into(), message.partition());
                table.runs.push(Run { id: ends.id_of(&place), topic: place.0, partition: place.1, next_offset: 0 });
            }
            let run = table.runs.len() - 1;
            table.runs[run].next_offset = message.offset() + 1;
            let key = message.key().map(|key| {
                table.keys.extend_from_slice(key);
                table.keys.len() - key.len()..table.keys.len()
            });
            payloads.extend_from_slice(message.payload().unwrap_or_default());
            let (offset, timestamp, headers) = (message.offset(), message.timestamp(), message.headers().into());
            table.rows.push(Row { run, offset, timestamp, key, is_tombstone: message.payload().is_none(), headers });
        }

        let (table, mut payloads) = (Arc::new(table), Bytes::from(payloads));
        let file = |(row, message): (usize, &Message)| {
            let content = payloads.split_to(message.payload().map_or(0, <[u8]>::len));
            let mut file = FlowFile::from_row(content, table.clone(), row as u32);
            let row = &table.rows[row];
            file.origin = Origin::new(table.runs[row.run].id, row.key.is_some(), Some(row.timestamp));
            file
        };
        Self { files: Sent::all_to(super::Route::Success, messages.iter().enumerate().map(file).collect()), table }
    }

    pub fn runs(&self) -> &[Run] {
        &self.table.runs
    }
}

impl Rows for Table {
    fn get(&self, row: u32, name: &str) -> Option<Cow<'_, str>> {
        let row = &self.rows[row as usize];
        let key = || row.key.clone().map(|range| &self.keys[range]);
        match name {
            message::KEY => str::from_utf8(key()?).ok().map(Cow::from),
            message::KEY_BASE64 => {
                key().filter(|key| str::from_utf8(key).is_err()).map(|key| message::base64(key).into())
            }
            message::TOPIC => Some(self.runs[row.run].topic.as_str().into()),
            message::PARTITION => Some(self.runs[row.run].partition.to_string().into()),
            message::OFFSET => Some(row.offset.to_string().into()),
            message::TIMESTAMP => (row.timestamp >= 0).then(|| row.timestamp.to_string().into()),
            message::TOMBSTONE => row.is_tombstone.then_some("true".into()),
            message::HEADERS => (!row.headers.is_empty()).then(|| message::headers_to_json(&row.headers).into()),
            _ => {
                let wanted = name.strip_prefix(message::HEADER_PREFIX)?;
                let (_, value) = row.headers.iter().rfind(|(name, _)| name == wanted)?;
                str::from_utf8(value.as_ref()?).ok().map(Cow::from)
            }
        }
    }

    fn each(&self, row: u32, visit: &mut dyn FnMut(&str, &str)) {
        let headers: indexmap::IndexSet<_> = self.rows[row as usize]
            .headers
            .iter()
            .map(|(name, _)| format!("{}{name}", message::HEADER_PREFIX))
            .collect();
        let fixed = super::WRITES.iter().copied().filter(|name| !name.ends_with('*'));
        for name in fixed.chain(headers.iter().map(String::as_str)) {
            if let Some(value) = self.get(row, name) {
                visit(name, &value);
            }
        }
    }
}
