//! New names, and every mention of the old ones.

use std::{collections::HashSet, iter};

use millrace_sdk::plan::ResidentService;

use super::{
    Editor, Refusal,
    names::{self, Kind, Thing, join, split},
};
use crate::{service_settings::paths_naming, syntax::Node, template};

/// The type whose `from` names a processor.
const GATHER: &str = "Gather";
const STEP_VERBS: [&str; 4] = ["from", "into", "reply", "expect"];

/// `name` with the start `old` replaced, if it is `old` or lies within it.
pub(super) fn moved(name: &str, old: &str, new: &str) -> Option<String> {
    let rest = name.strip_prefix(old).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
    Some(format!("{new}{rest}"))
}

/// The processor that `from` means to a Gather: in its own group, or else in one around it.
fn followed(gather: &str, from: &str, processors: &HashSet<String>) -> Option<String> {
    let groups = iter::successors(Some(split(gather).0), |group| (!group.is_empty()).then(|| split(group).0));
    groups.map(|group| join(group, from)).find(|name| processors.contains(name))
}

fn rename_key(map: Option<&mut Node>, old: &str, new: &str) {
    if let Some(map) = map.filter(|map| map.is_map() && map.get(old).is_some()) {
        map.remove(new);
        map.children_mut().filter(|item| item.key == old).for_each(|item| item.rename(new));
    }
}

/// Calls `visit` on every group and processor within `group`.
fn visit_members(group: &mut Node, visit: &mut impl FnMut(&mut Node)) {
    group.section_mut("processors").for_each(|processor| visit(&mut processor.value));
    for inner in group.section_mut("groups") {
        visit(&mut inner.value);
        visit_members(&mut inner.value, visit);
    }
}

/// Where any service, group or processor has `old` at one of `paths`.
fn rename_mentions(root: &mut Node, paths: &[Vec<&str>], old: &str, new: &str) {
    let mut rename = |holder: &mut Node| {
        for path in paths {
            if let Some(value) = holder.at_mut(path).filter(|value| value.text() == Some(old)) {
                value.set_text(new);
            }
        }
    };
    root.section_mut("services").for_each(|service| rename(&mut service.value));
    visit_members(root, &mut rename);
}

/// The items of the list under `key`, where a single value is a list of one.
fn listed<'a>(holder: &'a mut Node, key: &str) -> Vec<&'a mut Node> {
    match holder.get_mut(key) {
        Some(list) if list.is_list() => list.children_mut().map(|item| &mut item.value).collect(),
        single => single.into_iter().collect(),
    }
}

impl Editor {
    pub(super) fn rename(&mut self, thing: &Thing, to: &str) -> Result<(), Refusal> {
        if thing.name == to {
            return Ok(());
        }
        let renamed = thing.named(to);
        self.check_free(&renamed)?;
        let (old_name, new_name) = (thing.full_name(), renamed.full_name());
        self.relocate(
            |name| moved(name, &old_name, &new_name),
            |editor| {
                let (scope, targets) = editor.targets(thing);
                let (old, new) = match thing.kind {
                    Kind::Input => (targets[0].clone(), join(split(&thing.group).1, to)),
                    _ => (thing.name.clone(), to.to_owned()),
                };
                editor.retarget(&scope, |name| {
                    moved(name, &old, &new).filter(|_| targets.iter().any(|known| known == name))
                });
                let group = editor.group_mut(&thing.group)?;
                rename_key(group.get_mut(thing.kind.section()), &thing.name, to);
                rename_key(group.get_mut("layout"), &thing.layout_key(), &renamed.layout_key());
                Ok(())
            },
        )
    }

    /// Makes a `change` that gives processors the full names of `new_name`, and has Gathers and tests follow them.
    pub(super) fn relocate(
        &mut self,
        new_name: impl Fn(&str) -> Option<String>,
        change: impl FnOnce(&mut Self) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let now = |name: &str| new_name(name).unwrap_or_else(|| name.to_owned());
        let processors = self.processors();
        let before: HashSet<_> = processors.iter().map(|(name, _)| name.clone()).collect();
        let gathers = processors.iter().filter(|(_, node)| node.text_at("type") == Some(GATHER));
        let gathers: Vec<_> = gathers
            .filter_map(|(name, node)| Some((now(name), now(&followed(name, node.text_at("from")?, &before)?))))
            .collect();
        change(self)?;

        let after = before.iter().map(|name| now(name)).collect();
        for (gather, source) in gathers {
            let (group, name) = split(&gather);
            let Some(from) = self.group_mut(group)?.at_mut(&["processors", name, "from"]) else { continue };
            let is_right = |from: &&str| followed(&gather, from, &after).as_ref() == Some(&source);
            let endings = source.rmatch_indices('/').map(|(slash, _)| &source[slash + 1..]).chain([source.as_str()]);
            let right = from.text().into_iter().chain(endings).find(is_right).map(String::from);
            from.set_text(&right.ok_or_else(|| {
                Refusal(format!("`{gather}` gathers from `{source}`, which a nearer processor of that name would hide"))
            })?);
        }
        for step in listed(self.syntax.root_mut(), "tests").into_iter().flat_map(|test| listed(test, "steps")) {
            for verb in step.children_mut().filter(|item| STEP_VERBS.contains(&item.key.as_str())) {
                if let Some(name) = verb.value.text().and_then(&new_name) {
                    verb.value.set_text(&name);
                }
            }
        }
        for name in self.names.iter_mut().map(|(_, name)| name).chain(&mut self.added) {
            *name = now(name);
        }
        Ok(())
    }

    fn rename_declared(&mut self, section: &str, name: &str, to: &str) -> Result<&mut Node, Refusal> {
        let root = self.syntax.root_mut();
        root.at(&[section, name]).ok_or_else(|| names::unknown(name))?;
        if name != to {
            if root.at(&[section, to]).is_some() {
                return Err(Refusal(format!("the name `{to}` is taken")));
            }
            rename_key(root.get_mut(section), name, to);
        }
        Ok(root)
    }

    pub(super) fn rename_service(&mut self, name: &str, to: &str) -> Result<(), Refusal> {
        if to.trim().is_empty() || to.contains(char::is_control) {
            return Err(Refusal("a name may not be empty, or hold a control character".into()));
        }
        let root = self.rename_declared("services", name, to)?;
        let paths = paths_naming(root.at(&["services", to, "type"]).and_then(Node::text));
        rename_mentions(root, &paths, name, to);
        let [old, new] = [name, to].map(ResidentService::step_name);
        match self.renamed_services.iter_mut().find(|(_, present)| *present == old) {
            Some((_, present)) => *present = new,
            None => self.renamed_services.push((old, new)),
        }
        Ok(())
    }

    pub(super) fn rename_parameter(&mut self, name: &str, to: &str) -> Result<(), Refusal> {
        if !template::is_name(to) {
            return Err(Refusal(template::NAME_RULE.into()));
        }
        let root = self.rename_declared("parameters", name, to)?;
        rename_mentions(root, &[vec!["when_set"]], name, to);
        for test in listed(root, "tests").into_iter().filter(|_| name != to) {
            rename_key(test.get_mut("parameters"), name, to);
        }
        // A parameter's own value is data, in which `#{` means nothing.
        for section in root.children_mut().filter(|section| section.key != "parameters") {
            section.value.visit_mut(&mut |node| node.reword(|text| template::rename(text, name, to)));
        }
        Ok(())
    }
}
