//! YAML as a tree that remembers positions and leaves scalars as their text.

mod comments;
mod parse;

use std::{fmt::Display, iter, rc::Rc};

use indexmap::IndexMap;
pub(crate) use parse::{MAX_DEPTH, parse, tree_of};

use crate::{Component, Position, Problem, Severity};

/// An alias shares the tree of its anchor.
struct Tree {
    start: Position,
    kind: Kind,
    /// Roughly its bytes, were the aliases in it written out.
    size: usize,
    depth: usize,
}

enum Kind {
    Null,
    Scalar { text: String, plain: bool },
    List(Vec<Rc<Tree>>),
    Map(IndexMap<String, (Position, Rc<Tree>)>),
}

enum Segment {
    Root,
    Key(String, Position),
    Index(usize),
}

/// A value, and the way to it from the top of the file.
#[derive(Clone)]
pub(crate) struct Node(Rc<Place>);

struct Place {
    tree: Rc<Tree>,
    parent: Option<Node>,
    segment: Segment,
}

impl Node {
    fn root(tree: Rc<Tree>) -> Self {
        Self(Rc::new(Place { tree, parent: None, segment: Segment::Root }))
    }

    fn child(&self, segment: Segment, tree: &Rc<Tree>) -> Self {
        Self(Rc::new(Place { tree: tree.clone(), parent: Some(self.clone()), segment }))
    }

    fn kind(&self) -> &Kind {
        &self.0.tree.kind
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind(), Kind::Null)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.kind(), Kind::List(_))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.kind(), Kind::Map(_))
    }

    pub fn text(&self) -> Option<&str> {
        match self.kind() {
            Kind::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// The text of an unquoted scalar that JSON would read as a number or a boolean.
    pub fn json_literal(&self) -> Option<&str> {
        match self.kind() {
            Kind::Scalar { text, plain: true } => (matches!(text.as_str(), "true" | "false")
                || text.parse::<serde_json::Number>().is_ok())
            .then_some(text),
            _ => None,
        }
    }

    /// Its key in the map that holds it.
    pub fn key(&self) -> &str {
        match &self.0.segment {
            Segment::Key(key, _) => key,
            _ => "",
        }
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        let Kind::Map(entries) = self.kind() else { return None };
        entries.get(key).map(|(position, tree)| self.child(Segment::Key(key.into(), *position), tree))
    }

    /// Roughly its bytes, were the aliases in it written out.
    pub fn size(&self) -> usize {
        self.0.tree.size
    }

    /// How many entries or items it has.
    pub fn len(&self) -> usize {
        match self.kind() {
            Kind::List(items) => items.len(),
            Kind::Map(entries) => entries.len(),
            _ => 0,
        }
    }

    /// The values of a map. Anything else has none.
    pub fn entries(&self) -> Vec<Self> {
        let Kind::Map(entries) = self.kind() else { return Vec::new() };
        entries.keys().filter_map(|key| self.get(key)).collect()
    }

    /// The items of a list. A single value is a list of one.
    pub fn items(&self) -> Vec<Self> {
        match self.kind() {
            Kind::Null => Vec::new(),
            Kind::List(items) => {
                items.iter().enumerate().map(|(index, tree)| self.child(Segment::Index(index), tree)).collect()
            }
            _ => vec![self.clone()],
        }
    }

    fn children(&self) -> Vec<Self> {
        if self.is_list() { self.items() } else { self.entries() }
    }

    /// The deepest node along a path such as `headers.Accept` or `topics[1]`. Keys may themselves hold dots.
    pub fn find(&self, path: &str) -> Self {
        let steps = self.children().into_iter().filter_map(|child| {
            let rest = path.strip_prefix('.').unwrap_or(path).strip_prefix(&child.segment_text())?;
            (rest.is_empty() || rest.starts_with(['.', '['])).then_some((child, rest))
        });
        steps.min_by_key(|(_, rest)| rest.len()).map_or_else(|| self.clone(), |(child, rest)| child.find(rest))
    }

    /// The deepest node that starts at or before `position`.
    fn before(&self, position: Position) -> Self {
        let earlier = self.children().into_iter().filter(|child| child.key_position() <= position);
        earlier.max_by_key(Self::key_position).map_or_else(|| self.clone(), |child| child.before(position))
    }

    pub fn key_position(&self) -> Position {
        match self.0.segment {
            Segment::Key(_, position) => position,
            _ => self.0.tree.start,
        }
    }

    /// An error about this value.
    pub fn error(&self, message: impl Display) -> Problem {
        let position = if self.text().is_some() { self.0.tree.start } else { self.key_position() };
        let (component, field) = self.address();
        Problem { component, field, ..Problem::new(Some(position), message) }
    }

    /// An error about this value's key.
    pub fn key_error(&self, message: impl Display) -> Problem {
        Problem { position: Some(self.key_position()), ..self.error(message) }
    }

    /// An error about a field that this map lacks.
    pub fn absence_error(&self, name: &str, message: impl Display) -> Problem {
        let problem = self.key_error(message);
        let field = if problem.field.is_empty() { name.to_owned() } else { format!("{}.{name}", problem.field) };
        Problem { field, ..problem }
    }

    pub fn warning(&self, message: impl Display) -> Problem {
        Problem { severity: Severity::Warning, ..self.error(message) }
    }

    /// Its path within its component.
    pub fn field(&self) -> String {
        self.address().1
    }

    fn segment_text(&self) -> String {
        match &self.0.segment {
            Segment::Root => String::new(),
            Segment::Key(key, _) => key.clone(),
            Segment::Index(index) => format!("[{index}]"),
        }
    }

    fn address(&self) -> (Component, String) {
        let mut trail: Vec<_> = iter::successors(Some(self), |node| node.0.parent.as_ref()).collect();
        trail.reverse();
        let (mut component, mut rest) = (Component::Flow, &trail[1..]);
        while let [section, member, deeper @ ..] = rest {
            let name = member.segment_text();
            component = match (&component, section.key()) {
                (Component::Flow, "parameters") => Component::Parameter(name),
                (Component::Flow, "services") => Component::Service(name),
                (Component::Flow, "processors") => Component::Processor(name),
                (Component::Flow, "groups") => Component::Group(name),
                (Component::Flow, "tests") => {
                    Component::Test(member.get("name").and_then(|name| name.text().map(String::from)).unwrap_or(name))
                }
                (Component::Group(group), "processors") => Component::Processor(format!("{group}/{name}")),
                (Component::Group(group), "groups") => Component::Group(format!("{group}/{name}")),
                _ => break,
            };
            rest = deeper;
        }
        let field = rest.iter().fold(String::new(), |field, node| {
            let dot = if field.is_empty() || node.key().is_empty() { "" } else { "." };
            field + dot + &node.segment_text()
        });
        (component, field)
    }
}
