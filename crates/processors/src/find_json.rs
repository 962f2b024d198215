use std::borrow::Cow;

use millrace_expr::Scope;
use millrace_formats::{Map, Splitter, Value};
use millrace_sdk::prelude::*;

use crate::{
    document::{self, JSON, MIME_TYPE, fault},
    record::{self, Fields},
};

/// Replaces a JSON list with its first object that meets a condition. With `inherit`, that is a join.
///
/// In the conditions, an object's top-level fields read as attributes, and hide any of the same name.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindJson {
    /// Where the list is, as for `SplitJson`.
    path: JsonPath,
    /// What the object must meet, such as `${StopCode:equals(${station})}`.
    #[serde(rename = "where")]
    condition: Expr,
    /// Where several do, the first that meets this too is taken, if there is one.
    prefer: Option<Expr>,
    /// How the fields read in the conditions. By default `exact`.
    fields: Option<Fields>,
    /// An attribute that holds a JSON object. The object that is found gains those of its fields that it lacks.
    inherit: Option<String>,
    /// Larger inputs go to `failure`, because the document is held in memory.
    #[serde(default = "limits::in_memory")]
    max_input: ByteSize,
}

routes! {
    /// The FlowFile, with the object as its content.
    Found = "found",
    /// The input, when no object meets the condition.
    NotFound = "not_found",
}

struct Finder {
    splitter: Splitter,
    settings: FindJson,
}

impl Definition for FindJson {
    const INFO: Info = Info::new("FindJson", ROUTES)
        .listed(Category::JsonAndText, "search lookup query select filter")
        .writes(&[attr::MIME_TYPE])
        .examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        Ok(Processor::transform(Finder { splitter: Splitter::new((*self.path).clone(), false), settings: self }))
    }
}

impl Transform for Finder {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let tree = document::parse(file, self.settings.max_input)?;
        let elements = self.splitter.values(&tree).map_err(fault)?;
        let Some(mut found) = self.settings.choose(&elements, file)?.cloned() else {
            return Ok(out.forward(Route::NotFound, file));
        };
        if let Some(parent) = &self.settings.inherit {
            record::inherit(&mut found, file, parent)?;
        }
        let content = document::store(Value::Object(found).to_string(), out)?;
        Ok(out.send(Route::Found, file.with_content(content).with(MIME_TYPE, JSON)))
    }
}

impl FindJson {
    fn choose<'a>(&self, elements: &'a [Cow<Value>], file: &FlowFile) -> Result<Option<&'a Map>, Fault> {
        let mut first = None;
        for record in elements.iter().filter_map(|element| element.as_object()) {
            let candidate = Candidate { record, fields: self.fields.unwrap_or(Fields::Exact), file };
            if self.condition.evaluate_bool(&candidate)? {
                if self.prefer.as_ref().map_or(Ok(true), |prefer| prefer.evaluate_bool(&candidate))? {
                    return Ok(Some(record));
                }
                first = first.or(Some(record));
            }
        }
        Ok(first)
    }
}

struct Candidate<'a> {
    record: &'a Map,
    fields: Fields,
    file: &'a FlowFile,
}

impl Scope for Candidate<'_> {
    fn attribute(&self, name: &str) -> Option<Cow<'_, str>> {
        self.record.get(name).map(|value| self.fields.text(value)).or_else(|| self.file.get(name))
    }

    fn attribute_names(&self) -> Vec<String> {
        let others = self.file.attribute_names().into_iter().filter(|name| !self.record.contains_key(name.as_str()));
        self.record.keys().map(ToString::to_string).chain(others).collect()
    }

    fn now(&self) -> jiff::Timestamp {
        clock::now()
    }
}

const EXAMPLES: &[Example] = &[
    example(
        "a join on a padded code",
        "{path: $, where: '${stop:equals(${code})}', fields: trimmed, inherit: station}",
        r#"(code=BRAY; station={"name":"Bray","at":0}) [{"stop":"TARA "},{"stop":"BRAY ","at":9.10}]"#,
        r#"found: {"stop":"BRAY ","at":9.10,"name":"Bray"}"#,
    ),
    example(
        "the preferred one, or else the first",
        "{path: $, where: '${n:gt(1)}', prefer: '${n:equals(${best})}'}",
        r#"(best=3) [{"n":1},{"n":2},{"n":3}] | (best=1) [{"n":1},{"n":2},{"n":3}]"#,
        r#"found: {"n":3} | found: {"n":2}"#,
    ),
    example(
        "an only child, or none, from XML",
        "{path: $.*.bus, where: '${n:equals(1)}'}",
        r#"{"f":{"bus":{"n":1}}} | {"f":""}"#,
        r#"found: {"n":1} | not_found: {"f":""}"#,
    ),
    example("not JSON", "{path: $, where: 'true'}", "<f/>", "failure: invalid JSON"),
];
