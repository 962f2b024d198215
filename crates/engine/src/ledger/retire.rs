//! What becomes of the queues that an edit removes, and of a flow that is removed whole.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use millrace_sdk::{
    Fault, FlowFile, Output, Processor, Relationship, Routed, Text, Transform,
    plan::{Limits, Routing, Step, Target},
};
use tokio::time::Instant;

use super::{
    BatchId, FlowRecord, Ledger, QueueId, QueueName, QueueStatus, Renames, Role,
    names::{spaces_of, type_in},
    rewire::{Wanted, wanted_queues},
};
use crate::stored::{keys::Key, values::ValueLayers};

/// The type of the steps that the engine adds to a flow, to clear away what is left over.
pub const SWEEPER: &str = "/Sweeper";
const REMOVED: &str = " (removed)";

/// Where an edit sends the FlowFiles of the connections, inboxes and bins that it removes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Leftovers {
    /// To their consumer if it stays, or else along the connection that takes their own's place, or else to the
    /// dead letters.
    #[default]
    Onward,
    DeadLetters,
    Discard,
    /// To this step's inbox.
    To(String),
}

pub fn takes_input(step: &Step) -> bool {
    !matches!(step.processor, Processor::Source(_))
}

/// The step whose leftovers a sweeper of this name clears away.
pub(super) fn swept_by(name: &str) -> Option<&str> {
    name.strip_suffix(REMOVED)
}

/// The flow as it is to be.
struct Layout<'a> {
    consumers: HashMap<&'a str, &'a Step>,
    connections: HashSet<(&'a str, &'a str)>,
}

impl<'a> Layout<'a> {
    fn of(steps: &'a [Step]) -> Self {
        let connections = |step: &'a Step| step.connections().map(|connection| (&*step.name, &*connection.to));
        Self {
            consumers: steps.iter().filter(|step| takes_input(step)).map(|step| (&*step.name, step)).collect(),
            connections: steps.iter().flat_map(connections).collect(),
        }
    }

    fn keeps(&self, name: &QueueName) -> bool {
        let Some(consumer) = self.consumers.get(name.step.as_str()) else { return name.role == Role::DeadLetters };
        match &name.role {
            Role::Connection { from } => self.connections.contains(&(from.as_str(), name.step.as_str())),
            Role::Ticks => consumer.schedule.is_some(),
            Role::Announcements => consumer.following.is_some(),
            Role::Bin { space, .. } => type_in(space) == consumer.type_name,
            Role::DeadLetters => true,
            Role::Leftover { keep, .. } => *keep,
        }
    }

    /// Fails whatever it is given.
    fn sweeper(&self, name: &str) -> Step {
        struct Refuse(&'static str);

        impl Transform for Refuse {
            fn run(&self, _: &FlowFile, _: &mut Output) -> Result<Routed, Fault> {
                Err(Fault::Bad(format!("the {} is no longer in the flow", self.0)))
            }
        }

        let stays = swept_by(name).is_some_and(|step| self.consumers.contains_key(step));
        let gone = if stays { "queue that this was waiting in" } else { "processor that this was waiting for" };
        let failure = Routing { relationship: Relationship::FAILURE.name.into(), target: Target::DeadLetters };
        Step::new(name, SWEEPER, Processor::transform(Refuse(gone)), vec![failure])
    }
}

/// The fate of a queue that is not for the user to choose.
fn fixed_fate(name: &QueueName) -> Option<&'static Leftovers> {
    match name.role {
        Role::Ticks | Role::Announcements | Role::Leftover { keep: false, .. } => Some(&Leftovers::Discard),
        _ => swept_by(&name.step).map(|_| &Leftovers::DeadLetters),
    }
}

impl Ledger {
    /// The connections, inboxes and bins that an edit would remove, empty or not, under their present names.
    pub fn stranded(&self, flow: &str, steps: &[Step], renames: &Renames) -> Vec<QueueStatus> {
        let layout = Layout::of(steps);
        let bins = self.bins_of(flow).map(|(name, bins)| QueueStatus {
            id: bins.ids.values().next().copied().unwrap_or_default(),
            name,
            limits: Limits::default(),
            count: bins.size.count,
            bytes: bins.size.bytes,
        });
        let all = self.statuses_of(flow).into_iter().chain(bins);
        all.filter(|queue| fixed_fate(&queue.name).is_none() && !layout.keeps(&renames.of_queue(&queue.name))).collect()
    }

