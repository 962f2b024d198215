//! What every format's geometry is read into, and the checks that make it a place on the globe.

use geo::{Coord, Line};
use millrace_formats::Value;

use crate::{Error, Position, Reprojection, edge::nearest_to, measure::Flat, refuse};

/// The corners of a line or ring.
pub(crate) type Corners = Vec<Coord>;

#[derive(Default)]
pub(crate) struct Geometry {
    pub points: Vec<Coord>,
    pub lines: Vec<Corners>,
    /// Each is a shell and its holes.
    pub polygons: Vec<Vec<Corners>>,
}

/// How far, in metres, an edge that is straight in a projection may stray once it is straight in degrees.
const STRAYING: f64 = 0.01;
/// Bounds the corners that one such edge becomes.
const MOST_HALVINGS: u32 = 8;

impl Geometry {
    pub fn is_empty(&self) -> bool {
        self.points.is_empty() && self.lines.is_empty() && self.polygons.is_empty()
    }

    /// Drops empty parts, closes rings, converts to WGS 84, and refuses what could mean two things.
    pub fn settle(&mut self, to_degrees: Option<&Reprojection>) -> Result<(), Error> {
        self.lines.retain(|line| !line.is_empty());
        self.polygons.iter_mut().for_each(|rings| rings.retain(|ring| !ring.is_empty()));
        self.polygons.retain(|rings| !rings.is_empty());
        for point in &mut self.points {
            *point = on_globe(*point, to_degrees)?;
        }
        for line in &mut self.lines {
            if line.len() < 2 {
                refuse!("a line needs at least two corners");
            }
            *line = line_on_globe(line, to_degrees)?;
            check_direction(line, "line")?;
        }
        for ring in self.polygons.iter_mut().flatten() {
            ring.push(ring[0]);
            ring.dedup();
            *ring = line_on_globe(ring, to_degrees)?;
            check_ring(ring)?;
        }
        Ok(())
    }

    pub fn to_geojson(&self) -> Value {
        let position = |corner: &Coord| Value::from(vec![corner.x.into(), corner.y.into()]);
        let line = |corners: &Corners| Value::Array(corners.iter().map(position).collect());
        let kinds: [(_, Vec<_>); 3] = [
            ("Point", self.points.iter().map(position).collect()),
            ("LineString", self.lines.iter().map(line).collect()),
            ("Polygon", self.polygons.iter().map(|rings| Value::Array(rings.iter().map(line).collect())).collect()),
        ];
        let geometry = |(kind, parts): (&str, Vec<Value>)| match <[_; 1]>::try_from(parts) {
            Ok([only]) => object([("type", kind.into()), ("coordinates", only)]),
            Err(parts) => object([("type", format!("Multi{kind}").into()), ("coordinates", parts.into())]),
        };
        let geometries: Vec<_> = kinds.into_iter().filter(|(_, parts)| !parts.is_empty()).map(geometry).collect();
        match <[_; 1]>::try_from(geometries) {
            Ok([only]) => only,
            Err(several) => object([("type", "GeometryCollection".into()), ("geometries", several.into())]),
        }
    }
}

pub(crate) fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::Object(fields.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

fn on_globe(corner: Coord, to_degrees: Option<&Reprojection>) -> Result<Coord, Error> {
    let [x, y] = to_degrees.map_or(Ok(corner.into()), |reprojection| reprojection.point(corner.into()))?;
    Ok(Position::new(x, y)?.0)
}

fn line_on_globe(corners: &[Coord], to_degrees: Option<&Reprojection>) -> Result<Corners, Error> {
    let mut line = Vec::with_capacity(corners.len());
    for (index, &corner) in corners.iter().enumerate() {
        let end = on_globe(corner, to_degrees)?;
        match to_degrees {
            Some(reprojection) if index > 0 => follow([corners[index - 1], corner], end, reprojection, 0, &mut line)?,
            _ => line.push(end),
        }
    }
    Ok(line)
}

/// Extends `line` to `end`, with as many corners as it takes to follow an edge that is straight in its projection.
fn follow(
    edge: [Coord; 2],
    end: Coord,
    to_degrees: &Reprojection,
    halvings: u32,
    line: &mut Corners,
) -> Result<(), Error> {
    let (start, half_way) = (line[line.len() - 1], (edge[0] + edge[1]) / 2.0);
    let middle = on_globe(half_way, Some(to_degrees))?;
    let (_, strays) = nearest_to(Coord::zero(), Flat::at(middle).place([start, end]));
    if strays <= STRAYING || halvings == MOST_HALVINGS || (end.x - start.x).abs() > 180.0 {
        line.push(end);
        return Ok(());
    }
    follow([edge[0], half_way], middle, to_degrees, halvings + 1, line)?;
    follow([half_way, edge[1]], end, to_degrees, halvings + 1, line)
}

/// For a closed ring.
pub(crate) fn check_ring(ring: &[Coord]) -> Result<(), Error> {
    if ring.len() < 4 {
        refuse!("a ring needs at least three corners");
    }
    check_direction(ring, "polygon")
}

/// Refuses an edge over more than half the globe, unless it is a side of a box as wide as the map or lies on a pole.
fn check_direction(corners: &[Coord], kind: &str) -> Result<(), Error> {
    let on_antimeridian = |corner: Coord| corner.x.abs() > 180.0 - 1e-6;
    let on_pole = |corner: Coord| corner.y.abs() > 90.0 - 1e-6;
    let edges = || corners.windows(2).map(|ends| Line::new(ends[0], ends[1]));
    let spans_the_map = |edge: &Line| on_antimeridian(edge.start) && on_antimeridian(edge.end);
    let has_sides = edges().any(|edge| spans_the_map(&edge) && edge.dx().abs() < 180.0 && edge.dy() != 0.0);
    let is_plain = |edge: &Line| {
        edge.dx().abs() <= 180.0 || on_pole(edge.start) && on_pole(edge.end) || spans_the_map(edge) && has_sides
    };
    let mut doubtful = edges().filter(|edge| !is_plain(edge));
    let Some(Line { start, end }) = doubtful.next() else { return Ok(()) };
    if kind == "polygon" && doubtful.next().is_none() {
        refuse!(
            "the edge from longitude {} to {} could close a ring round either pole, or go the long way; for a pole, \
             run the ring along longitudes 180 and -180 to it, and to go the long way, add a corner between them",
            start.x,
            end.x
        );
    }
    refuse!(
        "the edge from longitude {} to {} could run either way round the globe; to cross the antimeridian, \
         split the {kind} at 180, and to go the long way, add a corner between them",
        start.x,
        end.x
    )
}
