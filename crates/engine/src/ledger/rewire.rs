//! Connects a flow's steps to their queues, all at once, keeping whatever the queues hold.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use foldhash::HashMap;
use millrace_sdk::{
    Processor, Text,
    plan::{Limits, Step, Target},
};
use petgraph::{
    algo::tarjan_scc,
    graphmap::DiGraphMap,
    visit::{Dfs, Walker},
};
use tokio::{sync::Notify, time::Instant};

use super::{
    Destination, Follower, Ledger, QueueId, QueueName, Reading, Role, SWEEPER, StepId, TIMED_EXIT, Timekeeping,
    Upstream, Wiring,
    retire::{swept_by, takes_input},
};

/// A step of the flow as it is to be.
pub struct Member<'a> {
    pub id: StepId,
    pub step: &'a Step,
    pub space: Text,
    pub gatherer: u64,
    pub signal: Arc<Notify>,
    pub reading: Arc<Reading>,
}

impl Member<'_> {
    fn gatherer(&self) -> Option<u64> {
        self.step.following.as_ref().map(|_| self.gatherer)
    }
}

/// Whether FlowFiles begin at this step.
pub fn is_origin(step: &Step) -> bool {
    !takes_input(step) || step.schedule.is_some()
}

/// A queue that the new flow needs.
pub(super) struct Wanted {
    pub name: QueueName,
    from: Option<usize>,
    to: usize,
    pub relationships: Vec<Text>,
    limits: Limits,
}

impl Ledger {
    /// Second half of an edit, under the same lock. Steps that are not among `members` are fenced off.
    pub fn rewire(&mut self, flow: &Text, members: &[Member]) {
        self.steps.retain(|_, wiring| wiring.flow != *flow);
        self.changed_at.get_or_insert_with(Instant::now);

        let positions = positions(members.iter().map(|member| member.step));
        let mut wanted = wanted_queues(flow, members.iter().map(|member| member.step));
        wanted.extend(self.leftover_queues(flow, &positions));
        let mut graph =
            DiGraphMap::<usize, ()>::from_edges(wanted.iter().filter_map(|wanted| Some((wanted.from?, wanted.to))));
        (0..members.len()).for_each(|position| _ = graph.add_node(position));
        let components = tarjan_scc(&graph);
        let component_of: HashMap<usize, &Vec<usize>> =
            components.iter().flat_map(|all| all.iter().map(move |&one| (one, all))).collect();
        // A step that is stopped for being invalid may have lost routes, and families must wait for it nonetheless.
        for (position, member) in members.iter().enumerate().filter(|(_, member)| member.step.stopped) {
            for target in self.last_targets(flow, &member.step.name) {
                positions.get(target.as_str()).map(|&target| graph.add_edge(position, target, ()));
            }
        }
        let reaches = gatherers_in_reach(&graph, members);

        let mut wirings: Vec<_> = members.iter().map(|member| Wiring::unconnected(flow, member)).collect();
        let is_exit = |position: usize| members[position].step.type_name == TIMED_EXIT;
        let is_timed = |&own: &usize| matches!(members[own].step.processor, Processor::Timed(_)) || is_exit(own);
        for position in (0..members.len()).filter(is_timed) {
            let upstream = Arc::new(Upstream::of(position, &graph, members));
            match is_exit(position) {
                true => wirings[position].exit = Some(upstream),
                false => wirings[position].timekeeping = Some(Timekeeping { upstream, alarm: Some(0), flush: None }),
            }
            let reversed = petgraph::visit::Reversed(&graph);
            Dfs::new(reversed, position).iter(reversed).for_each(|before| wirings[before].is_timed = true);
        }
        for Wanted { name, from, to, relationships, limits } in wanted {
            if let Some(from) = from.filter(|_| limits.order.is_by_age()) {
                let reversed = petgraph::visit::Reversed(&graph);
                for before in Dfs::new(reversed, from).iter(reversed) {
                    wirings[before].stamps_entry = is_origin(members[before].step);
                }
            }
            let role = name.role.clone();
            let id = self.queue_named(name);
            self.changed.insert(id);
            match role {
                Role::Leftover { .. } => wirings[to].leftovers.push_back(id),
                _ => wirings[to].inputs.push(id),
            }
            let in_cycle = from.filter(|from| component_of[&to].contains(from));
            let held_back = if in_cycle.is_some() { component_of[&to].clone() } else { from.into_iter().collect() };
            for &position in &held_back {
                let wiring = &mut wirings[position];
                if in_cycle.is_some() { wiring.cycle.push(id) } else { wiring.outputs.push(id) }
            }
            if let (Role::Announcements, Some(from), Some(following)) = (role, from, &members[to].step.following) {
                let gatherer = members[to].gatherer;
                wirings[from].followers.push(Follower {
                    gatherer,
                    announcements: id,
                    one_at_a_time: following.one_at_a_time,
                });
            }

            let queue = self.queues.get_mut(&id).expect("it was just named");
            (queue.relationships, queue.limits, queue.reaches) = (relationships, limits, reaches[to].clone());
            queue.reorder();
            queue.feeds_io = matches!(members[to].step.processor, Processor::Sink(_) | Processor::Call(_));
            queue.producers = held_back.iter().map(|&position| members[position].signal.clone()).collect();
            let before = queue.consumer.replace((members[to].id, members[to].signal.clone()));
            if before.is_none_or(|(step, _)| step != members[to].id) {
                queue.reset_taken();
            }
        }
        for ((member, mut wiring), reaches) in members.iter().zip(wirings).zip(reaches) {
            let is_sweeper = member.step.type_name == SWEEPER;
            if let Some(swept) = swept_by(&member.step.name).filter(|swept| is_sweeper && positions.contains_key(swept))
            {
                wiring.fails_to = swept.into();
            }
            wiring.only_drains = !is_sweeper && wiring.outputs.is_empty() && wiring.cycle.is_empty();
            wiring.reaches = reaches;
            wiring.ports =
                member.step.routes.iter().map(|routing| self.destination(flow, member.step, &routing.target)).collect();
            self.steps.insert(member.id, wiring);
        }
        self.wake_all();
    }

