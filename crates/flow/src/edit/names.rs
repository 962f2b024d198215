//! What full names stand for.

use indexmap::IndexSet;

use super::{Editor, Refusal};
use crate::{outline::name_mistake, syntax::Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Processor,
    Group,
    Note,
    Input,
    Output,
}

impl Kind {
    /// What can be copied, or moved between groups.
    pub const MEMBERS: [Self; 3] = [Self::Processor, Self::Group, Self::Note];

    pub fn section(self) -> &'static str {
        match self {
            Self::Processor => "processors",
            Self::Group => "groups",
            Self::Note => "notes",
            Self::Input => "inputs",
            Self::Output => "outputs",
        }
    }
}

/// A box on the canvas.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Thing {
    /// Its group's full name, which is empty at the top.
    pub group: String,
    pub kind: Kind,
    pub name: String,
}

impl Thing {
    pub fn new(group: &str, kind: Kind, name: &str) -> Self {
        Self { group: group.into(), kind, name: name.into() }
    }

    pub fn named(&self, name: &str) -> Self {
        Self::new(&self.group, self.kind, name)
    }

    pub fn layout_key(&self) -> String {
        match self.kind {
            Kind::Processor | Kind::Group => self.name.clone(),
            _ => join(self.kind.section(), &self.name),
        }
    }

    pub fn full_name(&self) -> String {
        join(&self.group, &self.layout_key())
    }

    pub fn path(&self) -> Vec<String> {
        group_path(&self.group).into_iter().chain([self.kind.section(), &self.name]).map(String::from).collect()
    }
}

pub(super) fn group_path(group: &str) -> Vec<&str> {
    group.split('/').filter(|_| !group.is_empty()).flat_map(|name| ["groups", name]).collect()
}

/// The group, and the last part.
pub(super) fn split(full_name: &str) -> (&str, &str) {
    full_name.rsplit_once('/').unwrap_or(("", full_name))
}

pub(super) fn join(group: &str, name: &str) -> String {
    if group.is_empty() { name.into() } else { format!("{group}/{name}") }
}

pub(super) fn unknown(name: &str) -> Refusal {
    Refusal(format!("the flow has nothing named `{name}`"))
}

/// `name` if it is free, or else the first of `name-2`, `name-3`… that is.
pub(super) fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    // A copy of `split-2` is `split-3`, but `route-66` keeps its number.
    let stem = name.rsplit_once('-').filter(|(_, number)| matches!(number.parse(), Ok(2..=9_u8)));
    let (stem, mut free, mut number) = (stem.map_or(name, |(stem, _)| stem), name.to_owned(), 1);
    while is_taken(&free) {
        number += 1;
        free = format!("{stem}-{number}");
    }
    free
}

/// Every group at or below `node`, by its full name.
pub(super) fn groups<'a>(node: &'a Node, name: &str) -> Vec<(String, &'a Node)> {
    let inner = node.section("groups").flat_map(|group| groups(&group.value, &join(name, &group.key)));
    [(name.to_owned(), node)].into_iter().chain(inner).collect()
}

impl Editor {
    pub(super) fn node(&self, thing: &Thing) -> Option<&Node> {
        self.group(&thing.group).ok()?.get(thing.kind.section()).filter(|section| section.is_map())?.get(&thing.name)
    }

    pub(super) fn find(&self, full_name: &str) -> Result<Thing, Refusal> {
        let (group, name) = split(full_name);
        let (outer, section) = split(group);
        let members = [Kind::Processor, Kind::Group].map(|kind| (group, kind));
        let others = [Kind::Note, Kind::Input, Kind::Output].into_iter().filter(|kind| kind.section() == section);
        let candidates = members.into_iter().chain(others.map(|kind| (outer, kind)));
        let mut things = candidates.map(|(group, kind)| Thing::new(group, kind, name));
        things.find(|thing| self.node(thing).is_some()).ok_or_else(|| unknown(full_name))
    }

    pub(super) fn find_all(&self, names: &[String]) -> Result<IndexSet<Thing>, Refusal> {
        names.iter().map(|name| self.find(name)).collect()
    }

    /// The group that these share, and they themselves in the order of the file.
    pub(super) fn siblings(&self, names: &[String]) -> Result<(String, Vec<Thing>), Refusal> {
        let things = self.find_all(names)?;
        let group = things.first().map_or("", |first| &first.group);
        let mut members = self.members(group)?;
        members.retain(|member| things.contains(member));
        if things.is_empty() || members.len() < things.len() {
            return Err(Refusal("choose processors, groups or notes that are all in one group".into()));
        }
        Ok((group.into(), members))
    }

    pub(super) fn members(&self, group: &str) -> Result<Vec<Thing>, Refusal> {
        let node = self.group(group)?;
        let of_kind = |kind: Kind| node.section(kind.section()).map(move |item| Thing::new(group, kind, &item.key));
        Ok(Kind::MEMBERS.into_iter().flat_map(of_kind).collect())
    }

    /// All of them, by full name.
    pub(super) fn processors(&self) -> Vec<(String, &Node)> {
        let in_groups = groups(self.syntax.root(), "").into_iter().flat_map(|(group, node)| {
            node.section("processors").map(move |item| (join(&group, &item.key), &item.value))
        });
        in_groups.collect()
    }

    pub(super) fn is_taken(&self, thing: &Thing) -> bool {
        let rivals: &[Kind] = match thing.kind {
            Kind::Note | Kind::Input => &[thing.kind],
            _ => &[Kind::Processor, Kind::Group, Kind::Output],
        };
        rivals.iter().any(|kind| self.node(&Thing { kind: *kind, ..thing.clone() }).is_some())
    }

    pub(super) fn check_free(&self, thing: &Thing) -> Result<(), Refusal> {
        self.group(&thing.group)?;
        match name_mistake(&thing.name) {
            Some(mistake) => Err(Refusal(mistake.into())),
            None if self.is_taken(thing) => Err(Refusal(format!("the name `{}` is taken", thing.name))),
            None => Ok(()),
        }
    }

    pub(super) fn only_input(&self, group: &str) -> Option<&str> {
        let mut inputs = self.group(group).ok()?.section("inputs");
        inputs.next().filter(|_| inputs.next().is_none()).map(|input| input.key.as_str())
    }

    /// The group whose routes can lead to it, and the names that they can use, the best first.
    pub(super) fn targets(&self, thing: &Thing) -> (String, Vec<String>) {
        let name = thing.name.clone();
        match thing.kind {
            Kind::Note => (thing.group.clone(), Vec::new()),
            Kind::Processor | Kind::Output => (thing.group.clone(), vec![name]),
            Kind::Group => {
                let inputs = self.node(thing).into_iter().flat_map(|group| group.section("inputs"));
                (thing.group.clone(), inputs.map(|input| join(&name, &input.key)).chain([name.clone()]).collect())
            }
            Kind::Input => {
                let (outer, group) = split(&thing.group);
                let bare = self.only_input(&thing.group).map(|_| group.to_owned());
                (outer.into(), [join(group, &name)].into_iter().chain(bare).collect())
            }
        }
    }
}
