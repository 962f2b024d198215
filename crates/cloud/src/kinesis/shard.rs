//! Reads one shard, from its saved position to its end.

use std::borrow::Cow;

use aws_sdk_kinesis::{
    Client,
    error::{ProvideErrorMetadata, SdkError},
    primitives::DateTime,
    types::{Record, ShardIteratorType},
};
use millrace_sdk::prelude::*;
use tokio::time::{Instant, sleep, sleep_until};

use super::{PARTITION_KEY, aggregate, consume::Consumer};
use crate::aws::errors::{self, ServiceError};

/// A shard allows five reads a second.
pub const SHORTEST_INTERVAL: Duration = Duration::from_millis(200);
const THROTTLED_WAIT: Duration = Duration::from_secs(1);

const SHARD: &str = "aws.kinesis.shard.id";
const SEQUENCE: &str = "aws.kinesis.sequence.number";
const SUBSEQUENCE: &str = "aws.kinesis.subsequence.number";
const ARRIVAL: &str = "aws.kinesis.approximate.arrival.timestamp";
pub const WRITES: &[&str] = &[PARTITION_KEY, SHARD, SEQUENCE, SUBSEQUENCE, ARRIVAL];

#[derive(PartialEq, Eq, Deserialize, serde::Serialize)]
pub enum Position {
    After(String),
    /// So many records of this aggregate have been read.
    Within(String, usize),
    End,
}

pub struct Stream {
    pub consumer: Arc<Consumer>,
    pub intake: Arc<dyn Intake>,
    pub client: Client,
    pub arn: String,
    /// The start of its positions' keys.
    pub scope: String,
    /// Where a shard with no position starts, if not at its oldest record.
    pub since: Option<Millis>,
}

impl Stream {
    fn key(&self, shard: &str) -> String {
        format!("{} {shard}", self.scope)
    }

    pub fn position(&self, shard: &str) -> Result<Option<Position>, Fault> {
        let saved = self.intake.get(&self.key(shard))?;
        saved.map(|saved| serde_json::from_slice(&saved)).transpose().map_err(Fault::unavailable)
    }

    pub async fn read(self: Arc<Self>, shard: String) -> Result<(), Fault> {
        let (consumer, mut iterator) = (&self.consumer, None);
        while consumer.quota.left() > 0 {
            let permit = consumer.fetches.acquire().await;
            self.intake.room().await;
            let current = match iterator.take() {
                Some(current) => current,
                None => match self.seek(&shard).await? {
                    Some(found) => found,
                    None => return self.emit(&shard, Vec::new(), true),
                },
            };
            let asked = Instant::now();
            let reply = match self.client.get_records().stream_arn(&self.arn).shard_iterator(&current).send().await {
                Ok(reply) => reply,
                Err(error) if error.code() == Some("ExpiredIteratorException") => continue,
                Err(error) if is_throttling(&error) => {
                    drop(permit);
                    self.intake.warn(errors::passing(error).cause());
                    iterator = Some(current);
                    sleep(THROTTLED_WAIT).await;
                    continue;
                }
                Err(error) => return Err(errors::passing(error)),
            };
            let is_idle = reply.records.is_empty() && reply.millis_behind_latest.unwrap_or(0) == 0;
            iterator = reply.next_shard_iterator;
            self.emit(&shard, reply.records, iterator.is_none())?;
            if iterator.is_none() {
                break;
            }
            drop(permit);
            if !is_idle {
                self.intake.keep_awake();
            }
            sleep_until(asked + if is_idle { consumer.poll_interval } else { SHORTEST_INTERVAL }).await;
        }
        Ok(())
    }

