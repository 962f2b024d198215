//! Carries one change to a flow onto another.

use std::{collections::HashMap, fmt};

use indexmap::IndexSet;

use super::names::join;
use crate::{
    syntax::{Item, Node, Role, Syntax},
    yaml,
};

/// Both sides changed the same parts, in different ways.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// Such as "processor `split`".
    pub parts: Vec<String>,
}

impl fmt::Display for Conflict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "another change was made meanwhile to {}", self.parts.join(", "))
    }
}

impl std::error::Error for Conflict {}

/// The change from `base` to `proposed`, made to `current`.
pub fn merge(base: &str, current: &str, proposed: &str) -> Result<String, Conflict> {
    if current == base || current == proposed {
        return Ok(proposed.into());
    }
    if proposed == base {
        return Ok(current.into());
    }
    let whole = |_| Conflict { parts: vec!["the flow's text".into()] };
    let read = |text| parse_with_test_names(text).map_err(whole);
    let (before, mut merged, after) = (read(base)?, read(current)?, read(proposed)?);
    let mut conflicts = IndexSet::new();
    carry(before.root(), merged.root_mut(), after.root(), &Place::Group(String::new()), &mut conflicts);
    if !conflicts.is_empty() {
        return Err(Conflict { parts: conflicts.into_iter().collect() });
    }
    // Merging by lines keeps more of both sides' spelling, but knows nothing of what the lines mean.
    let is_right = |text: &String| {
        yaml::parse(text).is_ok_and(|(read, mistakes)| mistakes.is_empty() && merged.root().means(&read))
    };
    diffy::merge(base, current, proposed).ok().filter(is_right).map_or_else(|| merged.print().map_err(whole), Ok)
}

/// Each test gets its name as its key, so that the list can be treated as a map.
pub(super) fn parse_with_test_names(text: &str) -> Result<Syntax, super::Refusal> {
    let mut syntax = Syntax::parse(text)?;
    let mut counts = HashMap::new();
    for test in
        syntax.root_mut().get_mut("tests").filter(|tests| tests.is_list()).into_iter().flat_map(Node::children_mut)
    {
        let name = test.value.text_at("name").unwrap_or_default().to_owned();
        let count = counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        test.key = if *count == 1 { name } else { format!("{name} ({count})") };
    }
    Ok(syntax)
}

