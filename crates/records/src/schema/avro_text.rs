//! Avro's JSON spelling of a schema.

use std::{
    collections::{HashMap, HashSet},
    fmt,
    sync::Arc,
};

use millrace_formats::{Map, Value};
use smol_str::{SmolStr, format_smolstr};

use super::{Field, Fixed, PLAIN_WHOLES, Recursive, Schema, Type, Unit};
use crate::{Coercion, digits::MAX_PRECISION, scalar};

/// A named type may be used many times, so a short text can describe a huge tree.
const MAX_TYPES: usize = 1_000_000;

/// Each type that has no parts: its logical name if it has one, and the primitive that stores it.
pub(super) const SIMPLE: [(Type, &str, &str); 18] = [
    (Type::Null, "", "null"),
    (Type::Boolean, "", "boolean"),
    (Type::Int, "", "int"),
    (Type::Long, "", "long"),
    (Type::Float, "", "float"),
    (Type::Double, "", "double"),
    (Type::String, "", "string"),
    (Type::Bytes, "", "bytes"),
    (Type::Uuid, "uuid", "string"),
    (Type::Date, "date", "int"),
    (Type::Time(Unit::Millis), "time-millis", "int"),
    (Type::Time(Unit::Micros), "time-micros", "long"),
    (Type::Timestamp(Unit::Millis), "timestamp-millis", "long"),
    (Type::Timestamp(Unit::Micros), "timestamp-micros", "long"),
    (Type::Timestamp(Unit::Nanos), "timestamp-nanos", "long"),
    (Type::LocalTimestamp(Unit::Millis), "local-timestamp-millis", "long"),
    (Type::LocalTimestamp(Unit::Micros), "local-timestamp-micros", "long"),
    (Type::LocalTimestamp(Unit::Nanos), "local-timestamp-nanos", "long"),
];

impl Schema {
    /// Reads the Avro schema of a record. Names need not be ones that Avro allows.
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::parse_after(&[text])
    }

    /// Reads the last of `texts`, which may use the names that those before it define.
    pub(crate) fn parse_after(texts: &[impl AsRef<str>]) -> Result<Self, String> {
        let (mut parser, mut json, mut last) = (Parser::default(), Value::Null, Type::Null);
        for text in texts {
            json = Value::parse(text.as_ref().as_bytes()).map_err(|error| format!("the schema is {error}"))?;
            last = parser.parse(&json, "").map_err(|cause| format!("in the schema, {cause}"))?;
        }
        let Type::Record(schema) = last else { return Err(format!("the schema describes {last}, not a record")) };
        if texts.len() == 1 {
            schema.0.source.get_or_init(|| json.to_string());
        }
        Ok(schema)
    }

    /// The text for other Avro software, which allows only letters, digits and `_` in names.
    pub(crate) fn strict_text(&self) -> String {
        let spell = |strict| Printer { strict, named: HashMap::new() }.record(self).to_string();
        Some(spell(true)).filter(|strict| *strict != spell(false)).unwrap_or_else(|| self.to_string())
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0.source.get() {
            Some(source) => f.write_str(source),
            None => Printer { strict: false, named: HashMap::new() }.record(self).fmt(f),
        }
    }
}

#[derive(Default)]
struct Parser {
    /// Each with the number of types that it is made of.
    named: HashMap<SmolStr, (Type, usize)>,
    count: usize,
}

impl Parser {
    fn parse(&mut self, json: &Value, namespace: &str) -> Result<Type, String> {
        self.count += 1;
        if self.count > MAX_TYPES {
            return Err(format!("there are more than {MAX_TYPES} types"));
        }
        let kind = match json {
            Value::String(name) => return self.by_name(name, namespace),
            Value::Array(members) => {
                let members: Vec<_> =
                    members.iter().map(|each| self.parse(each, namespace)).collect::<Result<_, _>>()?;
                let is_flat = !members.iter().any(|member| matches!(member, Type::Choice(_)));
                return is_flat.then_some(Type::Choice(members)).ok_or_else(|| "a union holds a union".into());
            }
            _ => part(json, "type")?,
        };
        let logical = json.get("logicalType").and_then(Value::as_str).unwrap_or_default();
        match kind.as_str() {
            Some(kind @ ("record" | "error" | "enum" | "fixed")) => {
                let own = json.get("namespace").and_then(Value::as_str).unwrap_or(namespace);
                let (name, before) = (full_name(&part(json, "name")?.text(), own), self.count);
                let ty = match kind {
                    "enum" => Type::Enum { name: name.clone(), symbols: names(part(json, "symbols")?).into() },
                    "fixed" => {
                        let size = whole(json, "size").ok_or("a fixed has no `size`")? as usize;
                        let fixed = Fixed { name: name.clone(), size };
                        decimal(json, logical, Some(fixed.clone()))?.unwrap_or(Type::Fixed(fixed))
                    }
                    _ => self.record(json, &name)?,
                };
                self.named.insert(name, (ty.clone(), self.count - before));
                Ok(ty)
            }
            Some("array") => Ok(Type::Array(self.parse(part(json, "items")?, namespace)?.into())),
            Some("map") => Ok(Type::Map(self.parse(part(json, "values")?, namespace)?.into())),
            Some("bytes") => Ok(decimal(json, logical, None)?.unwrap_or(Type::Bytes)),
            Some("double") if json.get(PLAIN_WHOLES) == Some(&Value::Bool(true)) => Ok(Type::Number),
            // Avro says to ignore a logical type that is unknown.
            Some(name) => simple(logical, name).map_or_else(|| self.by_name(name, namespace), Ok),
            None => self.parse(kind, namespace),
        }
    }

