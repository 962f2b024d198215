use millrace_sdk::prelude::*;

use super::{SchemaOptions, check_suits};
use crate::{Format, OtherFields, layout::Framing, time::TimeOptions};

/// Options for reading records, which processors share by naming this service as their `reader`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReaderOptions {
    /// By default it is known from the content.
    pub format: Option<Format>,
    #[serde(flatten)]
    pub schema: SchemaOptions,
    /// What becomes of a field that the given schema lacks. By default it is kept.
    pub other_fields: Option<OtherFields>,
    /// Lets any field be null or missing, whatever the schema says, and lets a row of CSV be short.
    #[serde(default)]
    pub allow_nulls: bool,
    /// CSV and XML: how text becomes numbers and booleans where no schema says. By default `by_field`.
    pub types: Option<Typing>,
    #[serde(flatten)]
    pub times: TimeOptions,
    /// JSON: where the records are, such as `$.items`.
    pub path: Option<JsonPath>,
    /// JSON: in place of `path`, the name of the first field, at any depth, that holds the records.
    pub find: Option<String>,
    /// JSON: makes each record of these fields, each found by a path within it.
    pub select: Option<IndexMap<String, JsonPath>>,
    /// CSV: one character, or `tab`. By default whichever of `,`, `;`, tab and `|` the file uses.
    pub separator: Option<String>,
    /// CSV: by default `"`. Empty for none.
    pub quote: Option<String>,
    /// CSV: a character, such as `\`, that makes the next one plain text.
    pub escape: Option<String>,
    /// CSV: lines that start with this character are skipped.
    pub comment: Option<String>,
    /// CSV: whether the first row names the columns, as it does by default. If not, the schema's fields do, or else
    /// they are `column_1` and so on.
    pub header: Option<bool>,
    /// CSV: how many lines come before the header, or before the first row if there is none. By default a title above
    /// the header is skipped.
    pub skip_lines: Option<u32>,
    /// CSV: removes spaces around each value. By default it does if the header has a space after each separator.
    pub trim: Option<bool>,
    /// CSV: reads a row of nothing but separators as a record of nulls. By default it is skipped.
    #[serde(default)]
    pub keep_empty_rows: bool,
    /// CSV: what becomes of a row of units or more headings under the header, and of subtotals and totals. By default the
    /// FlowFile fails, where `types` is `by_field` and some column has no given type.
    pub units_and_totals: Option<Asides>,
    /// CSV: values that mean null, such as `NA`. An empty value with no quotes always does.
    #[serde(default)]
    pub null_texts: Vec<String>,
    /// CSV: such as `windows-1252`. By default UTF-8, or what a byte-order mark says.
    pub encoding: Option<String>,
    /// XML: the name of the elements that are records, at any depth.
    pub element: Option<String>,
    /// XML: which elements are records. By default the root's children if they are alike, and else the root.
    pub level: Option<Level>,
    /// XML: what the name of an attribute's field starts with. By default `@`.
    pub attribute_prefix: Option<String>,
    /// XML: the field for text beside attributes or children. By default `#text`.
    pub text_field: Option<String>,
    /// XML: leaves out attributes.
    #[serde(default)]
    pub skip_attributes: bool,
    /// XML: reads `geo:lat` as `lat`.
    #[serde(default)]
    pub strip_prefixes: bool,
    /// Avro: by default a container file is known by its first bytes. Other content is `bare` if a schema is given, and
    /// else `confluent`.
    pub framing: Option<Framing>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Typing {
    /// A field is a number only if all its values are, so `00420` keeps `10115` text too.
    #[default]
    ByField,
    /// Each value is judged alone, as in NiFi.
    ByValue,
    /// Everything stays text.
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Asides {
    /// The FlowFile fails, and the cause names the line.
    Fail,
    /// Such rows are left out.
    Skip,
    /// Every row is a record, as in NiFi.
    Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// The whole document is one record.
    Root,
    /// Each child of the root is a record.
    Children,
}

impl ReaderOptions {
    pub fn check(&self) -> Result<(), Invalid> {
        use Format::*;
        check_suits(
            self.format,
            &[
                ("types", self.types.is_some(), &[Csv, Xml]),
                ("path", self.path.is_some(), &[Json, Jsonl]),
                ("find", self.find.is_some(), &[Json, Jsonl]),
                ("select", self.select.is_some(), &[Json, Jsonl]),
                ("separator", self.separator.is_some(), &[Csv]),
                ("quote", self.quote.is_some(), &[Csv]),
                ("escape", self.escape.is_some(), &[Csv]),
                ("comment", self.comment.is_some(), &[Csv]),
                ("header", self.header.is_some(), &[Csv]),
                ("skip_lines", self.skip_lines.is_some(), &[Csv]),
                ("trim", self.trim.is_some(), &[Csv]),
                ("keep_empty_rows", self.keep_empty_rows, &[Csv]),
                ("units_and_totals", self.units_and_totals.is_some(), &[Csv]),
                ("null_texts", !self.null_texts.is_empty(), &[Csv]),
                ("encoding", self.encoding.is_some(), &[Csv]),
                ("element", self.element.is_some(), &[Xml]),
                ("level", self.level.is_some(), &[Xml]),
                ("attribute_prefix", self.attribute_prefix.is_some(), &[Xml]),
                ("text_field", self.text_field.is_some(), &[Xml]),
                ("skip_attributes", self.skip_attributes, &[Xml]),
                ("strip_prefixes", self.strip_prefixes, &[Xml]),
                ("framing", self.framing.is_some(), &[Avro]),
            ],
        )
    }
}

impl From<Option<Format>> for ReaderOptions {
    fn from(format: Option<Format>) -> Self {
        Self { format, ..Self::default() }
    }
}

impl ServiceDefinition for ReaderOptions {
    const NAME: &'static str = "RecordReader";
    type Service = Self;

    /// Each processor builds its own reader, since only then is any registry sure to be built.
    fn build(self, _: &mut Build) -> Result<Arc<Self>, Invalid> {
        self.check().map(|()| Arc::new(self))
    }
}
