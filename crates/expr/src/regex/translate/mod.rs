//! Rewrites a Java pattern in `fancy-regex`'s syntax.
//!
//! Flags are applied here and never passed on, because the two engines give them different meanings: Java's `(?i)` is
//! ASCII only, and its `.`, `^` and `$` know five line endings.

mod characters;

use characters::Member;

use super::group_number;
use crate::{
    error::{Result, bail, error, quoted},
    number::is_digits,
};

const MAX_DEPTH: usize = 48;
const LINE_ENDS: &str = r"\n\r\x{85}\x{2028}\x{2029}";
const NOT_INSIDE_CRLF: &str = r"(?!(?<=\r)\n)";

pub(super) fn is_line_end(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

#[derive(Default)]
pub(super) struct Translation {
    pub pattern: String,
    /// One entry for each capturing group.
    pub group_names: Vec<Option<String>>,
    pub has_end_anchor: bool,
}

/// Without `final_break`, the translation is for texts that do not end in a line break.
pub(super) fn translate(pattern: &str, final_break: bool) -> Result<Translation> {
    let unquoted = remove_quoting(pattern);
    let mut translator =
        Translator { rest: &unquoted, flags: Flags::default(), final_break, result: Translation::default() };
    let cause = match translator.sequence(0) {
        Ok(_) if translator.eat(")") => error!("a `)` closes nothing"),
        Ok(body) => return Ok(Translation { pattern: body, ..translator.result }),
        Err(cause) => cause,
    };
    // Within or before `\Q…\E`, what is left to read is not what the user wrote.
    let read = pattern.strip_suffix(translator.rest);
    Err(read.map(|read| error!("{cause}, at character {}", read.chars().count())).unwrap_or(cause))
}

/// Replaces each `\Q…\E` with its characters, escaped.
fn remove_quoting(mut pattern: &str) -> String {
    let mut result = String::new();
    while let Some((before, after)) = pattern.split_once('\\') {
        result.push_str(before);
        if let Some(after) = after.strip_prefix('Q') {
            let literal;
            (literal, pattern) = after.split_once(r"\E").unwrap_or((after, ""));
            result.extend(literal.chars().map(hex));
        } else {
            let (escaped, rest) = after.split_at(after.ceil_char_boundary(after.len().min(1)));
            result.extend(["\\", escaped]);
            pattern = rest;
        }
    }
    result + pattern
}

fn hex(c: char) -> String {
    format!(r"\x{{{:X}}}", u32::from(c))
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    unicode_case: bool,
    unicode_classes: bool,
    multiline: bool,
    dot_all: bool,
    unix_lines: bool,
    comments: bool,
}

struct Translator<'p> {
    rest: &'p str,
    flags: Flags,
    final_break: bool,
    result: Translation,
}

impl<'p> Translator<'p> {
    /// Translates up to the `)` that closes the current group, or the end.
    fn sequence(&mut self, depth: usize) -> Result<String> {
        check_depth(depth)?;
        let mut out = String::new();
        while let Some(c) = self.peek().filter(|&c| c != ')') {
            self.next();
            let atom = match c {
                '|' => {
                    out.push('|');
                    continue;
                }
                '(' => match self.group(depth)? {
                    Some(group) => group,
                    None => continue,
                },
                '[' => {
                    let class = self.class(depth)?;
                    self.fold_unicode(class)
                }
                '.' if self.flags.dot_all => "(?s:.)".to_owned(),
                '.' => format!("[^{}]", self.line_ends()),
                '^' if self.flags.multiline => {
                    format!(r"(?:(?:\A|(?<=[{}])){}(?!\z))", self.line_ends(), self.not_inside_crlf())
                }
                '^' => r"\A".to_owned(),
                '$' if self.flags.multiline => format!(r"(?:(?![^{}]){})", self.line_ends(), self.not_inside_crlf()),
                '$' => self.end_anchor(),
                '*' | '+' | '?' | '{' => bail!("`{c}` has nothing to repeat"),
                '\\' => self.escape()?,
                c => self.atom(Member::Char(c)),
            };
            out += &self.repeated(atom)?;
        }
        Ok(out)
    }

    fn repeated(&mut self, atom: String) -> Result<String> {
        let count = match self.peek() {
            Some(c @ ('*' | '+' | '?')) => {
                self.next();
                c.to_string()
            }
            Some('{') => {
                self.next();
                let bounds = self.until('}')?;
                let (low, high) = bounds.split_once(',').unwrap_or((bounds, ""));
                match (low.parse::<u32>(), high.parse::<u32>()) {
                    (Ok(low), Ok(high)) if low <= high => {}
                    (Ok(_), _) if high.is_empty() => {}
                    _ => bail!("{} is no count of repetitions; write a brace as \\{{", quoted(bounds)),
                }
                format!("{{{bounds}}}")
            }
            _ => return Ok(atom),
        };
        Ok(if self.eat("+") {
            format!("(?>{atom}{count})")
        } else if self.eat("?") {
            format!("{atom}{count}?")
        } else {
            atom + &count
        })
    }

