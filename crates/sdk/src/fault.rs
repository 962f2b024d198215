//! Why a processor could not handle a FlowFile.

use std::{fmt, io, time::Duration};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// This FlowFile is at fault. Its partial output is discarded, and it goes to `failure`.
    Bad(String),
    /// Something else is at fault. The processor keeps its input, in order, and tries again with back-off,
    /// or after the time that the other side asked for.
    Unavailable { cause: String, retry_after: Option<Duration> },
}

impl Fault {
    pub fn bad(cause: impl fmt::Display) -> Self {
        Self::Bad(cause.to_string())
    }

    pub fn unavailable(cause: impl fmt::Display) -> Self {
        Self::Unavailable { cause: cause.to_string(), retry_after: None }
    }

    pub fn cause(&self) -> &str {
        match self {
            Self::Bad(cause) | Self::Unavailable { cause, .. } => cause,
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.cause())
    }
}

impl std::error::Error for Fault {}

/// Trouble with the disk is never the FlowFile's fault.
impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::unavailable(error)
    }
}

impl From<millrace_expr::Error> for Fault {
    fn from(error: millrace_expr::Error) -> Self {
        Self::bad(error)
    }
}
