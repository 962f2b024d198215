mod ends;
mod expectation;
mod fetched;
mod native;
mod positions;
mod reader;

use std::collections::BTreeSet;

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use millrace_sdk::prelude::*;
use rdkafka::ClientConfig;
use tokio::sync::{Mutex, oneshot};

use self::expectation::Expectation;
use crate::{
    message,
    service::{Cluster, Kafka, Properties},
};

/// Reads messages from Kafka as a member of a consumer group, one FlowFile each. An offset is committed only once its
/// message is delivered or on disk. A tombstone is an empty FlowFile with `kafka.tombstone` set to `true`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConsumeKafka {
    /// The `Kafka` service, if the flow has more than one.
    service: Option<String>,
    /// The topics to read. A name that starts with `^` is a regular expression.
    topics: Vec<String>,
    /// The consumer group. By default `millrace.FLOW.PROCESSOR`, which stays the same if it is renamed in the editor.
    group: Option<String>,
    /// Where to start in a partition for which the group has no offset: `earliest` (the default), `latest`, or a time
    /// such as `2025-10-14T07:00:00Z`, which is in UTC if it has no offset.
    from: Option<String>,
    /// Reads this many messages and stops, for trying a flow on a sample. The count begins again at each start.
    limit: Option<u64>,
    /// Any librdkafka properties, over the service's.
    #[serde(default)]
    properties: Properties,
}

routes! {
    /// Each message.
    Success = "success",
}

const WRITES: &[&str] = &[
    message::TOPIC,
    message::PARTITION,
    message::OFFSET,
    message::TIMESTAMP,
    message::KEY,
    message::KEY_BASE64,
    message::TOMBSTONE,
    message::HEADERS,
    "kafka.header.*",
];

const DEFAULTS: &[(&str, &str)] = &[
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    // An offset that retention has passed goes to the oldest message left, whatever `from` says.
    ("auto.offset.reset", "earliest"),
    // Finds a topic that is created after the flow starts.
    ("topic.metadata.refresh.interval.ms", "5000"),
    // These bound what is fetched ahead. The default back-off would idle for a second each time that is full.
    ("queued.min.messages", "5000"),
    ("queued.max.messages.kbytes", "8192"),
    ("fetch.queue.backoff.ms", "2"),
];

const FETCH_BYTES: u64 = 1 << 20;

/// With the default of 45 s, a member that is gone stalls its partitions for that long.
const SESSION: &[(&str, &str)] = &[("session.timeout.ms", "10000"), ("heartbeat.interval.ms", "1000")];

/// How long a new start waits for the one that it replaces to commit and leave the group.
const HANDOVER: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq)]
enum Start {
    Earliest,
    Latest,
    Time(Timestamp),
}

struct Subscription {
    config: ClientConfig,
    topics: Vec<String>,
    start: Start,
    /// What is left of `limit`, which a reconnection does not renew.
    remaining: std::sync::atomic::AtomicU64,
    flow: String,
    /// Each processor's [`Turn`], by its identity.
    turns: Arc<Shared>,
}

#[derive(Default)]
struct Turn(Arc<Mutex<()>>);

impl Definition for ConsumeKafka {
    const INFO: Info = Info::new("ConsumeKafka", ROUTES)
        .listed(Category::Kafka, "read subscribe receive topic stream consumer")
        .needs(Kafka::NAME)
        .choices_for("topics")
        .source()
        .writes(WRITES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        let cluster = build.service::<Cluster>(Kafka::NAME, self.service.as_deref())?;
        // NiFi's users write a list with commas.
        let is_pattern = |topic: &str| topic.starts_with('^');
        let names = self.topics.iter().flat_map(|topic| topic.split(|letter| letter == ',' && !is_pattern(topic)));
        // librdkafka refuses a name that is given twice.
        let topics = Vec::from_iter(names.map(|topic| topic.trim().to_owned()).collect::<BTreeSet<_>>());
        if topics.is_empty() {
            return Err(Invalid::new("topics", "give at least one topic"));
        }
        let mut plain = topics.iter().filter(|topic| !is_pattern(topic));
        plain.try_for_each(|topic| message::check_topic(topic)).map_err(|cause| Invalid::new("topics", cause))?;

        let mut config = cluster.config(DEFAULTS, self.properties)?;
        self.group.into_iter().for_each(|group| _ = config.set("group.id", group));
        if config.get("group.id") == Some("") {
            return Err(Invalid::new("group", "a consumer group needs a name"));
        }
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
        let default_start = if matches!(config.get("auto.offset.reset"), Some("latest" | "largest" | "end")) {
            "latest"
        } else {
            "earliest"
        };
        let start =
            parse_start(self.from.as_deref().unwrap_or(default_start)).map_err(|cause| Invalid::new("from", cause))?;
        if start == Start::Earliest && default_start == "latest" {
            config.set("auto.offset.reset", "earliest");
        }
        Ok(Processor::source(Subscription {
            start,
            config,
            topics,
            remaining: self.limit.unwrap_or(u64::MAX).into(),
            flow: build.flow.into(),
            turns: build.shared.get_or_make("ConsumeKafka", Shared::default),
        }))
    }
}

fn parse_start(text: &str) -> Result<Start, String> {
    match text.trim().to_uppercase().as_str() {
        "EARLIEST" => Ok(Start::Earliest),
        "LATEST" => Ok(Start::Latest),
        time => {
            time.parse().or_else(|_| TimeZone::UTC.to_timestamp(time.parse::<DateTime>()?)).map(Start::Time).map_err(
                |_| {
                    let hint = did_you_mean(text, ["earliest", "latest"]);
                    format!("`{text}` is not `earliest`, `latest` or a time such as `2025-10-14T07:00:00Z`{hint}")
                },
            )
        }
    }
}

impl Source for Subscription {
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move {
            let expectation = Expectation::new();
            tokio::select! {
                result = self.read_on_a_thread(intake.clone(), expectation.clone()) => result,
                never = expectation.keep_awake(&*intake) => never,
            }
        })
    }

    fn has_partitions(&self) -> bool {
        true
    }
}

impl Subscription {
    async fn read_on_a_thread(self: Arc<Self>, intake: Arc<dyn Intake>, expectation: Expectation) -> Result<(), Fault> {
        let turn = self.turns.get_or_make(intake.identity(), Turn::default);
        let turn = (tokio::time::timeout(HANDOVER, turn.0.clone().lock_owned()).await, turn);
        let (runtime, (done, finished)) = (tokio::runtime::Handle::current(), oneshot::channel());
        std::thread::Builder::new().name("kafka-consume".into()).spawn(move || {
            let _runtime = runtime.enter();
            let (result, consumer) = reader::read(&self, intake, expectation);
            drop(turn);
            _ = done.send(result);
            // This blocks for as long as the brokers are away, so nothing waits for it.
            drop(consumer);
        })?;
        finished.await.unwrap_or_else(|_| Err(Fault::unavailable("the Kafka consumer stopped unexpectedly")))
    }
}
