//! Sends a batch's puts, deletes and clears, in order.

use std::borrow::Cow;

use millrace_formats::Value;
use millrace_kafka::{Outgoing, Producer};
use millrace_sdk::prelude::*;
use tokio::time::sleep;

use super::destination::{Destination, Finder};
use crate::{AVRO_HEADER, Action, FORMAT_HEADER, Schema, Writer};

/// Gives a clear a millisecond of its own, by which a reader can order it against the other partitions.
const CLEARANCE: Duration = Duration::from_millis(2);

pub struct Publisher {
    pub finder: Finder,
    pub producer: Producer,
    pub writer: Writer,
    pub id: Option<Expr>,
    pub max_input: ByteSize,
}

struct Encoded {
    action: Action,
    id: String,
    value: Option<Vec<u8>>,
}

impl Publisher {
    /// With no `schema`, a put is checked as far as it can be, and has no value.
    fn encode(&self, file: &FlowFile, schema: Option<&Schema>) -> Result<Encoded, Fault> {
        let action = action_of(file)?;
        if action != Action::Put && !file.content.is_empty() {
            let cause = format!("`feature.action` is `{}`, yet there is content; a change needs `put`", action.name());
            return Err(Fault::Bad(cause));
        }
        if action == Action::Clear {
            return Ok(Encoded { action, id: String::new(), value: Some(Vec::new()) });
        }
        let feature = (action == Action::Put).then(|| self.feature(file)).transpose()?;
        let id = match (&self.id, feature.as_ref().and_then(|feature| feature.get("id"))) {
            (Some(id), _) => id.evaluate(file)?,
            (None, Some(id @ (Value::String(_) | Value::Number(_)))) => id.text(),
            (None, None | Some(Value::Null)) => Cow::default(),
            (None, Some(other)) => return Err(Fault::Bad(format!("the feature's `id` is {}", other.kind()))),
        };
        // A delete has no content, so often none of the attributes that `id` is made of.
        let may_fall_back = self.id.is_none() || action == Action::Delete;
        let attribute = || file.get_written(attr::FEATURE_ID).or_else(|| file.get_written(attr::KAFKA_KEY));
        let id = if id.is_empty() && may_fall_back { attribute().unwrap_or_default() } else { id }.into_owned();
        if id.is_empty() {
            return Err(Fault::bad("the feature has no id, and to GeoMesa an empty one means every feature"));
        }
        let value = feature.zip(schema).map(|(feature, schema)| self.writer.write(schema, &feature));
        Ok(Encoded { action, id, value: value.transpose().map_err(Fault::Bad)? })
    }

    fn feature(&self, file: &FlowFile) -> Result<Value, Fault> {
        let feature = Value::parse(&file.content.load(self.max_input, "max_input")?).map_err(Fault::bad)?;
        let is_feature =
            feature.get("type").and_then(Value::as_str).is_some_and(|name| name.eq_ignore_ascii_case("Feature"));
        if is_feature { Ok(feature) } else { Err(Fault::bad("the content is not a GeoJSON Feature")) }
    }

    fn message<'a>(&self, file: &FlowFile, to: &'a Destination) -> Result<Outgoing<'a>, Fault> {
        let Encoded { id, value, .. } = self.encode(file, Some(&to.schema))?;
        Ok(Outgoing {
            topic: to.topic.as_str().into(),
            partition: to.partition(&id),
            key: Some(id.into_bytes().into()),
            payload: value.map(Cow::from),
            headers: vec![(FORMAT_HEADER.into(), Some(vec![AVRO_HEADER]))],
        })
    }

    async fn deliver(&self, files: &[&FlowFile]) -> Vec<(usize, Fault)> {
        let hold_from =
            |start: usize, fault: Fault| (start..files.len()).map(move |position| (position, fault.clone()));
        let to = match self.finder.find(&self.producer).await {
            Ok(destination) => destination,
            Err(fault) => return hold_from(0, fault).collect(),
        };
        // Partitions are written side by side, so a clear goes alone, once all before it has arrived.
        let goes_alone = |file: &FlowFile| to.partitions > 1 && action_of(file) == Ok(Action::Clear);
        let (mut faults, mut start) = (Vec::new(), 0);
        for run in Vec::from_iter(files.chunk_by(|one, next| !goes_alone(one) && !goes_alone(next))) {
            let keep_clear = async || {
                if goes_alone(run[0]) {
                    sleep(CLEARANCE).await
                }
            };
            keep_clear().await;
            let refused = self.producer.send(run.len(), |position| self.message(run[position], &to)).await;
            keep_clear().await;
            let passing = refused.iter().map(|(_, fault)| fault).find(|fault| !matches!(fault, Fault::Bad(_))).cloned();
            faults.extend(refused.into_iter().map(|(position, fault)| (start + position, fault)));
            start += run.len();
            if let Some(fault) = passing {
                faults.extend(hold_from(start, fault));
                break;
            }
        }
        faults
    }
}

fn action_of(file: &FlowFile) -> Result<Action, Fault> {
    let is_tombstone =
        || file.content.is_empty() && file.get_written(attr::KAFKA_TOMBSTONE).is_some_and(|flag| flag == "true");
    match file.get_written(attr::FEATURE_ACTION).filter(|name| !name.is_empty()) {
        Some(name) => Action::named(&name)
            .ok_or_else(|| Fault::Bad(format!("`feature.action` is `{name:.40}`, not `put`, `delete` or `clear`"))),
        None => Ok(if is_tombstone() { Action::Delete } else { Action::Put }),
    }
}

impl Sink for Publisher {
    fn warm_up(&self) {
        self.producer.connect();
    }

    /// Shows the Feature, since its Avro would tell a person nothing.
    fn preview(&self, file: &FlowFile) -> Result<FlowFile, Fault> {
        let Finder { address, schema, .. } = &self.finder;
        let Encoded { action, id, .. } = self.encode(file, schema.as_deref())?;
        let mut preview = FlowFile::new(file.content.clone()).with(attr::FEATURE_ACTION, action.name());
        if action != Action::Clear {
            preview.set(attr::FEATURE_ID, id);
        }
        if let Some(Ok(topic)) = schema.as_ref().map(|schema| address.topic(schema)) {
            preview.set("kafka.topic", topic);
        }
        Ok(preview)
    }

    fn send<'a>(&'a self, files: &'a [&'a FlowFile]) -> BoxFuture<'a, Vec<(usize, Fault)>> {
        Box::pin(self.deliver(files))
    }

    fn trouble(&self) -> Option<String> {
        self.producer.trouble()
    }

    fn lingers(&self) -> bool {
        true
    }

    fn recipient(&self) -> BoxFuture<'_, Result<Recipient, Fault>> {
        Box::pin(self.producer.recipient())
    }
}
