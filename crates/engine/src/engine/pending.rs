//! The calls that the admin API needs, ahead of their bodies.
#![allow(unused_variables, missing_docs)]

use std::{fmt, io, ops::ControlFlow, path::Path, str::FromStr, sync::Arc};

use millrace_sdk::{FlowFile, Text, plan::Plan};

use super::{Applied, Engine, Error, QueueStatus};

#[derive(Clone, Debug, Default)]
pub struct Change {
    pub renamed: Vec<(String, String)>,
    pub leftovers: Leftovers,
}
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Leftovers {
    #[default]
    Onward,
    DeadLetters,
    Discard,
    To(String),
}
#[derive(Clone, Debug, Default)]
pub struct FlowStatus {
    pub steps: Vec<StepStatus>,
    pub queues: Vec<QueueStatus>,
}
#[derive(Clone, Debug)]
pub struct StepStatus {
    pub name: Text,
    pub taken: u64,
    pub sent: Vec<(Text, u64)>,
    pub held: u64,
    pub trouble: Option<String>,
    pub running_once: bool,
}
pub struct Tap(());
#[derive(Clone, Debug)]
pub struct Tapped {
    pub at: i64,
    pub relationship: Text,
    pub file: FlowFile,
    pub skipped: u64,
}
impl Tap {
    pub async fn next(&mut self) -> Option<Tapped> {
        None
    }
}
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position(u64);
impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
impl FromStr for Position {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self, Error> {
        pending()
    }
}
#[derive(Clone)]
pub enum Selection {
    All,
    Positions(Vec<Position>),
    Matching(Arc<dyn Fn(&FlowFile) -> bool + Send + Sync>),
}
#[derive(Clone, Debug)]
pub enum Disposal {
    Delete,
    To(String),
}
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub history_budget: u64,
}
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventId(u64);
impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.0)
    }
}
impl FromStr for EventId {
    type Err = std::num::ParseIntError;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Received,
    Processed,
    Delivered,
    Failed,
    Expired,
    Moved,
    Deleted,
}
#[derive(Clone, Debug)]
pub struct Event {
    pub id: EventId,
    pub at: i64,
    pub step: Text,
    pub kind: Kind,
    pub parents: Vec<EventId>,
    pub inputs: Vec<FlowFile>,
    pub outputs: Vec<(Text, FlowFile)>,
    pub output_count: u64,
}
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub flow: String,
    pub step: Option<String>,
    pub attribute: Option<String>,
    pub value: Option<String>,
    pub failures_only: bool,
    pub before: Option<EventId>,
    pub limit: usize,
}
#[derive(Debug, Default)]
pub struct Found {
    pub events: Vec<Event>,
    pub next: Option<EventId>,
}
#[derive(Debug)]
pub struct Trail {
    pub events: Vec<Event>,
    pub truncated: bool,
}
#[derive(Clone, Copy, Debug, Default)]
pub struct Coverage {
    pub rate: u64,
    pub unrecorded: u64,
    pub since: Option<i64>,
}
#[derive(Clone)]
pub struct History(());
impl History {
    pub fn search(&self, query: &Query) -> io::Result<Found> {
        Ok(Found::default())
    }
    pub fn trail(&self, flow: &str, event: EventId) -> io::Result<Option<Trail>> {
        Ok(None)
    }
    pub fn recent(&self, flow: &str, step: &str, limit: usize) -> io::Result<Vec<Event>> {
        Ok(Vec::new())
    }
    pub fn coverage(&self, flow: &str) -> Coverage {
        Coverage::default()
    }
}
fn pending<T>() -> Result<T, Error> {
    Err(Error::Refused("this is not built yet".into()))
}
impl Engine {
    pub fn open_with(directory: &Path, options: Options) -> Result<Self, Error> {
        Self::open(directory)
    }
    pub fn history(&self) -> History {
        History(())
    }
    pub async fn run_once(&self, flow: &str, step: &str) -> Result<(), Error> {
        pending()
    }
    pub async fn edit(&self, plan: Plan, change: &Change) -> Result<Applied, Error> {
        self.apply(plan).await
    }
    pub fn stranded(&self, plan: &Plan, renamed: &[(String, String)]) -> Vec<QueueStatus> {
        Vec::new()
    }
    pub async fn remove(&self, flow: &str) -> Result<(), Error> {
        pending()
    }
    pub fn status(&self, flow: &str) -> FlowStatus {
        FlowStatus::default()
    }
    pub fn tap(&self, flow: &str, step: &str, relationships: Vec<String>) -> Tap {
        Tap(())
    }
    pub fn list(
        &self,
        queue: u64,
        after: Option<Position>,
        visit: &mut dyn FnMut(Position, i64, &FlowFile) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        pending()
    }
    pub async fn take_out(&self, queue: u64, selection: Selection, disposal: Disposal) -> Result<u64, Error> {
        pending()
    }
    pub async fn inject(&self, flow: &str, step: &str, file: FlowFile) -> Result<(), Error> {
        pending()
    }
}
