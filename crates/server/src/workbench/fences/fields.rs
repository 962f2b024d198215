//! Which of a feature's properties hold its name and its distance.
//!
//! The loader accepts other spellings, such as `NAME` or `Radius (m)`, so its options judge each key.

use millrace_formats::Value;
use millrace_spatial::Options;

pub struct Field {
    exact: String,
    options: Options,
    is_spelt: fn(&Options, &str) -> bool,
}

impl Field {
    pub fn name(options: &Options) -> Self {
        let exact = options.name_field.as_deref().unwrap_or("name").into();
        Self { exact, options: options.clone(), is_spelt: Options::is_name_field }
    }

    pub fn distance(options: &Options) -> Self {
        let exact = options.distance_field.as_deref().unwrap_or("radius").into();
        Self { exact, options: options.clone(), is_spelt: Options::is_distance_field }
    }

    /// The key that the feature has for it, or else the one to give it.
    pub fn key_in(&self, feature: &Value) -> String {
        let properties = feature.get("properties").and_then(Value::as_object);
        let respelt = properties.filter(|properties| !properties.contains_key(self.exact.as_str()));
        let key = respelt.and_then(|properties| properties.keys().find(|key| (self.is_spelt)(&self.options, key)));
        key.map_or_else(|| self.exact.clone(), |key| key.to_string())
    }

    pub fn value_in<'a>(&self, feature: &'a Value) -> Option<&'a Value> {
        let value = feature.get("properties")?.get(&self.key_in(feature));
        value.filter(|value| **value != Value::Null && value.as_str() != Some(""))
    }
}
