//! Fences as a GeoJSON document, in which a change leaves everything else as it was written.

use std::collections::{BTreeSet, HashSet};

use millrace_formats::{Map, Step, Value};
use millrace_spatial::{Fences, Options, Source};
use serde_json::value::RawValue;

use super::{
    fields::Field,
    geometry::{has_lines, is_of_type, positions, redrawn},
    layout::lay_out,
    model::{FenceChange, FenceFeature},
};
use crate::error::{Code, Result};

/// A property that follows each feature through the loader, which regroups them and drops the empty ones.
const KEY: &str = "millrace.key";
/// In degrees. Any change of reference system moves a position further.
const SAME_PLACE: f64 = 1e-5;

pub struct Drawing {
    /// The collection's, but for its features.
    members: Map,
    features: Vec<Value>,
    options: Options,
    /// The features as the loader first gave them, each with its place in `features`.
    loaded: Vec<(usize, Value)>,
    /// Why this is made from what the loader gave, and is not the document that was read.
    pub converted: Option<&'static str>,
    pub losses: BTreeSet<String>,
}

impl Drawing {
    pub fn empty(options: &Options) -> Self {
        let options = Options { crs: None, layer: None, ..options.clone() };
        Self::new(object([("type", "FeatureCollection".into())]), options)
    }

    /// `fences` are what `source` loads as.
    pub fn of(source: &Source, fences: &Fences, options: &Options) -> Result<Self> {
        let mut reason = "it is not GeoJSON";
        if let Ok(document) = Value::parse(&source.bytes) {
            let drawing = Self::new(document, options.clone()).with_loaded()?;
            let Some(difference) = drawing.difference_when_loaded() else { return Ok(drawing) };
            reason = difference;
        }
        Self { converted: Some(reason), ..Self::new(fences.to_geojson(), Self::empty(options).options) }.with_loaded()
    }

    fn new(document: Value, options: Options) -> Self {
        let is_collection = is_of_type(&document, "FeatureCollection");
        let (members, features) = match document {
            Value::Object(mut members) if is_collection => match members.shift_remove("features") {
                Some(Value::Array(features)) => (members, features),
                _ => (members, Vec::new()),
            },
            lone => (Map::from_iter([("type".into(), "FeatureCollection".into())]), vec![lone]),
        };
        let features = features.into_iter().map(as_feature).collect();
        Self { members, features, options, loaded: Vec::new(), converted: None, losses: BTreeSet::new() }
    }

    /// As the processor has them.
    pub fn shown(&self) -> Result<Vec<FenceFeature>> {
        let (name, distance) = (Field::name(&self.options), Field::distance(&self.options));
        let show = |(key, feature): &(usize, Value)| {
            let apart = [KEY.to_owned(), name.key_in(feature), distance.key_in(feature)];
            let properties = feature.get("properties").and_then(Value::as_object).into_iter().flatten();
            let properties = properties.filter(|(name, _)| !apart.iter().any(|key| key == name.as_str()));
            Ok(FenceFeature {
                key: *key,
                name: member(feature, "id").text().into(),
                metres: distance.value_in(feature).and_then(|metres| metres.text().trim().parse().ok()),
                geometry: RawValue::from_string(member(feature, "geometry").to_string())
                    .map_err(|error| Code::Internal.because(error))?,
                properties: properties.map(|(name, value)| (name.to_string(), value.text().into())).collect(),
            })
        };
        self.loaded.iter().map(show).collect()
    }

    /// The document with these changes. It is refused unless the processor would take it.
    pub fn changed(&mut self, changes: Vec<FenceChange>, deleted: &[usize]) -> Result<String> {
        let (name, distance) = (Field::name(&self.options), Field::distance(&self.options));
        let mut keys = changes.iter().filter_map(|change| change.key).chain(deleted.iter().copied());
        if let Some(key) = keys.find(|key| *key >= self.features.len()) {
            return Err(Code::BadRequest.because(format!("there is no feature with the key {key}")));
        }
        for change in changes {
            let key = change.key.unwrap_or_else(|| {
                self.features.push(as_feature(Value::Null));
                self.features.len() - 1
            });
            let feature = &mut self.features[key];
            if let Some(text) = change.name {
                set_property(feature, &name, text.into());
            }
            if let Some(metres) = change.metres {
                set_property(feature, &distance, number(metres));
            }
            if let Some(geometry) = change.geometry {
                let drawn = Value::parse(geometry.get().as_bytes()).map_err(|error| Code::BadRequest.because(error))?;
                self.redraw(key, &drawn);
            }
        }
        self.delete(&deleted.iter().copied().collect(), &name);
        let text = lay_out(&self.collection(self.features.clone()));
        self.load(text.clone()).map(|_| text)
    }

