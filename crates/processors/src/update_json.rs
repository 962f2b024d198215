use millrace_formats::{ScalarType, Step, Value};
use millrace_sdk::prelude::*;
use serde::{Deserializer, de};

use crate::{
    document::{self, JSON, MIME_TYPE},
    record,
};

/// Changes the fields of JSON content, in the order `merge`, `keep`, `remove`, `set`. The rest keeps its order and
/// its digits. A field is the name of a top-level field, or a path such as `$.position.lat` or `$.stops[*].id`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateJson {
    /// The name of an attribute that holds a JSON object, to start from in place of the content.
    from: Option<String>,
    /// Each field and its new value: an expression, which gives a string, or `{value: EXPRESSION, type: number}`.
    /// Objects on the way to a field are made if they are absent.
    #[serde(default)]
    set: IndexMap<String, NewValue>,
    /// Fields to take out.
    #[serde(default)]
    remove: Vec<String>,
    /// If given, every other field is taken out.
    keep: Option<Vec<String>>,
    /// The name of an attribute that holds a JSON object. Its fields are added, replacing any of the same name.
    merge: Option<String>,
    /// Larger inputs go to `failure`, because the document is held in memory.
    #[serde(default = "limits::in_memory")]
    max_input: ByteSize,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum NewValue {
    Text(Expr),
    Typed(Typed),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Typed {
    /// The text of the value.
    value: Expr,
    /// What the text is read as.
    #[serde(default, rename = "type")]
    scalar: ScalarType,
}

// An untagged enum would hide why an expression does not compile.
impl<'de> Deserialize<'de> for NewValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            typed @ serde_json::Value::Object(_) => Typed::deserialize(typed).map(Self::Typed),
            text => Expr::deserialize(text).map(Self::Text),
        }
        .map_err(de::Error::custom)
    }
}

routes! {
    /// The FlowFile, with its new content.
    Success = "success",
}

struct Update {
    from: Option<String>,
    set: Vec<(Field, Typed)>,
    remove: Vec<Field>,
    keep: Option<Vec<Field>>,
    merge: Option<String>,
    max_input: ByteSize,
}

struct Field {
    name: String,
    place: Place,
}

enum Place {
    Fixed(Vec<Step>),
    Matching(JsonPath),
}

impl Definition for UpdateJson {
    const INFO: Info = Info::new("UpdateJson", ROUTES)
        .listed(Category::JsonAndText, "set edit field transform map rename remove")
        .writes(&[attr::MIME_TYPE])
        .examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        let fields = |setting, names: Vec<String>| names.into_iter().map(|name| Field::new(setting, name)).collect();
        let set = self.set.into_iter().map(|(name, value)| match value {
            NewValue::Text(value) => Ok((Field::new("set", name)?, Typed { value, scalar: ScalarType::String })),
            NewValue::Typed(typed) => Ok((Field::new("set", name)?, typed)),
        });
        Ok(Processor::transform(Update {
            set: set.collect::<Result<_, _>>()?,
            keep: self.keep.map(|names| fields("keep", names)).transpose()?,
            remove: fields("remove", self.remove)?,
            from: self.from,
            merge: self.merge,
            max_input: self.max_input,
        }))
    }
}

impl Transform for Update {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let mut json = match &self.from {
            Some(attribute) => Value::Object(record::in_attribute(file, attribute)?),
            None => document::parse(file, self.max_input)?,
        };
        if let Some(attribute) = &self.merge {
            merge(&mut json, file, attribute)?;
        }
        for (fields, keep) in [(self.keep.as_deref(), true), (Some(&self.remove[..]), false)] {
            let Some(fields) = fields else { continue };
            let mut places = Vec::new();
            for field in fields {
                places.extend(field.places(&json)?);
            }
            places.sort_unstable();
            json.prune(&places, keep);
        }
        for (field, Typed { value, scalar }) in &self.set {
            let cannot = |error| Fault::Bad(format!("cannot set `{}`: {error}", field.name));
            let value = scalar.read(&value.evaluate(file)?).map_err(cannot)?;
            for steps in field.places(&json)? {
                json.set(&steps, value.clone()).map_err(cannot)?;
            }
        }
        let content = document::store(json.to_string(), out)?;
        Ok(out.send(Route::Success, file.with_content(content).with(MIME_TYPE, JSON)))
    }
}

fn merge(json: &mut Value, file: &FlowFile, attribute: &str) -> Result<(), Fault> {
    let Value::Object(fields) = json else {
        return Err(Fault::Bad(format!("cannot merge `{attribute}`: the content is {}, not an object", json.kind())));
    };
    fields.extend(record::in_attribute(file, attribute)?);
    Ok(())
}

impl Field {
    fn new(setting: &str, name: String) -> Result<Self, Invalid> {
        if !name.starts_with("$.") && !name.starts_with("$[") {
            return Ok(Self { place: Place::Fixed(vec![Step::Key(name.clone())]), name });
        }
        let path: JsonPath = name.parse().map_err(|error| Invalid::new(setting, error))?;
        Ok(Self { place: path.steps().map_or(Place::Matching(path), Place::Fixed), name })
    }

    fn places(&self, json: &Value) -> Result<Vec<Vec<Step>>, Fault> {
        match &self.place {
            // Otherwise a field that was meant to be taken out of a list's records would pass unnoticed.
            Place::Fixed(steps) if matches!(steps[..], [Step::Key(_), ..]) && json.as_object().is_none() => {
                Err(Fault::Bad(format!("the content is {}, so it has no field `{}`", json.kind(), self.name)))
            }
            Place::Fixed(steps) => Ok(vec![steps.clone()]),
            Place::Matching(path) => Ok(path.locate_for_writing(json)),
        }
    }
}

const EXAMPLES: &[Example] = &[
    example(
        "other values keep their digits",
        "set: {code: '${code}', late: {value: '${late}', type: number}}",
        r#"(code=00420; late=1.50) {"id":18446744073709551617,"code":0}"#,
        r#"success: {"id":18446744073709551617,"code":"00420","late":1.50}"#,
    ),
    example("a nested field", "set: {$.a.b: '${v}'}", r#"(v=say "hi") {}"#, r#"success: {"a":{"b":"say \"hi\""}}"#),
    example(
        "in every element",
        "set: {'$[*].seen': x}",
        r#"[{},{"n":1}]"#,
        r#"success: [{"seen":"x"},{"n":1,"seen":"x"}]"#,
    ),
    example("removing", "remove: [a, '$.b[?(@ > 1)]']", r#"{"a":1,"b":[2,1,3]}"#, r#"success: {"b":[1]}"#),
    example("keeping", "keep: [c, $.a.x]", r#"{"a":{"x":1,"y":2},"b":3,"c":[4]}"#, r#"success: {"a":{"x":1},"c":[4]}"#),
    example(
        "merging an attribute",
        "merge: station",
        r#"(station={"name":"Bray"}) {"train":"E109"} | {}"#,
        r#"success: {"train":"E109","name":"Bray"} | failure: there is no such attribute"#,
    ),
    example(
        "starting from an attribute",
        "{from: station, set: {board: none}}",
        r#"(station={"name":"Bray"}) <oops"#,
        r#"success: {"name":"Bray","board":"none"}"#,
    ),
    example(
        "not a number",
        "set: {n: {value: '${n}', type: number}}",
        "(n=many) {}",
        "failure: `many` is not a number",
    ),
    example("a value in the way", "set: {$.a.b: x}", r#"{"a":1}"#, "failure: a number has no field `b`"),
    example("not an object", "remove: [a]", "[]", "failure: the content is an array"),
];
