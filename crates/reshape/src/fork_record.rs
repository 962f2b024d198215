use std::mem;

use millrace_records::{Map, Reader, ReaderSetting, RecordWriter, Value, WRITES, Writer, WriterSetting};
use millrace_sdk::prelude::*;

use crate::{PathSetting, Place, Subject};

/// Makes a record of each element of the arrays inside records. They all leave in one FlowFile.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ForkRecord {
    /// RecordPaths of arrays, such as `/orders[*]/items`. Whatever else they select gives no records.
    paths: Vec<PathSetting>,
    /// What each new record holds.
    #[serde(default)]
    mode: Mode,
    #[serde(default)]
    reader: ReaderSetting,
    #[serde(default)]
    writer: WriterSetting,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    /// The whole record, with that one element left in the array. This is the default.
    #[default]
    Split,
    /// The element, if it is an object.
    Extract,
    /// As `extract`, with the fields of the objects around it where its own are missing or null.
    ExtractWithParents,
}

routes! {
    /// The new records.
    Fork = "fork",
    /// The input.
    Original = "original",
}

struct Forker {
    paths: Vec<PathSetting>,
    mode: Mode,
    reader: Reader,
    writer: Writer,
}

impl Definition for ForkRecord {
    const INFO: Info = Info::new("ForkRecord", ROUTES)
        .listed(Category::Records, "explode unnest flatten array rows recordpath")
        .writes(WRITES)
        .examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        if self.paths.is_empty() {
            return Err(Invalid::new("paths", "give at least one RecordPath"));
        }
        let (reader, writer) = (self.reader.build(build)?, self.writer.build(build)?);
        Ok(Processor::transform(Forker { paths: self.paths, mode: self.mode, reader, writer }))
    }
}

impl Transform for Forker {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let paths: Vec<_> = self.paths.iter().map(|path| path.resolve(file)).collect::<Result<_, _>>()?;
        let mut records = self.reader.open(file)?;
        let mut output = self.writer.changed(file, &mut records)?.listed().start(out.spool())?;
        let schema = records.declared_schema();
        while let Some(mut record) = records.next_record()? {
            let forked = paths.iter().try_for_each(|path| {
                let places = path.places(Subject { record: &record, schema: schema.as_ref() })?;
                places.iter().try_for_each(|place| self.fork(&mut record, place, &mut output))
            });
            forked.map_err(|fault| records.locate(fault))?;
        }
        out.send(Route::Fork, output.finish()?.child_of(file));
        Ok(out.forward(Route::Original, file))
    }

    fn blocks(&self) -> bool {
        self.reader.blocks() || self.writer.blocks()
    }
}

impl Forker {
    fn fork(&self, record: &mut Map, place: &Place, output: &mut RecordWriter) -> Result<(), Fault> {
        let Some(mut elements) = array_at(record, place).map(mem::take) else { return Ok(()) };
        let inherited =
            if self.mode == Mode::ExtractWithParents { parents_fields(record, place) } else { Map::default() };
        for element in &mut elements {
            match (self.mode, &*element) {
                // The element is lent, not copied, and a later path may need it again.
                (Mode::Split, _) => {
                    array_at(record, place).expect("it was there").push(mem::take(element));
                    output.write(record)?;
                    *element = array_at(record, place).and_then(Vec::pop).expect("it was just added");
                }
                (Mode::Extract, Value::Object(own)) => output.write(own)?,
                (Mode::ExtractWithParents, Value::Object(own)) => {
                    let mut fields = own.clone();
                    fill(&mut fields, inherited.iter());
                    output.write(&fields)?;
                }
                _ => {}
            }
        }
        Ok(place.set(record, elements.into())?)
    }
}

fn array_at<'a>(record: &'a mut Map, place: &Place) -> Option<&'a mut Vec<Value>> {
    if let Value::Array(elements) = place.get_mut(record)? { Some(elements) } else { None }
}

/// The fields of the objects around `place`, nearest first, without those that lead to it.
fn parents_fields(record: &Map, place: &Place) -> Map {
    let (mut inherited, mut child) = (Map::default(), place.clone());
    while let Some(parent) = child.parent() {
        let fields = if parent.is_root() { Some(record) } else { parent.get(record).and_then(Value::as_object) };
        fill(&mut inherited, fields.into_iter().flatten().filter(|(name, _)| *name != child.name()));
        child = parent;
    }
    inherited
}

fn fill<'a>(fields: &mut Map, others: impl Iterator<Item = (&'a Text, &'a Value)>) {
    for (name, value) in others {
        if let empty @ Value::Null = fields.entry(name.clone()).or_default() {
            *empty = value.clone();
        }
    }
}

const EXAMPLES: &[Example] = &[
    example(
        "one element each",
        "paths: /legs",
        r#"{"id":7,"legs":[1,2]}"#,
        r#"fork (record.count=2): [{"id":7,"legs":[1]},{"id":7,"legs":[2]}] | original"#,
    ),
    example(
        "two arrays, each in turn",
        "paths: [/a, /b]",
        r#"{"a":[1,2],"b":[3]}"#,
        r#"fork: [{"a":[1],"b":[3]},{"a":[2],"b":[3]},{"a":[1,2],"b":[3]}] | original"#,
    ),
    example(
        "flat rows",
        "{paths: '/trips[*]/legs', mode: extract_with_parents}",
        r#"{"day":3,"id":0,"trips":[{"id":7,"legs":[{"to":"Bray"},{"to":"Tara","day":4}]}]}"#,
        r#"fork: [{"to":"Bray","id":7,"day":3},{"to":"Tara","day":4,"id":7}] | original"#,
    ),
];
