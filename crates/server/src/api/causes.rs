//! What dead letters are grouped by.

use millrace_sdk::{FlowFile, attr};

const LONGEST_PATTERN: usize = 300;
const VARIES: char = '…';

pub fn pattern_of(file: &FlowFile) -> String {
    pattern(&file.get(attr::ERROR_MESSAGE).unwrap_or_default())
}

/// The message without the values that it quotes, its addresses and its numbers, apart from HTTP statuses.
fn pattern(message: &str) -> String {
    let mut pattern = String::new();
    for (position, part) in message.split('`').enumerate() {
        if position % 2 == 1 {
            // A path or an expression comes from the settings, and tells one cause from another.
            pattern += &if part.starts_with('$') { format!("`{part}`") } else { format!("`{VARIES}`") };
            continue;
        }
        let mut words = part.split_inclusive(' ').peekable();
        while let Some(word) = words.next() {
            let is_status = matches!(word.trim().parse(), Ok(400..600))
                && words.peek().is_some_and(|next| next.starts_with(char::is_uppercase) && next.trim().len() > 2);
            let bare = word.trim_end_matches([' ', ',', ':', ';', ')']);
            if !is_status && bare.contains(|letter: char| letter.is_ascii_digit() || letter == '/') {
                pattern.push(VARIES);
                pattern += &word[bare.len()..];
            } else {
                pattern += word;
            }
        }
    }
    pattern.chars().take(LONGEST_PATTERN).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_varies_between_flowfiles_is_left_out() {
        for (message, expected) in [
            ("`$.a` is a number, not an array", "`$.a` is a number, not an array"),
            ("`north` is not a number", "`…` is not a number"),
            ("not JSON: expected a value at line 3, column 512", "not JSON: expected a value at line …, column …"),
            ("GET http://host/stops/A answered 404 Not Found", "GET … answered 404 Not Found"),
            ("450 B exceeds max_input (4 B)", "… B exceeds max_input … B)"),
        ] {
            assert_eq!(super::pattern(message), expected);
        }
    }
}
