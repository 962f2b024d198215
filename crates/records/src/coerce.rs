//! Whether a value is of a type, and converting it to one. Nothing is rounded or cut short.

use std::{fmt, mem};

use millrace_formats::{Map, Number, Value};
use millrace_sdk::prelude::{Deserialize, Fault, JsonSchema};

use crate::{
    Schema, Type, Unit,
    digits::{self, Float},
    scalar,
    time::{self, TimeFormats},
};

/// Why a value cannot be of a type. `Display` gives "field `a.b[2]`: `x` is not a long".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unfit {
    /// Empty for the value as a whole.
    pub field: String,
    pub cause: String,
}

impl Unfit {
    pub fn new(cause: impl fmt::Display) -> Self {
        Self { field: String::new(), cause: cause.to_string() }
    }

    pub(crate) fn not_a(ty: &Type, text: &str) -> Self {
        Self::new(format!("`{text:.60}` is not {ty}"))
    }

    pub(crate) fn unknown(name: &str) -> Self {
        Self::new("the schema has no such field").within(name)
    }

    /// Says that the value was found in the field `name`.
    #[must_use]
    pub fn within(self, name: &str) -> Self {
        let dot = if self.field.is_empty() || self.field.starts_with('[') { "" } else { "." };
        Self { field: format!("{name}{dot}{}", self.field), ..self }
    }

    pub(crate) fn at_index(self, index: usize) -> Self {
        self.within(&format!("[{index}]"))
    }
}

impl fmt::Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.field.is_empty() {
            f.write_str(&self.cause)
        } else {
            write!(f, "field `{}`: {}", self.field, self.cause)
        }
    }
}

impl std::error::Error for Unfit {}

impl From<Unfit> for Fault {
    fn from(unfit: Unfit) -> Self {
        Self::bad(unfit)
    }
}

/// What becomes of a field that the schema lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OtherFields {
    /// It stays, with the type that its values need.
    #[default]
    Keep,
    /// It is left out.
    Drop,
    /// The record is refused.
    Fail,
}

impl Type {
    /// Whether `value` is of this type as it stands, with every digit.
    pub fn holds(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Choice(choices), _) => choices.iter().any(|choice| choice.holds(value)),
            (Self::Null, Value::Null) | (Self::Boolean, Value::Bool(_)) | (Self::String, Value::String(_)) => true,
            (Self::Int, Value::Number(number)) => number.as_str().parse::<i32>().is_ok(),
            (Self::Long, Value::Number(number)) => number.as_i64().is_some(),
            (Self::Float, Value::Number(number)) => f32::exact(number.as_str()).is_some(),
            (Self::Double | Self::Number, Value::Number(number)) => f64::exact(number.as_str()).is_some(),
            (Self::Float | Self::Double | Self::Number, Value::String(text)) => digits::non_finite(text).is_some(),
            (Self::Decimal { precision, scale, .. }, Value::Number(number)) => {
                digits::unscaled(number.as_str(), *precision, *scale).is_some()
            }
            (Self::Uuid, Value::String(text)) => text.len() == 36 && uuid::Uuid::try_parse(text).is_ok(),
            (Self::Bytes, Value::String(text)) => scalar::to_bytes(text).is_some(),
            (Self::Fixed(fixed), Value::String(text)) => scalar::to_bytes(text).is_some_and(|b| b.len() == fixed.size),
            (Self::Enum { symbols, .. }, Value::String(text)) => symbols.iter().any(|symbol| symbol == text),
            (_, Value::String(text)) => self.is_temporal() && time::nanos(self, text).is_some(),
            (Self::Array(item), Value::Array(elements)) => elements.iter().all(|element| item.holds(element)),
            (Self::Map(item), Value::Object(fields)) => fields.values().all(|value| item.holds(value)),
            (_, Value::Object(record)) => self.as_record().is_some_and(|schema| schema.holds(record)),
            _ => false,
        }
    }

    /// Converts as [`Coercion::default`] does: `"12"` to `12`, `12` to `"12"`, milliseconds to a timestamp.
    pub fn coerce(&self, value: Value) -> Result<Value, Unfit> {
        Coercion::default().value(self, value)
    }
}