    /// Gives `None` for a group that only sets flags.
    fn group(&mut self, depth: usize) -> Result<Option<String>> {
        let outer_flags = self.flags;
        let opening = if let Some(kind) = ["?:", "?=", "?!", "?>", "?<=", "?<!"].into_iter().find(|kind| self.eat(kind))
        {
            kind
        } else if self.eat("?<") {
            let name = self.until('>')?.to_owned();
            if !is_digits(&name, 36) || name.starts_with(|c: char| c.is_ascii_digit()) {
                bail!("a group's name is a letter and then letters or digits, not {}", quoted(&name));
            }
            if self.group_named(&name).is_some() {
                bail!("two groups are named {}", quoted(&name));
            }
            self.result.group_names.push(Some(name));
            ""
        } else if self.eat("?") {
            self.read_flags();
            if self.eat(")") {
                return Ok(None);
            }
            if !self.eat(":") {
                bail!("`(?` starts no known kind of group");
            }
            "?:"
        } else {
            self.result.group_names.push(None);
            ""
        };
        let body = self.sequence(depth + 1)?;
        if !self.eat(")") {
            bail!("a `(` is never closed");
        }
        self.flags = outer_flags;
        Ok(Some(format!("({opening}{body})")))
    }

    fn read_flags(&mut self) {
        let mut on = true;
        while let Some(letter) = self.rest.chars().next() {
            let flags = &mut self.flags;
            match letter {
                '-' => on = false,
                'i' => flags.ignore_case = on,
                'u' => flags.unicode_case = on,
                'U' => (flags.unicode_classes, flags.unicode_case) = (on, on),
                'm' => flags.multiline = on,
                's' => flags.dot_all = on,
                'd' => flags.unix_lines = on,
                'x' => flags.comments = on,
                _ => return,
            }
            self.next();
        }
    }

    /// An escape outside `[…]`, from just after its backslash.
    fn escape(&mut self) -> Result<String> {
        let groups = self.result.group_names.len();
        if let Some((group, rest)) = group_number(self.rest, groups).filter(|_| !self.rest.starts_with('0')) {
            self.rest = rest;
            return Ok(self.back_reference(group));
        }
        if self.eat("k<") {
            let name = self.until('>')?;
            let group = self.group_named(name).ok_or_else(|| error!("there is no group named {}", quoted(name)))?;
            return Ok(self.back_reference(group));
        }
        let word = "[0-9A-Za-z_]";
        let special = match self.rest.chars().next() {
            Some(c @ ('A' | 'z' | 'G')) => format!("\\{c}"),
            Some(c @ ('b' | 'B')) if self.flags.unicode_classes => format!("\\{c}"),
            Some('b') => format!("(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"),
            Some('B') => format!("(?:(?<={word})(?={word})|(?<!{word})(?!{word}))"),
            Some('Z') => self.end_anchor(),
            Some('R') => format!(r"(?>\r\n|[\x0B\x0C{LINE_ENDS}])"),
            _ => {
                let member = self.member('\\')?;
                return Ok(self.atom(member));
            }
        };
        self.next();
        Ok(special)
    }

    fn group_named(&self, name: &str) -> Option<usize> {
        self.result.group_names.iter().position(|known| known.as_deref() == Some(name)).map(|index| index + 1)
    }

    fn back_reference(&self, group: usize) -> String {
        format!(r"(?{}:\{group})", if self.flags.ignore_case { "i" } else { "" })
    }

    fn end_anchor(&mut self) -> String {
        self.result.has_end_anchor = true;
        match (self.final_break, self.flags.unix_lines) {
            (false, _) => r"\z".to_owned(),
            (true, true) => r"(?=\n?\z)".to_owned(),
            (true, false) => format!(r"(?:(?=(?:\r\n|[{LINE_ENDS}])?\z){NOT_INSIDE_CRLF})"),
        }
    }

    fn line_ends(&self) -> &'static str {
        if self.flags.unix_lines { r"\n" } else { LINE_ENDS }
    }

    fn not_inside_crlf(&self) -> &'static str {
        if self.flags.unix_lines { "" } else { NOT_INSIDE_CRLF }
    }

    /// The next character that counts: under `(?x)`, spaces and comments do not.
    fn peek(&mut self) -> Option<char> {
        while self.flags.comments {
            self.rest = self.rest.trim_ascii_start();
            let Some(comment) = self.rest.strip_prefix('#') else { break };
            self.rest = comment.trim_start_matches(|c| !is_line_end(c));
        }
        self.rest.chars().next()
    }

    fn next(&mut self) -> Option<char> {
        self.take(1).chars().next()
    }

    fn take(&mut self, count: usize) -> &'p str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.chars().take(count).map(char::len_utf8).sum());
        taken
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: char) -> Result<&'p str> {
        let taken;
        (taken, self.rest) = self.rest.split_once(end).ok_or_else(|| error!("a `{end}` is missing"))?;
        Ok(taken)
    }
}

fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        bail!("it is nested more than {MAX_DEPTH} deep");
    }
    Ok(())
}
