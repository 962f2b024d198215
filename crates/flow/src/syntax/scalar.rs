//! How new text is spelt: with quotes only where YAML needs them.

/// On one line.
pub(super) fn inline(text: &str, was_quoted: bool, in_flow: bool) -> String {
    let is_literal = || matches!(text, "true" | "false") || text.parse::<serde_json::Number>().is_ok();
    if can_be_plain(text, in_flow) && !(was_quoted && is_literal()) {
        return text.into();
    }
    if text.contains(['"', '\\']) && !text.contains('\'') && !text.contains(needs_escape) {
        return format!("'{text}'");
    }
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' | '\n' | '\r' | '\t' => letter.escape_default().to_string(),
        _ if needs_escape(letter) => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// The header of a `|` block for this text, if it has several lines and a block can hold them plainly.
pub(super) fn block_header(text: &str) -> Option<&'static str> {
    let body = text.strip_suffix('\n').unwrap_or(text);
    let fits = text.contains('\n')
        && !body.is_empty()
        && body.trim() == body
        && !body.contains(|letter| needs_escape(letter) && !matches!(letter, '\n' | '\t'));
    fits.then_some(if body == text { "|-" } else { "|" })
}

fn needs_escape(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn can_be_plain(text: &str, in_flow: bool) -> bool {
    !(matches!(text, "" | "~" | "null" | "<<" | "-")
        || text.trim() != text
        || text.starts_with(|letter| "?:,[]{}#&*!|>'\"%@`".contains(letter))
        || ["- ", "---", "..."].iter().any(|start| text.starts_with(start))
        || text.ends_with(':')
        || text.contains(": ")
        || text.contains(" #")
        || text.contains(needs_escape)
        || in_flow && (text.contains([',', '[', ']', '{', '}']) || text.ends_with(" -")))
}
