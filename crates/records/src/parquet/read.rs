//! Puts records together from a Parquet file's columns.

use std::borrow::Cow;

use millrace_formats::{Map, Value};
use millrace_sdk::prelude::*;
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::{
    chunks::Chunks,
    column::Column,
    contained, fault,
    shape::{self, Node, Shape},
};
use crate::{
    Format, Place, Schema, Unfit,
    read::{MAX_RECORD_MIB, Opened, Source},
    row::Row,
};

const BATCH_RECORDS: u64 = 128;

struct File {
    reader: SerializedFileReader<Chunks>,
    root: Node,
    schema: Schema,
}

pub struct Parquet {
    file: Arc<File>,
    columns: Vec<Column>,
    next_group: usize,
    left_in_group: u64,
    left_in_batch: u64,
    count: u64,
}

pub fn open(content: &Content) -> Result<Opened, Fault> {
    let reader = contained(|| SerializedFileReader::new(Chunks(content.clone())).map_err(fault))?;
    let (root, schema) = shape::of_file(reader.metadata().file_metadata())?;
    Ok((Box::new(Parquet::new(Arc::new(File { reader, root, schema }))), Format::Parquet.into()))
}

impl Parquet {
    fn new(file: Arc<File>) -> Self {
        Self { file, columns: Vec::new(), next_group: 0, left_in_group: 0, left_in_batch: 0, count: 0 }
    }

    fn next_batch(&mut self) -> Result<bool, Fault> {
        while self.left_in_group == 0 {
            if self.next_group == self.file.reader.num_row_groups() {
                return Ok(false);
            }
            let group = self.file.reader.get_row_group(self.next_group).map_err(fault)?;
            let is_sound = |chunk: &parquet::file::metadata::ColumnChunkMetaData| {
                chunk.compressed_size() >= 0 && chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()) >= 0
            };
            let rows =
                u64::try_from(group.metadata().num_rows()).ok().filter(|rows| *rows == 0 || group.num_columns() > 0);
            let rows = rows.filter(|_| group.metadata().columns().iter().all(is_sound));
            self.left_in_group = rows.ok_or_else(|| Fault::bad("invalid Parquet: a row group is damaged"))?;
            let columns = self.file.root.columns.clone().map(|index| group.get_column_reader(index).map(Column::new));
            self.columns = columns.collect::<Result<_, _>>().map_err(fault)?;
            self.next_group += 1;
        }
        self.left_in_batch = self.left_in_group.min(BATCH_RECORDS);
        self.left_in_group -= self.left_in_batch;
        self.columns.iter_mut().try_for_each(|column| column.read(self.left_in_batch as usize)).map_err(fault)?;
        Ok(true)
    }
}

impl Source for Parquet {
    fn next(&mut self) -> Result<Option<Row<'_>>, Fault> {
        self.count += 1;
        let place = Place { number: self.count, line: None };
        if self.left_in_batch == 0 && !contained(|| self.next_batch()).map_err(|fault| place.locate(fault))? {
            return Ok(None);
        }
        self.left_in_batch -= 1;
        let mut assembly = Assembly { columns: &mut self.columns, allowance: MAX_RECORD_MIB << 20 };
        let Value::Object(record) = assembly.value(&self.file.root).map_err(|unfit| place.locate(unfit))? else {
            unreachable!("the root is a group");
        };
        Ok(Some(Row::Map(Cow::Owned(record))))
    }

    fn again(&self) -> Result<Box<dyn Source>, Fault> {
        Ok(Box::new(Self::new(self.file.clone())))
    }

    fn embedded(&self) -> Option<Schema> {
        Some(self.file.schema.clone())
    }
}

struct Assembly<'a> {
    columns: &'a mut [Column],
    /// What the record may still take. A dictionary lets a few bytes stand for very many.
    allowance: usize,
}

impl Assembly<'_> {
    fn value(&mut self, node: &Node) -> Result<Value, Unfit> {
        let first = node.columns.start;
        let value = match &node.shape {
            Shape::Leaf(leaf) => self.columns[first].take(leaf)?,
            Shape::Optional(level, inner) if self.columns[first].reaches(*level)? => return self.value(inner),
            Shape::Optional(..) => self.absent(node, Value::Null),
            Shape::Repeated(levels, item) if self.columns[first].reaches(levels.definition)? => {
                let mut items = vec![self.value(item)?];
                while self.columns[first].repeats(levels.repetition) {
                    items.push(self.value(item)?);
                }
                Value::Array(items)
            }
            Shape::Repeated(..) => self.absent(node, Value::Array(Vec::new())),
            Shape::Entries(list) => {
                let Value::Array(entries) = self.value(list)? else { unreachable!("entries are repeated") };
                Value::Object(entries.into_iter().filter_map(entry).collect())
            }
            Shape::Group(fields) => {
                let mut record = Map::with_capacity_and_hasher(fields.len(), Default::default());
                for (name, field) in fields {
                    record.insert(name.clone(), self.value(field).map_err(|unfit| unfit.within(name))?);
                }
                Value::Object(record)
            }
        };
        let too_large = || Unfit::new(format!("the record is larger than {MAX_RECORD_MIB} MiB"));
        self.allowance = self.allowance.checked_sub(8 + value.as_str().map_or(0, str::len)).ok_or_else(too_large)?;
        Ok(value)
    }

    fn absent(&mut self, node: &Node, value: Value) -> Value {
        self.columns[node.columns.clone()].iter_mut().for_each(Column::skip);
        value
    }
}

fn entry(pair: Value) -> Option<(Text, Value)> {
    let Value::Object(pair) = pair else { return None };
    let mut parts = pair.into_values();
    Some((parts.next()?.text().into(), parts.next()?))
}