    fn by_name(&mut self, name: &str, namespace: &str) -> Result<Type, String> {
        if let Some(simple) = simple("", name) {
            return Ok(simple);
        }
        let known = self.named.get(&full_name(name, namespace)).or_else(|| self.named.get(name));
        let (ty, count) = known.ok_or_else(|| format!("`{name}` is not a type"))?;
        self.count += count;
        Ok(ty.clone())
    }

    fn record(&mut self, json: &Value, name: &SmolStr) -> Result<Type, String> {
        let recursive = Recursive { name: name.clone(), record: Arc::default() };
        self.named.insert(name.clone(), (Type::Recursive(recursive.clone()), 0));
        let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
        let (mut fields, mut seen) = (Vec::new(), HashSet::new());
        for field in part(json, "fields")?.as_array().ok_or("`fields` is not a list")? {
            let name = SmolStr::new(part(field, "name")?.text());
            let ty = part(field, "type").and_then(|ty| self.parse(ty, namespace));
            let ty = ty.map_err(|cause| format!("field `{name}`: {cause}"))?;
            if !seen.insert(name.clone()) {
                return Err(format!("two fields are named `{name}`"));
            }
            let default = field.get("default").and_then(|default| default_of(&ty, default));
            fields.push(Field { name, ty, default, aliases: field.get("aliases").map(names).unwrap_or_default() });
        }
        let schema = Schema::named(name.clone(), fields);
        recursive.record.get_or_init(|| Arc::downgrade(&schema.0));
        Ok(Type::Record(schema))
    }
}

/// A default is spelt as Avro stores it: a date as days, and bytes as characters. One that does not fit is ignored.
fn default_of(ty: &Type, json: &Value) -> Option<Value> {
    let bytes = || json.as_str()?.chars().map(|each| u8::try_from(each).ok()).collect::<Option<Vec<_>>>();
    match ty.non_null() {
        _ if *json == Value::Null => ty.is_nullable().then_some(Value::Null),
        Type::Bytes | Type::Fixed(_) => Some(scalar::from_bytes(&bytes()?)),
        Type::Decimal { scale, .. } if json.as_str().is_some() => scalar::from_decimal(&bytes()?, *scale).ok(),
        stored if stored.is_temporal() => scalar::from_count(stored, json.as_number()?.as_i64()?).ok(),
        _ => Coercion::default().value(ty, json.clone()).ok(),
    }
}

fn simple(logical: &str, primitive: &str) -> Option<Type> {
    SIMPLE.into_iter().find(|known| (known.1, known.2) == (logical, primitive)).map(|known| known.0)
}

fn decimal(json: &Value, logical: &str, fixed: Option<Fixed>) -> Result<Option<Type>, String> {
    let scale = whole(json, "scale").unwrap_or(0);
    match whole(json, "precision").filter(|precision| logical == "decimal" && *precision >= scale.max(1)) {
        Some(precision) if precision > MAX_PRECISION => Err(format!("a decimal has over {MAX_PRECISION} digits")),
        precision => Ok(precision.map(|precision| Type::Decimal { precision, scale, fixed })),
    }
}

fn part<'a>(json: &'a Value, key: &str) -> Result<&'a Value, String> {
    json.get(key).ok_or_else(|| format!("`{key}` is missing"))
}

fn whole(json: &Value, key: &str) -> Option<u32> {
    json.get(key)?.text().parse().ok()
}

fn names(list: &Value) -> Vec<SmolStr> {
    list.as_array().into_iter().flatten().map(|name| name.text().into()).collect()
}

fn full_name(name: &str, namespace: &str) -> SmolStr {
    if name.contains('.') || namespace.is_empty() { name.into() } else { format_smolstr!("{namespace}.{name}") }
}

struct Printer {
    strict: bool,
    /// The types that are defined so far, by the name that each got.
    named: HashMap<SmolStr, Type>,
}

