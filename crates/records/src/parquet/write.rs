//! Records as Parquet, one row group in memory at a time.

use std::mem;

use millrace_sdk::prelude::*;
use parquet::{
    basic::Compression as Codec,
    errors::Result as ParquetResult,
    file::{metadata::KeyValue, properties::WriterProperties, writer::SerializedFileWriter},
    schema::types::Type as Element,
};

use super::{
    fault,
    shape::Levels,
    shred::{Part, Tally},
};
use crate::{
    Schema, Type,
    row::{Columns, Row},
    schema::PLAIN_WHOLES,
    settings::{Compression, WriterOptions},
    write::Encoder,
};

const ROW_GROUP_BYTES: usize = 24 << 20;

pub struct Parquet {
    file: SerializedFileWriter<ContentWriter>,
    columns: Columns,
    parts: Vec<Part>,
    tally: Tally,
}

impl Parquet {
    pub fn new(options: &WriterOptions, schema: &Schema, content: ContentWriter) -> Result<Self, Fault> {
        let codec = match options.compression.unwrap_or(Compression::Snappy) {
            Compression::None => Codec::UNCOMPRESSED,
            Compression::Snappy => Codec::SNAPPY,
            Compression::Zstd => Codec::ZSTD(Default::default()),
            Compression::Gzip => Codec::GZIP(Default::default()),
            Compression::Lz4 => Codec::LZ4_RAW,
            Compression::Brotli => Codec::BROTLI(Default::default()),
            Compression::Bzip2 | Compression::Xz => return Err(Fault::bad("Parquet has no such `compression`")),
        };
        let (mut parts, elements) = Part::fields(schema, 0).map_err(fault)?;
        let root = Element::group_type_builder(schema.name()).with_fields(elements).build().map_err(fault)?;
        let properties =
            WriterProperties::builder().set_compression(codec).set_key_value_metadata(notes(&mut parts)).build();
        let file = SerializedFileWriter::new(content, root.into(), properties.into()).map_err(fault)?;
        Ok(Self { file, columns: Columns::new(schema), parts, tally: Tally { rounds: options.round, bytes: 0 } })
    }

    fn flush(&mut self) -> ParquetResult<()> {
        if mem::take(&mut self.tally.bytes) == 0 {
            return Ok(());
        }
        let mut buffers = Vec::new();
        self.parts.iter_mut().for_each(|part| part.each_buffer(&mut |_, buffer| buffers.push(mem::take(buffer))));
        let mut group = self.file.next_row_group()?;
        for buffer in buffers {
            let mut column = group.next_column()?.expect("there is a column for each buffer");
            buffer.write_to(column.untyped())?;
            column.close()?;
        }
        group.close().map(drop)
    }
}

/// The positions of the columns that are a [`Type::Number`], with commas between.
fn notes(parts: &mut [Part]) -> Option<Vec<KeyValue>> {
    let mut are_numbers = Vec::new();
    parts.iter_mut().for_each(|part| part.each_buffer(&mut |ty, _| are_numbers.push(*ty == Type::Number)));
    let positions = Vec::from_iter((0..are_numbers.len()).filter(|at| are_numbers[*at]).map(|at| at.to_string()));
    (!positions.is_empty()).then(|| vec![KeyValue::new(PLAIN_WHOLES.into(), positions.join(","))])
}

impl Encoder for Parquet {
    fn write(&mut self, row: Row) -> Result<(), Fault> {
        if self.parts.is_empty() {
            return Err(Fault::bad("Parquet cannot hold a record with no fields"));
        }
        self.columns
            .each(row, |position, _, cell| self.parts[position].add(cell, Levels::default(), &mut self.tally))?;
        if self.tally.bytes < ROW_GROUP_BYTES { Ok(()) } else { self.flush().map_err(fault) }
    }

    fn finish(mut self: Box<Self>) -> Result<Content, Fault> {
        self.flush().map_err(fault)?;
        Ok(self.file.into_inner().map_err(fault)?.finish()?)
    }
}
