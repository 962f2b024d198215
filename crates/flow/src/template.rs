//! `#{name}` in a setting, and how a parameter's value stays data within an expression.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part<'a> {
    Literal(&'a str),
    Parameter(&'a str),
}

pub(crate) const NAME_RULE: &str = "a parameter's name is made of letters, digits, `_`, `-` and `.`";

pub(crate) fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(is_name_letter)
}

fn is_name_letter(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '-' | '.')
}

/// The name, where `text` starts with `{name}`.
pub(crate) fn name_in_braces(text: &str) -> Option<&str> {
    let inside = text.strip_prefix('{')?;
    let (name, rest) = inside.split_at(inside.find(|letter| !is_name_letter(letter))?);
    (is_name(name) && rest.starts_with('}')).then_some(name)
}

/// Before a `{`, each pair of `#` stands for one, and a `#` that is left over starts a parameter.
pub(crate) fn split(mut text: &str) -> Result<Vec<Part<'_>>, String> {
    let mut parts = Vec::new();
    while let Some(found) = text.find("#{") {
        let (head, braces) = text.split_at(found + 1);
        let before = head.trim_end_matches('#').len();
        let hashes = head.len() - before;
        parts.push(Part::Literal(&head[..before + hashes / 2]));
        text = braces;
        if hashes % 2 == 1 {
            let name =
                name_in_braces(braces).ok_or("`#{` starts a parameter, as in `#{name}`; write `##{` for the text")?;
            parts.push(Part::Parameter(name));
            text = &braces[name.len() + 2..];
        }
    }
    parts.push(Part::Literal(text));
    parts.retain(|part| *part != Part::Literal(""));
    Ok(parts)
}

/// The parameters that `text` uses.
pub(crate) fn parameters(text: &str) -> impl Iterator<Item = &str> {
    split(text)
        .into_iter()
        .flatten()
        .filter_map(|part| if let Part::Parameter(name) = part { Some(name) } else { None })
}

/// `text` with its uses of the parameter `old` changed to `new`.
pub(crate) fn rename(text: &str, old: &str, new: &str) -> String {
    let (mut renamed, mut done) = (String::new(), 0);
    for (brace, _) in text.match_indices('{') {
        let hashes = brace - text[..brace].trim_end_matches('#').len();
        if hashes % 2 == 1 && name_in_braces(&text[brace..]) == Some(old) {
            renamed.extend([&text[done..=brace], new]);
            done = brace + 1 + old.len();
        }
    }
    renamed + &text[done..]
}

/// Puts an expression together from its own text and from values that must not be run.
#[derive(Default)]
pub(crate) struct ExpressionWriter {
    text: String,
    /// From the outside in. A quoted string is itself text that may hold expressions.
    within: Vec<Within>,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Code,
    Quotes(char),
}

impl ExpressionWriter {
    pub fn source(&mut self, source: &str) {
        let (mut dollars, mut escaped) = (0, false);
        for letter in source.chars() {
            match (self.within.last(), letter) {
                _ if escaped => {}
                (_, '{') if dollars % 2 == 1 => self.within.push(Within::Code),
                (Some(Within::Code), '}') => drop(self.within.pop()),
                (Some(Within::Code), '\'' | '"') => self.within.push(Within::Quotes(letter)),
                (Some(Within::Quotes(quote)), _) if letter == *quote => drop(self.within.pop()),
                _ => {}
            }
            dollars = if letter == '$' { dollars + 1 } else { 0 };
            escaped = letter == '\\' && !escaped && !self.within.is_empty();
        }
        self.text.push_str(source);
    }

    /// Returns the value as it was written.
    pub fn value(&mut self, value: &str) -> String {
        let mut written = if self.within.last() != Some(&Within::Code) {
            inert(value, self.text.ends_with('$'))
        } else if self.text.trim_end().ends_with("${") {
            format!("literal({})", argument(value))
        } else {
            argument(value).into_owned()
        };
        for _ in self.within.iter().filter(|within| **within != Within::Code) {
            written = escape(&written);
        }
        self.text.push_str(&written);
        written
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// Text that gives `value`. Doubling a `$` would not do: whether `$$` gives one or two depends on what follows it.
fn inert(value: &str, after_dollar: bool) -> String {
    if after_dollar && value.starts_with(['{', '$']) {
        // The second `$` escapes the one before the value.
        return format!("$${{literal('')}}{}", inert(value, false));
    }
    let mut text = String::new();
    let mut letters = value.chars().peekable();
    while let Some(letter) = letters.next() {
        match (letter, letters.peek()) {
            ('$', None | Some('$' | '{')) => text.push_str("${literal('$')}"),
            _ => text.push(letter),
        }
    }
    text
}

/// Only what would come out with the same digits is written bare. Functions read other numbers from text.
fn argument(value: &str) -> Cow<'_, str> {
    let bare =
        matches!(value, "true" | "false") || value.parse::<i64>().is_ok_and(|number| number.to_string() == value);
    if bare { value.into() } else { format!("'{}'", escape(&inert(value, false))).into() }
}

fn escape(text: &str) -> String {
    const ESCAPES: [(char, &str); 6] =
        [('\\', "\\\\"), ('\'', "\\'"), ('"', "\\\""), ('\n', "\\n"), ('\r', "\\r"), ('\t', "\\t")];
    ESCAPES.iter().fold(text.to_owned(), |text, (letter, escaped)| text.replace(*letter, escaped))
}
