//! WKT and EWKT, to GeoJSON. The `wkt` crate reads numbers as floats, which would respell them.

use millrace_formats::{Map, Number, Value};

use super::{Layer, MAX_NESTING, Record, geojson};
use crate::{Error, geometry::object, refuse};

/// Each with the number of brackets round its positions.
const KINDS: [(&str, usize); 7] = [
    ("Point", 0),
    ("LineString", 1),
    ("Polygon", 2),
    ("MultiPoint", 1),
    ("MultiLineString", 2),
    ("MultiPolygon", 3),
    ("GeometryCollection", 0),
];

pub(crate) struct Parsed {
    /// From `SRID=…;`.
    pub crs: Option<String>,
    pub geometry: Value,
}

pub(super) fn starts(text: &str) -> bool {
    let mut parser = Parser(text);
    let word = parser.word();
    word.eq_ignore_ascii_case("SRID") && parser.eat('=') || kind_of(word).is_some() && !parser.eat(',')
}

/// Any number of geometries, each on one line or several.
pub(super) fn read(text: &str) -> Result<Layer, Error> {
    let (mut parser, mut records, mut crs) = (Parser(text.trim()), Vec::new(), None);
    while !parser.0.is_empty() {
        let place = ("geometry", records.len() + 1);
        let parsed = parser.extended().map_err(|error| error.at(format_args!("geometry {}", place.1)))?;
        records.push(Record { place, id: None, properties: Map::default(), geometry: parsed.settle(&mut crs) });
        parser.eat(';');
        parser.0 = parser.0.trim_start();
    }
    Ok(Layer { records, crs: crs.flatten() })
}

/// Exactly one geometry.
pub(crate) fn parse(text: &str) -> Result<Parsed, Error> {
    let mut parser = Parser(text);
    let parsed = parser.extended()?;
    if parser.0.trim().is_empty() { Ok(parsed) } else { Err(parser.expected("nothing more")) }
}

impl Parsed {
    /// `crs` is that of the file's first geometry, which all must share.
    pub(super) fn settle(self, crs: &mut Option<Option<String>>) -> Result<crate::geometry::Geometry, Error> {
        let usual = |crs: &Option<String>| crs.as_deref().unwrap_or("4326").to_owned();
        if usual(crs.get_or_insert_with(|| self.crs.clone())) != usual(&self.crs) {
            refuse!("its SRID is not that of the geometries before it");
        }
        geojson::geometry(&self.geometry)
    }
}

/// The type, its depth of brackets, and the `Z`, `M` or `ZM` that EWKT joins to it.
fn kind_of(word: &str) -> Option<(&'static str, usize, &str)> {
    KINDS.into_iter().find_map(|(kind, depth)| {
        let (start, axes) = word.split_at_checked(kind.len())?;
        (start.eq_ignore_ascii_case(kind) && (axes.is_empty() || are_axes(axes))).then_some((kind, depth, axes))
    })
}

fn are_axes(word: &str) -> bool {
    ["Z", "M", "ZM"].iter().any(|axes| word.eq_ignore_ascii_case(axes))
}

/// What is left to read.
#[derive(Clone, Copy)]
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn extended(&mut self) -> Result<Parsed, Error> {
        let mut crs = None;
        if self.eat_word(|word| word.eq_ignore_ascii_case("SRID")).is_some() {
            self.expect('=')?;
            crs = Some(self.word().to_owned()).filter(|code| code != "0");
            self.expect(';')?;
        }
        Ok(Parsed { crs, geometry: self.geometry(0)? })
    }

    fn geometry(&mut self, nesting: usize) -> Result<Value, Error> {
        if nesting > MAX_NESTING {
            refuse!("the WKT is nested more than {MAX_NESTING} deep");
        }
        let Some((kind, depth, axes)) = self.eat_word(|word| kind_of(word).is_some()).and_then(kind_of) else {
            return Err(self.expected("a type such as POINT, LINESTRING or POLYGON"));
        };
        let has_height = !self.eat_word(are_axes).unwrap_or(axes).eq_ignore_ascii_case("M");
        let (member, content) = match kind {
            "GeometryCollection" => ("geometries", self.list(|parser| parser.geometry(nesting + 1))?),
            "Point" => ("coordinates", self.point(has_height)?),
            "MultiPoint" => ("coordinates", self.list(|parser| parser.point(has_height))?),
            _ => ("coordinates", self.positions(depth, has_height)?),
        };
        Ok(object([("type", kind.into()), (member, content)]))
    }

    fn positions(&mut self, depth: usize, has_height: bool) -> Result<Value, Error> {
        if depth == 0 { self.position(has_height) } else { self.list(|parser| parser.positions(depth - 1, has_height)) }
    }

    /// The points of a MULTIPOINT are written with brackets or without.
    fn point(&mut self, has_height: bool) -> Result<Value, Error> {
        if self.eat_empty() {
            return Ok(Value::Array(Vec::new()));
        }
        if !self.eat('(') {
            return self.position(has_height);
        }
        let position = self.position(has_height)?;
        self.expect(')').map(|()| position)
    }

    /// GeoJSON has no place for a measure.
    fn position(&mut self, has_height: bool) -> Result<Value, Error> {
        let mut numbers = Vec::with_capacity(2);
        while numbers.len() < 4 {
            let mut ahead = *self;
            let word = ahead.word();
            let Some(number) = Number::parse(word.strip_suffix('.').unwrap_or(word)) else { break };
            numbers.push(Value::Number(number));
            *self = ahead;
        }
        if numbers.len() < 2 {
            return Err(self.expected("a number"));
        }
        numbers.truncate(if has_height { 3 } else { 2 });
        Ok(numbers.into())
    }

    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Result<Value, Error>) -> Result<Value, Error> {
        if self.eat_empty() {
            return Ok(Value::Array(Vec::new()));
        }
        self.expect('(')?;
        let mut items = vec![item(self)?];
        while self.eat(',') {
            items.push(item(self)?);
        }
        self.expect(')').map(|()| items.into())
    }

    fn word(&mut self) -> &'a str {
        let text = self.0.trim_start();
        let end = text.find(|letter: char| letter.is_whitespace() || "(),;=".contains(letter)).unwrap_or(text.len());
        self.0 = &text[end..];
        &text[..end]
    }

    fn eat_word(&mut self, is_wanted: impl Fn(&str) -> bool) -> Option<&'a str> {
        let mut ahead = *self;
        Some(ahead.word()).filter(|word| is_wanted(word)).inspect(|_| *self = ahead)
    }

    fn eat_empty(&mut self) -> bool {
        self.eat_word(|word| word.eq_ignore_ascii_case("EMPTY")).is_some()
    }

    fn eat(&mut self, mark: char) -> bool {
        self.0.trim_start().strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, mark: char) -> Result<(), Error> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    fn expected(&self, what: &str) -> Error {
        match self.0.trim_start().lines().next() {
            Some(rest) => Error(format!("expected {what} in the WKT, at `{rest:.30}`")),
            None => Error(format!("expected {what} in the WKT, which ends too soon")),
        }
    }
}