fn object<const N: usize>(fields: [(&str, Value); N]) -> Map {
    fields.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

impl Printer {
    fn record(&mut self, schema: &Schema) -> Value {
        self.print(&Type::Record(schema.clone()))
    }

    fn print(&mut self, ty: &Type) -> Value {
        let (kind, name) = match ty {
            Type::Choice(choices) => return Value::Array(choices.iter().map(|choice| self.print(choice)).collect()),
            Type::Recursive(recursive) => return self.allowed(&recursive.name, true).as_str().into(),
            Type::Record(schema) => ("record", Some(&schema.0.name)),
            Type::Enum { name, .. } => ("enum", Some(name)),
            Type::Fixed(fixed) | Type::Decimal { fixed: Some(fixed), .. } => ("fixed", Some(&fixed.name)),
            Type::Decimal { .. } => ("bytes", None),
            Type::Number => ("double", None),
            Type::Array(_) => ("array", None),
            Type::Map(_) => ("map", None),
            simple => {
                return match SIMPLE.into_iter().find(|known| known.0 == *simple) {
                    Some((_, "", primitive)) => primitive.into(),
                    Some((_, logical, primitive)) => {
                        Value::Object(object([("type", primitive.into()), ("logicalType", logical.into())]))
                    }
                    // Avro has no time of day in nanoseconds, so that is stored as text.
                    None => "string".into(),
                };
            }
        };
        let mut json = object([("type", kind.into())]);
        if let Some(name) = name {
            let name = self.allowed(name, true);
            if self.named.get(&name) == Some(ty) {
                return name.as_str().into();
            }
            let name = unused(name, self.named.len(), |name| self.named.contains_key(name));
            json.insert("name".into(), name.as_str().into());
            self.named.insert(name, ty.clone());
        }
        if let Type::Fixed(fixed) | Type::Decimal { fixed: Some(fixed), .. } = ty {
            json.insert("size".into(), (fixed.size as i64).into());
        }
        json.extend(match ty {
            Type::Record(schema) => object([("fields", self.fields(schema))]),
            Type::Enum { symbols, .. } => object([("symbols", list(symbols))]),
            Type::Decimal { precision, scale, .. } => object([
                ("logicalType", "decimal".into()),
                ("precision", i64::from(*precision).into()),
                ("scale", i64::from(*scale).into()),
            ]),
            Type::Number => object([(PLAIN_WHOLES, true.into())]),
            Type::Array(items) => object([("items", self.print(items))]),
            Type::Map(values) => object([("values", self.print(values))]),
            _ => Map::default(),
        });
        Value::Object(json)
    }

    fn fields(&mut self, schema: &Schema) -> Value {
        let mut taken: HashSet<_> = schema.fields().iter().map(|field| field.name.clone()).collect();
        let print = |(position, field): (usize, &Field)| {
            let mut name = self.allowed(&field.name, false);
            if name != field.name {
                name = unused(name, position + 1, |name| taken.contains(name));
                taken.insert(name.clone());
            }
            let mut json = object([("name", name.as_str().into()), ("type", self.print(&field.ty))]);
            json.extend(spelt_default(field).map(|default| ("default".into(), default)));
            json.extend((!field.aliases.is_empty()).then(|| ("aliases".into(), list(&field.aliases))));
            Value::Object(json)
        };
        Value::Array(schema.fields().iter().enumerate().map(print).collect())
    }

    fn allowed(&self, name: &SmolStr, dotted: bool) -> SmolStr {
        if !self.strict {
            return name.clone();
        }
        let allow = |each: char| if each.is_ascii_alphanumeric() || (dotted && each == '.') { each } else { '_' };
        let start = name.chars().next().is_none_or(|first| first.is_ascii_digit()).then_some('_');
        start.into_iter().chain(name.chars().map(allow)).collect()
    }
}

/// Avro takes a union's default to be of its first member.
fn spelt_default(field: &Field) -> Option<Value> {
    let (first, default) = (field.ty.choices().first()?, field.default.as_ref()?);
    match first {
        Type::Bytes | Type::Fixed(_) | Type::Decimal { .. } => None,
        stored if stored.is_temporal() => scalar::to_count(stored, default.as_str()?).ok().map(Value::from),
        _ => first.holds(default).then(|| default.clone()),
    }
}

fn unused(name: SmolStr, from: usize, is_taken: impl Fn(&SmolStr) -> bool) -> SmolStr {
    let numbered = (from..).map(|number| format_smolstr!("{name}_{number}"));
    [name.clone()].into_iter().chain(numbered).find(|name| !is_taken(name)).unwrap_or(name)
}

fn list(names: &[SmolStr]) -> Value {
    Value::Array(names.iter().map(|name| name.as_str().into()).collect())
}
