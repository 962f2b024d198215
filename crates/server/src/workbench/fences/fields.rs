//! Which of a feature's properties hold its name and its distance.
//!
//! The loader accepts other spellings, such as `NAME` or `Radius (m)`, so it is asked about each key.

use std::collections::HashMap;

use millrace_formats::Value;
use millrace_spatial::{Fences, Options, Source};
use serde_json::json;

pub struct Field {
    exact: String,
    /// With these, a point whose one property is 7 loads, and gets `name`, only if that property is the field.
    options: Options,
    name: &'static str,
    answers: HashMap<String, bool>,
}

impl Field {
    pub fn name(Options { name_field, .. }: &Options) -> Self {
        let options = Options { name_field: name_field.clone(), bare: true, ..Options::default() };
        Self { exact: name_field.as_deref().unwrap_or("name").into(), options, name: "7", answers: HashMap::new() }
    }

    pub fn distance(Options { distance_field, .. }: &Options) -> Self {
        let options = Options { distance_field: distance_field.clone(), ..Options::default() };
        let exact = distance_field.as_deref().unwrap_or("radius").into();
        Self { exact, options, name: "1", answers: HashMap::new() }
    }

    /// The key that the feature has for it, or else the one to give it.
    pub fn key_in(&mut self, feature: &Value) -> String {
        let properties = feature.get("properties").and_then(Value::as_object);
        let respelt = properties.filter(|properties| !properties.contains_key(self.exact.as_str()));
        let key = respelt.and_then(|properties| properties.keys().find(|key| self.is_spelt(key)));
        key.map_or_else(|| self.exact.clone(), |key| key.to_string())
    }

    pub fn value_in<'a>(&mut self, feature: &'a Value) -> Option<&'a Value> {
        let value = feature.get("properties")?.get(&self.key_in(feature));
        value.filter(|value| **value != Value::Null && value.as_str() != Some(""))
    }

    fn is_spelt(&mut self, key: &str) -> bool {
        *self.answers.entry(key.to_owned()).or_insert_with(|| {
            let geometry = json!({"type": "Point", "coordinates": [0, 0]});
            let point = json!({"type": "Feature", "properties": {key: 7}, "geometry": geometry});
            let source = Source { bytes: point.to_string().into(), ..Source::default() };
            Fences::read(&source, &self.options).is_ok_and(|fences| fences.names() == [self.name])
        })
    }
}
