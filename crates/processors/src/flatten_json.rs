use std::fmt::Write;

use millrace_formats::{MAX_DEPTH, Map, Step, Value};
use millrace_sdk::prelude::*;

use crate::document::{self, JSON, MIME_TYPE};

/// Turns nested JSON into one level, whose keys are paths such as `stop.times[0]`, or turns that back.
///
/// Order and digits are kept, as are empty objects and arrays. A name that is empty, or holds the separator or a
/// bracket, is written as `["a.b"]`. If two paths give one key, the FlowFile goes to `failure`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FlattenJson {
    /// What joins the names in a key.
    #[serde(default = "default_separator")]
    separator: String,
    /// What becomes of arrays.
    #[serde(default)]
    mode: Mode,
    /// Whether to go the other way, from paths to nested JSON. Gaps in an array become `null`.
    #[serde(default)]
    unflatten: bool,
    /// Whether a name that holds the separator or a bracket is joined as it is, which cannot be undone.
    #[serde(default)]
    ignore_reserved_characters: bool,
    /// Larger inputs go to `failure`, because the document is held in memory.
    #[serde(default = "limits::in_memory")]
    max_input: ByteSize,
    /// Larger results go to `failure`. Each key repeats its parents' names, so a result can far outgrow its input.
    #[serde(default = "limits::in_memory")]
    max_output: ByteSize,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    /// They stay, and each object in them is flattened by itself.
    #[default]
    KeepArrays,
    /// They stay if they hold no object or array.
    KeepPrimitiveArrays,
    /// Each element gets a key, as in `a[0].b`.
    Normal,
    /// Each element gets a key, as in MongoDB's `a.0.b`.
    DotNotation,
}

fn default_separator() -> String {
    ".".into()
}

routes! {
    /// The FlowFile, with the new JSON.
    Success = "success",
}

/// How many more `null`s than keys unflattening may make, so that `a[999999999]` takes no memory.
const MAX_GAPS: usize = 100_000;

impl Definition for FlattenJson {
    const INFO: Info = Info::new("FlattenJson", ROUTES)
        .listed(Category::JsonAndText, "unflatten nested flat dotted keys columns")
        .writes(&[MIME_TYPE])
        .examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        if self.separator.is_empty() || self.separator.contains(['[', ']', '"']) || self.separator.contains("${") {
            return Err(Invalid::new("separator", "give fixed text, with no bracket or double quote"));
        }
        Ok(Processor::transform(self))
    }
}

impl Transform for FlattenJson {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let document = document::parse(file, self.max_input)?;
        let result =
            if self.unflatten { self.nest(document, 0, &mut { MAX_GAPS })? } else { self.flatten(document, &mut 0)? };
        let mut json = String::new();
        result.write(&mut json);
        self.check_size(json.len())?;
        let json = document::store(json, out)?;
        Ok(out.send(Route::Success, file.with_content(json).with(MIME_TYPE, JSON)))
    }
}

impl FlattenJson {
    fn check_size(&self, size: usize) -> Result<(), Fault> {
        if size as u64 > self.max_output.0 {
            return Err(Fault::Bad(format!("the result exceeds max_output ({})", self.max_output)));
        }
        Ok(())
    }

    /// `key_bytes` counts the keys made so far, which are all that can grow.
    fn flatten(&self, value: Value, key_bytes: &mut usize) -> Result<Value, Fault> {
        Ok(match value {
            value if self.spreads(&value) => {
                let mut flat = Map::with_capacity_and_hasher(value.as_object().map_or(0, Map::len), Default::default());
                self.spread(value, &mut String::new(), &mut flat, key_bytes)?;
                Value::Object(flat)
            }
            Value::Array(elements) => Value::Array(
                elements.into_iter().map(|element| self.flatten(element, key_bytes)).collect::<Result<_, _>>()?,
            ),
            value => value,
        })
    }

    /// Whether the children of `value` get keys of their own.
    fn spreads(&self, value: &Value) -> bool {
        let is_container = |element: &Value| matches!(element, Value::Array(_) | Value::Object(_));
        match (value, self.mode) {
            (Value::Object(fields), _) => !fields.is_empty(),
            (Value::Array(elements), Mode::Normal | Mode::DotNotation) => !elements.is_empty(),
            (Value::Array(elements), Mode::KeepPrimitiveArrays) => elements.iter().any(is_container),
            _ => false,
        }
    }

