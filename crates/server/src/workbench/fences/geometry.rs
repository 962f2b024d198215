//! GeoJSON geometries as they are written, with their digits.

use std::collections::HashMap;

use millrace_formats::Value;

/// About a centimetre.
const STEPS_IN_A_DEGREE: f64 = 1e7;

pub fn is_of_type(object: &Value, kind: &str) -> bool {
    object.get("type").and_then(Value::as_str).is_some_and(|own| own.eq_ignore_ascii_case(kind))
}

/// Longitude and latitude, if this is a position.
pub fn place(position: &Value) -> Option<[f64; 2]> {
    let number = |value: &Value| value.as_array().is_none().then(|| value.text().trim().parse().ok())?;
    let [x, y, ..] = position.as_array()?.as_slice() else { return None };
    Some([number(x)?, number(y)?])
}

pub fn positions(geometry: &Value) -> Vec<(&Value, [f64; 2])> {
    match (place(geometry), geometry) {
        (Some(place), _) => vec![(geometry, place)],
        (_, Value::Array(parts)) => parts.iter().flat_map(positions).collect(),
        _ => geometry.get("coordinates").or(geometry.get("geometries")).map(positions).unwrap_or_default(),
    }
}

pub fn has_lines(geometry: &Value) -> bool {
    let is_line = is_of_type(geometry, "LineString") || is_of_type(geometry, "MultiLineString");
    let parts = geometry.get("geometries").and_then(Value::as_array);
    is_line && !positions(geometry).is_empty() || parts.is_some_and(|parts| parts.iter().any(has_lines))
}

/// `drawn`, in which the positions that `old` has are written as they were, and the rest are rounded.
pub fn redrawn(old: &Value, drawn: &Value) -> Value {
    let known = positions(old).into_iter().map(|(position, place)| (place.map(f64::to_bits), position)).collect();
    let mut members = old.as_object().cloned().unwrap_or_default();
    let settled = settle(drawn, &known);
    members.retain(|key, _| settled.get(key).is_some() || !matches!(key.as_str(), "coordinates" | "geometries"));
    members.extend(settled.as_object().cloned().unwrap_or_default());
    Value::Object(members)
}

fn settle(part: &Value, known: &HashMap<[u64; 2], &Value>) -> Value {
    let round = |degrees: f64| Value::from((degrees * STEPS_IN_A_DEGREE).round() / STEPS_IN_A_DEGREE);
    match (place(part), part) {
        (Some(place), _) => match known.get(&place.map(f64::to_bits)) {
            Some(&position) => position.clone(),
            None => Value::Array(place.map(round).into()),
        },
        (_, Value::Array(parts)) => Value::Array(parts.iter().map(|part| settle(part, known)).collect()),
        (_, Value::Object(members)) => {
            Value::Object(members.iter().map(|(key, member)| (key.clone(), settle(member, known))).collect())
        }
        _ => part.clone(),
    }
}
