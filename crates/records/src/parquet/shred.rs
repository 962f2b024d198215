//! Takes records apart into columns.

use parquet::{
    basic::{LogicalType, Repetition, TimeUnit, Type as Physical},
    column::writer::ColumnWriter,
    data_type::ByteArray,
    errors::Result as ParquetResult,
    schema::types::{Type as Element, TypePtr},
};

use super::shape::Levels;
use crate::{
    Fixed, Schema, Type, Unfit, Unit,
    coerce::mismatch,
    digits::USUAL_PRECISION,
    row::{Cell, each_field},
    stored::Stored,
};

/// A part of a record, with what it has gathered for the current row group.
pub struct Part {
    is_optional: bool,
    kind: Kind,
}

enum Kind {
    Leaf(Type, Box<Buffer>),
    /// With the repetition level of its items.
    List(i16, Box<Part>),
    Map(i16, Box<[Part; 2]>),
    Group(Schema, Vec<Part>),
}

/// Only the list that suits the column's type is used.
#[derive(Default)]
pub struct Buffer {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    booleans: Vec<bool>,
    ints: Vec<i32>,
    longs: Vec<i64>,
    floats: Vec<f32>,
    doubles: Vec<f64>,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

pub struct Tally {
    pub rounds: bool,
    /// Roughly the memory that the row group takes.
    pub bytes: usize,
}

impl Part {
    /// `lists` is how many lists and maps it is inside.
    pub fn new(name: &str, declared: &Type, lists: i16) -> ParquetResult<(Self, TypePtr)> {
        let is_optional = declared.is_nullable();
        let repetition = if is_optional { Repetition::OPTIONAL } else { Repetition::REQUIRED };
        let group = |name, repetition, logical, fields| {
            Element::group_type_builder(name)
                .with_repetition(repetition)
                .with_logical_type(logical)
                .with_fields(fields)
                .build()
        };
        let around = |logical, middle, fields| {
            group(name, repetition, Some(logical), vec![group(middle, Repetition::REPEATED, None, fields)?.into()])
        };
        let (kind, element) = match declared.non_null() {
            Type::Array(item) => {
                let (item, element) = Self::new("element", item, lists + 1)?;
                (Kind::List(lists + 1, item.into()), around(LogicalType::List, "list", vec![element])?)
            }
            Type::Map(values) => {
                let (key, value) =
                    (Self::new("key", &Type::String, lists + 1)?, Self::new("value", values, lists + 1)?);
                (
                    Kind::Map(lists + 1, [key.0, value.0].into()),
                    around(LogicalType::Map, "key_value", vec![key.1, value.1])?,
                )
            }
            Type::Record(schema) if !schema.fields().is_empty() => {
                let (parts, elements) = Self::fields(schema, lists)?;
                (Kind::Group(schema.clone(), parts), group(name, repetition, None, elements)?)
            }
            single => {
                let (ty, element) = leaf(name, single, repetition)?;
                (Kind::Leaf(ty, Box::default()), element)
            }
        };
        Ok((Self { is_optional, kind }, element.into()))
    }

    pub fn fields(schema: &Schema, lists: i16) -> ParquetResult<(Vec<Self>, Vec<TypePtr>)> {
        schema.fields().iter().map(|field| Self::new(&field.name, &field.ty, lists)).collect()
    }

    /// `levels` are those reached outside this part.
    pub fn add(&mut self, cell: Cell, mut levels: Levels, tally: &mut Tally) -> Result<(), Unfit> {
        if self.is_optional && matches!(cell, Cell::Null) {
            self.absent(levels, tally);
            return Ok(());
        }
        levels.definition += i16::from(self.is_optional);
        let of_item = |index: usize, repetition| Levels {
            definition: levels.definition + 1,
            repetition: if index == 0 { levels.repetition } else { repetition },
        };
        match (&mut self.kind, cell) {
            (Kind::Leaf(ty, buffer), _) => buffer.push(levels, Some(Stored::new(ty, cell, tally.rounds)?), tally),
            (Kind::List(..), Cell::Array([])) => self.absent(levels, tally),
            (Kind::Map(..), Cell::Object(entries)) if entries.is_empty() => self.absent(levels, tally),
            (Kind::List(repetition, item), Cell::Array(elements)) => {
                for (index, each) in elements.iter().enumerate() {
                    item.add(each.into(), of_item(index, *repetition), tally).map_err(|unfit| unfit.at_index(index))?;
                }
            }
            (Kind::Map(repetition, parts), Cell::Object(entries)) => {
                for (index, (key, each)) in entries.iter().enumerate() {
                    parts[0].add(Cell::Text(key), of_item(index, *repetition), tally)?;
                    parts[1].add(each.into(), of_item(index, *repetition), tally).map_err(|unfit| unfit.within(key))?;
                }
            }
            (Kind::Group(schema, parts), Cell::Object(record)) => {
                each_field(schema, record, |position, _, cell| parts[position].add(cell, levels, tally))?;
            }
            (Kind::List(..), _) => return Err(mismatch(&Type::Array(Type::Null.into()), &cell.into())),
            _ => return Err(mismatch(&Type::Record(Schema::new(Vec::new())), &cell.into())),
        }
        Ok(())
    }

