//! Settings that several processors have.

use std::{borrow::Cow, ops::RangeInclusive};

use base64::{Engine, prelude::BASE64_STANDARD};
use millrace_sdk::prelude::*;

pub const fn yes() -> bool {
    true
}

pub const fn concurrency() -> usize {
    8
}

pub const fn visibility() -> Span {
    Span::seconds(30)
}

pub const fn one_second() -> Span {
    Span::seconds(1)
}

pub fn checked_concurrency(concurrency: usize) -> Result<usize, Invalid> {
    Some(concurrency)
        .filter(|count| (1..=256).contains(count))
        .ok_or(Invalid::new("concurrency", "must be from 1 to 256"))
}

pub fn whole_seconds(field: &str, span: Span, allowed: RangeInclusive<u64>) -> Result<i32, Invalid> {
    if span.0.subsec_nanos() != 0 || !allowed.contains(&span.0.as_secs()) {
        let (least, most) = (Span::seconds(*allowed.start()), Span::seconds(*allowed.end()));
        return Err(Invalid::new(field, format!("must be whole seconds, from {least} to {most}")));
    }
    Ok(span.0.as_secs() as i32)
}

/// An empty result is no result.
pub fn optional<'a>(expression: Option<&'a Expr>, file: &'a FlowFile) -> Result<Option<Cow<'a, str>>, Fault> {
    Ok(expression.map(|expression| expression.evaluate(file)).transpose()?.filter(|text| !text.is_empty()))
}

pub fn required<'a>(setting: &str, expression: &'a Expr, file: &'a FlowFile) -> Result<Cow<'a, str>, Fault> {
    optional(Some(expression), file)?.ok_or_else(|| Fault::bad(format!("`{setting}` ({expression}) is empty")))
}

/// A place that the flow names may yet be made. One that the data names is that FlowFile's fault.
pub fn missing(place: &Expr, cause: String) -> Fault {
    if place.as_constant().is_some() { Fault::unavailable(cause) } else { Fault::Bad(cause) }
}

#[derive(Clone, Copy, Default, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    /// The body is the content, which must be UTF-8 with no control character but tab and line ends.
    #[default]
    Text,
    /// The body is the content in Base64, which carries any bytes and takes a third more room.
    Base64,
}

impl Encoding {
    pub fn encode(self, content: &Content, max_size: ByteSize, limit_name: &str) -> Result<String, Fault> {
        let bytes = content.load(max_size, limit_name)?;
        let body = match self {
            Self::Base64 => BASE64_STANDARD.encode(&bytes),
            Self::Text => {
                let refused = |what: &str| Fault::bad(format!("the content {what}; set `encoding: base64` to send it"));
                let text = str::from_utf8(&bytes).map_err(|_| refused("is not UTF-8"))?;
                if let Some(letter) = forbidden_in(text) {
                    return Err(refused(&format!("holds U+{:04X}, which the service forbids", u32::from(letter))));
                }
                text.to_owned()
            }
        };
        within(body.len(), max_size, limit_name).map(|_| body)
    }

    /// A body that cannot be decoded goes to `failure` as it came.
    pub fn decode(self, body: String) -> (Port, FlowFile) {
        let decoded = match self {
            Self::Text => return (Port::FIRST, FlowFile::new(body)),
            Self::Base64 => BASE64_STANDARD.decode(body.trim_ascii()),
        };
        match decoded {
            Ok(bytes) => (Port::FIRST, FlowFile::new(bytes)),
            Err(error) => (
                Port::FAILURE,
                FlowFile::new(body).with(attr::ERROR_MESSAGE, format!("the body is not Base64: {error}")),
            ),
        }
    }
}

/// The services allow the characters that XML does.
pub fn forbidden_in(text: &str) -> Option<char> {
    text.chars().find(|letter| !matches!(letter, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..))
}

pub fn within(size: usize, max_size: ByteSize, limit_name: &str) -> Result<usize, Fault> {
    match size as u64 <= max_size.0 {
        true => Ok(size),
        false => Err(Fault::bad(format!("as sent, the message's {size} bytes exceed {limit_name} ({max_size})"))),
    }
}
