use std::io::Cursor;

use geo::Coord;
use shapefile::{Shape, ShapeReader, record::traits::HasXY};

use super::{Layer, Record, Source, dbf, text, unreadable};
use crate::{
    Error,
    geometry::{Corners, Geometry},
    refuse, rings,
};

pub(super) fn read(source: &Source) -> Result<Layer, Error> {
    let Some(table) = source.sidecar("dbf") else { refuse!("the Shapefile's `.dbf` file is missing") };
    let rows = dbf::read(table, source.sidecar("cpg").map(text).transpose()?.as_deref())?;
    let reader = match source.sidecar("shx") {
        Some(index) => ShapeReader::with_shx(Cursor::new(&source.bytes), Cursor::new(index)),
        None => ShapeReader::new(Cursor::new(&source.bytes)),
    };
    let shapes = reader.and_then(ShapeReader::read).map_err(unreadable("`.shp` file"))?;
    if shapes.len() != rows.len() {
        refuse!("the `.shp` file has {} shapes, but the `.dbf` file has {} rows", shapes.len(), rows.len());
    }
    let records = shapes.iter().zip(rows).zip(1..).filter_map(|((shape, row), number)| {
        Some(Record { place: ("feature", number), id: None, properties: row?, geometry: geometry(shape) })
    });
    let crs = source.sidecar("prj").map(text).transpose()?.filter(|wkt| !wkt.trim().is_empty());
    Ok(Layer { records: records.collect(), crs: crs.map(String::from) })
}

fn geometry(shape: &Shape) -> Result<Geometry, Error> {
    let points = |points| Geometry { points, ..Geometry::default() };
    let lines = |lines| Geometry { lines, ..Geometry::default() };
    Ok(match shape {
        Shape::NullShape => Geometry::default(),
        Shape::Point(point) => points(corners(&[*point])),
        Shape::PointM(point) => points(corners(&[*point])),
        Shape::PointZ(point) => points(corners(&[*point])),
        Shape::Multipoint(all) => points(corners(all.points())),
        Shape::MultipointM(all) => points(corners(all.points())),
        Shape::MultipointZ(all) => points(corners(all.points())),
        Shape::Polyline(line) => lines(parts(line.parts())),
        Shape::PolylineM(line) => lines(parts(line.parts())),
        Shape::PolylineZ(line) => lines(parts(line.parts())),
        Shape::Polygon(polygon) => polygons(parts(polygon.rings()))?,
        Shape::PolygonM(polygon) => polygons(parts(polygon.rings()))?,
        Shape::PolygonZ(polygon) => polygons(parts(polygon.rings()))?,
        Shape::Multipatch(_) => refuse!("a multipatch is a surface in three dimensions; export its footprint"),
    })
}

fn corners(points: &[impl HasXY]) -> Corners {
    points.iter().map(|point| Coord { x: point.x(), y: point.y() }).collect()
}

fn parts<P: HasXY>(parts: &[impl AsRef<[P]>]) -> Vec<Corners> {
    parts.iter().map(|part| corners(part.as_ref())).collect()
}

/// Winding is meant to tell shells from holes, but not every writer keeps to that.
fn polygons(rings: Vec<Corners>) -> Result<Geometry, Error> {
    if rings.iter().flatten().any(|corner| !(corner.x.abs() < 1e12 && corner.y.abs() < 1e12)) {
        refuse!("a coordinate is not a number, or is out of all range");
    }
    let close = |mut ring: Corners| {
        ring.push(*ring.first()?);
        Some((0, ring))
    };
    let polygons = rings::nest(rings.into_iter().filter_map(close).collect(), |_, _| true);
    Ok(Geometry { polygons: polygons.into_iter().map(|(_, rings)| rings).collect(), ..Geometry::default() })
}