    /// Each name in `path` has a separator before it, the first one too.
    fn spread(&self, value: Value, path: &mut String, flat: &mut Map, key_bytes: &mut usize) -> Result<(), Fault> {
        let (parent, spreads) = (path.len(), self.spreads(&value));
        match value {
            Value::Object(fields) if spreads => fields.into_iter().try_for_each(|(name, field)| {
                path.truncate(parent);
                self.push_name(path, &name)?;
                self.spread(field, path, flat, key_bytes)
            }),
            Value::Array(elements) if spreads => elements.into_iter().enumerate().try_for_each(|(index, element)| {
                path.truncate(parent);
                _ = match self.mode {
                    Mode::DotNotation => write!(path, "{}{index}", self.separator),
                    _ => write!(path, "[{index}]"),
                };
                self.spread(element, path, flat, key_bytes)
            }),
            leaf => {
                let key = path.strip_prefix(&self.separator).unwrap_or(path);
                *key_bytes += key.len();
                self.check_size(*key_bytes)?;
                match flat.insert(key.into(), self.flatten(leaf, key_bytes)?) {
                    Some(_) => Err(Fault::Bad(format!("two paths give the key `{key:.200}`"))),
                    None => Ok(()),
                }
            }
        }
    }

    fn push_name(&self, path: &mut String, name: &str) -> Result<(), Fault> {
        let holds_separator = !self.ignore_reserved_characters && name.contains(&self.separator);
        let holds_bracket = !self.ignore_reserved_characters && name.contains(['[', ']']);
        match self.mode {
            Mode::DotNotation if holds_separator => {
                return Err(Fault::Bad(format!("in `dot_notation` no name may hold the separator: `{name:.200}`")));
            }
            Mode::DotNotation => path.extend([&self.separator, name]),
            _ if holds_separator || holds_bracket || name.is_empty() => path.extend(["[\"", name, "\"]"]),
            _ => path.extend([&self.separator, name]),
        }
        Ok(())
    }

    /// `gaps` is how many more elements may be skipped over.
    fn nest(&self, value: Value, depth: usize, gaps: &mut usize) -> Result<Value, Fault> {
        Ok(match value {
            Value::Object(fields) if !fields.is_empty() => {
                *gaps += fields.len();
                let mut root = Node::Vacant;
                for (key, field) in fields {
                    let bad = |cause| Fault::Bad(format!("the key `{key:.200}` {cause}"));
                    let steps = self.steps(&key, MAX_DEPTH.saturating_sub(depth)).map_err(bad)?;
                    let field = match field {
                        Value::Array(_) => self.nest(field, depth + steps.len(), gaps)?,
                        field => field,
                    };
                    root.place(steps, field, gaps).map_err(bad)?;
                }
                root.into_value()
            }
            Value::Array(elements) => Value::Array(
                elements.into_iter().map(|element| self.nest(element, depth + 1, gaps)).collect::<Result<_, _>>()?,
            ),
            value => value,
        })
    }

    fn steps(&self, key: &str, max_steps: usize) -> Result<Vec<Step>, String> {
        let is_dotted = self.mode == Mode::DotNotation;
        let (mut steps, mut rest) = (Vec::new(), key);
        while steps.is_empty() || !rest.is_empty() {
            if steps.len() == max_steps {
                return Err(format!("nests more than {MAX_DEPTH} deep"));
            }
            let step;
            (step, rest) = if !is_dotted && rest.starts_with('[') {
                bracketed(rest).ok_or("has a bracket that is not closed")?
            } else {
                let text = rest.strip_prefix(&self.separator).filter(|_| !steps.is_empty()).unwrap_or(rest);
                let name = text.split(&self.separator).next().unwrap_or_default();
                let name = if is_dotted { name } else { name.split('[').next().unwrap_or_default() };
                (if is_dotted { index_or_name(name) } else { Step::Key(name.into()) }, &text[name.len()..])
            };
            steps.push(step);
        }
        Ok(steps)
    }
}

/// Reads `["name"]` or `[7]`, and gives what follows too.
fn bracketed(text: &str) -> Option<(Step, &str)> {
    match text.strip_prefix("[\"") {
        Some(quoted) => quoted.split_once("\"]").map(|(name, rest)| (Step::Key(name.into()), rest)),
        None => text[1..].split_once(']').map(|(inside, rest)| (index_or_name(inside), rest)),
    }
}

