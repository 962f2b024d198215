//! The processors, groups and ports of a flow, by their full names.

use indexmap::IndexMap;

use crate::{builder::unset_condition, problem::hint, reader::Reader, yaml::Node};

const GROUP_KEYS: &[&str] =
    &["inputs", "outputs", "processors", "groups", "when_set", "description", "notes", "layout"];
pub(crate) const END: &str = "end";

#[derive(Default)]
pub(crate) struct Outline {
    pub processors: IndexMap<String, Member>,
    pub ports: Vec<GroupPort>,
    /// Whether it was read without a mistake.
    pub is_whole: bool,
    /// By the prefix of a group, such as `stations/`: what its routes can name.
    names: IndexMap<String, IndexMap<String, Destination>>,
}

pub(crate) struct Member {
    pub node: Node,
    /// The prefix of its group.
    pub group: String,
    /// The unset parameter that switches it off.
    pub disabled_by: Option<String>,
}

pub(crate) struct GroupPort {
    /// Its value says where it leads.
    pub node: Node,
    /// The prefix of the group in which that is looked up.
    pub leads_into: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Destination {
    Processor(usize),
    Port(usize),
    /// A group with no input or several, whose bare name therefore leads nowhere.
    Group {
        inputs: Vec<String>,
    },
    /// A group whose own mistake is reported.
    Broken,
}

impl Outline {
    pub fn read(reader: &mut Reader, root: &Node) -> Self {
        let (mut outline, problems_before) = (Self::default(), reader.problems.len());
        outline.add_members(reader, root, "", None);
        Self { is_whole: reader.problems.len() == problems_before, ..outline }
    }

    fn add_members(&mut self, reader: &mut Reader, group: &Node, prefix: &str, disabled_by: Option<&String>) {
        self.names.entry(prefix.to_owned()).or_default();
        if let Some(layout) = reader.given(group, "layout") {
            reader.read::<IndexMap<String, [f64; 2]>>(&layout);
        }
        for note in reader.section(group, "notes").iter().filter(|note| note.is_map() || note.is_list()) {
            reader.report(note.error("a note is text, not a list or a map"));
        }
        for node in reader.section(group, "processors") {
            self.add_name(reader, prefix, &node, Destination::Processor(self.processors.len()));
            let disabled_by = unset_condition(reader, &node).or(disabled_by.cloned());
            let name = format!("{prefix}{}", node.key());
            self.processors.insert(name, Member { node, group: prefix.to_owned(), disabled_by });
        }
        for node in reader.section(group, "groups") {
            let destination = self.add_group(reader, &node, prefix, disabled_by);
            self.add_name(reader, prefix, &node, destination);
        }
    }

    /// Returns where the group's bare name leads.
    fn add_group(
        &mut self,
        reader: &mut Reader,
        group: &Node,
        outer: &str,
        disabled_by: Option<&String>,
    ) -> Destination {
        if !reader.expect_map(group, "`inputs`, `outputs` and `processors`") {
            return Destination::Broken;
        }
        let problems_before = reader.problems.len();
        let inner = format!("{outer}{}/", group.key());
        reader.unknown_keys(group, GROUP_KEYS);
        let (inputs, outputs) = (reader.section(group, "inputs"), reader.section(group, "outputs"));
        let is_broken = reader.problems.len() > problems_before;

        let disabled_by = unset_condition(reader, group).or(disabled_by.cloned());
        self.add_members(reader, group, &inner, disabled_by.as_ref());
        for node in outputs {
            self.add_name(reader, &inner, &node, Destination::Port(self.ports.len()));
            self.ports.push(GroupPort { node, leads_into: outer.to_owned() });
        }
        for node in &inputs {
            check_name(reader, node);
            self.names[outer].insert(format!("{}/{}", group.key(), node.key()), Destination::Port(self.ports.len()));
            self.ports.push(GroupPort { node: node.clone(), leads_into: inner.clone() });
        }
        if is_broken {
            // Any name within it may be one of the ports that could not be read.
            self.names[&inner].insert(String::new(), Destination::Broken);
            return Destination::Broken;
        }
        match inputs.len() {
            1 => Destination::Port(self.ports.len() - 1),
            _ => Destination::Group {
                inputs: inputs.iter().map(|input| format!("{}/{}", group.key(), input.key())).collect(),
            },
        }
    }

    fn add_name(&mut self, reader: &mut Reader, prefix: &str, node: &Node, destination: Destination) {
        check_name(reader, node);
        if self.names[prefix].insert(node.key().to_owned(), destination).is_some() {
            let message = format!("a processor, group or output here is already named `{}`", node.key());
            reader.report(node.key_error(message));
        }
    }

    /// What `name` means to a route in the group with this prefix.
    pub fn look_up(&self, prefix: &str, name: &str) -> Result<&Destination, String> {
        let names = &self.names[prefix];
        let group = name.split_once('/').map(|(group, _)| group);
        let broken = group
            .into_iter()
            .chain([""])
            .filter_map(|name| names.get(name))
            .find(|found| **found == Destination::Broken);
        names.get(name).or(broken).ok_or_else(|| {
            let is_elsewhere = |full: &String| full == name || full.rsplit('/').next() == Some(name);
            if self.processors.keys().any(is_elsewhere) {
                return format!(
                    "`{name}` is in another group; routes enter by a group's `inputs` and leave by its `outputs`"
                );
            }
            let kind = if group.is_some() { "input port" } else { "route target" };
            format!("unknown {kind} `{name}`{}", hint(name, names.keys().map(String::as_str).chain([END])))
        })
    }

    /// The position of the processor that `name` means, looking in this group and then in those around it.
    pub fn find_outwards(&self, prefix: &str, name: &str) -> Result<usize, String> {
        let prefixes = || prefix.rmatch_indices('/').map(|(index, _)| &prefix[..=index]).chain([""]);
        prefixes().find_map(|prefix| self.processors.get_index_of(&format!("{prefix}{name}"))).ok_or_else(|| {
            let visible =
                self.processors.keys().filter_map(|full| prefixes().find_map(|prefix| full.strip_prefix(prefix)));
            format!("unknown processor `{name}`{}", hint(name, visible))
        })
    }
}

fn check_name(reader: &mut Reader, node: &Node) {
    reader.problems.extend(name_mistake(node.key()).map(|mistake| node.key_error(mistake)));
}

/// Why a processor, group or port may not have this name.
pub(crate) fn name_mistake(name: &str) -> Option<&'static str> {
    if name == END {
        Some("`end` is where routes stop; choose another name")
    } else if name.trim().is_empty() || name.contains(|letter: char| letter == '/' || letter.is_control()) {
        Some("a name may not be empty, or hold `/` or a control character")
    } else {
        None
    }
}