impl Schema {
    /// Whether `record` has only these fields, each of its type, and lacks none that it needs.
    pub fn holds(&self, record: &Map) -> bool {
        record.iter().all(|(name, value)| self.field(name).is_some_and(|field| field.ty.holds(value)))
            && self
                .fields()
                .iter()
                .all(|field| field.default.is_some() || field.ty.is_nullable() || record.contains_key(&field.name))
    }
}

/// How values are converted. By default other fields are kept, and a missing one gets its default or null.
#[derive(Clone, Default)]
pub struct Coercion {
    pub other_fields: OtherFields,
    /// Refuses a value that is not already of its kind, such as `"12"` for a long.
    pub strict: bool,
    /// Lets any field be null or missing.
    pub allows_null: bool,
    /// Adds no field to a record.
    pub leaves_missing: bool,
    /// The schema was inferred from these very records, so it has all their fields and requires none.
    pub(crate) is_inferred: bool,
    /// Lets a date or timestamp be a long, of milliseconds since 1970.
    pub(crate) counts_times: bool,
    pub(crate) times: TimeFormats,
}

impl Coercion {
    pub fn value(&self, ty: &Type, mut value: Value) -> Result<Value, Unfit> {
        self.convert(ty, &mut value).map(|()| value)
    }

    /// Unless other fields are kept, the result is in the schema's order. After an error `record` is incomplete.
    pub fn record(&self, schema: &Schema, record: &mut Map) -> Result<(), Unfit> {
        if self.is_inferred {
            // Going by the record spares each one a pass over the fields that only others have.
            return record.iter_mut().try_for_each(|(name, value)| match schema.field(name) {
                Some(field) => self.convert(&field.ty, value).map_err(|unfit| unfit.within(name)),
                None => Ok(()),
            });
        }
        let mut present = 0;
        for (position, field) in schema.fields().iter().enumerate() {
            let at_hand = record.get_index(position).is_some_and(|(name, _)| *name == field.name).then_some(position);
            let index = at_hand.or_else(|| record.get_index_of(&field.name)).or_else(|| {
                let (index, _, value) = field.aliases.iter().find_map(|alias| record.shift_remove_full(alias))?;
                Some(record.insert_before(index, field.name.clone(), value).0)
            });
            match (index, &field.default) {
                (Some(index), _) => self.convert(&field.ty, &mut record[index]).map_err(|e| e.within(&field.name))?,
                (None, None) if !self.allows_null && !field.ty.is_nullable() => {
                    return Err(Unfit::new("it is missing").within(&field.name));
                }
                (None, _) if self.leaves_missing => continue,
                (None, default) => drop(record.insert(field.name.clone(), default.clone().unwrap_or_default())),
            }
            present += 1;
        }
        match self.other_fields {
            OtherFields::Keep => return Ok(()),
            _ if record.len() == present => {}
            OtherFields::Drop => record.retain(|name, _| schema.position(name).is_some()),
            OtherFields::Fail => {
                let other = record.keys().find(|name| schema.position(name).is_none());
                return Err(Unfit::unknown(other.map_or("", |name| name)));
            }
        }
        if !record.keys().eq(schema.fields().iter().map(|field| &field.name)) {
            record.sort_by_cached_key(|name, _| schema.position(name));
        }
        Ok(())
    }