    fn absent(&mut self, levels: Levels, tally: &mut Tally) {
        self.each_buffer(&mut |_, buffer| buffer.push(levels, None, tally));
    }

    /// In the order of the file's columns.
    pub fn each_buffer(&mut self, visit: &mut impl FnMut(&Type, &mut Buffer)) {
        match &mut self.kind {
            Kind::Leaf(ty, buffer) => visit(ty, buffer),
            Kind::List(_, item) => item.each_buffer(visit),
            Kind::Map(_, parts) => parts.iter_mut().for_each(|part| part.each_buffer(visit)),
            Kind::Group(_, parts) => parts.iter_mut().for_each(|part| part.each_buffer(visit)),
        }
    }
}

/// Parquet has no unions, and few programs read a decimal of over 38 digits, so those are stored as text.
fn leaf(name: &str, ty: &Type, repetition: Repetition) -> ParquetResult<(Type, Element)> {
    let unit = |unit: &Unit| [TimeUnit::MILLIS, TimeUnit::MICROS, TimeUnit::NANOS][*unit as usize];
    let of = |physical, logical| Element::primitive_type_builder(name, physical).with_logical_type(logical);
    let (ty, builder) = match *ty {
        Type::Boolean => (ty.clone(), of(Physical::BOOLEAN, None)),
        Type::Int => (ty.clone(), of(Physical::INT32, None)),
        Type::Long => (ty.clone(), of(Physical::INT64, None)),
        Type::Float => (ty.clone(), of(Physical::FLOAT, None)),
        Type::Double | Type::Number => (ty.clone(), of(Physical::DOUBLE, None)),
        Type::Bytes | Type::Fixed(_) => (ty.clone(), of(Physical::BYTE_ARRAY, None)),
        Type::Date => (ty.clone(), of(Physical::INT32, Some(LogicalType::Date))),
        Type::Time(own) => {
            let physical = if own == Unit::Millis { Physical::INT32 } else { Physical::INT64 };
            (ty.clone(), of(physical, Some(LogicalType::time(false, unit(&own)))))
        }
        Type::Timestamp(own) | Type::LocalTimestamp(own) => {
            let is_utc = matches!(ty, Type::Timestamp(_));
            (ty.clone(), of(Physical::INT64, Some(LogicalType::timestamp(is_utc, unit(&own)))))
        }
        Type::Decimal { precision: precision @ ..=USUAL_PRECISION, scale, .. } => {
            let builder =
                of(Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(scale as i32, precision as i32)));
            let ty = Type::Decimal { precision, scale, fixed: Some(Fixed { name: name.into(), size: 16 }) };
            (ty, builder.with_length(16).with_precision(precision as i32).with_scale(scale as i32))
        }
        _ => (Type::String, of(Physical::BYTE_ARRAY, Some(LogicalType::String))),
    };
    Ok((ty, builder.with_repetition(repetition).build()?))
}

impl Buffer {
    #[inline]
    fn push(&mut self, levels: Levels, value: Option<Stored>, tally: &mut Tally) {
        self.definitions.push(levels.definition);
        self.repetitions.push(levels.repetition);
        tally.bytes += 12;
        match value {
            None => {}
            Some(Stored::Bool(value)) => self.booleans.push(value),
            Some(Stored::Int(value)) => self.ints.push(value),
            Some(Stored::Long(value)) => self.longs.push(value),
            Some(Stored::Float(value)) => self.floats.push(value),
            Some(Stored::Double(value)) => self.doubles.push(value),
            Some(Stored::Bytes(bytes)) => {
                self.bytes.extend_from_slice(&bytes);
                self.ends.push(self.bytes.len());
                tally.bytes += bytes.len();
            }
        }
    }

    pub fn write_to(self, column: &mut ColumnWriter) -> ParquetResult<usize> {
        let (definitions, repetitions) = (Some(&self.definitions[..]), Some(&self.repetitions[..]));
        let (bytes, mut start) = (bytes::Bytes::from(self.bytes), 0);
        let slices =
            self.ends.iter().map(|end| ByteArray::from(bytes.slice(std::mem::replace(&mut start, *end)..*end)));
        match column {
            ColumnWriter::BoolColumnWriter(it) => it.write_batch(&self.booleans, definitions, repetitions),
            ColumnWriter::Int32ColumnWriter(it) => it.write_batch(&self.ints, definitions, repetitions),
            ColumnWriter::Int64ColumnWriter(it) => it.write_batch(&self.longs, definitions, repetitions),
            ColumnWriter::FloatColumnWriter(it) => it.write_batch(&self.floats, definitions, repetitions),
            ColumnWriter::DoubleColumnWriter(it) => it.write_batch(&self.doubles, definitions, repetitions),
            ColumnWriter::ByteArrayColumnWriter(it) => {
                it.write_batch(&slices.collect::<Vec<_>>(), definitions, repetitions)
            }
            ColumnWriter::FixedLenByteArrayColumnWriter(it) => {
                it.write_batch(&slices.map(Into::into).collect::<Vec<_>>(), definitions, repetitions)
            }
            ColumnWriter::Int96ColumnWriter(_) => unreachable!("no column is given that type"),
        }
    }
}
