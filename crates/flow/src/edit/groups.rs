//! Making a group of some processors, and taking one apart. Data goes the same ways afterwards.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::{
    Editor, Refusal,
    names::{Kind, Thing, free_name, join, split},
    renames::moved,
    wires::{add_limits, hops, target},
};
use crate::{
    outline::END,
    syntax::{Item, Node, Role},
};

/// The ports that a new group needs, by the target that each leads to.
#[derive(Default)]
struct NewPorts(IndexMap<String, String>);

impl NewPorts {
    fn leading_to(&mut self, target: &str, members: &HashSet<&str>) -> String {
        if !self.0.contains_key(target) {
            let is_taken = |name: &str| members.contains(name) || self.0.values().any(|port| port == name);
            self.0.insert(target.into(), free_name(&target.replace('/', "-"), is_taken));
        }
        self.0[target].clone()
    }
}

/// The ports of a group that is being taken apart.
struct OldPorts {
    /// By each name that a route can call one: whether it is an input, and where it leads.
    routes: IndexMap<(bool, String), Node>,
}

impl OldPorts {
    /// The hops beyond the port that `name` means, on the outside of the group or within it.
    fn beyond(&self, name: &str, is_outside: bool, passed: &mut HashSet<usize>) -> Option<Vec<Node>> {
        let (index, _, route) = self.routes.get_full(&(is_outside, name.to_owned()))?;
        let mut all = Vec::new();
        let is_first_pass = passed.insert(index);
        for hop in hops(route).into_iter().filter(|_| is_first_pass) {
            let mut further = self.beyond(target(hop), !is_outside, passed).unwrap_or_else(|| vec![hop.bare()]);
            further.iter_mut().for_each(|next| add_limits(next, hop));
            all.append(&mut further);
        }
        Some(all)
    }
}

impl Editor {
    pub(super) fn gather(&mut self, names: &[String], name: &str) -> Result<(), Refusal> {
        let (outer, things) = self.siblings(names)?;
        let group = Thing::new(&outer, Kind::Group, name.strip_prefix(&format!("{outer}/")).unwrap_or(name));
        self.check_free(&group)?;
        let (inner, corner) = (group.full_name(), self.top_left(&things));
        let members = things.iter().filter(|thing| thing.kind != Kind::Note);
        let members: HashSet<_> = members.map(|thing| thing.name.as_str()).collect();
        let is_inside = |target: &str| members.contains(target.split('/').next().unwrap_or_default());
        let prefix = join(&outer, "");
        let new_name =
            |name: &str| name.strip_prefix(&prefix).filter(|rest| is_inside(rest)).map(|rest| join(&inner, rest));
        self.relocate(new_name, |editor| {
            let groups = editor.group_mut(&outer)?.entry("groups", Role::Group);
            groups.insert(Item::new(&group.name, Node::map([])), Role::Groups);
            for thing in &things {
                let taken = editor.take(thing)?;
                editor.put(&inner, taken)?;
            }
            let (mut inputs, mut outputs) = (NewPorts::default(), NewPorts::default());
            editor.retarget(&outer, |target| {
                is_inside(target).then(|| join(&group.name, &inputs.leading_to(target, &HashSet::new())))
            });
            editor.retarget(&inner, |target| {
                (!is_inside(target) && ![END, ""].contains(&target)).then(|| outputs.leading_to(target, &members))
            });
            let node = editor.group_mut(&inner)?;
            for (section, ports) in [("inputs", inputs), ("outputs", outputs)] {
                for (target, port) in ports.0 {
                    node.entry(section, Role::Group).entry(&port, Role::Value).set_text(&target);
                }
            }
            corner.map_or(Ok(()), |corner| editor.place(&group, corner))
        })
    }

    pub(super) fn ungroup(&mut self, name: &str) -> Result<(), Refusal> {
        let group = self.find(name)?;
        if group.kind != Kind::Group {
            return Err(Refusal(format!("`{name}` is not a group")));
        }
        let outer = split(name).0;
        self.hand_down(name)?;
        for thing in self.members(name)? {
            let is_taken_outside = |name: &str| self.is_taken(&Thing::new(outer, thing.kind, name));
            // The group's own name is about to be free.
            if is_taken_outside(&thing.name) && (thing.kind == Kind::Note || thing.name != group.name) {
                let free = free_name(&thing.name, |name| is_taken_outside(name) || self.is_taken(&thing.named(name)));
                self.rename(&thing, &free)?;
            }
        }
        let (things, ports) = (self.members(name)?, self.old_ports(name)?);
        if let Some(corner) = self.position(&group) {
            self.shift(&things, corner)?;
        }
        let new_name = |full: &str| moved(full, name, outer).map(|new| new.trim_start_matches('/').to_owned());
        self.relocate(new_name, |editor| {
            editor.reroute(name, |target| ports.beyond(target, false, &mut HashSet::new()));
            editor.reroute(outer, |target| ports.beyond(target, true, &mut HashSet::new()));
            let taken = things.iter().map(|thing| editor.take(thing)).collect::<Result<Vec<_>, _>>()?;
            editor.take(&group)?;
            taken.into_iter().try_for_each(|taken| editor.put(outer, taken))
        })
    }

    /// Gives a group's `when_set` to its members, and keeps its description as a note.
    fn hand_down(&mut self, name: &str) -> Result<(), Refusal> {
        let group = self.group_mut(name)?;
        if let Some(description) = group.remove("description").filter(|item| item.value.text().is_some()) {
            let notes = group.entry("notes", Role::Group);
            let id = free_name(split(name).1, |id| notes.get(id).is_some());
            notes.insert(Item::new(id, description.value.bare()), Role::Section);
        }
        let Some(condition) = group.text_at("when_set").map(String::from) else { return Ok(()) };
        for (section, role) in [("processors", Role::Processor), ("groups", Role::Group)] {
            for Item { key, value, .. } in group.section_mut(section) {
                if value.text_at("when_set").is_some_and(|own| own != condition) {
                    return Err(Refusal(format!(
                        "`{key}` and its group each have a `when_set`, and it can keep only one"
                    )));
                }
                value.entry("when_set", role).set_text(&condition);
            }
        }
        Ok(())
    }

    fn old_ports(&self, group: &str) -> Result<OldPorts, Refusal> {
        let mut routes = IndexMap::new();
        for kind in [Kind::Input, Kind::Output] {
            for port in self.group(group)?.section(kind.section()) {
                let (_, names) = self.targets(&Thing::new(group, kind, &port.key));
                routes.extend(names.into_iter().map(|name| ((kind == Kind::Input, name), port.value.bare())));
            }
        }
        Ok(OldPorts { routes })
    }
}
