use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};
use smol_str::SmolStr;

use super::{Map, Number, Value};
use crate::{Error, Position};

/// How deeply arrays, objects or XML elements may nest. jiter has the same limit for values that it skips.
pub const MAX_DEPTH: usize = 200;
/// A document's own object starts with room for this many, the most that a table of eight buckets holds.
const USUAL_FIELDS: usize = 7;

impl Value {
    /// Reads one JSON document, after a UTF-8 byte-order mark if there is one. Of equal keys, the last wins.
    pub fn parse(json: &[u8]) -> Result<Value, Error> {
        read_document(json, |text, tokens| {
            let first = tokens.peek()?;
            read_value(text, tokens, first, 0, USUAL_FIELDS)
        })
    }
}

/// An object starts with `room` for fields. In an array that is the size of the one before, since growing is slow.
fn read_value(text: &str, tokens: &mut Jiter, first: Peek, depth: usize, room: usize) -> Result<Value, JiterError> {
    Ok(match first {
        Peek::Array | Peek::Object if depth == MAX_DEPTH => return Err(too_deep(tokens.current_index())),
        Peek::Null => tokens.known_null().map(|()| Value::Null)?,
        Peek::True | Peek::False => tokens.known_bool(first)?.into(),
        Peek::String => tokens.known_str()?.into(),
        Peek::Array => {
            let mut elements = Vec::new();
            let mut next = tokens.known_array()?;
            while let Some(first) = next {
                let room = elements.last().and_then(Value::as_object).map_or(0, Map::len);
                elements.push(read_value(text, tokens, first, depth + 1, room)?);
                next = tokens.array_step()?;
            }
            Value::Array(elements)
        }
        Peek::Object => {
            let mut fields = Map::with_capacity_and_hasher(room, Default::default());
            let mut next = tokens.known_object()?.map(SmolStr::new);
            while let Some(key) = next {
                let first = tokens.peek()?;
                fields.insert(key, read_value(text, tokens, first, depth + 1, 0)?);
                next = tokens.next_key()?.map(SmolStr::new);
            }
            Value::Object(fields)
        }
        _ => {
            let start = tokens.current_index();
            tokens.known_skip(first)?;
            Value::Number(Number::from_token(&text[start..tokens.current_index()]))
        }
    })
}

/// Runs `read`, which must consume one value, and checks that nothing follows it.
#[inline]
pub(crate) fn read_document<'a, T>(
    json: &'a [u8],
    read: impl FnOnce(&'a str, &mut Jiter<'a>) -> Result<T, JiterError>,
) -> Result<T, Error> {
    let text = document_text(json)?;
    let mut tokens = Jiter::new(text.as_bytes());
    read(text, &mut tokens)
        .and_then(|result| tokens.finish().map(|()| result))
        .map_err(|error| malformed(text.as_bytes(), error.index, cause(&error)))
}

/// Why a document that could not be skimmed is not JSON.
#[cold]
pub fn refusal(json: &[u8]) -> Error {
    // Skipping holds nothing in memory, and finds all but some faults in escapes and nesting.
    let fault = read_document(json, |_, tokens| tokens.next_skip()).and_then(|()| Value::parse(json)).err();
    fault.unwrap_or_else(|| malformed(json, 0, "it cannot be read".into()))
}

/// The document without its byte-order mark. jiter does not check the UTF-8 of strings that it skips.
#[inline]
pub fn document_text(json: &[u8]) -> Result<&str, Error> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    simdutf8::compat::from_utf8(json)
        .map_err(|error| malformed(json, error.valid_up_to(), "the bytes are not UTF-8".into()))
}

#[cold]
pub(crate) fn malformed(json: &[u8], index: usize, cause: String) -> Error {
    Error::Malformed { format: "JSON", position: Position::START.after(&json[..index.min(json.len())]), cause }
}

pub(crate) fn too_deep(index: usize) -> JiterError {
    JiterError { error_type: JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded), index }
}

pub(crate) fn cause(error: &JiterError) -> String {
    use JsonErrorType::*;
    match &error.error_type {
        JiterErrorType::JsonError(RecursionLimitExceeded) => format!("nested more than {MAX_DEPTH} deep"),
        JiterErrorType::JsonError(EofWhileParsingValue) => "the document ends where a value is expected".into(),
        JiterErrorType::JsonError(EofWhileParsingList) => "the document ends inside an array".into(),
        JiterErrorType::JsonError(EofWhileParsingObject) => "the document ends inside an object".into(),
        JiterErrorType::JsonError(EofWhileParsingString) => "the document ends inside a string".into(),
        JiterErrorType::JsonError(ExpectedSomeIdent | ExpectedSomeValue) => "expected a value".into(),
        JiterErrorType::JsonError(TrailingCharacters) => "more text follows the first value".into(),
        other => other.to_string(),
    }
}
