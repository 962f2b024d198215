//! Single values as Avro and Parquet store them.

use std::borrow::Cow;

use millrace_formats::Value;

use crate::{
    Type, Unfit, Unit,
    coerce::mismatch,
    digits::{self, Float},
    row::Cell,
    scalar,
};

pub enum Stored<'a> {
    Bool(bool),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Bytes(Cow<'a, [u8]>),
}

impl<'a> Stored<'a> {
    /// Converts `cell` to `ty` if need be. Only `round` lets a digit be lost, and only in a float or double.
    #[inline]
    pub fn new(ty: &Type, cell: Cell<'a>, round: bool) -> Result<Self, Unfit> {
        Self::as_it_is(ty, cell, round).map_or_else(|| Self::converted(ty, cell, round), Ok)
    }

    #[inline]
    fn as_it_is(ty: &Type, cell: Cell<'a>, round: bool) -> Option<Self> {
        Some(match (ty, cell) {
            (Type::Boolean, Cell::Bool(value)) => Self::Bool(value),
            (Type::Int, Cell::Number(number)) => Self::Int(digits::integer(number)?),
            (Type::Long, Cell::Number(number)) => Self::Long(digits::integer(number)?),
            (Type::Float, Cell::Number(number)) => Self::Float(float(number, round)?),
            (Type::Double | Type::Number, Cell::Number(number)) => Self::Double(float(number, round)?),
            (Type::Float, Cell::Text(text)) => Self::Float(digits::non_finite(text)? as f32),
            (Type::Double | Type::Number, Cell::Text(text)) => Self::Double(digits::non_finite(text)?),
            (Type::Decimal { precision, scale, fixed }, Cell::Number(number)) => {
                Self::Bytes(scalar::to_decimal(number, *precision, *scale, fixed.as_ref().map(|it| it.size))?.into())
            }
            (Type::String | Type::Uuid, Cell::Text(text) | Cell::Number(text)) => Self::Bytes(text.as_bytes().into()),
            (Type::Bytes, Cell::Text(text)) => Self::Bytes(scalar::to_bytes(text)?.into()),
            (Type::Fixed(fixed), Cell::Text(text)) => {
                Self::Bytes(scalar::to_bytes(text).filter(|bytes| bytes.len() == fixed.size)?.into())
            }
            (Type::Enum { symbols, .. }, Cell::Text(text)) => {
                Self::Int(symbols.iter().position(|it| it == text)? as i32)
            }
            (Type::Date | Type::Time(Unit::Millis), Cell::Text(text)) => {
                Self::Int(scalar::to_count(ty, text).ok()?.try_into().ok()?)
            }
            (_, Cell::Text(text)) if ty.is_temporal() => Self::Long(scalar::to_count(ty, text).ok()?),
            _ => return None,
        })
    }

    #[cold]
    fn converted(ty: &Type, cell: Cell, round: bool) -> Result<Self, Unfit> {
        let value = ty.coerce(cell.into())?;
        Ok(match Stored::as_it_is(ty, (&value).into(), round) {
            None if matches!(ty, Type::Float | Type::Double | Type::Number) && !round => {
                return Err(Unfit::new(format!(
                    "{ty} would round `{:.60}`; use a decimal, or set `round`",
                    value.text()
                )));
            }
            None => return Err(mismatch(ty, &value)),
            Some(Stored::Bytes(bytes)) => Self::Bytes(bytes.into_owned().into()),
            Some(Stored::Bool(value)) => Self::Bool(value),
            Some(Stored::Int(value)) => Self::Int(value),
            Some(Stored::Long(value)) => Self::Long(value),
            Some(Stored::Float(value)) => Self::Float(value),
            Some(Stored::Double(value)) => Self::Double(value),
        })
    }

    #[inline]
    pub fn into_value(self, ty: &Type) -> Result<Value, Unfit> {
        match (ty, self) {
            (_, Self::Bool(value)) => Ok(value.into()),
            (_, Self::Float(value)) => Ok(value.to_value(".0")),
            (Type::Number, Self::Double(value)) => Ok(value.to_value("")),
            (_, Self::Double(value)) => Ok(value.to_value(".0")),
            (_, Self::Int(value)) => Self::Long(value.into()).into_value(ty),
            (Type::Decimal { scale, .. }, Self::Long(unscaled)) => {
                scalar::from_decimal(&unscaled.to_be_bytes(), *scale)
            }
            (Type::Enum { symbols, .. }, Self::Long(index)) => {
                let symbol = usize::try_from(index).ok().and_then(|index| symbols.get(index));
                symbol
                    .map(|symbol| symbol.as_str().into())
                    .ok_or_else(|| Unfit::new(format!("there is no symbol {index}")))
            }
            (_, Self::Long(count)) if ty.is_temporal() => scalar::from_count(ty, count),
            (_, Self::Long(value)) => Ok(value.into()),
            (Type::Decimal { scale, .. }, Self::Bytes(bytes)) => scalar::from_decimal(&bytes, *scale),
            (Type::String | Type::Uuid, Self::Bytes(bytes)) => String::from_utf8(bytes.into_owned())
                .map(Value::String)
                .map_err(|_| Unfit::new("the text is not UTF-8")),
            (_, Self::Bytes(bytes)) => Ok(scalar::from_bytes(&bytes)),
        }
    }
}

#[inline]
fn float<F: Float>(number: &str, round: bool) -> Option<F> {
    if round { F::nearest(number) } else { F::exact(number) }
}
