//! A change to a flow, in a few words.

use indexmap::IndexMap;

use super::merge::{Place, parse_with_test_names};
use crate::syntax::Node;

/// More names than this are counted.
const MOST_NAMED: usize = 3;

/// By kind and full name. A group's own keys are several values.
type Units<'a> = IndexMap<(&'static str, String), Vec<&'a Node>>;

/// Such as "Add split; change poll", or "Move 3 boxes".
pub fn describe(before: &str, after: &str) -> String {
    let (Ok(old), Ok(new)) = (parse_with_test_names(before), parse_with_test_names(after)) else {
        return if before.is_empty() { "Create the flow" } else { "Change the flow" }.into();
    };
    let [old, new] = [&old, &new].map(|syntax| {
        let mut units = Units::new();
        collect(syntax.root(), &Place::Group(String::new()), &mut units);
        units
    });
    let is_same = |one: &[&Node], other: &[&Node]| {
        one.len() == other.len() && one.iter().zip(other).all(|(one, other)| one.is_same(other))
    };
    let moved = new.iter().filter(|(key, at)| key.0 == Place::BOX && old.get(*key).is_none_or(|old| !is_same(old, at)));
    let changed = new.iter().filter(|(key, value)| old.get(*key).is_some_and(|old| !is_same(old, value)));
    let changed: Vec<_> = changed.map(|(key, _)| key).filter(|key| key.0 != Place::BOX).collect();
    let (added, removed) = (only_in(&new, &old), only_in(&old, &new));
    let summary = match (&added[..], &removed[..]) {
        ([to], [from]) if to.0 == from.0 && is_same(&new[*to], &old[*from]) => {
            format!("rename {} to {}", label(from), to.1)
        }
        _ => {
            let clauses = [("add", added), ("remove", removed), ("change", changed)].into_iter();
            let clauses = clauses.filter(|(_, units)| !units.is_empty());
            clauses.map(|(verb, units)| format!("{verb} {}", list(&units))).collect::<Vec<_>>().join("; ")
        }
    };
    match (summary.split_at_checked(1), &moved.collect::<Vec<_>>()[..]) {
        (Some((first, rest)), _) => first.to_uppercase() + rest,
        (None, []) if before == after => "No change".into(),
        (None, []) if old.len() != new.len() => "Change the layout".into(),
        (None, []) => "Change comments or formatting".into(),
        (None, [((_, name), _)]) => format!("Move {name}"),
        (None, moved) => format!("Move {} boxes", moved.len()),
    }
}

fn collect<'a>(node: &'a Node, place: &Place, units: &mut Units<'a>) {
    match place {
        Place::Unit(kind, name) => return units.entry((kind, name.clone())).or_default().push(node),
        Place::Group(name) if !name.is_empty() => drop(units.entry(("group", name.clone())).or_default()),
        _ => {}
    }
    node.children().for_each(|item| collect(&item.value, &place.child(&item.key), units));
}

/// Leaves out places, and what merely came or went with its group.
fn only_in<'a>(units: &'a Units, others: &Units) -> Vec<&'a (&'static str, String)> {
    let is_alone = |key: &(&'static str, String)| units.contains_key(key) && !others.contains_key(key);
    let is_with_group = |name: &str| name.match_indices('/').any(|(end, _)| is_alone(&("group", name[..end].into())));
    units.keys().filter(|key| key.0 != Place::BOX && is_alone(key) && !is_with_group(&key.1)).collect()
}

fn label((kind, name): &(&str, String)) -> String {
    match *kind {
        "" | "processor" => name.clone(),
        "note" => "a note".into(),
        _ => format!("{kind} {name}"),
    }
}

fn list(units: &[&(&'static str, String)]) -> String {
    let named = units.iter().take(MOST_NAMED).map(|unit| label(unit)).collect::<Vec<_>>().join(", ");
    if units.len() > MOST_NAMED { format!("{named} and {} more", units.len() - MOST_NAMED) } else { named }
}
