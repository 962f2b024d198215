use std::{fmt, io};

/// Why a document could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The document is not well formed, or passes a limit.
    #[error("invalid {format} at {position}: {cause}")]
    Malformed { format: &'static str, position: Position, cause: String },
    /// The document is well formed, but does not hold what was asked of it.
    #[error("{0}")]
    Unsuitable(String),
    /// A reader or writer failed, which is no fault of the document.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The error at the end of a chain, which says what happened. Outer ones often only name a category.
pub fn first_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), first_cause)
}

/// A place in a document. Both numbers start at 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: u64,
    pub column: u64,
}

impl Position {
    pub(crate) const START: Self = Self { line: 1, column: 1 };

    /// The place reached by reading `passed`, which is UTF-8, from here.
    pub(crate) fn after(self, passed: &[u8]) -> Self {
        let characters = |line: &[u8]| line.iter().filter(|&&byte| byte & 0xC0 != 0x80).count() as u64;
        match memchr::memrchr(b'\n', passed) {
            None => Self { column: self.column + characters(passed), ..self },
            Some(last) => Self {
                line: self.line + memchr::memchr_iter(b'\n', passed).count() as u64,
                column: 1 + characters(&passed[last + 1..]),
            },
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
    }
}
