//! Holds FlowFiles against what a case expects, and puts a mismatch into words.

use std::{borrow::Cow, fmt::Write, fs, io::Read};

use anyhow::Context;
use indexmap::IndexMap;
use millrace_flow::Expectation;
use millrace_sdk::{FlowFile, attr};
use serde_json::value::RawValue;

const MOST_SHOWN: usize = 5;
const LONGEST_SHOWN: usize = 600;

pub struct Verdict {
    /// The ids of the FlowFiles that match.
    pub matched: Vec<u64>,
    pub mismatch: Option<String>,
}

pub fn judge(expectation: &Expectation, seen: &[FlowFile]) -> anyhow::Result<Verdict> {
    let Expectation { count, nth, contains, message } = expectation;
    let exact = match &message.file {
        Some(path) => Some(fs::read(path).with_context(|| format!("cannot read {}", path.display()))?),
        None => message.text.clone().map(String::into_bytes),
    };
    let subset = message.json.as_ref().map(|json| serde_json::from_str::<&RawValue>(&json.0)).transpose()?;
    let considered = || (1..).zip(seen).filter(|(number, _)| nth.is_none_or(|nth| nth.get() == *number));
    let mut matched = Vec::new();
    for (_, file) in considered() {
        let bytes = content(file)?;
        let text = String::from_utf8_lossy(&bytes);
        if exact.as_ref().is_none_or(|exact| *exact == bytes)
            && contains.iter().all(|part| text.contains(part))
            && subset.is_none_or(|subset| serde_json::from_str(&text).is_ok_and(|json| is_subset(subset, json)))
            && message.attributes.iter().all(|(name, value)| file.get(name).as_deref() == Some(value))
        {
            matched.push(file.id());
        }
    }
    if count.map_or(!matched.is_empty(), |count| count == matched.len()) {
        return Ok(Verdict { matched, mismatch: None });
    }

    let mut report = match (count, nth) {
        (Some(count), _) => format!("expected: {count}"),
        (None, Some(nth)) => format!("expected: number {nth}"),
        (None, None) => "expected: at least 1".to_owned(),
    };
    let mut wanted = (exact.iter().map(|exact| format!("the content {}", quote(exact))))
        .chain(contains.iter().map(|part| format!("content that contains {}", quote(part.as_bytes()))))
        .chain(subset.map(|subset| format!("JSON that has {}", quote(subset.get().as_bytes()))))
        .chain(message.attributes.iter().map(|(name, value)| format!("{name}={value}")));
    wanted.try_for_each(|wanted| write!(report, "\n  with {wanted}"))?;
    write!(report, "\nactual: {} of {}", matched.len(), seen.len())?;
    for (number, file) in considered().take(MOST_SHOWN) {
        write!(report, "\n  {number}. {}", describe(file, message.attributes.keys().map(String::as_str))?)?;
    }
    Ok(Verdict { matched, mismatch: Some(report) })
}

/// Its content, after the attributes `names` and any cause of failure.
pub fn describe<'a>(file: &FlowFile, names: impl Iterator<Item = &'a str>) -> anyhow::Result<String> {
    let mut shown: IndexMap<_, _> = names.map(|name| (name, file.get(name).unwrap_or("(not set)".into()))).collect();
    shown.extend(file.get(attr::ERROR_MESSAGE).map(|cause| (attr::ERROR_MESSAGE, cause)));
    let attributes: String = shown.iter().map(|(name, value)| format!("[{name}={value}] ")).collect();
    Ok(attributes + &quote(&content(file)?))
}

fn content(file: &FlowFile) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.content.reader()?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// On one line.
fn quote(bytes: &[u8]) -> String {
    format!("`{}`", String::from_utf8_lossy(bytes).replace('\n', "\\n").replace('\r', "\\r"))
}

/// Cuts the long lines of a report. Mask it first, since half a secret would not be recognised.
pub fn cut_long_lines(report: &str) -> String {
    let cut = |line| -> Cow<str> {
        match str::char_indices(line).nth(LONGEST_SHOWN) {
            Some((end, _)) => format!("{}…", &line[..end]).into(),
            None => line.into(),
        }
    };
    report.lines().map(cut).collect::<Vec<_>>().join("\n")
}

/// An object may have more members. Arrays match item by item, and numbers digit by digit.
fn is_subset(expected: &RawValue, actual: &RawValue) -> bool {
    fn both<'a, T: serde::Deserialize<'a>>(expected: &'a RawValue, actual: &'a RawValue) -> Option<(T, T)> {
        serde_json::from_str(expected.get()).ok().zip(serde_json::from_str(actual.get()).ok())
    }
    if let Some((expected, actual)) = both::<IndexMap<String, &RawValue>>(expected, actual) {
        expected.iter().all(|(name, expected)| actual.get(name).is_some_and(|actual| is_subset(expected, actual)))
    } else if let Some((expected, actual)) = both::<Vec<&RawValue>>(expected, actual) {
        expected.len() == actual.len()
            && expected.iter().zip(actual).all(|(expected, actual)| is_subset(expected, actual))
    } else if let Some((expected, actual)) = both::<String>(expected, actual) {
        expected == actual
    } else {
        expected.get() == actual.get()
    }
}
