//! What a file's schema means: the type of each field, and how its values are spread over columns.

use std::{collections::HashSet, ops::Range};

use millrace_sdk::Text;
use parquet::{
    basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical},
    file::metadata::FileMetaData,
    schema::types::Type as Element,
};

use crate::{Field, Schema, Type, Unfit, Unit, digits::MAX_PRECISION, schema::PLAIN_WHOLES};

/// A part of a record, and the columns that hold it.
pub struct Node {
    pub columns: Range<usize>,
    pub shape: Shape,
}

pub enum Shape {
    Leaf(Leaf),
    /// Null below this definition level.
    Optional(i16, Box<Node>),
    /// Empty below the definition level, and going on at the repetition level.
    Repeated(Levels, Box<Node>),
    /// A list of keys and values.
    Entries(Box<Node>),
    Group(Vec<(Text, Node)>),
}

pub struct Leaf {
    pub ty: Type,
    pub is_unsigned: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Levels {
    pub definition: i16,
    pub repetition: i16,
}

pub fn of_file(file: &FileMetaData) -> Result<(Node, Schema), Unfit> {
    let note = file.key_value_metadata().into_iter().flatten().find(|note| note.key == PLAIN_WHOLES);
    let positions = note.and_then(|note| note.value.as_deref()).unwrap_or_default().split(',');
    let plain_wholes = positions.filter_map(|position| position.parse().ok()).collect();
    let (node, fields) = Builder { columns: 0, plain_wholes }.group(file.schema(), Levels::default())?;
    Ok((node, Schema::new(fields)))
}

struct Builder {
    columns: usize,
    /// The columns whose doubles are a [`Type::Number`].
    plain_wholes: HashSet<usize>,
}

type Built = Result<(Node, Type), Unfit>;

impl Builder {
    fn group(&mut self, group: &Element, levels: Levels) -> Result<(Node, Vec<Field>), Unfit> {
        let (first, mut nodes, mut fields) = (self.columns, Vec::new(), Vec::new());
        for child in group.get_fields() {
            let (node, ty) = self.field(child, levels).map_err(|unfit| unfit.within(child.name()))?;
            nodes.push((child.name().into(), node));
            fields.push(if ty.is_nullable() {
                Field::optional(child.name(), ty)
            } else {
                Field::new(child.name(), ty)
            });
        }
        let mut names: Vec<_> = fields.iter().map(|field| &field.name).collect();
        names.sort_unstable();
        match names.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(Unfit::new("two columns have this name").within(pair[0])),
            None => Ok((Node { columns: first..self.columns, shape: Shape::Group(nodes) }, fields)),
        }
    }

    fn field(&mut self, element: &Element, levels: Levels) -> Built {
        match repetition(element) {
            Repetition::REQUIRED => self.value(element, levels),
            Repetition::REPEATED => self.repeated(levels, |own, levels| own.value(element, levels)),
            Repetition::OPTIONAL => {
                let definition = levels.definition + 1;
                let (node, ty) = self.value(element, Levels { definition, ..levels })?;
                Ok((node.inside(|node| Shape::Optional(definition, node)), ty.nullable()))
            }
        }
    }

    fn repeated(&mut self, outer: Levels, item: impl FnOnce(&mut Self, Levels) -> Built) -> Built {
        let levels = Levels { definition: outer.definition + 1, repetition: outer.repetition + 1 };
        let (node, ty) = item(self, levels)?;
        Ok((node.inside(|node| Shape::Repeated(levels, node)), Type::Array(ty.into())))
    }

