//! Finds queues and state by name, and lets a step change its name without any of them being rewritten.
//!
//! A step's state is kept under its *home*, which is the name that it first had.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use millrace_sdk::{
    Processor, Text,
    plan::{Following, Step},
};
use serde::{Deserialize, Serialize};

use super::{Ledger, QueueId, QueueName, Role, Size};
use crate::stored::{encode, keys};

const SEPARATOR: char = '\u{1f}';

/// Under which a step's values, timers and bins are kept. It has the type, since another type would misread them.
pub fn space(flow: &str, home: &str, type_name: &str) -> Text {
    format!("{}{home}{SEPARATOR}{type_name}", spaces_of(flow)).into()
}

/// What all of a flow's spaces start with.
pub fn spaces_of(flow: &str) -> String {
    format!("{flow}{SEPARATOR}")
}

/// What the spaces of one home start with, given bytes that start with one of them.
pub fn spaces_of_home(bytes: &[u8]) -> Option<&str> {
    let mut separators = bytes.iter().enumerate().filter(|(_, byte)| **byte == SEPARATOR as u8);
    str::from_utf8(&bytes[..=separators.nth(1)?.0]).ok()
}

pub(super) fn type_in(space: &str) -> &str {
    space.rsplit(SEPARATOR).next().unwrap_or_default()
}

/// What the engine remembers of a flow's earlier edits.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FlowRecord {
    /// By name, where the home is not the name.
    homes: BTreeMap<Text, Text>,
    /// By home. Only a flow with a gatherer or event time has them.
    shapes: BTreeMap<Text, Shape>,
}

/// How a step was joined when it last ran. An invalid step cannot say, and families must be counted all the same.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Shape {
    type_name: Text,
    /// The home of the step that it follows, and whether one family at a time.
    following: Option<(Text, bool)>,
    /// Homes.
    targets: Vec<Text>,
}

impl FlowRecord {
    fn home(&self, name: &str) -> Text {
        self.homes.get(name).cloned().unwrap_or_else(|| name.into())
    }

    fn name(&self, home: &str) -> Text {
        self.homes.iter().find(|(_, own)| *own == home).map_or_else(|| home.into(), |(name, _)| name.clone())
    }
}

/// One step's bins. There may be millions, so an edit or a status must not have to visit them.
pub(super) struct Bins {
    flow: Text,
    pub size: Size,
    /// By key.
    pub ids: HashMap<Text, QueueId>,
}

/// Old names to new ones, all changed at once.
#[derive(Default)]
pub struct Renames(HashMap<Text, Text>);

impl Renames {
    pub fn of(&self, name: &Text) -> Text {
        self.0.get(name).unwrap_or(name).clone()
    }

    /// The name that becomes `name`.
    pub fn before(&self, name: &Text) -> Text {
        self.0.iter().find(|(_, new)| *new == name).map_or(name, |(old, _)| old).clone()
    }

    pub(super) fn of_queue(&self, name: &QueueName) -> QueueName {
        let role = match &name.role {
            Role::Connection { from } => Role::Connection { from: self.of(from) },
            other => other.clone(),
        };
        QueueName { flow: name.flow.clone(), step: self.of(&name.step), role }
    }
}

impl Ledger {
    pub fn restore_flow(&mut self, flow: Text, record: FlowRecord) {
        self.flows.insert(flow, record);
    }

    /// Gives the flow the queues that damage has left without one.
    pub fn adopt_strays(&mut self, flow: &Text) {
        for (id, name) in Vec::from_iter(self.queues_of("").map(|(id, name)| (id, name.clone()))) {
            self.unindex(id);
            self.index_as(id, QueueName { flow: flow.clone(), ..name });
        }
    }

    pub fn home(&self, flow: &str, name: &str) -> Text {
        self.flows.get(flow).map_or_else(|| name.into(), |record| record.home(name))
    }

    /// Also moves aside whatever a removed step has left under one of the new names.
    pub fn renames(&self, flow: &str, renamed: &[(String, String)]) -> Renames {
        let changed = renamed.iter().filter(|(old, new)| old != new);
        let mut renames: HashMap<Text, Text> = changed.map(|(old, new)| (old.into(), new.into())).collect();
        let mut used = HashSet::default();
        for (_, name) in self.queues_of(flow) {
            used.insert(name.step.clone());
            if let Role::Connection { from } = &name.role {
                used.insert(from.clone());
            }
        }
        used.extend(self.bins_of(flow).map(|(name, _)| name.step));
        for taken in Vec::from_iter(renames.values().filter(|new| used.contains(*new)).cloned()) {
            let mut aside = Text::from(format!("{taken} (replaced)"));
            for count in (2..).take(used.len()) {
                if used.contains(&aside) {
                    aside = format!("{taken} (replaced {count})").into();
                }
            }
            renames.entry(taken).or_insert(aside);
        }
        Renames(renames)
    }

    pub fn rename(&mut self, flow: &Text, renames: &Renames) {
        if renames.0.is_empty() {
            return;
        }
        let mut record = self.flows.get(flow).cloned().unwrap_or_default();
        let moved: Vec<_> = renames.0.iter().map(|(old, new)| (new.clone(), record.home(old))).collect();
        for old in renames.0.keys() {
            record.homes.insert(old.clone(), format!("{old}\u{1e}{}", self.next_id()).into());
        }
        record.homes.extend(moved);
        record.homes.retain(|name, home| name != home);
        self.keep_flow(flow, record);

        let renamed =
            |(id, name): (QueueId, &QueueName)| Some((id, renames.of_queue(name))).filter(|new| new.1 != *name);
        let queues: Vec<_> = self.queues_of(flow).filter_map(renamed).collect();
        queues.iter().for_each(|(id, _)| self.unindex(*id));
        queues.into_iter().for_each(|(id, name)| self.index_as(id, name));
    }

