//! The log, on standard error. Every line passes through the running flows' secrets, whatever wrote it.

use std::{
    io::{self, IsTerminal, Write},
    sync::{PoisonError, RwLock},
};

use millrace_sdk::plan::Secrets;
use serde_json::Value;

static SECRETS: RwLock<Vec<Secrets>> = RwLock::new(Vec::new());

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    /// One object a line
    Json,
}

pub fn start(filter: &str, format: Format) {
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(move || Masked(format)).with_target(false);
    match format {
        Format::Text => log.with_ansi(io::stderr().is_terminal()).init(),
        Format::Json => log.with_ansi(false).json().flatten_event(true).with_span_list(false).init(),
    }
}

/// From now on. Secrets that an edit replaces stay hidden, since queued FlowFiles may hold them.
pub fn hide(secrets: &Secrets) {
    let mut known = SECRETS.write().unwrap_or_else(PoisonError::into_inner);
    if !known.contains(secrets) {
        known.push(secrets.clone());
    }
}

/// Gets each line whole.
struct Masked(Format);

impl Write for Masked {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let secrets = SECRETS.read().unwrap_or_else(PoisonError::into_inner);
        let text = String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(line));
        io::stderr().write_all((mask_line(&secrets, self.0, &text) + "\n").as_bytes()).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

fn mask_line(secrets: &[Secrets], format: Format, line: &str) -> String {
    if let Format::Json = format
        && let Ok(mut event) = serde_json::from_str(line)
    {
        mask_values(secrets, &mut event);
        return event.to_string();
    }
    mask_text(secrets, line)
}

/// Masking the line itself would miss what JSON escapes, and could break its syntax.
fn mask_values(secrets: &[Secrets], value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|value| mask_values(secrets, value)),
        Value::Array(items) => items.iter_mut().for_each(|value| mask_values(secrets, value)),
        Value::String(text) => *text = mask_text(secrets, text),
        Value::Number(_) | Value::Bool(_) | Value::Null => {}
    }
}

/// Also finds a secret in a quoted field, or in JSON that a message repeats, where its quotes and backslashes are escaped.
fn mask_text(secrets: &[Secrets], text: &str) -> String {
    let mask = |text: &str| secrets.iter().fold(text.to_owned(), |text, secrets| secrets.mask(&text).into_owned());
    let masked = mask(text);
    if !masked.contains('\\') {
        return masked;
    }
    let unescape =
        |part: &str| part.replace(r#"\""#, "\"").replace(r"\n", "\n").replace(r"\r", "\r").replace(r"\t", "\t");
    let unescaped = masked.split(r"\\").map(unescape).collect::<Vec<_>>().join(r"\");
    let again = mask(&unescaped);
    if again == unescaped { masked } else { again.replace('\n', r"\n").replace('\r', r"\r") }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_masked_however_it_is_escaped() {
        for secret in ["hunter2", "hun\"ter2", r"hun\nter2\", "hun\r\nter2"] {
            let mut secrets = [Secrets::default()];
            secrets[0].add(secret);
            for said in [format!("seen {secret}"), format!("seen {secret:?}")] {
                let text = mask_line(&secrets, Format::Text, &said);
                let line = mask_line(&secrets, Format::Json, &json!({"span": {"cause": said}, "count": 2}).to_string());
                assert!(text.starts_with("seen") && !text.contains("ter2"), "{text}");
                assert_eq!(serde_json::from_str::<Value>(&line).unwrap(), json!({"span": {"cause": text}, "count": 2}));
            }
            assert_eq!(mask_line(&secrets, Format::Text, r#"path="C:\\new""#), r#"path="C:\\new""#);
        }
    }
}
