//! Opens a FlowFile as a stream of records.

pub mod detect;
mod held;
mod json;
mod records;

use millrace_sdk::prelude::*;
pub use records::{Place, Records};

use crate::{
    Coercion, Format, Layout, Schema,
    avro::{self, read::Schemas},
    csv,
    layout::Framing,
    parquet,
    registry::SchemaRegistry,
    row::Row,
    settings::{LastSchema, ReaderOptions, SchemaSource},
    time::TimeFormats,
    xml,
};

/// The most bytes that one record may take in any format.
pub const MAX_RECORD_MIB: usize = 32;

/// What a `reader` setting builds into. Cloning is cheap.
#[derive(Clone)]
pub struct Reader(Arc<Compiled>);

struct Compiled {
    options: ReaderOptions,
    schema: SchemaSource,
    coercion: Coercion,
    registry: Option<Arc<SchemaRegistry>>,
    json: json::Options,
    csv: csv::read::Options,
    /// That of the last Avro file.
    embedded: LastSchema,
}

/// One format's records, as they are written.
pub trait Source: Send {
    fn next(&mut self) -> Result<Option<Row<'_>>, Fault>;

    /// The same records, from the start.
    fn again(&self) -> Result<Box<dyn Source>, Fault>;

    /// The line on which the last record starts.
    fn line(&self) -> Option<u64> {
        None
    }

    /// The schema that the content carries.
    fn embedded(&self) -> Option<Schema> {
        None
    }

    /// The fields that are known even with no records.
    fn outline(&self) -> Option<Schema> {
        None
    }
}

pub type Opened = (Box<dyn Source>, Layout);

impl Reader {
    pub(crate) fn new(options: ReaderOptions, build: &mut Build) -> Result<Self, Invalid> {
        options.check()?;
        let schema = options.schema.build(build)?;
        let needs_registry = options.framing == Some(Framing::Confluent) || options.schema.names_a_registry();
        let may_use_registry = options.format == Some(Format::Avro) && options.framing.is_none();
        let registry = match (needs_registry || may_use_registry).then(|| options.schema.registry(build)) {
            Some(Err(invalid)) if needs_registry => return Err(invalid),
            registry => registry.and_then(Result::ok),
        };
        let coercion = Coercion {
            other_fields: options.other_fields.unwrap_or_default(),
            allows_null: options.allow_nulls,
            times: options.times.compile()?,
            ..Coercion::default()
        };
        let (json, csv) = (json::Options::new(&options)?, csv::read::Options::new(&options)?);
        Ok(Self(Arc::new(Compiled { options, schema, coercion, registry, json, csv, embedded: LastSchema::default() })))
    }

    pub fn open(&self, file: &FlowFile) -> Result<Records, Fault> {
        self.open_source(file, None, self.0.options.allow_nulls)?.conformed(file.content.len())
    }

    /// Gives records as they are written, without converting them. `schema` takes the place of the reader's own.
    pub(crate) fn open_unchecked(&self, file: &FlowFile, schema: Option<Schema>) -> Result<Records, Fault> {
        self.open_source(file, schema, true)
    }

    fn open_source(&self, file: &FlowFile, schema: Option<Schema>, allows_short_rows: bool) -> Result<Records, Fault> {
        let Compiled { options, registry, embedded, .. } = &*self.0;
        let own = self.0.schema.get(file)?;
        let (content, given) = (&file.content, schema.as_ref().or(own.as_ref()));
        let opened = match self.format_of(file)? {
            format @ (Format::Json | Format::Jsonl) => json::open(self, file, format)?,
            Format::Csv => csv::read::open(content, options, &self.0.csv, own.as_ref().or(given), allows_short_rows)?,
            Format::Xml => xml::read::open(content, options, given)?,
            Format::Avro => {
                let schemas = Schemas { given: own.as_ref().or(given), registry: registry.as_deref(), last: embedded };
                avro::read::open(content, options.framing, schemas)?
            }
            Format::Parquet => parquet::read::open(content)?,
        };
        Ok(Records::new(self.clone(), opened, schema.or(own)))
    }

    /// The format that it is set to read, or else the one that the content shows.
    pub fn format_of(&self, file: &FlowFile) -> Result<Format, Fault> {
        self.0.options.format.map_or_else(|| detect::format(file, &self.0.options), Ok)
    }

    pub(crate) fn times(&self) -> &TimeFormats {
        &self.0.coercion.times
    }

    /// Whether opening even a small FlowFile may wait, for a schema registry.
    pub fn blocks(&self) -> bool {
        self.0.schema.blocks() || self.0.registry.as_ref().is_some_and(|registry| registry.is_remote())
    }
}

pub fn fault(error: millrace_formats::Error) -> Fault {
    match error {
        millrace_formats::Error::Io(error) => error.into(),
        error => Fault::bad(error),
    }
}
