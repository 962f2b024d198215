//! The field that an expression is being evaluated for.

use std::borrow::Cow;

use millrace_expr::Scope;
use millrace_formats::Number;
use millrace_records::{Records, Type, Value};
use millrace_sdk::prelude::*;

use crate::{Place, Selected, Subject};

pub(super) struct Field<'a> {
    pub file: &'a FlowFile,
    pub subject: Subject<'a>,
    pub place: &'a Place,
    /// The record's number, from 1.
    pub index: u64,
}

impl Field<'_> {
    /// Gives `text` the field's type if it fits with all its digits, as NiFi does. A new field is text.
    pub fn typed(&self, text: String, records: &mut Records) -> Result<Value, Fault> {
        let current = self.place.get(self.subject.record);
        if !matches!(current, Some(Value::Number(_) | Value::Bool(_) | Value::Null)) {
            return Ok(text.into());
        }
        let truth = || text.parse::<bool>().ok().map(Value::from);
        let Some(typed) = Number::exact(&text).map(Value::Number).or_else(truth) else { return Ok(text.into()) };
        let fits = match (current, &typed) {
            (Some(Value::Bool(_)), Value::Bool(_)) => true,
            (Some(Value::Number(old)), Value::Number(new)) if new.is_integer() || !old.is_integer() => true,
            // Only the other records can tell, so this alone may cost a pass over them.
            _ => {
                let schema = records.schema()?;
                let field = self.place.select(Selected::root(Subject { schema: Some(&schema), ..self.subject }));
                match (field.declared_type(), &typed) {
                    (Some(Type::Int | Type::Long), Value::Number(new)) => new.is_integer(),
                    (Some(Type::Float | Type::Double | Type::Number | Type::Decimal { .. }), Value::Number(_)) => true,
                    (declared, typed) => matches!((declared, typed), (Some(Type::Boolean), Value::Bool(_))),
                }
            }
        };
        Ok(if fits { typed } else { text.into() })
    }

    fn selected(&self) -> Selected<'_> {
        self.place.select(Selected::root(self.subject))
    }

    fn text(&self) -> Option<Cow<'_, str>> {
        match self.place.get(self.subject.record) {
            Some(Value::Null) => None,
            Some(value) if self.subject.schema.is_none() => Some(value.text()),
            _ => Some(self.selected().text()?.into_owned().into()),
        }
    }

    /// In NiFi's words.
    fn type_name(&self) -> &'static str {
        let selected = self.selected();
        match (selected.declared_type(), &*selected.value()) {
            (Some(Type::Date), _) => "DATE",
            (Some(Type::Time(_)), _) => "TIME",
            (Some(Type::Timestamp(_) | Type::LocalTimestamp(_)), _) => "TIMESTAMP",
            (Some(Type::Decimal { .. }), _) => "DECIMAL",
            (Some(Type::Float), _) => "FLOAT",
            (Some(Type::Double | Type::Number), _) => "DOUBLE",
            (Some(Type::Long), _) => "LONG",
            (Some(Type::Int), _) => "INT",
            (Some(Type::Uuid), _) => "UUID",
            (Some(Type::Enum { .. }), _) => "ENUM",
            (Some(Type::Map(_)), _) => "MAP",
            (Some(Type::Boolean), _) | (_, Value::Bool(_)) => "BOOLEAN",
            (Some(Type::Array(_) | Type::Bytes | Type::Fixed(_)), _) | (_, Value::Array(_)) => "ARRAY",
            (Some(Type::Record(_)), _) | (_, Value::Object(_)) => "RECORD",
            (_, Value::Number(number)) if number.as_str().parse::<i32>().is_ok() => "INT",
            (_, Value::Number(number)) if number.as_i64().is_some() => "LONG",
            (_, Value::Number(number)) if number.is_integer() => "BIGINT",
            (_, Value::Number(_)) => "DOUBLE",
            (_, Value::String(_) | Value::Null) => "STRING",
        }
    }
}

impl Scope for Field<'_> {
    fn attribute(&self, name: &str) -> Option<Cow<'_, str>> {
        match name {
            "field.value" => self.text(),
            "field.name" => Some(self.place.name().into()),
            "field.type" => Some(self.type_name().into()),
            "record.index" => Some(self.index.to_string().into()),
            _ => self.file.get(name),
        }
    }

    fn attribute_names(&self) -> Vec<String> {
        self.file.attribute_names()
    }

    fn now(&self) -> jiff::Timestamp {
        self.file.now()
    }
}
