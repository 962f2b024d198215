//! Types for settings. Each is written as text, parsed once at load, and names itself in its schema's `format`.

use std::{borrow::Cow, fmt, ops::Deref, str::FromStr, time::Duration};

use millrace_expr::{Expression, JavaRegex};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Fault, FlowFile, Millis};

macro_rules! text_setting {
    ($name:ident, $format:literal) => {
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
            }
        }

        // This is how a default reaches the schema.
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", "format": $format})
            }
        }
    };
}

/// A setting that wraps something compiled, and remembers the text that it came from.
macro_rules! compiled_setting {
    ($(#[$doc:meta])* $name:ident($inner:ty) = $compile:path, $format:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name($inner, Box<str>);

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                Ok(Self($compile(text).map_err(|error| error.to_string())?, text.into()))
            }
        }

        impl Deref for $name {
            type Target = $inner;

            fn deref(&self) -> &$inner {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str(&self.1)
            }
        }

        text_setting!($name, $format);
    };
}

compiled_setting!(
    /// Text with `${…}` expressions, evaluated on each FlowFile: `expr.evaluate(file)`.
    Expr(Expression) = Expression::compile, "expression"
);
compiled_setting!(JsonPath(millrace_formats::JsonPath) = millrace_formats::JsonPath::parse, "json-path");
compiled_setting!(
    /// A Java regular expression.
    Pattern(JavaRegex) = JavaRegex::compile, "java-regex"
);

impl Expr {
    /// For a key. An empty one is bad data, since it would lump together every FlowFile that lacks the attribute.
    pub fn evaluate_key<'a>(&'a self, file: &'a FlowFile) -> Result<Cow<'a, str>, Fault> {
        Some(self.evaluate(file)?)
            .filter(|key| !key.is_empty())
            .ok_or_else(|| Fault::Bad(format!("the key `{self}` is empty")))
    }

    /// For a default that is written in the code.
    pub fn fixed(text: &'static str) -> Self {
        text.parse().expect("a default expression compiles")
    }
}

/// A length of time, such as `250ms`, `30s`, `5 min` or `1h 30m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

impl Span {
    /// Keeps sums with the time of day in range.
    const LONGEST: Duration = Duration::from_secs(100 * 366 * 86_400);

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub const fn millis(self) -> Millis {
        self.0.as_millis() as Millis
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // To humantime `M` is a month, where people mean minutes as often as not.
        if text.split(|letter: char| !letter.is_alphabetic()).any(|unit| unit == "M") {
            return Err(format!("`{text}` could be minutes or months; write `min` or `months`"));
        }
        match humantime::parse_duration(&text.trim().to_lowercase()) {
            Ok(duration) if duration <= Self::LONGEST => Ok(Self(duration)),
            Ok(_) => Err(format!("`{text}` is longer than 100 years")),
            Err(_) => Err(format!("`{text}` is not a length of time, such as `500ms`, `30s` or `5m`")),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        humantime::format_duration(self.0).fmt(formatter)
    }
}

text_setting!(Span, "time-span");

/// A number of bytes, such as `512`, `64kB` or `1 GiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ByteSize(pub u64);

impl FromStr for ByteSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let size = text.trim().parse::<bytesize::ByteSize>();
        size.map(|size| Self(size.as_u64())).map_err(|_| format!("`{text}` is not a size, such as `64kB` or `10MB`"))
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        bytesize::ByteSize(self.0).display().si().fmt(formatter)
    }
}

text_setting!(ByteSize, "byte-size");

/// A password, token or private address. It prints as asterisks.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub const MASK: &str = "********";

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl FromStr for Secret {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(Self(text.into()))
    }
}

impl fmt::Display for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(Self::MASK)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(Self::MASK)
    }
}

text_setting!(Secret, "secret");

/// Whether a header or query parameter is named like `Authorization`, `X-Api-Key` or `access_token`.
pub fn names_a_credential(name: &str) -> bool {
    const ENDINGS: [&str; 11] = [
        "auth",
        "authorization",
        "key",
        "token",
        "secret",
        "password",
        "cookie",
        "sig",
        "signature",
        "credential",
        "appid",
    ];
    let name = name.to_ascii_lowercase();
    !name.contains("idempotency") && ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Defaults for `#[serde(default = …)]`.
pub mod limits {
    use super::ByteSize;

    /// For `max_input`, where a processor must hold a whole document in memory.
    pub const fn in_memory() -> ByteSize {
        ByteSize(64_000_000)
    }
}