    fn value(&mut self, element: &Element, levels: Levels) -> Built {
        if element.is_primitive() {
            let (mut leaf, columns) = (leaf(element)?, self.columns..self.columns + 1);
            if leaf.ty == Type::Double && self.plain_wholes.contains(&self.columns) {
                leaf.ty = Type::Number;
            }
            self.columns += 1;
            let ty = leaf.ty.clone();
            return Ok((Node { columns, shape: Shape::Leaf(leaf) }, ty));
        }
        let repeated = match element.get_fields() {
            [] => return Err(Unfit::new("the group has no columns")),
            [only] if repetition(only) == Repetition::REPEATED => Some(only),
            _ => None,
        };
        let parts = repeated.filter(|inner| inner.is_group()).map_or(&[][..], |inner| inner.get_fields());
        match (element.get_basic_info().converted_type(), repeated, parts) {
            // Old writers leave out the middle level, and show that by these names.
            (ConvertedType::LIST, Some(inner), [item])
                if inner.name() != "array" && !inner.name().ends_with("_tuple") =>
            {
                self.repeated(levels, |own, levels| own.field(item, levels))
            }
            (ConvertedType::LIST, Some(inner), _) => self.field(inner, levels),
            (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, Some(inner), [_, _]) => {
                let mut values = Type::Null;
                let (node, _) = self.repeated(levels, |own, levels| {
                    let (node, fields) = own.group(inner, levels)?;
                    values = fields[1].ty.clone();
                    Ok((node, Type::Null))
                })?;
                Ok((node.inside(Shape::Entries), Type::Map(values.into())))
            }
            _ => self
                .group(element, levels)
                .map(|(node, fields)| (node, Type::Record(Schema::named(element.name(), fields)))),
        }
    }
}

impl Node {
    fn inside(self, shape: impl FnOnce(Box<Self>) -> Shape) -> Self {
        Self { columns: self.columns.clone(), shape: shape(self.into()) }
    }
}

fn repetition(element: &Element) -> Repetition {
    let info = element.get_basic_info();
    if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED }
}

/// Old files have only a converted type. The crate gives one for each logical type that has an equal.
fn leaf(element: &Element) -> Result<Leaf, Unfit> {
    use ConvertedType as Old;
    let (info, physical) = (element.get_basic_info(), element.get_physical_type());
    let unit = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => Unit::Millis,
        TimeUnit::MICROS => Unit::Micros,
        TimeUnit::NANOS => Unit::Nanos,
    };
    let ty = match (info.logical_type_ref(), info.converted_type(), physical) {
        (Some(LogicalType::Time(time)), ..) => Type::Time(unit(&time.unit)),
        (Some(LogicalType::Timestamp(time)), ..) if time.is_adjusted_to_u_t_c => Type::Timestamp(unit(&time.unit)),
        (Some(LogicalType::Timestamp(time)), ..) => Type::LocalTimestamp(unit(&time.unit)),
        (Some(LogicalType::Uuid), ..) => Type::Uuid,
        (Some(LogicalType::Float16), ..) | (_, Old::INTERVAL, _) => {
            return Err(Unfit::new("16-bit floats and intervals are not supported"));
        }
        (_, Old::DECIMAL, _) => match (u32::try_from(element.get_precision()), u32::try_from(element.get_scale())) {
            (Ok(precision @ ..=MAX_PRECISION), Ok(scale @ ..=MAX_PRECISION)) => Type::decimal(precision, scale),
            _ => return Err(Unfit::new(format!("a decimal has over {MAX_PRECISION} digits"))),
        },
        (_, Old::UTF8 | Old::ENUM | Old::JSON, _) => Type::String,
        (_, Old::DATE, _) => Type::Date,
        (_, Old::TIME_MILLIS, _) => Type::Time(Unit::Millis),
        (_, Old::TIME_MICROS, _) => Type::Time(Unit::Micros),
        (_, Old::TIMESTAMP_MILLIS, _) => Type::Timestamp(Unit::Millis),
        (_, Old::TIMESTAMP_MICROS, _) => Type::Timestamp(Unit::Micros),
        (_, Old::UINT_64, _) => Type::decimal(20, 0),
        (_, Old::UINT_32, _) | (.., Physical::INT64) => Type::Long,
        (.., Physical::BOOLEAN) => Type::Boolean,
        (.., Physical::INT32) => Type::Int,
        (.., Physical::INT96) => Type::Timestamp(Unit::Nanos),
        (.., Physical::FLOAT) => Type::Float,
        (.., Physical::DOUBLE) => Type::Double,
        (.., Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => Type::Bytes,
    };
    Ok(Leaf { ty, is_unsigned: matches!(info.converted_type(), Old::UINT_32 | Old::UINT_64) })
}
