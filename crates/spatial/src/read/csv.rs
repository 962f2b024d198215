//! Tables of points or WKT, as spreadsheets save them.

use csv::{ReaderBuilder, StringRecord, Trim};
use geo::Coord;
use millrace_formats::{Map, Value};

use super::{Layer, Record, unreadable, wkt};
use crate::{Error, Options, feature::is_spelling_of, geometry::Geometry, number, refuse};

/// In order of preference. Letter case, spaces and punctuation do not count.
const WKT: &[&str] = &["wkt", "ewkt", "wktgeom", "geomwkt", "geometrywkt", "thegeom", "geometry", "geom"];
const LONGITUDE: &[&str] = &["longitude", "lon", "lng", "long", "x", "easting"];
const LATITUDE: &[&str] = &["latitude", "lat", "y", "northing"];
/// The header is looked for in this many rows.
const TITLE_ROWS: usize = 50;

struct Header {
    names: StringRecord,
    wkt: Option<usize>,
    point: Option<[usize; 2]>,
}

pub(super) fn read(text: &str, options: &Options) -> Result<Layer, Error> {
    let rows = |separator| {
        let mut reader = ReaderBuilder::new();
        reader.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All);
        reader.from_reader(text.as_bytes()).into_records()
    };
    let found = b",;\t|".iter().filter_map(|&separator| {
        let mut rows = rows(separator);
        let header = rows.by_ref().take(TITLE_ROWS).find_map(|row| Header::of(row.ok()?))?;
        Some((header, rows))
    });
    let Some((header, rows)) = found.max_by_key(|(header, _)| header.names.len()) else {
        refuse!("read as CSV, no row names the columns `longitude` and `latitude`, or `wkt`");
    };
    let mut rows: Vec<_> = rows.collect::<Result<_, _>>().map_err(unreadable("CSV"))?;
    rows.retain(|row| row.iter().any(|cell| !cell.is_empty()) && *row != header.names);
    let mut coordinates =
        rows.iter().flat_map(|row| header.point.into_iter().flatten().filter_map(|column| row.get(column)));
    let decimal_mark = if coordinates.any(|cell| cell.contains(',')) { ',' } else { '.' };
    let (mut crs, mut lines) = (None, Lines { text, counted: 0, line: 1 });
    let record = |row: &StringRecord| {
        let mut properties = header.properties(row);
        let geometry =
            settle_distance(&mut properties, decimal_mark, options).and_then(|()| header.geometry(row, &mut crs));
        Record { place: ("line", lines.of(row)), id: None, properties, geometry }
    };
    Ok(Layer { records: rows.iter().map(record).collect(), crs: crs.flatten() })
}

impl Header {
    fn of(names: StringRecord) -> Option<Self> {
        let column = |spellings: &[&str]| {
            // A unit may follow, as in `Latitude (deg)`.
            let bare = || names.iter().map(|name| name.split(['(', '[']).next().unwrap_or(name));
            spellings.iter().find_map(|spelling| bare().position(|name| is_spelling_of(name, spelling)))
        };
        let (wkt, point) = (column(WKT), column(LONGITUDE).zip(column(LATITUDE)).map(Into::into));
        (wkt.is_some() || point.is_some()).then_some(Self { names, wkt, point })
    }

    fn properties(&self, row: &StringRecord) -> Map {
        let is_geometry = |column| self.wkt == Some(column) || self.point.is_some_and(|point| point.contains(&column));
        let cells = self.names.iter().zip(row).enumerate();
        let mut properties = Map::default();
        for (_, (name, cell)) in cells.filter(|(column, (name, _))| !is_geometry(*column) && !name.is_empty()) {
            properties.entry(name.into()).or_insert_with(|| cell.into());
        }
        properties
    }

    fn geometry(&self, row: &StringRecord, crs: &mut Option<Option<String>>) -> Result<Geometry, Error> {
        if row.iter().skip(self.names.len()).any(|cell| !cell.is_empty()) {
            refuse!("it has more cells than the header; put quotes round a value that holds the separator");
        }
        let cell = |column| row.get(column).unwrap_or_default();
        if let Some(text) = self.wkt.map(cell).filter(|text| !text.is_empty()) {
            return wkt::parse(text)?.settle(crs);
        }
        let points = match self.point.map(|columns| columns.map(|column| cell(column).replace(',', "."))) {
            Some([x, y]) if x.is_empty() && y.is_empty() => Vec::new(),
            Some([x, y]) => vec![Coord { x: number("longitude", &x)?, y: number("latitude", &y)? }],
            None => Vec::new(),
        };
        Ok(Geometry { points, ..Geometry::default() })
    }
}

/// Gives the distance a decimal point, unless its mark could be one between thousands.
fn settle_distance(properties: &mut Map, decimal_mark: char, options: &Options) -> Result<(), Error> {
    for (name, value) in properties.iter_mut().filter(|(name, _)| options.is_distance_field(name)) {
        let Value::String(text) = value else { continue };
        let Some((whole, fraction)) = text.split_once([',', '.']) else { continue };
        if !text.contains(decimal_mark) && fraction.len() == 3 && whole.len() <= 3 && whole != "0" {
            refuse!("the `{name}` {text} could be {whole}{fraction} or {whole}{decimal_mark}{fraction}; write it so");
        }
        *text = text.replace(',', ".");
    }
    Ok(())
}

/// Finds rows' line numbers, in order. The reader's own count leaves out the empty lines just before a row.
struct Lines<'a> {
    text: &'a str,
    counted: usize,
    line: usize,
}

impl Lines<'_> {
    fn of(&mut self, row: &StringRecord) -> usize {
        let before = row.position().map_or(self.counted, |position| position.byte() as usize);
        let start = self.text.len() - self.text[before..].trim_start_matches(['\r', '\n']).len();
        self.line += self.text[self.counted..start].matches('\n').count();
        self.counted = start;
        self.line
    }
}
