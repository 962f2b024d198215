//! Avro's model of types, over JSON values.

mod avro_text;
mod infer;
mod short;

use std::{
    collections::HashMap,
    fmt,
    sync::{Arc, OnceLock, Weak},
};

pub use infer::Inference;
use millrace_formats::{Map, Value};
use smol_str::SmolStr;

/// What a field holds. Each variant says which [`Value`] stands for it in a record.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Null,
    Boolean,
    Int,
    Long,
    /// A number, or one of the strings `NaN`, `Infinity` and `-Infinity`.
    Float,
    /// As [`Type::Float`].
    Double,
    /// A double whose whole values are spelt `7`, not `7.0`. Avro and Parquet store it as one, with a note of that.
    Number,
    /// A number. Avro stores it in `fixed` if there is one, and else in bytes.
    Decimal {
        precision: u32,
        scale: u32,
        fixed: Option<Fixed>,
    },
    String,
    /// A string.
    Uuid,
    /// A string of Base64.
    Bytes,
    /// A string of Base64.
    Fixed(Fixed),
    /// A string such as `2025-10-14`.
    Date,
    /// A string such as `07:00:02.250`.
    Time(Unit),
    /// A string such as `2025-10-14T07:00:02.250Z`.
    Timestamp(Unit),
    /// A string such as `2025-10-14T07:00:02.250`, in no zone.
    LocalTimestamp(Unit),
    /// A string.
    Enum {
        name: SmolStr,
        symbols: Arc<[SmolStr]>,
    },
    Array(Box<Type>),
    /// An object with any keys.
    Map(Box<Type>),
    Record(Schema),
    /// A record inside its own definition.
    Recursive(Recursive),
    /// Any one of these. A type that may be null is a choice that includes [`Type::Null`].
    Choice(Vec<Type>),
}

/// How finely a time is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    #[default]
    Millis,
    Micros,
    Nanos,
}

/// The Avro property, and the key in Parquet's metadata, that tell a [`Type::Number`] from a double.
pub(crate) const PLAIN_WHOLES: &str = "millrace.plain_wholes";

#[derive(Clone, Debug, PartialEq)]
pub struct Fixed {
    pub name: SmolStr,
    pub size: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: SmolStr,
    pub ty: Type,
    /// For a record that lacks the field.
    pub default: Option<Value>,
    /// Other names by which a record may have it.
    pub aliases: Vec<SmolStr>,
}

/// A record's fields, in order. Cloning is cheap. [`Schema::parse`] reads Avro's schema text, and `Display` gives it.
#[derive(Clone, Debug)]
pub struct Schema(Arc<Record>);

#[derive(Debug)]
struct Record {
    name: SmolStr,
    fields: Vec<Field>,
    /// Made only for a record too wide to search.
    positions: OnceLock<HashMap<SmolStr, usize>>,
    /// The text that it was read from, which keeps documentation and properties for a registry.
    source: OnceLock<String>,
    listing: OnceLock<Listing>,
}

/// What a registry calls a schema.
#[derive(Debug)]
pub(crate) struct Listing {
    pub name: Option<SmolStr>,
    pub id: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Recursive {
    name: SmolStr,
    record: Arc<OnceLock<Weak<Record>>>,
}

impl Schema {
    pub(crate) const UNNAMED: &str = "record";

    pub fn new(fields: Vec<Field>) -> Self {
        Self::named(Self::UNNAMED, fields)
    }

    /// `name` includes any namespace.
    pub fn named(name: impl Into<SmolStr>, fields: Vec<Field>) -> Self {
        Self(Arc::new(Record {
            name: name.into(),
            fields,
            positions: OnceLock::new(),
            source: OnceLock::new(),
            listing: OnceLock::new(),
        }))
    }

