//! KML, by way of its JSON form.

use geo::Coord;
use millrace_formats::{Map, Value, XmlToJson};

use super::{Layer, Record, unreadable};
use crate::{
    Error,
    geometry::{Corners, Geometry},
    number, refuse,
};

pub(super) fn read(xml: &[u8]) -> Result<Layer, Error> {
    let json = XmlToJson::new(true, Vec::new(), Vec::new()).convert(xml).map_err(unreadable("KML"))?;
    let mut records = Vec::new();
    placemarks(&Value::parse(json.as_bytes()).map_err(unreadable("KML"))?, &mut records)?;
    Ok(Layer { records, crs: None })
}

/// Each child's name without its prefix, and the child.
fn children(element: &Value) -> impl Iterator<Item = (&str, &Value)> {
    element.as_object().into_iter().flatten().flat_map(|(name, alike)| {
        let name = name.rsplit(':').next().unwrap_or(name);
        alike.as_array().map_or(std::slice::from_ref(alike), Vec::as_slice).iter().map(move |child| (name, child))
    })
}

fn named<'a>(element: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> {
    children(element).filter(move |(own, _)| *own == name).map(|(_, child)| child)
}

fn text(element: &Value) -> &str {
    element.get("#text").unwrap_or(element).as_str().unwrap_or_default().trim()
}

fn placemarks(container: &Value, records: &mut Vec<Record>) -> Result<(), Error> {
    for (name, child) in children(container) {
        match name {
            "kml" | "Document" | "Folder" => placemarks(child, records)?,
            "NetworkLink" => refuse!("the KML links to other files; save what it shows as one KML file"),
            "Placemark" => {
                let mut geometry = Geometry::default();
                records.push(Record {
                    place: ("placemark", records.len() + 1),
                    id: child.get("@id").cloned(),
                    properties: properties(child),
                    geometry: gather(child, &mut geometry).map(|()| geometry),
                });
            }
            _ => {}
        }
    }
    Ok(())
}

fn properties(placemark: &Value) -> Map {
    let own = children(placemark).filter(|(name, _)| matches!(*name, "name" | "description"));
    let extended = || named(placemark, "ExtendedData");
    let untyped = extended().flat_map(|data| named(data, "Data"));
    let untyped = untyped.filter_map(|data| Some((text(data.get("@name")?), named(data, "value").next()?)));
    let typed = extended().flat_map(|data| named(data, "SchemaData")).flat_map(|data| named(data, "SimpleData"));
    let typed = typed.filter_map(|data| Some((text(data.get("@name")?), data)));
    let mut properties = Map::default();
    for (name, value) in own.chain(untyped).chain(typed).filter(|(_, value)| !text(value).is_empty()) {
        properties.entry(name.into()).or_insert_with(|| text(value).into());
    }
    properties
}

fn gather(parent: &Value, into: &mut Geometry) -> Result<(), Error> {
    for (name, child) in children(parent) {
        match name {
            "MultiGeometry" => gather(child, into)?,
            "Point" => into.points.extend(corners(child)?),
            "LineString" => into.lines.push(corners(child)?),
            "LinearRing" => into.polygons.push(vec![corners(child)?]),
            "Polygon" => {
                let boundaries = named(child, "outerBoundaryIs").chain(named(child, "innerBoundaryIs"));
                let rings = boundaries.flat_map(|boundary| named(boundary, "LinearRing"));
                into.polygons.push(rings.map(corners).collect::<Result<_, _>>()?);
            }
            "Model" | "Track" | "MultiTrack" => refuse!("a `{name}` is no fence; use a polygon, a path or a point"),
            _ => {}
        }
    }
    Ok(())
}

/// Tuples are meant to hold no spaces, but Google Earth accepts them after a comma, so files have them.
fn corners(geometry: &Value) -> Result<Corners, Error> {
    let Some(coordinates) = named(geometry, "coordinates").next() else { refuse!("a geometry has no `coordinates`") };
    let tuples = text(coordinates).split(',').map(str::trim).collect::<Vec<_>>().join(",");
    let corner = |tuple: &str| match tuple.split(',').collect::<Vec<_>>()[..] {
        [x, y] | [x, y, _] => Ok(Coord { x: number("longitude", x)?, y: number("latitude", y)? }),
        _ => refuse!("`{tuple:.60}` is not `longitude,latitude` or `longitude,latitude,altitude`"),
    };
    tuples.split_whitespace().map(corner).collect()
}