/// `007` is a name, since as an index it would lose its digits.
fn index_or_name(text: &str) -> Step {
    let index = text.parse().ok().filter(|index: &usize| index.to_string() == text);
    index.map_or_else(|| Step::Key(text.into()), Step::Index)
}

/// A document that is being unflattened. Unlike a `Value`, it tells a gap from a `null`.
#[derive(Default)]
enum Node {
    #[default]
    Vacant,
    Leaf(Value),
    Array(Vec<Node>),
    Object(IndexMap<String, Node>),
}

impl Node {
    fn place(&mut self, steps: Vec<Step>, value: Value, gaps: &mut usize) -> Result<(), String> {
        const TAKEN: &str = "leads to a place that another key has taken";
        let mut node = self;
        for step in steps {
            match (&node, &step) {
                (Self::Vacant, Step::Key(_)) => *node = Self::Object(IndexMap::new()),
                (Self::Vacant, Step::Index(_)) => *node = Self::Array(Vec::new()),
                _ => {}
            }
            node = match (node, step) {
                (Self::Object(fields), Step::Key(name)) => fields.entry(name).or_default(),
                (Self::Array(elements), Step::Index(index)) => {
                    let left = gaps.checked_sub(index.saturating_sub(elements.len()));
                    *gaps = left.ok_or_else(|| format!("leaves more than {MAX_GAPS} gaps in arrays"))?;
                    elements.resize_with(elements.len().max(index + 1), Self::default);
                    &mut elements[index]
                }
                _ => return Err(TAKEN.into()),
            };
        }
        let Self::Vacant = node else { return Err(TAKEN.into()) };
        *node = Self::Leaf(value);
        Ok(())
    }

    fn into_value(self) -> Value {
        match self {
            Self::Vacant => Value::Null,
            Self::Leaf(value) => value,
            Self::Array(elements) => Value::Array(elements.into_iter().map(Self::into_value).collect()),
            Self::Object(fields) => {
                Value::Object(fields.into_iter().map(|(name, field)| (name.into(), field.into_value())).collect())
            }
        }
    }
}

const EXAMPLES: &[Example] = &[
    example(
        "arrays stay",
        "{}",
        r#"{"bus":{"fare":2.50,"stops":[{"at":{"id":"007"}}],"crew":{}}}"#,
        r#"success (mime.type=application/json): {"bus.fare":2.50,"bus.stops":[{"at.id":"007"}],"bus.crew":{}}"#,
    ),
    example(
        "every element gets a key",
        "{mode: normal, separator: _}",
        r#"{"a":[1,{"b":[]}]} | [7]"#,
        r#"success: {"a[0]":1,"a[1]_b":[]} | success: {"[0]":7}"#,
    ),
    example(
        "only plain arrays stay",
        "mode: keep_primitive_arrays",
        r#"{"a":[[1,2],{"b":3}]}"#,
        r#"success: {"a[0]":[1,2],"a[1].b":3}"#,
    ),
    example(
        "dot notation",
        "mode: dot_notation",
        r#"{"a":[{"b":1}]} | {"a.b":1}"#,
        r#"success: {"a.0.b":1} | failure: no name may hold the separator"#,
    ),
    example("a name with a dot", "{}", r#"{"a.b":1,"a":{"b":2}}"#, r#"success: {"[\"a.b\"]":1,"a.b":2}"#),
    example(
        "two paths, one key",
        "ignore_reserved_characters: true",
        r#"{"a.b":1,"a":{"b":2}}"#,
        "failure: two paths give the key `a.b`",
    ),
    example(
        "back again",
        "unflatten: true",
        r#"{"a[2]":1,"a[0].b":2,"c[\"d.e\"]":[{"f.g":3}]}"#,
        r#"success: {"a":[{"b":2},null,1],"c":{"d.e":[{"f":{"g":3}}]}}"#,
    ),
    example(
        "back from dot notation",
        "{unflatten: true, mode: dot_notation}",
        r#"{"a.0":1,"b.007":2}"#,
        r#"success: {"a":[1],"b":{"007":2}}"#,
    ),
    example(
        "keys that cannot be nested",
        "unflatten: true",
        r#"{"a":null,"a.b":2} | {"a[999999999]":1}"#,
        "failure: `a.b` leads to a place that another key has taken | failure: more than 100000 gaps",
    ),
    example("too large", "max_output: 20B", r#"{"vehicle":{"a":1,"b":2,"c":3}}"#, "failure: exceeds max_output (20 B)"),
];
