//! A checked flow, ready to run: what the flow loader hands to the engine. Groups and ports are resolved away.

use std::{sync::Arc, time::Duration};

pub use crate::secrets::Secrets;
use crate::{Distribute, Processor, Resident, Schedule};

#[derive(Clone, Default)]
pub struct Plan {
    pub name: String,
    pub steps: Vec<Step>,
    pub secrets: Secrets,
    pub services: Vec<ResidentService>,
    /// It is a test or a preview, so its services open no port.
    pub is_rehearsal: bool,
}

/// A service that keeps state and runs with the flow.
#[derive(Clone)]
pub struct ResidentService {
    pub name: String,
    pub type_name: &'static str,
    pub fingerprint: u64,
    pub resident: Arc<dyn Resident>,
}

impl ResidentService {
    /// What a service goes by among the steps, as in an edit's renamings. No processor's name starts with `/`.
    pub fn step_name(name: &str) -> String {
        format!("/services/{name}")
    }
}

#[derive(Clone)]
pub struct Step {
    /// With its groups, as in `stations/fetch`. Queues and state are kept under this name.
    pub name: String,
    pub type_name: &'static str,
    pub processor: Processor,
    /// Covers the type, settings, services, schedule and retry rule, but not the routes. It is the same on every
    /// load of the same flow. An edit restarts the steps whose fingerprint changed.
    pub fingerprint: u64,
    /// By [`crate::Port`].
    pub routes: Vec<Routing>,
    pub schedule: Option<Schedule>,
    pub retry: Retry,
    pub following: Option<Following>,
    /// The order of its work shows, as in a log or a counter, so it never has several batches at once.
    pub works_in_order: bool,
    /// It keeps its queues, bins and state, and does not run.
    pub stopped: bool,
    /// In a cluster: how its input was brought together, and so where a FlowFile that is put in by hand belongs.
    pub meets: Option<Distribute>,
}

impl Step {
    /// A step with no schedule and the default retry rule.
    pub fn new(name: impl Into<String>, type_name: &'static str, processor: Processor, routes: Vec<Routing>) -> Self {
        Self {
            name: name.into(),
            type_name,
            processor,
            fingerprint: 0,
            routes,
            schedule: None,
            retry: Retry::default(),
            following: None,
            works_in_order: false,
            stopped: false,
            meets: None,
        }
    }

    /// Where its routes lead, once for each relationship.
    pub fn connections(&self) -> impl Iterator<Item = &Connection> {
        self.routes.iter().flat_map(|routing| match &routing.target {
            Target::Steps(connections) => connections.as_slice(),
            Target::DeadLetters | Target::Retry => &[],
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Routing {
    pub relationship: String,
    pub target: Target,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// Each gets a copy. With none, the FlowFile ends.
    Steps(Vec<Connection>),
    DeadLetters,
    /// The input is tried again with back-off.
    Retry,
}

impl Target {
    pub const END: Self = Self::Steps(Vec::new());

    pub fn leads_to(&self, step: &str) -> bool {
        matches!(self, Self::Steps(connections) if connections.iter().any(|connection| connection.to == step))
    }
}

/// All relationships from one step to another share one queue, so that order holds, and must agree on its limits.
#[derive(Clone, Debug, PartialEq)]
pub struct Connection {
    pub to: String,
    pub limits: Limits,
    pub distribute: Option<Distribute>,
}

impl Connection {
    pub fn new(to: impl Into<String>, limits: Limits) -> Self {
        Self { to: to.into(), limits, distribute: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// Back pressure starts at either limit. A step finishes the batch in hand, so a queue can pass them.
    pub max_count: u64,
    pub max_bytes: u64,
    /// A FlowFile that has waited this long ends.
    pub expire: Option<Duration>,
    pub order: Order,
}

/// A queue's prioritizers. The second decides what the first leaves equal, and after that the order is that of arrival.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Order(pub [Option<Prioritizer>; 2]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prioritizer {
    Oldest,
    Newest,
    Priority,
}

impl Order {
    /// Whether it goes by when the data entered the flow.
    pub fn is_by_age(self) -> bool {
        self.0.iter().flatten().any(|prioritizer| *prioritizer != Prioritizer::Priority)
    }

    pub fn of<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let mut order = Self::default();
        for name in names {
            let next = match name.trim() {
                "oldest" => Prioritizer::Oldest,
                "newest" => Prioritizer::Newest,
                "priority" => Prioritizer::Priority,
                other => return Err(format!("`{other}` is not `oldest`, `newest` or `priority`")),
            };
            let is_decided =
                if next == Prioritizer::Priority { order.0.contains(&Some(next)) } else { order.is_by_age() };
            if is_decided {
                return Err(format!("`{}` would have nothing left to decide", name.trim()));
            }
            order.0[usize::from(order.0[0].is_some())] = Some(next);
        }
        Ok(order)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_count: 10_000, max_bytes: 1_000_000_000, expire: None, order: Order::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Retry {
    /// After this many tries the FlowFile goes to `failure`. By default it is tried for ever.
    pub attempts: Option<u32>,
    /// The first wait, which doubles up to `max_delay`.
    pub delay: Duration,
    pub max_delay: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self { attempts: None, delay: Duration::from_millis(250), max_delay: Duration::from_secs(15) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Following {
    pub from: String,
    /// The schedule of `from` skips its ticks while a family is unsettled.
    pub one_at_a_time: bool,
}
