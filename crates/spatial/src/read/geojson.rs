//! GeoJSON. It is read through [`Value`], so that properties keep their digits.

use geo::Coord;
use millrace_formats::Value;

use super::{Layer, Record};
use crate::{
    Error,
    geometry::{Corners, Geometry},
    refuse,
};

/// A FeatureCollection, a Feature or a geometry.
pub(super) fn read(json: &[u8]) -> Result<Layer, Error> {
    let document = Value::parse(json).map_err(|error| Error(error.to_string()))?;
    let features = match type_of(&document)?.as_str() {
        "featurecollection" => list(document.get("features"), "`features`")?,
        _ => std::slice::from_ref(&document),
    };
    let own_crs = |feature: &Value| crs_of(feature).or_else(|| crs_of(feature.get("geometry")?));
    let crs = crs_of(&document).or_else(|| features.iter().find_map(own_crs));
    let record = |(feature, number): (&Value, usize)| Record {
        place: ("feature", number),
        id: feature.get("id").filter(|id| **id != Value::Null).cloned(),
        properties: feature.get("properties").and_then(Value::as_object).cloned().unwrap_or_default(),
        geometry: match own_crs(feature) {
            Some(own) if Some(&own) != crs.as_ref() => {
                Err(Error(format!("its `crs`, {own}, is not that of the others")))
            }
            _ => geometry(feature),
        },
    };
    Ok(Layer { records: features.iter().zip(1..).map(record).collect(), crs })
}

/// GeoJSON of before 2016 may name its own reference system.
pub(crate) fn crs_of(object: &Value) -> Option<String> {
    let crs = object.get("crs").filter(|crs| **crs != Value::Null)?;
    let name = crs.get("properties").and_then(|properties| properties.get("name").or(properties.get("code")));
    Some(name.unwrap_or(crs).text().into_owned())
}

/// Of a Feature or a geometry.
pub(super) fn geometry(object: &Value) -> Result<Geometry, Error> {
    let mut geometry = Geometry::default();
    gather(object, &mut geometry).map(|()| geometry)
}

fn gather(object: &Value, into: &mut Geometry) -> Result<(), Error> {
    let coordinates = object.get("coordinates");
    let parts = || list(coordinates, "`coordinates`");
    match type_of(object)?.as_str() {
        "feature" => match object.get("geometry") {
            Some(Value::Null) => {}
            Some(geometry) => gather(geometry, into)?,
            None => refuse!("no `geometry`"),
        },
        "geometrycollection" => {
            list(object.get("geometries"), "`geometries`")?.iter().try_for_each(|part| gather(part, into))?;
        }
        "point" if parts()?.is_empty() => {}
        "point" => into.points.push(position(parts()?)?),
        "multipoint" => into.points.extend(line(parts()?)?),
        "linestring" => into.lines.push(line(parts()?)?),
        "multilinestring" => into.lines.extend(lines(parts()?)?),
        "polygon" => into.polygons.push(lines(parts()?)?),
        "multipolygon" => {
            for rings in parts()? {
                into.polygons.push(lines(list(Some(rings), "a polygon")?)?);
            }
        }
        other => refuse!("`{other:.60}` is no geometry; a circle is a Point with a `radius`"),
    }
    Ok(())
}

fn lines(lines: &[Value]) -> Result<Vec<Corners>, Error> {
    lines.iter().map(|corners| line(list(Some(corners), "a line or ring")?)).collect()
}

fn line(corners: &[Value]) -> Result<Corners, Error> {
    corners.iter().map(|corner| position(list(Some(corner), "a position")?)).collect()
}

/// An altitude, or anything after it, is ignored.
pub(crate) fn position(numbers: &[Value]) -> Result<Coord, Error> {
    let [x, y, ..] = numbers else { refuse!("a position needs two numbers") };
    Ok(Coord { x: crate::number("coordinate", &x.text())?, y: crate::number("coordinate", &y.text())? })
}

/// In lower case.
pub(crate) fn type_of(object: &Value) -> Result<String, Error> {
    let Some(kind) = object.get("type").and_then(Value::as_str) else {
        refuse!("expected a GeoJSON object, with a `type`");
    };
    Ok(kind.to_ascii_lowercase())
}

fn list<'a>(value: Option<&'a Value>, what: &str) -> Result<&'a [Value], Error> {
    value.and_then(Value::as_array).map(Vec::as_slice).ok_or_else(|| Error(format!("{what} must be an array")))
}
