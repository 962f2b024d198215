//! Mistakes in a flow file, and where they are.

use std::fmt;

/// How the message about a required parameter with no value starts, and how those about its uses end.
pub(crate) const HAS_NO_VALUE: &str = "has no value";

/// Both count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

/// The part of a flow that a problem is in. Processors and groups are named with their groups.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Component {
    Flow,
    Parameter(String),
    Service(String),
    Group(String),
    Processor(String),
    Test(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub file: String,
    /// `None` for the file as a whole.
    pub position: Option<Position>,
    pub severity: Severity,
    pub component: Component,
    /// A path within the component, such as `headers.Accept` or `topics[1]`. It may be empty.
    pub field: String,
    pub message: String,
}

impl Problem {
    /// An error that belongs to no component.
    pub(crate) fn new(position: Option<Position>, message: impl fmt::Display) -> Self {
        Self {
            file: String::new(),
            position,
            severity: Severity::Error,
            component: Component::Flow,
            field: String::new(),
            message: message.to_string(),
        }
    }

    /// Whether `other` is about the same field, or an item of it.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let rest = other.field.strip_prefix(&self.field).filter(|_| !self.field.is_empty());
        self.component == other.component && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
    }

    /// Whether all that is wrong is that a required parameter has no value, here or in something that this uses.
    pub fn is_missing_value(&self) -> bool {
        match self.component {
            Component::Parameter(_) => self.message.starts_with(HAS_NO_VALUE),
            _ => self.message.strip_suffix(HAS_NO_VALUE).is_some_and(|start| start.ends_with("` ")),
        }
    }

    /// For a reader who knows which file is meant.
    pub fn in_brief(&self) -> String {
        self.position.map_or_else(|| self.what(), |position| format!("line {}: {}", position.line, self.what()))
    }

    fn what(&self) -> String {
        let component = match &self.component {
            Component::Flow => None,
            Component::Parameter(name) => Some(("parameter", name)),
            Component::Service(name) => Some(("service", name)),
            Component::Group(name) => Some(("group", name)),
            Component::Processor(name) => Some(("processor", name)),
            Component::Test(name) => Some(("test", name)),
        };
        let field = (!self.field.is_empty()).then_some(("field", &self.field));
        let place: Vec<_> = component.into_iter().chain(field).map(|(kind, name)| format!("{kind} `{name}`")).collect();
        if place.is_empty() { self.message.clone() } else { format!("{}: {}", place.join(", "), self.message) }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.file)?;
        if let Some(Position { line, column }) = self.position {
            write!(formatter, ":{line}:{column}")?;
        }
        formatter.write_str(if self.is_error() { ": error: " } else { ": warning: " })?;
        formatter.write_str(&self.what())
    }
}

/// Why a flow did not load: at least one error, with any warnings, in the order of the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problems(pub Vec<Problem>);

impl fmt::Display for Problems {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Problems {}

/// The end of a message about an unknown name: the closest known one, or else all of them if they are few.
pub(crate) fn hint<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 16;
    /// Keeps a huge flow that is full of mistakes from taking quadratic time.
    const MOST_COMPARED: usize = 500;
    let known: Vec<_> = known.into_iter().take(MOST_COMPARED).collect();
    let suggestion = millrace_sdk::did_you_mean(given, known.iter().copied());
    if suggestion.is_empty() && (1..=MOST_LISTED).contains(&known.len()) {
        return format!("; expected {}", alternatives(known));
    }
    suggestion
}

/// Whether [`hint`] offers `name` for one of `misspelt`, in which case its absence is not a second mistake.
pub(crate) fn is_meant(name: &str, misspelt: &[&str]) -> bool {
    misspelt.iter().any(|given| !millrace_sdk::did_you_mean(given, [name]).is_empty())
}

/// "`a`, `b` or `c`".
pub(crate) fn alternatives<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    match names.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => names.concat(),
    }
}
