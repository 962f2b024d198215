//! A Shapefile's table. The `dbase` crate reads numbers as floats, which would respell them.
//!
//! A header of 32 bytes is followed by 32 for each column, and then by rows of fixed-width text, each after a flag.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use millrace_formats::{Map, Number, Value};

use crate::{Error, refuse};

const END_OF_COLUMNS: u8 = b'\r';
const DELETED: u8 = b'*';

/// A deleted row is `None`.
pub(super) fn read(table: &[u8], code_page: Option<&str>) -> Result<Vec<Option<Map>>, Error> {
    let damaged = || Error("the `.dbf` file is damaged or cut short".into());
    let header: &[u8; 32] = table.first_chunk().ok_or_else(damaged)?;
    let count = u32::from_le_bytes([header[4], header[5], header[6], header[7]]) as usize;
    let [start, width] = [8, 10].map(|at| usize::from(u16::from_le_bytes([header[at], header[at + 1]])));
    let encoding = encoding(code_page, header[29])?;
    let decode = |bytes: &[u8]| match encoding.decode_without_bom_handling_and_without_replacement(bytes) {
        Some(text) => Ok(text.trim_end_matches([' ', '\0']).to_owned()),
        None => refuse!("the `.dbf` file is not in {}; name its encoding in a `.cpg` file", encoding.name()),
    };
    let (mut columns, mut offset) = (Vec::new(), 1);
    let descriptions = table.get(32..start).ok_or_else(damaged)?.chunks_exact(32);
    for column in descriptions.take_while(|column| column[0] != END_OF_COLUMNS) {
        let name = decode(column[..11].split(|byte| *byte == 0).next().unwrap_or_default())?;
        let end = offset + usize::from(column[16]);
        columns.push((name, column[11], offset..end));
        offset = end;
    }
    let rows = table.get(start..start + count * width).filter(|_| offset <= width).ok_or_else(damaged)?;
    let read_row = |row: &[u8]| -> Result<Map, Error> {
        columns.iter().map(|(name, kind, cell)| Ok((name.into(), value(*kind, decode(&row[cell.clone()])?)))).collect()
    };
    rows.chunks_exact(width).map(|row| (row[0] != DELETED).then(|| read_row(row)).transpose()).collect()
}

fn encoding(code_page: Option<&str>, language_driver: u8) -> Result<&'static Encoding, Error> {
    let Some(label) = code_page.map(str::trim).filter(|label| !label.is_empty()) else {
        return Ok(if matches!(language_driver, 0x03 | 0x57..=0x59) { WINDOWS_1252 } else { UTF_8 });
    };
    // ArcGIS writes the numbers of Windows code pages.
    let number = label.trim_start_matches(|letter: char| !letter.is_ascii_digit());
    let by_number = match number {
        "65001" => "utf-8".into(),
        "932" => "shift_jis".into(),
        "936" => "gbk".into(),
        "949" => "euc-kr".into(),
        "950" => "big5".into(),
        "866" => number.into(),
        _ if number.starts_with("8859") => format!("iso-8859-{}", number[4..].trim_start_matches(['-', '_'])),
        _ => format!("windows-{number}"),
    };
    (Encoding::for_label(label.as_bytes()).or_else(|| Encoding::for_label(by_number.as_bytes())))
        .ok_or_else(|| Error(format!("the `.cpg` file names the encoding `{label:.40}`, which Millrace lacks")))
}

fn value(kind: u8, cell: String) -> Value {
    match (kind, cell.trim_start()) {
        (_, "") | (b'D', "00000000") => Value::Null,
        (b'N' | b'F', number) if number.starts_with('*') => Value::Null,
        (b'N' | b'F', number) => Number::parse(number).map_or_else(|| number.into(), Value::Number),
        (b'L', "T" | "t" | "Y" | "y") => true.into(),
        (b'L', "F" | "f" | "N" | "n") => false.into(),
        (b'L', _) => Value::Null,
        (b'D', day) if day.len() == 8 && day.is_ascii() => format!("{}-{}-{}", &day[..4], &day[4..6], &day[6..]).into(),
        _ => cell.into(),
    }
}