/// Where something is, in terms of the units in which changes are compared.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Place {
    /// By its full name, which is empty for the flow itself.
    Group(String),
    /// Units of one kind, and what their names start with.
    Section(&'static str, String),
    /// A kind, which is empty for a key of the flow, and a full name.
    Unit(&'static str, String),
    Within,
}

impl Place {
    /// The kind of the entries of `layout`.
    pub const BOX: &str = "box";

    pub fn child(&self, key: &str) -> Self {
        match self {
            Self::Group(group) => match key {
                "processors" => Self::Section("processor", group.clone()),
                "groups" => Self::Section("group", group.clone()),
                "services" => Self::Section("service", group.clone()),
                "parameters" => Self::Section("parameter", group.clone()),
                "tests" => Self::Section("test", group.clone()),
                "layout" => Self::Section(Self::BOX, group.clone()),
                "notes" => Self::Section("note", group.clone()),
                "inputs" | "outputs" => Self::Section("port", join(group, key)),
                _ if group.is_empty() => Self::Unit("", key.into()),
                _ => Self::Unit("group", group.clone()),
            },
            Self::Section("group", outer) => Self::Group(join(outer, key)),
            Self::Section(kind, start) => Self::Unit(kind, join(start, key)),
            Self::Unit(..) | Self::Within => Self::Within,
        }
    }

    /// What a conflict here is called. `None` where the proposal simply wins.
    fn part(&self, key: &str) -> Option<String> {
        match self {
            Self::Within | Self::Unit(Self::BOX, _) | Self::Section(Self::BOX, _) => None,
            Self::Unit("", _) | Self::Section(..) => Some(format!("`{key}`")),
            Self::Unit(kind, name) => Some(format!("{kind} `{name}`")),
            Self::Group(name) => Some(format!("group `{name}`")),
        }
    }
}

fn by_key(node: &Node) -> HashMap<&str, &Item> {
    node.children().map(|item| (item.key.as_str(), item)).collect()
}

fn carry(base: &Node, current: &mut Node, proposed: &Node, place: &Place, conflicts: &mut IndexSet<String>) {
    let (before, after) = (by_key(base), by_key(proposed));
    let keys: IndexSet<_> = proposed.children().chain(base.children()).map(|item| item.key.as_str()).collect();
    let find = |current: &Node, key: &str| current.items.iter().position(|item| item.key == key && item.counts());
    for (order, key) in keys.iter().enumerate() {
        let (base, proposed) = (before.get(key).copied(), after.get(key).copied());
        if base == proposed {
            continue;
        }
        let index = find(current, key);
        let own = index.map(|index| current.items[index].clone());
        match (index, carry_item(base, own, proposed, key, &place.child(key), conflicts)) {
            (Some(index), Some(item)) => current.items[index] = item,
            (Some(index), None) => drop(current.remove_at(index)),
            (None, Some(item)) if matches!(place, Place::Group(_)) => drop(current.insert(item, Role::Group)),
            (None, Some(item)) => {
                let previous = keys[..order].iter().rev().find_map(|key| find(current, key));
                current.items.insert(previous.map_or(0, |previous| previous + 1), item);
            }
            (None, None) => {}
        }
    }
}

fn carry_item(
    base: Option<&Item>,
    current: Option<Item>,
    proposed: Option<&Item>,
    key: &str,
    place: &Place,
    conflicts: &mut IndexSet<String>,
) -> Option<Item> {
    if current.as_ref() == base {
        return proposed.cloned();
    }
    let sides = [base, current.as_ref(), proposed];
    let is_same = |one: usize, other: usize| match (sides[one], sides[other]) {
        (Some(one), Some(other)) => one.value.is_same(&other.value),
        (one, other) => one.is_none() && other.is_none(),
    };
    let (is_kept, is_proposed_anew) = (is_same(0, 1), !is_same(0, 2) && !is_same(1, 2));
    let is_collection = |item: &Item| if key == "tests" { item.value.is_list() } else { item.value.is_map() };
    let has_units = match place {
        Place::Section(..) => sides.iter().flatten().all(|item| is_collection(item) || item.value.is_null()),
        Place::Group(_) => sides[1..].iter().all(|side| side.is_some_and(|item| item.value.is_map())),
        Place::Unit(..) | Place::Within => false,
    };
    let are_maps = sides.iter().all(|side| side.is_some_and(|item| item.value.is_map()));
    if is_proposed_anew && !is_kept && !has_units {
        conflicts.extend(place.part(key));
        return proposed.cloned();
    }
    let nothing = Node::default();
    let [before, after] = [base, proposed].map(|side| side.map_or(&nothing, |item| &item.value));
    let is_one_sided = current.is_none() || proposed.is_none();
    let mut item = match current {
        Some(item) if !has_units || !item.value.is_null() => item,
        _ if has_units => {
            let mut emptied = proposed?.clone();
            emptied.value.items.clear();
            emptied
        }
        _ => return proposed.filter(|_| is_proposed_anew).cloned(),
    };
    if let Some((base, proposed)) = base.zip(proposed) {
        item.carry_comments(base, proposed);
    }
    if has_units {
        carry(before, &mut item.value, after, place, conflicts);
        return Some(item).filter(|item| !is_one_sided || item.value.children().next().is_some());
    }
    // One side changed the value at most. Going inside picks up the other's comments.
    let wanted = if is_proposed_anew { proposed?.value.clone() } else { item.value.clone() };
    if are_maps {
        carry(before, &mut item.value, after, &Place::Within, conflicts);
    }
    if !item.value.is_same(&wanted) {
        item.value = wanted;
    }
    Some(item)
}