    /// Fences off every step, so that nothing commits after the last checkpoint.
    pub fn fence_all(&mut self) {
        self.steps.clear();
    }

    /// Fences off one start of a step, and gives the id of the next, which is offered whatever that one had in hand.
    pub fn replace_step(&mut self, old: StepId) -> StepId {
        let new = self.next_id();
        let Some(wiring) = self.steps.remove(&old) else { return new };
        for id in wiring.all_inputs() {
            let queue = self.queues.get_mut(id).expect("a wiring's queues exist");
            queue.consumer = Some((new, wiring.signal.clone()));
            queue.reset_taken();
        }
        self.steps.insert(new, wiring);
        for timekeeping in self.steps.values_mut().filter_map(|wiring| wiring.timekeeping.as_mut()) {
            timekeeping.upstream = Arc::new(timekeeping.upstream.with_step_replaced(old, new));
            timekeeping.alarm = Some(0);
        }
        for upstream in self.steps.values_mut().filter_map(|wiring| wiring.exit.as_mut()) {
            *upstream = Arc::new(upstream.with_step_replaced(old, new));
        }
        new
    }

    /// Oldest first.
    fn leftover_queues(&self, flow: &Text, positions: &HashMap<&str, usize>) -> Vec<Wanted> {
        let mut queues: Vec<_> = self.queues_of(flow).collect();
        queues.sort_unstable_by_key(
            |(own, name)| if let Role::Leftover { id: id @ 1.., .. } = name.role { id } else { *own },
        );
        let leftover = |(_, name): (QueueId, &QueueName)| {
            let Role::Leftover { keep, .. } = name.role else { return None };
            let to = *positions.get(name.step.as_str())?;
            let limits = Limits { expire: (!keep).then_some(Duration::ZERO), ..Limits::default() };
            Some(Wanted { name: name.clone(), from: None, to, relationships: Vec::new(), limits })
        };
        queues.into_iter().filter_map(leftover).collect()
    }