    /// Remembers how the running steps are joined, and has a stopped gatherer go on following.
    pub fn recall_shapes(&mut self, flow: &Text, steps: &mut [Step]) {
        let mut record = self.flows.get(flow).cloned().unwrap_or_default();
        let names: HashMap<_, _> = steps.iter().map(|step| (record.home(&step.name), step.name.clone())).collect();
        let mut old = std::mem::take(&mut record.shapes);
        // An invalid step may have been one that works in event time.
        let had_shapes = !old.is_empty();
        let needs_shapes = |step: &Step| matches!(step.processor, Processor::Timed(_)) || (step.stopped && had_shapes);
        for step in steps.iter_mut() {
            let home = record.home(&step.name);
            let mut shape = Shape {
                type_name: step.type_name.into(),
                following: step.following.as_ref().map(|own| (record.home(&own.from), own.one_at_a_time)),
                targets: step.connections().map(|connection| record.home(&connection.to)).collect(),
            };
            if let Some(last) = old.remove(&home).filter(|last| step.stopped && last.type_name == step.type_name) {
                shape = Shape { following: shape.following.or(last.following), ..last };
                step.following = shape.following.as_ref().and_then(|(from, one_at_a_time)| {
                    Some(Following { from: names.get(from)?.clone(), one_at_a_time: *one_at_a_time })
                });
            }
            record.shapes.insert(home, shape);
        }
        if steps.iter().all(|step| step.following.is_none() && !needs_shapes(step)) {
            record.shapes.clear();
        }
        self.keep_flow(flow, record);
    }

    /// The steps that this one led to when it last ran.
    pub(super) fn last_targets(&self, flow: &str, name: &str) -> impl Iterator<Item = Text> {
        let targets_in = |record: &FlowRecord| {
            let homes = record.shapes.get(&record.home(name)).into_iter().flat_map(|shape| &shape.targets);
            homes.map(|home| record.name(home)).collect::<Vec<_>>()
        };
        self.flows.get(flow).map(targets_in).into_iter().flatten()
    }

    pub(super) fn keep_flow(&mut self, flow: &Text, record: FlowRecord) {
        let record = (record != FlowRecord::default()).then_some(record);
        if self.flows.get(flow) != record.as_ref() {
            let stored = record.as_ref().map(|record| encode(&(flow, record)));
            self.records.push((keys::named(keys::FLOW, "", flow), stored));
            self.flows.remove(flow);
            self.flows.extend(record.map(|record| (flow.clone(), record)));
        }
    }

    /// Without its bins.
    pub(super) fn queues_of(&self, flow: &str) -> impl Iterator<Item = (QueueId, &QueueName)> {
        self.names.iter().filter(move |(name, _)| name.flow == flow).map(|(name, id)| (*id, name))
    }

    /// Each step's bins, under one name with an empty key.
    pub(super) fn bins_of(&self, flow: &str) -> impl Iterator<Item = (QueueName, &Bins)> {
        self.bins.iter().filter(move |(_, bins)| bins.flow == flow).map(|(space, bins)| {
            let role = Role::Bin { space: space.clone(), key: Text::default() };
            (self.current_name(&QueueName { flow: bins.flow.clone(), step: Text::default(), role }), bins)
        })
    }

    /// A bin's own record has the name that its step had when it was made.
    pub(super) fn current_name(&self, name: &QueueName) -> QueueName {
        let Role::Bin { space, .. } = &name.role else { return name.clone() };
        let home = space.split(SEPARATOR).nth(1).unwrap_or_default();
        let step = self.flows.get(&name.flow).map_or_else(|| home.into(), |record| record.name(home));
        QueueName { step, ..name.clone() }
    }

    pub fn id_of(&self, name: &QueueName) -> Option<QueueId> {
        match &name.role {
            Role::Bin { space, key } => self.bins.get(space)?.ids.get(key).copied(),
            _ => self.names.get(name).copied(),
        }
    }

    /// How many FlowFiles are in the bins of that space.
    pub fn held(&self, space: &str) -> u64 {
        self.bins.get(space).map_or(0, |bins| bins.size.count)
    }

    pub(super) fn index_as(&mut self, id: QueueId, name: QueueName) {
        self.queues.get_mut(&id).expect("only a queue that exists is named").name = name;
        self.changed.insert(id);
        self.index(id);
    }

    pub(super) fn index(&mut self, id: QueueId) {
        let queue = &self.queues[&id];
        if let Role::Bin { space, key } = &queue.name.role {
            let new = || Bins { flow: queue.name.flow.clone(), size: Size::default(), ids: HashMap::default() };
            let bins = self.bins.entry(space.clone()).or_insert_with(new);
            bins.ids.insert(key.clone(), id);
            bins.size += queue.size;
        } else {
            self.names.insert(queue.name.clone(), id);
        }
    }

    pub(super) fn unindex(&mut self, id: QueueId) {
        let Some(queue) = self.queues.get(&id) else { return };
        let Role::Bin { space, key } = &queue.name.role else {
            self.names.remove(&queue.name);
            return;
        };
        if let Some(bins) = self.bins.get_mut(space) {
            bins.ids.remove(key);
            bins.size -= queue.size;
            if bins.ids.is_empty() {
                self.bins.remove(space);
            }
        }
    }
}