    fn redraw(&mut self, key: usize, drawn: &Value) {
        let feature = &mut self.features[key];
        let old = member(feature, "geometry");
        let mut new = redrawn(old, drawn);
        let has = |geometry, wanted: fn(usize) -> bool| {
            positions(geometry).iter().any(|(position, _)| wanted(position.as_array().map_or(0, Vec::len)))
        };
        if has(old, |numbers| numbers > 2) && has(&new, |numbers| numbers == 2) {
            self.losses.insert("Corners that were moved or added have no height.".into());
        }
        let boxes = [remove(&mut new, "bbox"), remove(feature, "bbox"), self.members.shift_remove("bbox")];
        if boxes.iter().any(Option::is_some) {
            self.losses.insert("A `bbox` that may no longer fit is left out.".into());
        }
        set(feature, "geometry", new);
    }

    /// A feature that goes by its number keeps that name, and with it the state of the vehicles in it.
    fn delete(&mut self, deleted: &HashSet<usize>, name: &Field) {
        let mut kept = Vec::new();
        for (key, mut feature) in self.features.drain(..).enumerate().filter(|(key, _)| !deleted.contains(key)) {
            if key != kept.len() && *member(&feature, "id") == Value::Null && name.value_in(&feature).is_none() {
                set(&mut feature, "id", (key as i64 + 1).into());
            }
            kept.push(feature);
        }
        self.features = kept;
    }

    /// Why a shape on the map could not be written back in place of the one in the document.
    fn difference_when_loaded(&self) -> Option<&'static str> {
        let loaded = &self.loaded;
        let pairs = || {
            loaded.iter().map(|(key, feature)| (member(&self.features[*key], "geometry"), member(feature, "geometry")))
        };
        let is_in_place = |(written, loaded)| {
            let Some(&(_, [x, y])) = positions(loaded).first() else { return true };
            positions(written).iter().any(|(_, [own_x, own_y])| (own_x - x).hypot(own_y - y) < SAME_PLACE)
        };
        if pairs().any(|(written, loaded)| has_lines(written) && !has_lines(loaded)) {
            Some("its outlines are joined from lines")
        } else {
            (!pairs().all(is_in_place)).then_some("it is not in WGS 84")
        }
    }

    fn with_loaded(self) -> Result<Self> {
        let mut marked = self.features.clone();
        for (feature, key) in marked.iter_mut().zip(0..) {
            set(properties_of(feature), KEY, Value::from(key as i64));
        }
        let given = Self::new(self.load(self.collection(marked).to_string())?.to_geojson(), Options::default());
        let with_key = |feature: Value| Some((feature.get("properties")?.get(KEY)?.text().parse().ok()?, feature));
        Ok(Self { loaded: given.features.into_iter().filter_map(with_key).collect(), ..self })
    }

    fn load(&self, text: String) -> Result<Fences> {
        let source = Source { bytes: text.into(), ..Source::default() };
        Fences::read(&source, &self.options).map_err(|error| Code::Invalid.because(error))
    }

    fn collection(&self, features: Vec<Value>) -> Value {
        let mut members = self.members.clone();
        members.insert("features".into(), features.into());
        Value::Object(members)
    }
}

fn as_feature(item: Value) -> Value {
    match is_of_type(&item, "Feature") {
        true => item,
        false if item.get("properties").is_some() || item.get("id").is_some() => {
            // The loader takes these from a bare geometry too.
            let (id, properties) = (member(&item, "id").clone(), member(&item, "properties").clone());
            object([("type", "Feature".into()), ("id", id), ("properties", properties), ("geometry", item)])
        }
        false => object([("type", "Feature".into()), ("properties", object([])), ("geometry", item)]),
    }
}

/// A whole one has no decimal point.
fn number(metres: f64) -> Value {
    if metres as i64 as f64 == metres { (metres as i64).into() } else { metres.into() }
}

fn set_property(feature: &mut Value, field: &Field, value: Value) {
    let key = field.key_in(feature);
    set(properties_of(feature), &key, value);
}

fn properties_of(feature: &mut Value) -> &mut Value {
    if member(feature, "properties").as_object().is_none() {
        set(feature, "properties", object([]));
    }
    feature.get_mut(&[Step::Key("properties".into())]).expect("a feature is an object")
}

fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    Value::Object(members.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

fn member<'a>(object: &'a Value, key: &str) -> &'a Value {
    object.get(key).unwrap_or(&Value::Null)
}

fn set(object: &mut Value, key: &str, value: Value) {
    if let Value::Object(members) = object {
        members.insert(key.into(), value);
    }
}

fn remove(object: &mut Value, key: &str) -> Option<Value> {
    let Value::Object(members) = object else { return None };
    members.shift_remove(key)
}
