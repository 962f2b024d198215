//! Printing what came from the server, and asking the user.

use std::{
    fs::File,
    io::{self, IsTerminal, Write},
    path::Path,
};

use anyhow::Context;
use serde::Serialize;

/// One line, on which nothing can move the cursor, send the terminal a command or turn the text around.
pub fn harmless(text: &str) -> String {
    let is_harmful =
        |letter: char| letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().fold(String::new(), |mut line, letter| {
        if is_harmful(letter) {
            line.extend(letter.escape_default())
        } else {
            line.push(letter)
        }
        line
    })
}

/// Keeps line breaks and tabs.
pub fn harmless_lines(text: &str) -> String {
    text.lines().map(|line| line.split('\t').map(harmless).collect::<Vec<_>>().join("\t") + "\n").collect()
}

pub fn print_table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> io::Result<()> {
    /// A longer cell pushes its own row out of line, and not all of them apart.
    const WIDEST: usize = 60;
    let rows = rows.into_iter().map(|row| row.map(|cell| harmless(&cell)));
    let rows: Vec<_> = [heading.map(String::from)].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(WIDEST);
    let (widths, mut out) = (std::array::from_fn::<_, N, _>(width), io::stdout().lock());
    rows.iter().try_for_each(|row| {
        let line: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        writeln!(out, "{}", line.trim_end())
    })
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?)
}

/// A file, or standard output.
pub struct Output {
    writer: Box<dyn Write>,
    is_terminal: bool,
}

impl Output {
    pub fn open(path: Option<&Path>) -> anyhow::Result<Self> {
        let Some(path) = path else {
            return Ok(Self { writer: Box::new(io::stdout()), is_terminal: io::stdout().is_terminal() });
        };
        let file = File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { writer: Box::new(file), is_terminal: false })
    }

    /// A file or a pipe gets the bytes exactly, and a terminal gets them harmless.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.is_terminal {
            self.writer.write_all(harmless_lines(&String::from_utf8_lossy(bytes)).as_bytes())?;
        } else {
            self.writer.write_all(bytes)?;
        }
        self.writer.flush()
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }
}

/// `None` at the end of the input.
pub fn ask(question: &str) -> io::Result<Option<String>> {
    write!(io::stderr(), "{question} ")?;
    Ok(io::stdin().lines().next().transpose()?.map(|answer| answer.trim().to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelt_out() {
        assert_eq!(harmless("é\u{1b}[2J\u{9b}\u{202e}\r\n"), r"é\u{1b}[2J\u{9b}\u{202e}\r\n");
        assert_eq!(harmless_lines("a\tb\r\nc\rd\u{7}"), "a\tb\nc\\rd\\u{7}\n");
    }
}
