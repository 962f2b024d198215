//! From the tree back to text: what was read as it was spelt, and what is new as a person would write it.

use std::collections::HashMap;

use super::{
    Role,
    node::{Form, Item, Kind, Node, Spelling, Standing},
    read, scalar,
};

const LINE_WIDTH: usize = 120;

/// Cautious text is less pretty. It has no new `|` block, which would swallow a deeply indented comment below it, and
/// lines within brackets are pushed right of their key.
pub(super) fn print(top: &Item, step: usize, is_cautious: bool) -> String {
    let is_all_flow = matches!(top.value.form, Form::Flow { .. });
    let mut printer =
        Printer { text: String::new(), anchors: HashMap::new(), step, is_cautious, is_all_flow, comment_end: None };
    let (gap, comment) = top.spelling.as_ref().map_or(("", ""), |spelling| (&spelling.gap, &spelling.comment));
    printer.text.push_str(gap);
    match top.value.form {
        Form::Flow { .. } => printer.inline(&top.value, Margin { column: 0, shift: 0 }, false),
        _ if top.value.items.is_empty() => printer.text.push_str("\n{}"),
        Form::Block { column, .. } => printer.block(&top.value, Role::Flow, column, comment, false),
        _ => printer.block(&top.value, Role::Flow, 0, "", false),
    }
    printer.text
}

struct Printer<'a> {
    text: String,
    /// What each alias would mean at this point.
    anchors: HashMap<&'a str, &'a Node>,
    step: usize,
    is_cautious: bool,
    /// Whether the whole file is within brackets, where indentation means nothing.
    is_all_flow: bool,
    /// Where the last comment within brackets ends. Nothing can follow on its line.
    comment_end: Option<usize>,
}

/// The column of the nearest key outside brackets, and how far that has moved since it was read.
#[derive(Clone, Copy)]
struct Margin {
    column: usize,
    shift: isize,
}

impl<'a> Printer<'a> {
    fn new_line(&mut self, column: usize) {
        self.text.push('\n');
        self.text.extend((0..column).map(|_| ' '));
    }

    /// Writes spelling whose lines after the first have moved by `shift` columns.
    fn shifted(&mut self, raw: &str, shift: isize) {
        if shift == 0 {
            return self.text.push_str(raw);
        }
        let mut lines = raw.split('\n').peekable();
        self.text.extend(lines.next());
        while let Some(line) = lines.next() {
            let words = line.trim_start_matches(' ');
            let is_blank = line.is_empty() && lines.peek().is_some();
            self.new_line(if is_blank { 0 } else { (line.len() - words.len()).saturating_add_signed(shift) });
            self.text.push_str(words);
        }
    }

    /// Writes just the comments of `lead`, each on a line of its own.
    fn comments(&mut self, lead: &str, column: usize) {
        for comment in lead.lines().map(str::trim).filter(|line| line.starts_with('#')) {
            self.new_line(column);
            self.text.push_str(comment);
            self.comment_end = Some(self.text.len());
        }
    }

