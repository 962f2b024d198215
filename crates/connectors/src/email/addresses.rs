//! Lists of addresses. A value may be a whole list, but one that is part of an entry cannot start another.

use std::slice;

use lettre::{Address, message::Mailbox};
use millrace_expr::Piece;
use millrace_sdk::prelude::*;

/// Room for some hundreds of addresses.
const MAX_BYTES: usize = 32_000;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "addresses, as text or a list")]
pub enum Addresses {
    Text(Expr),
    List(Vec<Expr>),
}

impl Default for Addresses {
    fn default() -> Self {
        Self::List(Vec::new())
    }
}

impl Addresses {
    pub fn entries(&self) -> &[Expr] {
        match self {
            Self::Text(text) => slice::from_ref(text),
            Self::List(list) => list,
        }
    }

    pub fn evaluate(&self, field: &str, file: &FlowFile) -> Result<Vec<Mailbox>, Fault> {
        let lists = self.entries().iter().map(|entry| mailboxes(entry, file));
        let lists = lists.collect::<Result<Vec<_>, _>>();
        Ok(lists.map_err(|cause| Fault::Bad(format!("`{field}`: {cause}")))?.concat())
    }
}

pub fn varies(setting: &Expr) -> bool {
    setting.as_constant().is_none()
}

/// A character, and whether it may be punctuation. One that is quoted, or comes from a value, is only text.
#[derive(Clone, Copy)]
struct Mark {
    letter: char,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Syntax,
    Quoted,
    Value,
}

impl Mark {
    fn is(self, letter: char) -> bool {
        self.role == Role::Syntax && self.letter == letter
    }
}

pub fn mailboxes(setting: &Expr, file: &FlowFile) -> Result<Vec<Mailbox>, Fault> {
    let mut found = Vec::new();
    read(setting.pieces(file)?, &mut found)?;
    Ok(found)
}

fn read<'a>(pieces: impl IntoIterator<Item = Piece<'a>>, found: &mut Vec<Mailbox>) -> Result<(), Fault> {
    let marks = mark(pieces)?;
    for entry in marks.split(|mark| mark.is(',') || mark.is(';')) {
        let visible = || entry.iter().filter(|mark| !mark.letter.is_whitespace());
        if visible().next().is_none() {
            continue;
        }
        if visible().all(|mark| mark.role == Role::Value) {
            read([Piece::Literal(&text(entry))], found)?;
        } else {
            let bad = || Fault::Bad(format!("{:?} is not an e-mail address", format!("{:.200}", text(entry))));
            found.push(mailbox(entry).ok_or_else(bad)?);
        }
    }
    Ok(())
}

fn mark<'a>(pieces: impl IntoIterator<Item = Piece<'a>>) -> Result<Vec<Mark>, Fault> {
    let (mut marks, mut role, mut size) = (Vec::new(), Role::Syntax, 0);
    for piece in pieces {
        let (text, is_value) = match &piece {
            Piece::Literal(text) => (*text, false),
            Piece::Value { text, .. } => (&**text, true),
        };
        size += text.len();
        if size > MAX_BYTES {
            return Err(Fault::Bad(format!("the addresses take more than {MAX_BYTES} bytes")));
        }
        let mut letters = text.chars();
        while let Some(letter) = letters.next() {
            match (letter, role) {
                (_, Role::Syntax) if is_value => marks.push(Mark { letter, role: Role::Value }),
                _ if is_value => marks.push(Mark { letter, role }),
                ('"', Role::Syntax) => role = Role::Quoted,
                ('"', _) => role = Role::Syntax,
                ('\\', Role::Quoted) => marks.extend(letters.next().map(|letter| Mark { letter, role })),
                _ => marks.push(Mark { letter, role }),
            }
        }
    }
    Ok(marks)
}

fn text(marks: &[Mark]) -> String {
    marks.iter().map(|mark| mark.letter).collect::<String>().trim().to_owned()
}

fn mailbox(entry: &[Mark]) -> Option<Mailbox> {
    if text(entry).contains(char::is_control) {
        return None;
    }
    let Some(open) = entry.iter().position(|mark| mark.is('<')) else {
        return address(&text(entry)).map(Mailbox::from);
    };
    let name = Some(text(&entry[..open])).filter(|name| !name.is_empty());
    Some(Mailbox::new(name, address(text(&entry[open + 1..]).strip_suffix('>')?.trim())?))
}

/// Any server takes a domain in its ASCII form.
fn address(text: &str) -> Option<Address> {
    let address: Address = text.parse().ok()?;
    if address.domain().is_ascii() {
        return Some(address);
    }
    Address::new(address.user(), url::Host::parse(address.domain()).ok()?.to_string()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(setting: &'static str, value: &str) -> Option<String> {
        let found = mailboxes(&Expr::fixed(setting), &FlowFile::new("").with("x", value)).ok()?;
        let show = |mailbox: Mailbox| format!("{}|{}", mailbox.name.unwrap_or_default(), mailbox.email);
        Some(found.into_iter().map(show).collect::<Vec<_>>().join(" + "))
    }

    #[test]
    fn lists() {
        let cases = [
            ("a@x.ie, B <b@x.ie>;\n<c@x.ie>;", "", Some("|a@x.ie + B|b@x.ie + |c@x.ie")),
            (r#""Ó Sé, \"Seán\"" <s@x.ie>"#, "", Some(r#"Ó Sé, "Seán"|s@x.ie"#)),
            ("a@bücher.example", "", Some("|a@xn--bcher-kva.example")),
            ("a@x.ie, ${x}", "b@x.ie; C <c@x.ie>\n", Some("|a@x.ie + |b@x.ie + C|c@x.ie")),
            ("a@x.ie, ${x}", "", Some("|a@x.ie")),
            ("${x} <a@x.ie>", "<b@x.ie>, \"c", Some("<b@x.ie>, \"c|a@x.ie")),
            ("\"${x}\" <a@x.ie>", "\" <b@x.ie>, \"", Some("\" <b@x.ie>, \"|a@x.ie")),
            ("${x}@x.ie", "b@y.ie, a", None),
            ("A <${x}>", "a@x.ie>, <b@x.ie", None),
            ("${x}", "a@x.ie\r\nBcc: <b@x.ie>", None),
            ("${x}", "a@x.ie\nb@x.ie", None),
            ("${x}", "A <a@x.ie> B <b@x.ie>", None),
            ("${x}", &"a@x.ie,".repeat(5000), None),
            ("nobody", "", None),
        ];
        for (setting, value, expected) in cases {
            assert_eq!(check(setting, value).as_deref(), expected, "{setting} with {value}");
        }
    }
}