    fn destination(&self, flow: &Text, step: &Step, target: &Target) -> Destination {
        match target {
            Target::Steps(connections) => Destination::Queues(
                connections.iter().map(|connection| self.names[&connection_name(flow, step, &connection.to)]).collect(),
            ),
            Target::DeadLetters => Destination::DeadLetters,
            Target::Retry => Destination::Retry,
        }
    }
}

impl Wiring {
    pub(super) fn all_inputs(&self) -> impl Iterator<Item = &QueueId> {
        self.leftovers.iter().chain(&self.inputs)
    }

    fn unconnected(flow: &Text, member: &Member) -> Self {
        Self {
            flow: flow.clone(),
            name: Text::new(&member.step.name),
            space: member.space.clone(),
            signal: member.signal.clone(),
            ports: Vec::new(),
            fails_to: Text::new(&member.step.name),
            only_drains: false,
            inputs: Vec::new(),
            leftovers: VecDeque::new(),
            next_input: 0,
            outputs: Vec::new(),
            cycle: Vec::new(),
            followers: Vec::new(),
            reaches: Vec::new(),
            gatherer: member.gatherer(),
            timekeeping: None,
            exit: None,
            is_timed: false,
            stamps_entry: false,
            spreads: matches!(&member.step.processor, Processor::Keyed(keyed) if keyed.spreads()),
        }
    }
}

fn connection_name(flow: &Text, from: &Step, to: &str) -> QueueName {
    QueueName { flow: flow.clone(), step: to.into(), role: Role::Connection { from: Text::new(&from.name) } }
}

fn positions<'a>(steps: impl Iterator<Item = &'a Step>) -> HashMap<&'a str, usize> {
    steps.map(|step| step.name.as_str()).zip(0..).collect()
}

/// Every name in the plan refers to one of its steps: the engine checks that before an edit begins.
pub(super) fn wanted_queues<'a>(flow: &Text, steps: impl Iterator<Item = &'a Step> + Clone) -> Vec<Wanted> {
    let positions = positions(steps.clone());
    let mut wanted: Vec<Wanted> = Vec::new();
    for (position, step) in steps.enumerate() {
        let own = |role, from| {
            let name = QueueName { flow: flow.clone(), step: Text::new(&step.name), role };
            Wanted { name, from, to: position, relationships: Vec::new(), limits: Limits::default() }
        };
        wanted.extend(step.schedule.as_ref().filter(|_| takes_input(step)).map(|_| own(Role::Ticks, None)));
        wanted.extend(
            step.following.as_ref().map(|following| own(Role::Announcements, Some(positions[&*following.from]))),
        );
        let first_connection = wanted.len();
        for routing in &step.routes {
            let Target::Steps(connections) = &routing.target else { continue };
            for connection in connections {
                let (name, relationship) =
                    (connection_name(flow, step, &connection.to), Text::new(&routing.relationship));
                match wanted[first_connection..].iter_mut().find(|known| known.name == name) {
                    Some(known) => known.relationships.push(relationship),
                    None => wanted.push(Wanted {
                        name,
                        from: Some(position),
                        to: positions[&*connection.to],
                        relationships: vec![relationship],
                        limits: connection.limits,
                    }),
                }
            }
        }
    }
    wanted
}

/// For each member, the gatherers that are it or downstream of it.
fn gatherers_in_reach(graph: &DiGraphMap<usize, ()>, members: &[Member]) -> Vec<Vec<u64>> {
    let mut reaches = vec![Vec::new(); members.len()];
    let upstream = petgraph::visit::Reversed(graph);
    for (position, gatherer) in
        members.iter().enumerate().filter_map(|(position, member)| Some((position, member.gatherer()?)))
    {
        let mut search = Dfs::new(upstream, position);
        while let Some(ancestor) = search.next(upstream) {
            reaches[ancestor].push(gatherer);
        }
    }
    reaches
}