    /// First half of an edit: gives each queue that the flow no longer has somewhere to drain.
    /// Returns the sweepers that [`Self::rewire`] then needs among its members.
    pub fn retire_queues(&mut self, flow: &Text, steps: &[Step], leftovers: &Leftovers) -> Vec<Step> {
        let (layout, wanted) = (Layout::of(steps), wanted_queues(flow, steps.iter()));
        let gone = self.queues_of(flow).filter(|(_, name)| !layout.keeps(name));
        let mut gone: Vec<_> = gone.map(|(id, name)| (id, name.step.clone())).collect();
        for (name, bins) in self.bins_of(flow).filter(|(name, _)| !layout.keeps(name)) {
            gone.extend(bins.ids.values().map(|id| (*id, name.step.clone())));
        }
        gone.sort_unstable();

        let mut sweepers = BTreeSet::new();
        for (id, step) in gone {
            let queue = &self.queues[&id];
            if queue.size.count == 0 {
                self.remove_queue(id);
                continue;
            }
            let fate = fixed_fate(&queue.name).unwrap_or(leftovers);
            // Inboxes drain in the order that they became such, since a queue may have had older work behind it.
            let role = Role::Leftover { id: self.next_id(), keep: *fate != Leftovers::Discard };
            let leftover = |step| QueueName { flow: flow.clone(), step, role };
            let name = match fate {
                Leftovers::To(step) => leftover(step.into()),
                Leftovers::Onward if layout.consumers.contains_key(step.as_str()) => leftover(step),
                Leftovers::Onward if let Some(successor) = self.successor(id, &wanted) => successor,
                _ => {
                    let sweeper = Text::from(format!("{}{REMOVED}", swept_by(&step).unwrap_or(&step)));
                    sweepers.insert(sweeper.clone());
                    leftover(sweeper)
                }
            };
            self.unindex(id);
            self.index_as(id, name);
        }
        sweepers.iter().map(|name| layout.sweeper(name)).collect()
    }

    /// The one new connection that carries the same relationships, as when a queue's consumer was replaced.
    fn successor(&self, id: QueueId, wanted: &[Wanted]) -> Option<QueueName> {
        let queue = Some(&self.queues[&id]).filter(|queue| matches!(queue.name.role, Role::Connection { .. }))?;
        let mut candidates = wanted.iter().filter(|new| {
            new.name.role == queue.name.role
                && !self.names.contains_key(&new.name)
                && queue.relationships.iter().all(|relationship| new.relationships.contains(relationship))
        });
        candidates.next().filter(|_| candidates.next().is_none()).map(|new| new.name.clone())
    }

    /// Fences off the flow's steps, and gives all its queues.
    pub fn fence_flow(&mut self, flow: &str) -> Vec<QueueId> {
        self.steps.retain(|_, wiring| wiring.flow != flow);
        self.queues.iter().filter(|(_, queue)| queue.name.flow == flow).map(|(id, _)| *id).collect()
    }

    pub fn forget_values(&mut self, keys: Vec<Key>, values: &ValueLayers) {
        values.commit(keys.into_iter().map(|key| (key, None)).collect());
    }

    /// Forgets the timers and journals of the spaces that start with `prefix`, in which no step runs.
    pub fn forget_spaces(&mut self, prefix: &str) {
        self.timers.cancel_all(prefix);
        self.journals.forget(prefix);
    }

    /// For a flow that is fenced off. `queues` has each one's stored batches.
    pub fn forget_flow(&mut self, flow: &Text, queues: Vec<(QueueId, Vec<BatchId>)>, gatherers: &[u64]) {
        self.changed_at.get_or_insert_with(Instant::now);
        for (id, batches) in queues {
            self.removed.extend(batches.into_iter().map(|batch| (id, batch)));
            self.lighten(|ledger| ledger.remove_queue(id));
        }
        self.forget_spaces(&spaces_of(flow));
        gatherers.iter().for_each(|&gatherer| self.families.forget_all(gatherer));
        self.keep_flow(flow, FlowRecord::default());
    }
}
