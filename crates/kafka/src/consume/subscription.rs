//! What to read, and with which settings.

use std::str::FromStr;

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use millrace_sdk::prelude::*;
use rdkafka::ClientConfig;
use tokio::sync::{Mutex, oneshot};

use super::{Decoder, expectation::Expectation, reader};
use crate::service::{Cluster, Properties};

const DEFAULTS: &[(&str, &str)] = &[
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    // An offset that retention has passed goes to the oldest message left, whatever `from` says.
    ("auto.offset.reset", "earliest"),
    // Finds a topic that is created after the flow starts.
    ("topic.metadata.refresh.interval.ms", "5000"),
    // These bound what is fetched ahead. The default back-off would idle for a second each time that is full.
    ("queued.min.messages", "5000"),
    ("queued.max.messages.kbytes", "4096"),
    ("fetch.queue.backoff.ms", "2"),
];

const FETCH_BYTES: u64 = 1 << 20;

/// With the default of 45 s, a member that is gone stalls its partitions for that long.
const SESSION: &[(&str, &str)] = &[("session.timeout.ms", "10000"), ("heartbeat.interval.ms", "1000")];

/// How long a new start waits for the one that it replaces to commit and leave the group.
const HANDOVER: Duration = Duration::from_secs(3);

/// Where reading starts in a partition for which the group has no offset.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Earliest,
    Latest,
    Time(Timestamp),
}

impl FromStr for Start {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let refusal = |_| {
            let hint = did_you_mean(text, ["earliest", "latest"]);
            format!("`{text}` is not `earliest`, `latest` or a time such as `2025-10-14T07:00:00Z`{hint}")
        };
        match text.trim().to_uppercase().as_str() {
            "EARLIEST" => Ok(Self::Earliest),
            "LATEST" => Ok(Self::Latest),
            time => time
                .parse()
                .or_else(|_| TimeZone::UTC.to_timestamp(time.parse::<DateTime>()?))
                .map(Self::Time)
                .map_err(refusal),
        }
    }
}

#[derive(Clone)]
pub struct Subscription {
    /// With no `group.id`, the group is named after the flow and the processor.
    pub config: ClientConfig,
    pub topics: Vec<String>,
    pub start: Start,
    /// In a cluster, each shard reads only its own partitions.
    pub(super) is_shared: bool,
    pub(super) quota: Quota,
    pub(super) flow: String,
    /// Each processor's [`Turn`], by its identity.
    turns: Arc<Shared>,
}

#[derive(Default)]
struct Turn(Arc<Mutex<()>>);

impl Subscription {
    /// To no topics yet, from the earliest message.
    pub fn new(build: &Build, cluster: &Cluster, own: Properties) -> Result<Self, Invalid> {
        let mut config = cluster.config(DEFAULTS, own)?;
        config.set("enable.partition.eof", "true");
        if config.get("fetch.max.bytes").is_none() {
            // A fetch this small is still in the CPU's cache when it is read. librdkafka wants room for one message.
            let largest = config.get("message.max.bytes").and_then(|bytes| bytes.parse().ok()).unwrap_or(0);
            config.set("fetch.max.bytes", FETCH_BYTES.max(largest).to_string());
        }
        // In the newer protocol the brokers choose these, and librdkafka refuses them.
        if config.get("group.protocol") != Some("consumer") {
            for &(name, value) in SESSION {
                if config.get(name).is_none() {
                    config.set(name, value);
                }
            }
        }
        Ok(Self {
            config,
            topics: Vec::new(),
            start: Start::Earliest,
            is_shared: false,
            quota: Quota::new(None),
            flow: build.flow.into(),
            turns: build.shared.get_or_make("ConsumeKafka", Shared::default),
        })
    }

    pub fn limit(&mut self, messages: u64) {
        self.quota = Quota::new(Some(messages));
    }

    /// The body of [`Source::run`], for a source that [has partitions](Source::has_partitions).
    pub async fn read(self, intake: Arc<dyn Intake>, decoder: Box<dyn Decoder>) -> Result<(), Fault> {
        let expectation = Expectation::new();
        tokio::select! {
            result = self.read_on_a_thread(intake.clone(), expectation.clone(), decoder) => result,
            never = expectation.keep_awake(&*intake) => never,
        }
    }

    async fn read_on_a_thread(
        self,
        intake: Arc<dyn Intake>,
        expectation: Expectation,
        decoder: Box<dyn Decoder>,
    ) -> Result<(), Fault> {
        let turn = self.turns.get_or_make(intake.identity(), Turn::default);
        let turn = (tokio::time::timeout(HANDOVER, turn.0.clone().lock_owned()).await, turn);
        let (runtime, (done, finished)) = (tokio::runtime::Handle::current(), oneshot::channel());
        std::thread::Builder::new().name("kafka-consume".into()).spawn(move || {
            let _runtime = runtime.enter();
            let (result, consumer) = reader::read(&self, intake, expectation, decoder);
            drop(turn);
            _ = done.send(result);
            // This blocks for as long as the brokers are away, so nothing waits for it.
            drop(consumer);
        })?;
        finished.await.unwrap_or_else(|_| Err(Fault::unavailable("the Kafka consumer stopped unexpectedly")))
    }
}