    fn convert(&self, declared: &Type, value: &mut Value) -> Result<(), Unfit> {
        let ty = declared.non_null();
        match (ty, &mut *value) {
            (_, Value::Null) if self.allows_null || declared.is_nullable() => Ok(()),
            (_, Value::Null) => Err(Unfit::new(format!("it is null, not {ty}"))),
            (Type::Choice(choices), _) => self.choose(ty, choices, value),
            (Type::Array(item), Value::Array(elements)) => {
                let mut elements = elements.iter_mut().enumerate();
                elements.try_for_each(|(index, each)| self.convert(item, each).map_err(|unfit| unfit.at_index(index)))
            }
            (Type::Map(item), Value::Object(fields)) => {
                fields.iter_mut().try_for_each(|(key, each)| self.convert(item, each).map_err(|e| e.within(key)))
            }
            (Type::Record(schema), Value::Object(record)) => self.record(schema, record),
            (Type::Recursive(recursive), Value::Object(record)) => {
                recursive.schema().map_or(Ok(()), |schema| self.record(&schema, record))
            }
            (Type::Float | Type::Double | Type::Number, Value::Number(_)) => Ok(()),
            (_, Value::String(_) | Value::Number(_)) if ty.is_temporal() => {
                self.times.read(ty, value.text().trim()).map(|read| *value = read)
            }
            _ => self.convert_single(declared, value),
        }
    }

    fn convert_single(&self, declared: &Type, value: &mut Value) -> Result<(), Unfit> {
        let ty = declared.non_null();
        match ty {
            _ if ty.holds(value) => Ok(()),
            _ if self.strict => Err(mismatch(ty, value)),
            _ if value.as_str().is_some_and(|text| text.trim().is_empty())
                && (self.allows_null || declared.is_nullable()) =>
            {
                *value = Value::Null;
                Ok(())
            }
            Type::Array(_) => {
                *value = Value::Array(vec![mem::take(value)]);
                self.convert(ty, value)
            }
            _ => {
                *value = converted(ty, value).or_else(|| self.millis(ty, value)).ok_or_else(|| mismatch(ty, value))?;
                Ok(())
            }
        }
    }

    fn millis(&self, ty: &Type, value: &Value) -> Option<Value> {
        let text = value.as_str().filter(|_| self.counts_times && *ty == Type::Long)?;
        scalar::to_count(&Type::Timestamp(Unit::Millis), text).ok().map(Value::from)
    }

    fn choose(&self, ty: &Type, choices: &[Type], value: &mut Value) -> Result<(), Unfit> {
        let spelt_time = value.as_str().and_then(|text| self.times.recognise(text));
        let is_spelt =
            |choice: &&Type| spelt_time.iter().any(|time| mem::discriminant(time) == mem::discriminant(choice));
        if let Some(choice) = choices.iter().find(is_spelt).or_else(|| choices.iter().find(|each| each.holds(value))) {
            return self.convert(choice, value);
        }
        let is_alike = |choice: &&Type| match choice {
            Type::Array(_) => value.as_array().is_some(),
            Type::Map(_) | Type::Record(_) | Type::Recursive(_) => value.as_object().is_some(),
            _ => value.as_array().is_none() && value.as_object().is_none(),
        };
        let mut attempts = choices.iter().filter(is_alike).chain(choices.iter().filter(|choice| !is_alike(choice)));
        *value =
            attempts.find_map(|choice| self.value(choice, value.clone()).ok()).ok_or_else(|| mismatch(ty, value))?;
        Ok(())
    }
}

fn converted(ty: &Type, value: &Value) -> Option<Value> {
    let text = value.text();
    let number = || Number::parse(text.trim());
    match ty {
        Type::String => Some(text.into_owned().into()),
        Type::Boolean => scalar::boolean(text.trim()).map(Value::Bool),
        Type::Int => digits::integer::<i32>(number()?.as_str()).map(|int| i64::from(int).into()),
        Type::Long => digits::integer::<i64>(number()?.as_str()).map(Value::from),
        Type::Float | Type::Double | Type::Number => number().map(Value::Number),
        Type::Decimal { .. } => number().map(Value::Number).filter(|number| ty.holds(number)),
        _ => None,
    }
}

pub(crate) fn mismatch(ty: &Type, value: &Value) -> Unfit {
    match value {
        Value::Array(_) | Value::Object(_) | Value::Null => Unfit::new(format!("it is {}, not {ty}", value.kind())),
        Value::String(text) if scalar::spelling(text) != scalar::Spelling::Text => Unfit::not_a(ty, &value.to_string()),
        _ => Unfit::not_a(ty, &value.text()),
    }
}
