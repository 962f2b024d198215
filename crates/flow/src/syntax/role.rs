//! What a place in a flow file is for, which decides how new text there is ordered and laid out.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Flow,
    Group,
    Groups,
    Processors,
    Processor,
    Services,
    Service,
    Tests,
    Test,
    /// Any other collection with a line for each entry, such as `layout`.
    Section,
    Value,
}

const GROUP_ORDER: &[&str] = &[
    "version",
    "name",
    "description",
    "when_set",
    "inputs",
    "outputs",
    "parameters",
    "services",
    "processors",
    "groups",
    "notes",
    "layout",
    "tests",
];

impl Role {
    pub fn child(self, key: &str) -> Self {
        match (self, key) {
            (Self::Flow | Self::Group, "groups") => Self::Groups,
            (Self::Flow | Self::Group, "processors") => Self::Processors,
            (Self::Flow | Self::Group, "parameters" | "notes" | "layout") | (Self::Test, "steps") => Self::Section,
            (Self::Flow, "services") => Self::Services,
            (Self::Flow, "tests") => Self::Tests,
            (Self::Groups, _) => Self::Group,
            (Self::Processors, _) => Self::Processor,
            (Self::Services, _) => Self::Service,
            (Self::Tests, _) => Self::Test,
            _ => Self::Value,
        }
    }

    pub fn at(path: &[impl AsRef<str>]) -> Self {
        path.iter().fold(Self::Flow, |role, key| role.child(key.as_ref()))
    }

    /// A new key goes after those that rank no higher.
    pub(super) fn rank(self, key: &str) -> usize {
        match (self, key) {
            (Self::Flow | Self::Group, _) => {
                GROUP_ORDER.iter().position(|known| *known == key).unwrap_or(GROUP_ORDER.len())
            }
            (Self::Processor | Self::Service, "type" | "<<") | (Self::Test, "name") => 0,
            (Self::Processor, "routes") | (Self::Test, "steps") => 2,
            _ => 1,
        }
    }

    pub(super) fn may_be_inline(self) -> bool {
        matches!(self, Self::Value | Self::Service)
    }
}
