//! Copy and paste, as YAML.

use std::collections::HashSet;

use millrace_sdk::Secret;

use super::{
    Editor, Refusal,
    names::{Kind, Thing, free_name},
};
use crate::{
    outline::{END, name_mistake},
    service_settings::paths_naming,
    syntax::{Item, Node, Role, Syntax},
    template,
};

/// A service's type ends the names of the types that it serves, as in `PublishKafka`. These have another ending.
const SERVED_TYPES: &[(&str, &str)] =
    &[("Redis", "Cache"), ("Cassandra", "Cache"), ("Hazelcast", "Cache"), ("Couchbase", "Cache")];
/// Between boxes that are pasted with no places of their own.
const SPACING: f64 = 300.0;

/// Processors, groups and notes of one group, with the services and parameters that they use.
pub fn copy(text: &str, names: &[String]) -> Result<String, Refusal> {
    let mut source = Editor::new(Syntax::parse(text)?);
    let mut clip = Editor::new(Syntax::new(Node::map([])));
    for thing in source.siblings(names)?.1 {
        clip.put("", source.take(&thing)?)?;
    }
    let source = source.syntax.root();
    let direct: Vec<_> = source.section("services").filter(|service| clip.may_use(service)).collect();
    let is_needed =
        |service: &&Item| direct.iter().any(|user| user.key == service.key || mentions(&user.value, service));
    let services = source.section("services").filter(is_needed).cloned();
    let root = clip.syntax.root_mut();
    declare(root, "services", services);
    let mut used = HashSet::new();
    root.visit_mut(&mut |node| {
        used.extend(node.text().into_iter().flat_map(template::parameters).map(String::from));
        used.extend(node.text_at("when_set").map(String::from));
    });
    declare(root, "parameters", source.section("parameters").filter(|item| used.contains(&item.key)).cloned());
    clip.syntax.print()
}

fn mentions(settings: &Node, service: &Item) -> bool {
    let paths = paths_naming(service.value.text_at("type"));
    paths.iter().any(|path| settings.at(path).and_then(Node::text) == Some(&service.key))
}

fn served_ending(service: &Item) -> &str {
    let kind = service.value.text_at("type").unwrap_or_default();
    SERVED_TYPES.iter().find(|(known, _)| *known == kind).map_or(kind, |(_, ending)| ending)
}

fn declare(root: &mut Node, section: &str, items: impl IntoIterator<Item = Item>) {
    for item in items {
        root.entry(section, Role::Flow).insert(item, Role::Section);
    }
}

fn read_clip(text: &str) -> Result<Editor, Refusal> {
    let mut syntax = Syntax::parse(text).map_err(|reason| Refusal(format!("this cannot be pasted: {reason}")))?;
    let root = syntax.root_mut();
    if root.children().all(|item| item.value.text_at("type").is_some()) {
        *root = Node::map([Item::new("processors", std::mem::take(root))]);
    }
    // A masked secret stands for a value that was not copied.
    let is_mask = |item: &Item| item.value.text() == Some(Secret::MASK);
    root.section_mut("parameters").filter(|item| is_mask(item)).for_each(|item| item.value = Node::default());
    root.visit_mut(&mut |node| node.items.retain(|item| !is_mask(item)));
    root.remove("tests");
    Ok(Editor::new(syntax))
}

impl Editor {
    fn names_service(&self, service: &Item) -> bool {
        self.processors().iter().any(|(_, processor)| mentions(processor, service))
            || self.syntax.root().section("services").any(|other| mentions(&other.value, service))
    }

    /// A processor need not name the only service of a type.
    fn may_use(&self, service: &Item) -> bool {
        let ending = served_ending(service);
        let is_implied = |processor: &Node| {
            let is_served = processor.text_at("type").is_some_and(|own| !ending.is_empty() && own.ends_with(ending));
            is_served && processor.get("service").is_none()
        };
        self.names_service(service) || self.processors().iter().any(|(_, processor)| is_implied(processor))
    }

    pub(super) fn paste(&mut self, group: &str, text: &str, at: Option<[f64; 2]>) -> Result<(), Refusal> {
        self.group(group)?;
        let mut clip = read_clip(text)?;
        let things = clip.members("")?;
        let declares = |section| clip.syntax.root().section(section).next().is_some();
        if things.is_empty() && !declares("services") && !declares("parameters") {
            return Err(Refusal("there is nothing to paste; expected processors, each a name with a `type`".into()));
        }
        let targets: HashSet<_> = things.iter().flat_map(|thing| clip.targets(thing).1).chain([END.into()]).collect();
        clip.reroute("", |target| (!targets.contains(target)).then(Vec::new));
        for thing in &things {
            if let Some(mistake) = name_mistake(&thing.name).filter(|_| thing.kind != Kind::Note) {
                return Err(Refusal(format!("`{}` cannot be pasted: {mistake}", thing.name)));
            }
            let is_taken_here = |name: &str| self.is_taken(&Thing::new(group, thing.kind, name));
            if is_taken_here(&thing.name) {
                let free = free_name(&thing.name, |name| is_taken_here(name) || clip.is_taken(&thing.named(name)));
                clip.rename(thing, &free)?;
            }
        }
        self.adopt_declarations(&clip);
        let things = clip.members("")?;
        match at {
            Some(at) if clip.top_left(&things).is_some() => clip.shift(&things, at)?,
            Some([x, y]) => {
                (0..)
                    .zip(&things)
                    .try_for_each(|(index, thing)| clip.place(thing, [x + SPACING * f64::from(index), y]))?;
            }
            None => {}
        }
        for thing in &things {
            self.put(group, clip.take(thing)?)?;
            self.added.push(Thing::new(group, thing.kind, &thing.name).full_name());
        }
        Ok(())
    }

    fn adopt_declarations(&mut self, clip: &Self) {
        let (root, offered) = (self.syntax.root_mut(), clip.syntax.root());
        // A second service of a type would leave the processors that name none without one.
        let is_needed = |service: &&Item| {
            let is_alike = |own: &Item| served_ending(own) == served_ending(service);
            clip.names_service(service) || !root.section("services").any(is_alike)
        };
        let services: Vec<_> = offered.section("services").filter(is_needed).collect();
        for (section, mut items) in [("services", services), ("parameters", offered.section("parameters").collect())] {
            items.retain(|item| root.at(&[section, &item.key]).is_none());
            declare(root, section, items.into_iter().cloned());
        }
    }
}
