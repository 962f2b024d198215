use millrace_sdk::prelude::*;
use serde_json::value::RawValue;

use super::{
    bins::{Format, MERGE_COUNT, RELATIONSHIPS, Rules},
    joiner::{Frame, Joiner},
};
use crate::document::{JSON, MIME_TYPE};

/// Merges JSON records into one array. An input is an object, an array of them, or JSON lines, of up to 64 MB.
/// `min_count` and `max_count` count records, and one FlowFile's records stay together.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MergeRecord {
    #[serde(flatten)]
    rules: Rules,
}

const RECORD_COUNT: &str = "record.count";

struct JsonRecords;

impl Definition for MergeRecord {
    const INFO: Info = Info::new("MergeRecord", RELATIONSHIPS)
        .listed(Category::Merge, "batch combine join aggregate array json")
        .writes(&[MERGE_COUNT, RECORD_COUNT, attr::MIME_TYPE, attr::FILENAME])
        .examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        self.rules.build(Frame::json_array(), JsonRecords)
    }
}

impl Format for JsonRecords {
    fn count(&self, file: &FlowFile) -> Result<u64, Fault> {
        each_record(&file.content, |_| Ok(()))
    }

    fn add(&self, content: &Content, joiner: &mut Joiner) -> Result<(), Fault> {
        each_record(content, |record| Ok(joiner.add(record.as_bytes())?)).map(drop)
    }

    fn describe(&self, merged: &mut FlowFile, items: u64) {
        merged.set(RECORD_COUNT, items.to_string());
        merged.set(MIME_TYPE, JSON);
    }
}

/// Gives how many there are.
fn each_record(content: &Content, mut visit: impl FnMut(&str) -> Result<(), Fault>) -> Result<u64, Fault> {
    let not_json = |error| Fault::Bad(format!("the content is not JSON: {error}"));
    let bytes = content.load(limits::in_memory(), "the limit for one input")?;
    let mut count = 0;
    for value in serde_json::Deserializer::from_slice(super::without_byte_order_mark(&bytes)).into_iter::<&RawValue>() {
        let value = value.map_err(not_json)?;
        let records = if value.get().starts_with('[') {
            serde_json::from_str(value.get()).map_err(not_json)?
        } else {
            vec![value]
        };
        for record in records {
            count += 1;
            if !record.get().starts_with('{') {
                return Err(Fault::Bad(format!("record {count} is not a JSON object")));
            }
            visit(record.get())?;
        }
    }
    Ok(count)
}

const EXAMPLES: &[Example] = &[
    example(
        "an object, an array and lines",
        "min_count: 5",
        "{\"a\":1.50} | [{\"a\":2},{\"a\":3}] | {\"a\":4}\n{\"a\":5}",
        r#"original | original | original | merged (record.count=5; merge.count=3): [{"a":1.50},{"a":2},{"a":3},{"a":4},{"a":5}]"#,
    ),
    example("not a record", "{}", "[7]", "failure: record 1 is not a JSON object"),
];