    fn alias(&self, node: &'a Node) -> Option<&'a str> {
        let Form::Alias(name) = &node.form else { return None };
        self.anchors.get(name.as_str()).is_some_and(|anchored| anchored.is_same(node)).then_some(name)
    }

    /// The items that must be written. `<<` stays while all that it brings is still wanted.
    fn shown(&self, node: &'a Node) -> Vec<&'a Item> {
        let is_current = |source: &'a Node| !matches!(source.form, Form::Alias(_)) || self.alias(source).is_some();
        let merges = read::merged(&node.items).all(is_current)
            && read::inherited(&node.items).all(|offered| node.get(&offered.key).is_some());
        let is_implied = |item: &Item| {
            let offered = read::inherited(&node.items).find(|offered| offered.key == item.key);
            merges && offered.is_some_and(|offered| offered.value.is_same(&item.value))
        };
        let is_shown = |item: &&Item| match item.standing {
            Standing::Merge => merges,
            Standing::Inherited => !is_implied(item),
            Standing::Own | Standing::Ignored => true,
        };
        node.items.iter().filter(is_shown).collect()
    }

    fn block(&mut self, node: &'a Node, role: Role, column: usize, comment: &str, is_compact: bool) {
        self.text.push_str(comment);
        let items = self.shown(node);
        let is_spaced = is_spaced(&items, role);
        for (index, item) in items.into_iter().enumerate() {
            let lead = item.spelling.as_ref().map_or("", |spelling| &spelling.lead);
            let spelling = item.spelling.as_deref().filter(|spelling| !spelling.in_flow);
            let shift = item.spelling.as_ref().map_or(0, |spelling| column as isize - spelling.column as isize);
            if index == 0 && is_compact && !lead.contains('#') {
                // It follows the `-`.
            } else if spelling.is_some() && lead.contains('\n') {
                self.shifted(lead, shift);
            } else {
                if is_spaced && index > 0 && item.value.text().is_none() {
                    self.text.push('\n');
                }
                self.comments(lead, column);
                self.new_line(column);
            }
            self.key(item, spelling, if node.is_map() { None } else { Some("-") }, false);
            self.block_value(item, spelling, role.child(&item.key), Margin { column, shift }, node.is_map());
            self.note_anchor(item, spelling);
        }
        if let Form::Block { column: written, close, .. } = &node.form {
            self.shifted(close, column as isize - *written as isize);
        }
    }

    /// `bullet` stands in place of the key in a list.
    fn key(&mut self, item: &Item, spelling: Option<&Spelling>, bullet: Option<&str>, in_flow: bool) {
        match spelling.and_then(|spelling| spelling.key.as_deref()).or(bullet) {
            Some(raw) => self.text.push_str(raw),
            None if item.standing == Standing::Merge => self.text.push_str("<<"),
            None => self.text.push_str(&scalar::inline(&item.key, false, in_flow)),
        }
    }

    fn note_anchor(&mut self, item: &'a Item, spelling: Option<&'a Spelling>) {
        self.anchors.extend(spelling.and_then(|spelling| spelling.anchor.as_deref()).map(|name| (name, &item.value)));
    }

    fn block_value(&mut self, item: &'a Item, spelling: Option<&Spelling>, role: Role, margin: Margin, in_map: bool) {
        let node = &item.value;
        let gap = spelling.map_or(if in_map { ":" } else { "" }, |spelling| &spelling.gap);
        let comment = item.spelling.as_ref().map_or("", |spelling| &spelling.comment);
        if let Some(column) = self.block_column(node, role, margin, in_map, spelling.is_some()) {
            let was_compact = !matches!(node.form, Form::Block { is_compact: false, .. });
            let is_compact = !in_map && was_compact && gap.trim().is_empty() && comment.is_empty();
            self.shifted(gap.trim_end(), margin.shift);
            if is_compact {
                self.text.extend((margin.column + 1..column).map(|_| ' '));
            }
            return self.block(node, role, column, comment, is_compact);
        }
        let is_absent = match &node.form {
            Form::Scalar { raw, .. } => raw.is_empty(),
            _ => node.is_null() && in_map && self.alias(node).is_none(),
        };
        if is_absent {
            self.shifted(gap.trim_end(), margin.shift);
            return self.text.push_str(comment);
        }
        self.shifted(gap, margin.shift);
        if !gap.ends_with([' ', '\t', '\n']) {
            self.text.push(' ');
        }
        match node.text().and_then(|text| Some((text, self.block_header(node)?))) {
            Some((text, header)) => {
                self.text.extend([header, comment]);
                for line in text.lines() {
                    self.new_line(if line.is_empty() { 0 } else { margin.column + self.step.max(2) });
                    self.text.push_str(line);
                }
            }
            None => {
                self.inline(node, margin, false);
                self.text.push_str(comment);
            }
        }
    }

    fn block_header(&self, node: &'a Node) -> Option<&'static str> {
        let is_new = !matches!(node.form, Form::Scalar { .. }) && self.alias(node).is_none();
        scalar::block_header(node.text().filter(|_| is_new && !self.is_cautious)?)
    }

    /// The column of a collection's items, unless it goes within brackets.
    fn block_column(
        &mut self,
        node: &'a Node,
        role: Role,
        margin: Margin,
        in_map: bool,
        was_here: bool,
    ) -> Option<usize> {
        if node.items.is_empty() || self.alias(node).is_some() || self.shown(node).is_empty() {
            return None;
        }
        let fresh = margin.column + if in_map { self.step } else { 2 };
        match &node.form {
            Form::Block { column, .. } => {
                let column = column.saturating_add_signed(margin.shift);
                let fits = column > margin.column || column == margin.column && in_map && node.is_list();
                Some(if was_here && fits { column } else { fresh })
            }
            // `processors: {}` was only waiting to be filled.
            Form::Flow { .. } if role.may_be_inline() || node.items.iter().any(is_in_flow) => None,
            _ => (!role.may_be_inline() || !self.fits_on_line(node, margin)).then_some(fresh),
        }
    }

    fn fits_on_line(&mut self, node: &'a Node, margin: Margin) -> bool {
        fn has_lines(node: &Node) -> bool {
            node.text().is_some_and(|text| text.contains('\n')) || node.items.iter().any(|item| has_lines(&item.value))
        }
        let (start, anchors) = (self.text.len(), self.anchors.clone());
        self.inline(node, margin, false);
        let line = &self.text[self.text[..start].rfind('\n').map_or(0, |end| end + 1)..];
        let fits = line.chars().count() + 2 <= LINE_WIDTH && !line.contains('\n') && !has_lines(node);
        self.text.truncate(start);
        (self.anchors, self.comment_end) = (anchors, None);
        fits
    }

    fn inline(&mut self, node: &'a Node, margin: Margin, in_flow: bool) {
        if let Some(name) = self.alias(node) {
            return self.text.extend(["*", name]);
        }
        match (&node.kind, &node.form) {
            (_, Form::Scalar { raw, in_flow: was_in_flow })
                if !in_flow || *was_in_flow || raw.starts_with(['"', '\'']) =>
            {
                self.shifted(raw, margin.shift);
            }
            (Kind::Null, _) => self.text.push_str("null"),
            (Kind::Text { text, is_quoted }, _) => self.text.push_str(&scalar::inline(text, *is_quoted, in_flow)),
            (Kind::List | Kind::Map, _) => self.flow(node, margin),
        }
    }

    fn flow(&mut self, node: &'a Node, margin: Margin) {
        let items = self.shown(node);
        let (open, has_last_comma, close) = match &node.form {
            Form::Flow { open, has_last_comma, close } if !open.is_empty() || items.len() == 1 => {
                (open.as_str(), *has_last_comma, close.as_str())
            }
            _ if node.is_map() => ("{", false, "}"),
            _ => ("[", false, "]"),
        };
        // Where items have lines of their own, so do new ones.
        let own_line = items.iter().rev().filter_map(|item| item.spelling.as_ref()).find(|spelling| spelling.in_flow);
        let own_line = own_line.filter(|spelling| spelling.lead.contains('\n'));
        let own_line = own_line.map(|spelling| spelling.column.saturating_add_signed(margin.shift));
        let column = own_line.unwrap_or(0).max(margin.column + 1);
        self.ends_line(open);
        for (index, item) in items.iter().enumerate() {
            let spelling = item.spelling.as_deref().filter(|spelling| spelling.in_flow);
            match spelling.map(|spelling| spelling.lead.as_str()) {
                Some(lead) if lead.contains('\n') => self.within_brackets(lead, margin),
                lead => {
                    self.comments(item.spelling.as_ref().map_or("", |spelling| &spelling.lead), column);
                    if self.comment_end == Some(self.text.len()) || lead.is_none() && own_line.is_some() {
                        self.new_line(column);
                    } else if index > 0 {
                        self.text.push_str(lead.unwrap_or(" "));
                    }
                }
            }
            self.flow_item(item, spelling, node.is_map(), margin);
            if index + 1 < items.len() || has_last_comma {
                self.shifted(spelling.map_or("", |spelling| &spelling.before_comma), margin.shift);
                self.text.push(',');
            }
            self.ends_line(item.spelling.as_ref().map_or("", |spelling| &spelling.comment));
        }
        if let Form::Block { close, .. } = &node.form {
            self.comments(close, column);
        }
        if self.comment_end == Some(self.text.len()) && !close.starts_with('\n') {
            self.new_line(column);
        }
        self.within_brackets(close, margin);
    }

    fn within_brackets(&mut self, raw: &str, margin: Margin) {
        self.shifted(raw, margin.shift);
        if self.is_cautious && !self.is_all_flow && raw.contains('\n') {
            let start = self.text.rfind('\n').map_or(0, |end| end + 1);
            let indent = self.text[start..].bytes().take_while(|byte| *byte == b' ').count();
            self.text.insert_str(start, &" ".repeat((margin.column + 1).saturating_sub(indent)));
        }
    }

    /// Writes text that may end in a comment.
    fn ends_line(&mut self, raw: &str) {
        self.text.push_str(raw);
        if raw.contains(['#', '\r']) {
            self.comment_end = Some(self.text.len());
        }
    }

    fn flow_item(&mut self, item: &'a Item, spelling: Option<&'a Spelling>, in_map: bool, margin: Margin) {
        self.key(item, spelling, if in_map { None } else { Some("") }, true);
        let is_absent = matches!(&item.value.form, Form::Scalar { raw, in_flow: true } if raw.is_empty());
        let follows_quote = self.text.ends_with(['"', '\'']);
        match spelling.map_or("", |spelling| &spelling.gap) {
            "" if in_map && !is_absent => self.text.push_str(": "),
            gap => {
                self.shifted(gap, margin.shift);
                let is_json = gap == ":" && follows_quote;
                if !(gap.is_empty() || is_absent || is_json || gap.ends_with([' ', '\t', '\n'])) {
                    self.text.push(' ');
                }
            }
        }
        self.inline(&item.value, margin, true);
        self.note_anchor(item, spelling);
    }
}

fn is_in_flow(item: &Item) -> bool {
    item.spelling.as_ref().is_some_and(|spelling| spelling.in_flow)
}

/// Whether a new item gets a blank line before it, as those around it have.
fn is_spaced(items: &[&Item], role: Role) -> bool {
    let leads = items.iter().skip(1).filter_map(|item| item.spelling.as_ref());
    let blanks: Vec<_> = leads.map(|spelling| spelling.lead.contains("\n\n")).collect();
    blanks.contains(&true) && (role == Role::Flow || !blanks.contains(&false))
}