    /// The narrowest schema that holds these records with all their digits. Every field may be null.
    pub fn infer<'a>(records: impl IntoIterator<Item = &'a Map>) -> Self {
        let mut inference = Inference::default();
        records.into_iter().for_each(|record| inference.add(record));
        inference.finish()
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn listed(self, listing: Listing) -> Self {
        self.0.listing.get_or_init(|| listing);
        self
    }

    pub(crate) fn registry_id(&self) -> Option<u32> {
        self.0.listing.get()?.id
    }

    /// Its name in a registry, or else its own.
    pub(crate) fn registry_name(&self) -> &str {
        self.0.listing.get().and_then(|listing| listing.name.as_deref()).unwrap_or(self.name())
    }

    pub fn fields(&self) -> &[Field] {
        &self.0.fields
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.position(name).map(|position| &self.0.fields[position])
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        const SEARCHED: usize = 16;
        let names = self.0.fields.iter().map(|field| &field.name);
        if self.0.fields.len() <= SEARCHED {
            return names.into_iter().position(|own| own == name);
        }
        self.0.positions.get_or_init(|| names.cloned().zip(0..).collect()).get(name).copied()
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || (self.0.name == other.0.name && self.0.fields == other.0.fields)
    }
}

impl Recursive {
    /// `None` once the outermost schema has been dropped.
    pub fn schema(&self) -> Option<Schema> {
        self.record.get()?.upgrade().map(Schema)
    }
}

impl PartialEq for Recursive {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Field {
    pub fn new(name: impl Into<SmolStr>, ty: Type) -> Self {
        Self { name: name.into(), ty, default: None, aliases: Vec::new() }
    }

    /// A field that may be null or absent.
    pub fn optional(name: impl Into<SmolStr>, ty: Type) -> Self {
        Self { default: Some(Value::Null), ..Self::new(name, ty.nullable()) }
    }
}

impl Type {
    pub fn decimal(precision: u32, scale: u32) -> Self {
        Self::Decimal { precision, scale, fixed: None }
    }

    #[must_use]
    pub fn nullable(self) -> Self {
        match self {
            _ if self.is_nullable() => self,
            Self::Choice(choices) => Self::Choice([Self::Null].into_iter().chain(choices).collect()),
            other => Self::Choice(vec![Self::Null, other]),
        }
    }

    pub fn is_nullable(&self) -> bool {
        self.choices().iter().any(|choice| matches!(choice, Self::Null))
    }

    /// For a choice of null and one other type, that type. Any other gives itself.
    pub fn non_null(&self) -> &Self {
        match self.choices() {
            [only] | [Self::Null, only] | [only, Self::Null] => only,
            _ => self,
        }
    }

    /// The members of a choice, or else this type alone.
    pub fn choices(&self) -> &[Self] {
        if let Self::Choice(choices) = self { choices } else { std::slice::from_ref(self) }
    }

    /// The fields of a record, recursive or not.
    pub fn as_record(&self) -> Option<Schema> {
        match self {
            Self::Record(schema) => Some(schema.clone()),
            Self::Recursive(recursive) => recursive.schema(),
            _ => None,
        }
    }

    pub fn is_temporal(&self) -> bool {
        matches!(self, Self::Date | Self::Time(_) | Self::Timestamp(_) | Self::LocalTimestamp(_))
    }
}

/// For messages: "a long", "a date".
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.non_null() {
            Self::Null => "null",
            Self::Boolean => "a boolean",
            Self::Int => "an int",
            Self::Long => "a long",
            Self::Float => "a float",
            Self::Double | Self::Number => "a double",
            Self::Decimal { precision, scale, .. } => return write!(f, "a decimal({precision}, {scale})"),
            Self::String => "a string",
            Self::Uuid => "a UUID",
            Self::Bytes => "bytes in Base64",
            Self::Fixed(fixed) => return write!(f, "{} bytes in Base64", fixed.size),
            Self::Date => "a date",
            Self::Time(unit) => return write!(f, "a time of day in {unit}"),
            Self::Timestamp(unit) | Self::LocalTimestamp(unit) => return write!(f, "a timestamp in {unit}"),
            Self::Enum { symbols, .. } => return write!(f, "one of {}", symbols.join(", ")),
            Self::Array(_) => "an array",
            Self::Map(_) => "a map",
            Self::Record(_) | Self::Recursive(_) => "a record",
            Self::Choice(choices) => {
                return f.write_str(&choices.iter().map(Self::to_string).collect::<Vec<_>>().join(" or "));
            }
        })
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["millis", "micros", "nanos"][*self as usize])
    }
}