    /// `None` at the end of a closed shard.
    async fn seek(&self, shard: &str) -> Result<Option<String>, Fault> {
        let (kind, sequence) = match self.position(shard)? {
            Some(Position::End) => return Ok(None),
            Some(Position::After(sequence)) => (ShardIteratorType::AfterSequenceNumber, Some(sequence)),
            Some(Position::Within(sequence, _)) => (ShardIteratorType::AtSequenceNumber, Some(sequence)),
            None if self.since.is_some() => (ShardIteratorType::AtTimestamp, None),
            None => (ShardIteratorType::TrimHorizon, None),
        };
        let request = self.client.get_shard_iterator().stream_arn(&self.arn).shard_id(shard).shard_iterator_type(kind);
        let request = request.set_timestamp(self.since.filter(|_| sequence.is_none()).map(DateTime::from_millis));
        Ok(request.set_starting_sequence_number(sequence).send().await.map_err(errors::passing)?.shard_iterator)
    }

    fn emit(&self, shard: &str, records: Vec<Record>, is_last: bool) -> Result<(), Fault> {
        if records.is_empty() && !is_last {
            return Ok(());
        }
        let (mut rows, mut contents) = self.unpack(records, self.position(shard)?);
        let allowed = self.consumer.quota.take(rows.len());
        let position = match (rows[..allowed].last(), rows.get(allowed)) {
            (_, None) if is_last => Position::End,
            (None, _) => return Ok(()),
            (Some(last), Some(next)) if last.sequence == next.sequence => {
                Position::Within(next.sequence.to_string(), next.subsequence)
            }
            (Some(last), _) => Position::After(last.sequence.to_string()),
        };
        rows.truncate(allowed);
        contents.truncate(allowed);
        let table: Arc<dyn Rows> = Arc::new(Table { shard: shard.into(), rows });
        let files = contents.into_iter().zip(0..).map(|(data, row)| FlowFile::from_row(data, table.clone(), row));
        let saved = serde_json::to_vec(&position).map_err(Fault::unavailable)?;
        let (files, values) = (Sent::all_to(Port::FIRST, files.collect()), vec![(self.key(shard), Some(saved.into()))]);
        self.intake.emit(Emission { files, values, acknowledge: Acknowledge::Nothing }).map(drop)
    }

    fn unpack(&self, records: Vec<Record>, position: Option<Position>) -> (Vec<Row>, Vec<Bytes>) {
        let unpack = |record: Record| {
            let (data, sequence) = (record.data.into_bytes(), Text::from(record.sequence_number));
            let arrival = record.approximate_arrival_timestamp.and_then(|time| time.to_millis().ok()).unwrap_or(0);
            let parts = self.consumer.deaggregate.then(|| aggregate::unpack(&data)).flatten();
            let read_before = match &position {
                Some(Position::Within(within, count)) if *within == sequence && parts.is_some() => *count,
                _ => 0,
            };
            let whole = parts.is_none().then(|| (record.partition_key.unwrap_or_default(), data));
            let parts = whole.into_iter().chain(parts.into_iter().flatten()).enumerate().skip(read_before);
            parts.map(move |(subsequence, (key, data))| {
                (Row { key, sequence: sequence.clone(), subsequence, arrival }, data)
            })
        };
        records.into_iter().flat_map(unpack).unzip()
    }
}

fn is_throttling(error: &SdkError<impl ServiceError>) -> bool {
    matches!(error.code(), Some("ProvisionedThroughputExceededException" | "KMSThrottlingException"))
}

struct Row {
    key: String,
    sequence: Text,
    subsequence: usize,
    arrival: Millis,
}

struct Table {
    shard: String,
    rows: Vec<Row>,
}

impl Rows for Table {
    fn get(&self, row: u32, name: &str) -> Option<Cow<'_, str>> {
        let row = &self.rows[row as usize];
        Some(match name {
            PARTITION_KEY => row.key.as_str().into(),
            SHARD => self.shard.as_str().into(),
            SEQUENCE => row.sequence.as_str().into(),
            SUBSEQUENCE => row.subsequence.to_string().into(),
            ARRIVAL => time_text(row.arrival).into(),
            _ => return None,
        })
    }

    fn each(&self, row: u32, visit: &mut dyn FnMut(&str, &str)) {
        WRITES.iter().for_each(|name| visit(name, &self.get(row, name).unwrap_or_default()));
    }

    fn weight(&self, row: u32) -> usize {
        let row = &self.rows[row as usize];
        size_of::<Row>() + row.key.len() + row.sequence.len()
    }
}
