//! FlowFiles as a case writes them. Nothing secret gets through.

use anyhow::{Context, ensure};
use millrace_sdk::{ByteSize, FlowFile, attr, names_a_credential, plan::Secrets};
use serde_json::{Map, Value};

const LARGEST_INPUT: ByteSize = ByteSize(256_000);
const LONGEST_EXPECTED: usize = 4000;

pub type Fields = Map<String, Value>;

/// The `text` and `attributes` of a step that sends `file`.
pub fn input(file: &FlowFile, secrets: &Secrets) -> anyhow::Result<Fields> {
    let bytes = file.content.load(LARGEST_INPUT, "the limit for a case's text").context(BY_FILE)?;
    let text = as_text(&bytes).context("the content is not text").context(BY_FILE)?;
    ensure!(secrets.mask(text) == text, "the content holds a secret, which may not be written in the flow");
    Ok(fields(Some(text), file, secrets, |_, _| true))
}

const BY_FILE: &str = "download this FlowFile, and name it as the `file` of a case";

/// What `output` has that `input` lacks, as far as it came out the same `again`.
pub fn changes(input: &FlowFile, output: &FlowFile, again: &FlowFile, secrets: &Secrets) -> Fields {
    let content = output.content.in_memory();
    let is_telling = content != input.content.in_memory() && content == again.content.in_memory();
    let text = content.filter(|_| is_telling).and_then(|bytes| as_text(bytes));
    let text = text.filter(|text| text.len() <= LONGEST_EXPECTED && secrets.mask(text) == *text);
    fields(text, output, secrets, |name, value| {
        let has_it = |file: &FlowFile| file.get(name).as_deref() == Some(value);
        value.len() <= LONGEST_EXPECTED && has_it(again) && !has_it(input)
    })
}

fn fields(text: Option<&str>, file: &FlowFile, secrets: &Secrets, keep: impl Fn(&str, &str) -> bool) -> Fields {
    let mut attributes = Fields::new();
    file.each_written(&mut |name, value| {
        let is_incidental = name == attr::UUID || name.starts_with("error.");
        let is_secret = is_credential(name, value) || [name, value].iter().any(|text| secrets.mask(text) != *text);
        if !is_incidental && !is_secret && keep(name, value) {
            attributes.insert(name.into(), literal(value));
        }
    });
    let attributes = (!attributes.is_empty()).then(|| ("attributes".into(), attributes.into()));
    text.map(|text| ("text".into(), literal(text))).into_iter().chain(attributes).collect()
}

/// Only what came by HTTP is judged by its name, since `kafka.key` and the like are data.
fn is_credential(name: &str, value: &str) -> bool {
    let is_reply_header = name.starts_with(char::is_uppercase) && name.contains('-');
    let parameters = value.split(['?', '&']).filter_map(|pair| Some(pair.split_once('=')?.0));
    let is_http = name.starts_with("http.") || is_reply_header;
    is_http && parameters.chain([name]).any(names_a_credential)
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

/// With each `#` before a `{` doubled, so that none starts a parameter.
pub fn literal(text: &str) -> Value {
    let escape = |part: &str| match part.strip_suffix('{') {
        Some(head) => format!("{head}{}{{", &head[head.trim_end_matches('#').len()..]),
        None => part.to_owned(),
    };
    text.split_inclusive('{').map(escape).collect::<String>().into()
}
