mod many;
mod native;
mod producer;
mod split;
mod topic_limits;
mod waves;

use std::{borrow::Cow, mem::take};

use millrace_records::{ReaderSetting, WriterSetting};
use millrace_sdk::prelude::*;
use rdkafka::ClientConfig;
use serde::Serialize;

pub use self::producer::{Outgoing, Producer, Transaction};
use self::{
    many::Many,
    split::{Splitter, Unwrap},
};
use crate::{
    message,
    service::{Cluster, Kafka, Properties},
};

/// Sends each FlowFile's content to Kafka, idempotently and with `acks=all`. A key goes to the partition that a Java
/// producer would choose. While the brokers are away it keeps its input, in order. An empty FlowFile with
/// `kafka.tombstone` set to `true` is a tombstone.
///
/// With a `reader`, `writer` or `key_field`, each record is a message. If one cannot be read or written, none is sent.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PublishKafka {
    /// The `Kafka` service, if the flow has more than one.
    service: Option<String>,
    /// The topic.
    topic: Expr,
    /// The message's key, where empty means none. By default the consumed message's.
    key: Option<Expr>,
    /// The key is written in hexadecimal, and its bytes are sent.
    #[serde(default)]
    hex_key: bool,
    #[serde(default)]
    reader: ReaderSetting,
    #[serde(default)]
    writer: WriterSetting,
    /// The top-level field that has each record's key, in place of `key`. A record without it has no key.
    key_field: Option<Expr>,
    /// Takes each record for a whole message, as `ConsumeKafka`'s `envelope: wrapper` writes it.
    unwrap: Option<Unwrap>,
    /// Cuts the content into a message at each of these, such as `"\n"`. Empty ones are left out.
    demarcator: Option<Expr>,
    /// Adds the attributes whose whole name matches as headers.
    header_attributes: Option<Pattern>,
    /// Headers to add. They replace consumed headers of the same name.
    #[serde(default)]
    headers: IndexMap<String, Expr>,
    /// Leaves out the consumed message's headers, which are otherwise passed on.
    #[serde(default)]
    drop_consumed_headers: bool,
    /// How batches are compressed. By default they are not.
    compression: Option<Compression>,
    /// Any librdkafka properties, over the service's. `message.max.bytes` (1,000,000) is the largest message.
    #[serde(default)]
    properties: Properties,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Compression {
    None,
    Gzip,
    Snappy,
    Lz4,
    Zstd,
}

routes! {
    /// The brokers have the message.
    Success = "success",
}

const DEFAULTS: &[(&str, &str)] = &[
    ("enable.idempotence", "true"),
    ("acks", "all"),
    ("partitioner", "murmur2_random"),
    // A message that timed out and was sent again would fall behind later ones, or arrive twice.
    ("message.timeout.ms", "0"),
    // A topic that does not exist is reported after this long.
    ("topic.metadata.propagation.max.ms", "5000"),
];

/// With batches of up to 512 kB, this also bounds what librdkafka holds.
const BATCHES_IN_FLIGHT: usize = 4;

/// Settings for a [`Producer`], with a processor's `own` properties.
pub fn producer_config(cluster: &Cluster, own: Properties) -> Result<ClientConfig, Invalid> {
    cluster.config(DEFAULTS, own)
}

struct Publisher {
    settings: PublishKafka,
    producer: Producer,
}

impl Definition for PublishKafka {
    const INFO: Info = Info::new("PublishKafka", ROUTES)
        .listed(Category::Kafka, "send write produce topic stream producer")
        .needs(Kafka::NAME)
        .choices_for("topic")
        .sink()
        .examples(EXAMPLES);

    fn build(mut self, build: &mut Build) -> Result<Processor, Invalid> {
        let fixed_topic = self.topic.as_constant();
        fixed_topic.map_or(Ok(()), message::check_topic).map_err(|cause| Invalid::new("topic", cause))?;
        let cluster = build.service::<Cluster>(Kafka::NAME, self.service.as_deref())?;
        let mut config = producer_config(&cluster, take(&mut self.properties))?;
        if let Some(compression) = &self.compression {
            config.set("compression.type", serde_json::json!(compression).as_str().unwrap_or_default());
        }
        let producer = Producer::new(config, fixed_topic.is_some() && self.unwrap != Some(Unwrap::MessageAndPlace));
        let (splitter, publisher) = (self.take_splitter(build)?, Publisher { producer, settings: self });
        Ok(match splitter {
            Some(splitter) => Processor::sink(Many { publisher, splitter: splitter.into() }),
            None => Processor::sink(publisher),
        })
    }
}

impl PublishKafka {
    fn take_splitter(&mut self, build: &mut Build) -> Result<Option<Splitter>, Invalid> {
        let (reader, writer, key_field) = (take(&mut self.reader), take(&mut self.writer), self.key_field.take());
        if key_field.is_some() && self.key.is_some() {
            return Err(Invalid::new("key_field", "give `key` or `key_field`, not both"));
        }
        let unwrap = self.unwrap;
        if unwrap.is_some() && (key_field.is_some() || self.key.is_some()) {
            return Err(Invalid::new("unwrap", "each record has its own `key`, so leave out `key` and `key_field`"));
        }
        let is_whole = reader.is_default() && writer.is_default() && key_field.is_none() && unwrap.is_none();
        Ok(match (is_whole, self.demarcator.take()) {
            (true, demarcator) => demarcator.map(Splitter::Demarcator),
            (false, None) => Some(Splitter::Records {
                reader: reader.build(build)?,
                writer: writer.build(build)?,
                key_field,
                unwrap,
            }),
            (false, Some(_)) => return Err(Invalid::new("demarcator", "does not go with records")),
        })
    }
}

