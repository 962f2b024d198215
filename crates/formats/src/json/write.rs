use std::fmt;

use super::Value;

/// Appends `text` as a JSON string, quotes included.
#[inline]
pub fn write_string(out: &mut String, text: &str) {
    out.push('"');
    write_escaped(out, text);
    out.push('"');
}

/// Appends `text` as the inside of a JSON string.
#[inline]
pub(crate) fn write_escaped(out: &mut String, mut text: &str) {
    while let Some(index) = Some(super::skim::plain_text(text.as_bytes(), 0)).filter(|index| *index < text.len()) {
        out.push_str(&text[..index]);
        match text.as_bytes()[index] {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            b'\n' => out.push_str("\\n"),
            b'\r' => out.push_str("\\r"),
            b'\t' => out.push_str("\\t"),
            control => out.push_str(&format!("\\u{control:04x}")),
        }
        text = &text[index + 1..];
    }
    out.push_str(text);
}

/// Appends well-formed JSON without the white space between its tokens.
pub fn write_compact(out: &mut String, json: &str) {
    let bytes = json.as_bytes();
    if !bytes.iter().fold(false, |found, byte| found | (*byte <= b' ')) {
        return out.push_str(json);
    }
    let (mut copied, mut at) = (0, 0);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = super::skim::value(bytes, at, 0).unwrap_or(bytes.len()),
            ..=b' ' => {
                out.push_str(&json[copied..at]);
                at += 1;
                copied = at;
            }
            _ => at += 1,
        }
    }
    out.push_str(&json[copied..]);
}

impl Value {
    /// Appends the value as compact JSON.
    pub fn write(&self, out: &mut String) {
        match self {
            Self::Null => out.push_str("null"),
            Self::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
            Self::Number(number) => out.push_str(number.as_str()),
            Self::String(text) => write_string(out, text),
            Self::Array(elements) => {
                out.push('[');
                for (index, element) in elements.iter().enumerate() {
                    out.push_str(if index == 0 { "" } else { "," });
                    element.write(out);
                }
                out.push(']');
            }
            Self::Object(fields) => {
                out.push('{');
                for (index, (key, value)) in fields.iter().enumerate() {
                    out.push_str(if index == 0 { "" } else { "," });
                    write_string(out, key);
                    out.push(':');
                    value.write(out);
                }
                out.push('}');
            }
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut json = String::new();
        self.write(&mut json);
        f.write_str(&json)
    }
}
