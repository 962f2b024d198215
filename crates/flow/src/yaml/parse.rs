//! From the parser's events to a tree, with anchors and merge keys resolved.

use std::{collections::HashMap, rc::Rc};

use indexmap::IndexMap;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Tag};

use super::{Kind, Node, Tree, comments};
use crate::{Document, Position, Problem, Problems, document::too_large};

pub(crate) const MAX_DEPTH: usize = 64;
/// Text grows by less than this when each of its values counts as a byte more, so only aliases can pass it.
const MAX_EXPANDED_SIZE: usize = 2 * Document::MAX_SIZE;
/// Each is placed by a search of the tree.
const MAX_MISTAKES: usize = 100;

/// The tree and the mistakes that did not prevent it, or else those that did.
pub(crate) fn parse(text: &str) -> Result<(Node, Vec<Problem>), Vec<Problem>> {
    if text.len() > Document::MAX_SIZE {
        return Err(vec![Problem::new(None, too_large())]);
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let mut builder = Builder::default();
    for event in Parser::new_from_str(&text) {
        let (event, span) = event.map_err(|error| syntax_error(&text, &error))?;
        let start = position(&span.start);
        builder.add(event, start, position(&span.end)).map_err(|message| vec![Problem::new(Some(start), message)])?;
    }
    let root = builder.root.map(Node::root).filter(|root| !root.is_null());
    let root = root.ok_or_else(|| vec![Problem::new(None, "the file is empty; a flow starts with `version: 1`")])?;
    let mistakes = builder.mistakes.into_iter().chain(comments::lost_parameters(&text, &builder.scalars));
    let place = |(position, message)| Problem { position: Some(position), ..root.before(position).error(message) };
    let problems = mistakes.take(MAX_MISTAKES).map(place).collect();
    Ok((root, problems))
}

/// The tree alone, for those who leave its mistakes to the loader.
pub(crate) fn tree_of(text: &str) -> Result<Node, Problems> {
    parse(text).map(|(root, _)| root).map_err(Problems)
}

fn position(marker: &Marker) -> Position {
    Position { line: marker.line(), column: marker.col() + 1 }
}

fn syntax_error(text: &str, error: &ScanError) -> Vec<Problem> {
    let position = position(error.marker());
    let line = text.lines().nth(position.line.saturating_sub(1)).unwrap_or_default();
    let advice = if line.trim_start_matches(' ').starts_with('\t') {
        "; indent with spaces, not tabs"
    } else if text.lines().take(position.line).any(|line| line.contains(":\u{a0}") || line.starts_with('\u{a0}')) {
        "; this line or one before it has a no-break space in place of a space"
    } else if line.contains("${") || line.contains("{{") {
        "; put quotes around a value that holds `: `, starts with `{`, or has braces and stands within `{…}` or `[…]`"
    } else {
        ""
    };
    let causes =
        comments::suspects(text, position.line).map(|(position, message)| Problem::new(Some(position), message));
    causes.chain([Problem::new(Some(position), format!("not valid YAML: {}{advice}", error.info()))]).collect()
}

#[derive(Default)]
struct Builder {
    open: Vec<Collection>,
    anchors: HashMap<usize, Rc<Tree>>,
    root: Option<Rc<Tree>>,
    /// Where each scalar starts and ends.
    scalars: Vec<(Position, Position)>,
    mistakes: Vec<(Position, String)>,
    size: usize,
}

struct Collection {
    start: Position,
    anchor: usize,
    is_map: bool,
    /// In a map, keys and values by turns.
    children: Vec<Rc<Tree>>,
}

impl Builder {
    fn add(&mut self, event: Event, start: Position, end: Position) -> Result<(), String> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.check_tag(tag.as_deref(), start);
                if !text.is_empty() {
                    self.scalars.push((start, end));
                }
                let plain = style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix != "str");
                let is_key = self.open.last().is_some_and(|open| open.is_map && open.children.len() % 2 == 0);
                let size = text.len() + 1;
                let kind = match &*text {
                    "" | "~" | "null" if plain && !is_key => Kind::Null,
                    _ => Kind::Scalar { text: text.into_owned(), plain },
                };
                self.grow(size)?;
                self.attach(Rc::new(Tree { start, kind, size, depth: 0 }), anchor)
            }
            Event::Alias(anchor) => {
                let tree = self.anchors.get(&anchor).ok_or("an alias cannot stand within its own anchor")?.clone();
                self.grow(tree.size)?;
                self.attach(tree, 0)
            }
            Event::SequenceStart(anchor, ref tag) | Event::MappingStart(anchor, ref tag) => {
                self.check_tag(tag.as_deref(), start);
                let is_map = matches!(event, Event::MappingStart(..));
                self.open.push(Collection { start, anchor, is_map, children: Vec::new() });
                self.check_depth(0)
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Collection { start, anchor, is_map, children }) = self.open.pop() else { return Ok(()) };
                let size = 1 + children.iter().map(|child| child.size).sum::<usize>();
                let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
                let kind = if is_map { self.map(&children) } else { Kind::List(children) };
                self.attach(Rc::new(Tree { start, kind, size, depth }), anchor)
            }
            _ => Ok(()),
        }
    }

    fn attach(&mut self, tree: Rc<Tree>, anchor: usize) -> Result<(), String> {
        self.check_depth(tree.depth)?;
        if anchor != 0 {
            self.anchors.insert(anchor, tree.clone());
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(tree),
            None if matches!(tree.kind, Kind::Null) => {}
            None if self.root.is_some() => return Err("a file holds one flow, but `---` starts a second".into()),
            None => self.root = Some(tree),
        }
        Ok(())
    }

    fn map(&mut self, children: &[Rc<Tree>]) -> Kind {
        let mut entries: IndexMap<String, (Position, Rc<Tree>)> = IndexMap::new();
        let mut merged = Vec::new();
        for [key, value] in children.as_chunks().0 {
            match (&key.kind, &value.kind) {
                (Kind::Scalar { text, plain: true }, Kind::List(maps)) if text == "<<" => merged.extend(maps),
                (Kind::Scalar { text, plain: true }, _) if text == "<<" => merged.push(value),
                (Kind::Scalar { text, .. }, _) => match entries.get(text) {
                    Some((first, _)) => self
                        .mistakes
                        .push((key.start, format!("`{text}` is given twice, first on line {}", first.line))),
                    None => drop(entries.insert(text.clone(), (key.start, value.clone()))),
                },
                _ => self.mistakes.push((key.start, "a key must be text; quote a value that starts with `{`".into())),
            }
        }
        for source in merged {
            let Kind::Map(inherited) = &source.kind else {
                self.mistakes.push((source.start, "`<<` merges a map, or a list of maps".into()));
                continue;
            };
            for (key, entry) in inherited {
                entries.entry(key.clone()).or_insert_with(|| entry.clone());
            }
        }
        Kind::Map(entries)
    }

    fn check_tag(&mut self, tag: Option<&Tag>, start: Position) {
        if let Some(tag) = tag.filter(|tag| !tag.is_yaml_core_schema()) {
            self.mistakes.push((start, format!("`{tag}` is a tag to YAML; quote a value that starts with `!`")));
        }
    }

    fn check_depth(&self, below: usize) -> Result<(), String> {
        if self.open.len() + below > MAX_DEPTH { Err(format!("nested more than {MAX_DEPTH} deep")) } else { Ok(()) }
    }

    fn grow(&mut self, size: usize) -> Result<(), String> {
        self.size += size;
        if self.size > MAX_EXPANDED_SIZE {
            return Err(format!("aliases expand to more than {} MB", MAX_EXPANDED_SIZE / 1_000_000));
        }
        Ok(())
    }
}