impl Publisher {
    /// A message with all but its payload.
    #[inline]
    fn address<'a>(&'a self, file: &'a FlowFile) -> Result<Outgoing<'a>, Fault> {
        let settings = &self.settings;
        let topic = settings.topic.evaluate(file)?;
        if settings.topic.as_constant().is_none() {
            message::check_topic(&topic).map_err(Fault::Bad)?;
        }
        let mut key = match &settings.key {
            Some(key) => Some(message::into_bytes(key.evaluate(file)?)).filter(|key| !key.is_empty()),
            None => message::key_of(file)?,
        };
        if let Some(key) = key.as_mut().filter(|_| settings.hex_key) {
            *key =
                hex::decode(&*key).map_err(|error| Fault::Bad(format!("the key is not hexadecimal: {error}")))?.into();
        }
        let mut headers = if settings.drop_consumed_headers { Vec::new() } else { message::headers_of(file)? };
        if let Some(pattern) = &settings.header_attributes {
            add_attributes(&mut headers, pattern, file)?;
        }
        headers.retain(|(name, _)| !settings.headers.contains_key(name));
        for (name, value) in &settings.headers {
            headers.push((name.clone(), Some(value.evaluate(file)?.into_owned().into_bytes())));
        }
        Ok(Outgoing { topic, key, payload: None, headers, partition: None })
    }

    fn prepare<'a>(&'a self, file: &'a FlowFile) -> Result<Outgoing<'a>, Fault> {
        let mut message = self.address(file)?;
        if !is_tombstone(file) {
            message.payload = Some(match file.content.in_memory() {
                Some(bytes) if file.content.len() <= self.producer.largest().0 => Cow::from(&bytes[..]),
                _ => Vec::from(file.content.load(self.producer.largest(), "message.max.bytes")?).into(),
            });
        }
        Ok(message)
    }
}

#[inline]
fn is_tombstone(file: &FlowFile) -> bool {
    file.content.is_empty() && file.get_written(message::TOMBSTONE).is_some_and(|flag| flag == "true")
}

/// The attributes that hold consumed headers are left out, or each pass through a topic would nest them deeper.
fn add_attributes(headers: &mut Vec<message::Header>, pattern: &Pattern, file: &FlowFile) -> Result<(), Fault> {
    for (name, value) in file.attributes() {
        if name != message::HEADERS && !name.starts_with(message::HEADER_PREFIX) && pattern.matches(&name)? {
            headers.retain(|(other, _)| *other != name);
            headers.push((name.into(), Some(value.as_bytes().into())));
        }
    }
    Ok(())
}

fn preview(message: &Outgoing, content: Content) -> FlowFile {
    let mut preview = FlowFile::new(content).with(message::TOPIC, &message.topic);
    match message.key.as_deref().map(|key| (str::from_utf8(key), key)) {
        Some((Ok(text), _)) => preview.set(message::KEY, text),
        Some((Err(_), bytes)) => preview.set(message::KEY_BASE64, message::base64(bytes)),
        None => {}
    }
    if !message.headers.is_empty() {
        preview.set(message::HEADERS, message::headers_to_json(&message.headers));
    }
    preview
}

impl Sink for Publisher {
    fn warm_up(&self) {
        self.producer.connect();
    }

    fn preview(&self, file: &FlowFile) -> Result<FlowFile, Fault> {
        let shown = preview(&self.prepare(file)?, file.content.clone());
        Ok(if is_tombstone(file) { shown.with(message::TOMBSTONE, "true") } else { shown })
    }

    fn send<'a>(&'a self, files: &'a [&'a FlowFile]) -> BoxFuture<'a, Vec<(usize, Fault)>> {
        Box::pin(self.producer.send(files.len(), |position| self.prepare(files[position])))
    }

    fn trouble(&self) -> Option<String> {
        self.producer.trouble()
    }

    fn concurrency(&self) -> usize {
        BATCHES_IN_FLIGHT
    }

    fn lingers(&self) -> bool {
        true
    }

    fn recipient(&self) -> BoxFuture<'_, Result<Recipient, Fault>> {
        Box::pin(self.producer.recipient())
    }
}

const EXAMPLES: &[Example] = &[
    example(
        "a key from an attribute",
        "{topic: trains, key: '${code:trim()}'}",
        "(code=E109) a",
        "sends (kafka.topic=trains; kafka.key=E109): a",
    ),
    example("the consumed message's key", "topic: copy", "(kafka.key=bus-7) a", "sends (kafka.key=bus-7): a"),
    example(
        "a topic from data",
        "topic: 'fixes.${city}'",
        "(city=New York) a",
        "failure: `fixes.New York` is not a topic name",
    ),
    example("a header", "{topic: t, headers: {h: '${a}'}}", "(a=1) x", r#"sends (kafka.headers=[["h","1"]]): x"#),
    example(
        "a message for each record",
        "{topic: t, writer: json, key_field: zip}",
        "zip,n\n00420,1\n10115,2",
        "sends (kafka.key=00420): {\"zip\":\"00420\",\"n\":1}\n{\"zip\":\"10115\",\"n\":2}",
    ),
    example("a message for each part", "{topic: t, demarcator: '--'}", "a-b----c--", "sends: a-b\nc"),
    example(
        "attributes as headers, and a key in hexadecimal",
        "{topic: t, header_attributes: 'trace.*', key: '6869', hex_key: true}",
        "(trace.id=7; other=8) x",
        r#"sends (kafka.key=hi; kafka.headers=[["trace.id","7"]]): x"#,
    ),
    rejected("an unsafe property", "{topic: t, properties: {acks: 1}}", "acknowledged before it is safe"),
];
