//! Shares out the text among the parts of the tree. The parser gives the structure, and the values of scalars.

use std::{
    collections::{HashMap, HashSet},
    iter,
};

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span};

use super::node::{Form, Item, Kind, Node, Spelling, Standing};

/// The top item, the text after it, and the step of indentation. `text` is known to be valid.
pub(super) fn read(text: &str) -> (Item, String, usize) {
    let events = Parser::new_from_str(text).map_while(Result::ok);
    let events = events.skip_while(|(event, _)| !matches!(event, Event::MappingStart(..)));
    let mut scanner = Scanner {
        text,
        events: events.peekable(),
        cursor: 0,
        line_starts: iter::once(0).chain(text.match_indices('\n').map(|(index, _)| index + 1)).collect(),
        last_marker: (0, 0, 0),
        anchors: HashMap::new(),
        step: None,
    };
    while ["%", "---"].iter().any(|start| text[scanner.next_token()..].starts_with(start)) {
        let start = scanner.next_token();
        scanner.cursor = if text[start..].starts_with('%') { scanner.line_end(start) } else { start + 3 };
    }
    let mut spelling = Spelling { key: Some(String::new()), ..Spelling::default() };
    let value = scanner.value(&mut spelling, 0, false);
    let top = Item { value, spelling: Some(spelling.into()), ..Item::default() };
    (top, text[scanner.cursor..].into(), scanner.step.unwrap_or(2))
}

struct Scanner<'a, Events: Iterator> {
    text: &'a str,
    events: iter::Peekable<Events>,
    /// All before this has been shared out.
    cursor: usize,
    line_starts: Vec<usize>,
    /// A line, a column and their offset, so that a long line is not counted from its start each time.
    last_marker: (usize, usize, usize),
    anchors: HashMap<usize, Node>,
    step: Option<usize>,
}

impl<'a, Events: Iterator<Item = (Event<'a>, Span)>> Scanner<'a, Events> {
    fn offset(&mut self, marker: Marker) -> usize {
        let (column, start) = match self.last_marker {
            (line, column, offset) if line == marker.line() && column <= marker.col() => (column, offset),
            _ => (0, self.line_starts.get(marker.line() - 1).copied().unwrap_or(self.text.len())),
        };
        let ahead = self.text[start..].chars().take(marker.col() - column).map(char::len_utf8).sum::<usize>();
        self.last_marker = (marker.line(), marker.col(), start + ahead);
        start + ahead
    }

    fn line_end(&self, from: usize) -> usize {
        self.text[from..].find('\n').map_or(self.text.len(), |length| from + length)
    }

    fn column(&self, offset: usize) -> usize {
        offset - self.line_starts[self.line_starts.partition_point(|start| *start <= offset) - 1]
    }

    /// Where the next thing starts that is neither space nor a comment.
    fn next_token(&self) -> usize {
        let mut offset = self.cursor;
        loop {
            match self.text.as_bytes().get(offset) {
                Some(b' ' | b'\t' | b'\r' | b'\n') => offset += 1,
                Some(b'#') => offset = self.line_end(offset),
                _ => return offset,
            }
        }
    }

    fn take(&mut self, end: usize) -> String {
        let start = self.cursor;
        self.cursor = end.max(start);
        self.text[start..self.cursor].into()
    }

    /// Moves past `sign`, if that is the next token.
    fn pass(&mut self, sign: char) -> bool {
        let next = self.next_token();
        let is_there = self.text[next..].starts_with(sign);
        self.cursor = if is_there { next + 1 } else { self.cursor };
        is_there
    }

    /// Moves past an anchor, an alias or a tag, and gives it.
    fn word(&mut self) -> String {
        self.cursor = self.next_token();
        let rest = &self.text[self.cursor..];
        self.take(self.cursor + rest.find([' ', '\t', '\r', '\n', ',', ']', '}']).unwrap_or(rest.len()))
    }

    /// The rest of the line, if it holds no token.
    fn comment(&mut self) -> String {
        let rest = self.text[self.cursor..].trim_start_matches([' ', '\t', '\r']);
        if rest.starts_with(['#', '\n']) { self.take(self.line_end(self.cursor)) } else { String::new() }
    }

    /// Reads the next value, and fills in the gap before it, which starts at `gap_start`.
    fn value(&mut self, spelling: &mut Spelling, gap_start: usize, in_flow: bool) -> Node {
        let Some((event, span)) = self.events.next() else { return Node::default() };
        let (anchor, tag) = match &event {
            Event::Scalar(_, _, anchor, tag) | Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                (*anchor, tag.as_deref())
            }
            _ => (0, None),
        };
        for _ in 0..usize::from(anchor != 0) + usize::from(tag.is_some()) {
            spelling.anchor = self.word().strip_prefix('&').map(String::from).or(spelling.anchor.take());
        }
        let is_text = tag.is_some_and(|tag| tag.suffix == "str");
        let (next, is_map) = (self.next_token(), matches!(event, Event::MappingStart(..)));
        let is_collection = is_map || matches!(event, Event::SequenceStart(..));
        let is_block = is_collection && !in_flow && !self.text[next..].starts_with(['{', '[']);
        let is_compact = is_block && !self.text[self.cursor..next].contains('\n');
        let is_absent = matches!(&event, Event::Scalar(text, ScalarStyle::Plain, ..) if text.is_empty())
            || matches!(&event, Event::Scalar(text, ScalarStyle::Plain, ..) if text == "~" && !self.text[next..].starts_with('~'));
        if !is_absent && (!is_block || is_compact) {
            self.cursor = next;
        }
        spelling.gap = self.text[gap_start..self.cursor].into();
        let node = match event {
            Event::Scalar(text, style, ..) => {
                let raw = if is_absent { String::new() } else { self.scalar(style, span) };
                let is_quoted = style != ScalarStyle::Plain || is_text;
                let is_null = !is_quoted && matches!(&*text, "" | "~" | "null");
                let kind = if is_null { Kind::Null } else { Kind::Text { text: text.into(), is_quoted } };
                Node { kind, items: Vec::new(), form: Form::Scalar { raw, in_flow } }
            }
            Event::Alias(anchor) => {
                let name = self.word().trim_start_matches('*').into();
                Node { form: Form::Alias(name), ..self.anchors.get(&anchor).cloned().unwrap_or_default() }
            }
            _ if is_block => {
                // Comments before the first key of the file are that key's.
                if self.cursor > 0 {
                    spelling.comment = self.comment();
                }
                self.block(is_map, is_compact, spelling.column)
            }
            _ => self.flow(is_map),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, node.bare());
        }
        node
    }

    fn scalar(&mut self, style: ScalarStyle, span: Span) -> String {
        let start = self.cursor;
        let end = match style {
            ScalarStyle::SingleQuoted => start + quoted_length(&self.text[start..], b'\''),
            ScalarStyle::DoubleQuoted => start + quoted_length(&self.text[start..], b'"'),
            _ => {
                let end = self.offset(span.end);
                self.text[..end].trim_end_matches([' ', '\t', '\r', '\n']).len()
            }
        };
        self.take(end)
    }

    fn is_at_end(&mut self) -> bool {
        self.events.next_if(|(event, _)| matches!(event, Event::MappingEnd | Event::SequenceEnd)).is_some()
            || self.events.peek().is_none()
    }

    fn block(&mut self, is_map: bool, is_compact: bool, outer_column: usize) -> Node {
        let column = self.column(self.next_token());
        if is_map && !is_compact && column > outer_column {
            self.step.get_or_insert(column - outer_column);
        }
        let mut items = Vec::new();
        while !self.is_at_end() {
            let mut item = self.item(is_map, false);
            if let Some(spelling) = item.spelling.as_mut().filter(|_| !matches!(item.value.form, Form::Block { .. })) {
                spelling.comment = self.comment();
            }
            items.push(item);
        }
        let start = self.cursor;
        while column > outer_column
            && let Some(line) = self.text[self.cursor..].strip_prefix('\n')
            && let comment = line.trim_start_matches(' ')
            && comment.starts_with('#')
            && line.len() - comment.len() >= column
        {
            self.cursor = self.line_end(self.cursor + 1);
        }
        collection(is_map, items, Form::Block { column, is_compact, close: self.text[start..self.cursor].into() })
    }

    fn flow(&mut self, is_map: bool) -> Node {
        let start = self.cursor;
        // A single pair in a list, as in `[a: b]`, has no brackets of its own.
        let has_brackets = self.pass(if is_map { '{' } else { '[' });
        self.comment();
        self.cursor = self.text.len() - self.text[self.cursor..].trim_start_matches(' ').len();
        let open = self.text[start..self.cursor].to_owned();
        let (mut items, mut has_last_comma) = (Vec::new(), false);
        while !self.is_at_end() {
            let mut item = self.item(is_map, true);
            if let Some(spelling) = item.spelling.as_mut().filter(|_| has_brackets) {
                let end = self.cursor;
                has_last_comma = self.pass(',');
                spelling.before_comma = self.text[end..self.cursor].strip_suffix(',').unwrap_or_default().into();
                spelling.comment = self.comment();
            }
            items.push(item);
        }
        let end = self.cursor;
        if has_brackets {
            self.pass(if is_map { '}' } else { ']' });
        }
        collection(is_map, items, Form::Flow { open, has_last_comma, close: self.text[end..self.cursor].into() })
    }

    fn item(&mut self, is_map: bool, in_flow: bool) -> Item {
        let lead = self.take(self.next_token());
        let start = self.cursor;
        let mut spelling = Spelling { lead, column: self.column(start), in_flow, ..Spelling::default() };
        let mut item = Item::default();
        if is_map {
            if self.text[start..].starts_with("? ") {
                self.cursor += 1;
            }
            let key = self.value(&mut Spelling::default(), self.cursor, in_flow);
            (item.key, item.standing) = match (key.kind, key.form) {
                (Kind::Text { text, is_quoted: false }, _) if text == "<<" => (text, Standing::Merge),
                (Kind::Text { text, .. }, _) | (_, Form::Scalar { raw: text, .. }) => (text, Standing::Own),
                _ => (String::new(), Standing::Ignored),
            };
        } else if !in_flow {
            self.pass('-');
        }
        let gap_start = self.cursor;
        spelling.key = Some(self.text[start..gap_start].into());
        if is_map {
            self.pass(':');
        }
        item.value = self.value(&mut spelling, gap_start, in_flow);
        Item { spelling: Some(spelling.into()), ..item }
    }
}

fn collection(is_map: bool, mut items: Vec<Item>, form: Form) -> Node {
    if !is_map {
        return Node { kind: Kind::List, items, form };
    }
    let inherited = inherited(&items).map(|item| Item { standing: Standing::Inherited, ..item.clone() });
    let (inherited, mut keys) = (inherited.collect::<Vec<_>>(), HashSet::new());
    items.extend(inherited);
    let is_repeated: Vec<_> = items.iter().map(|item| item.counts() && !keys.insert(&item.key)).collect();
    let mut is_repeated = is_repeated.into_iter();
    items.retain_mut(|item| match (is_repeated.next(), item.standing) {
        (Some(true), Standing::Inherited) => false,
        (Some(true), _) => {
            item.standing = Standing::Ignored;
            true
        }
        _ => true,
    });
    Node { kind: Kind::Map, items, form }
}

/// The maps that the `<<` among these items merges.
pub(super) fn merged(items: &[Item]) -> impl Iterator<Item = &Node> {
    items.iter().filter(|item| item.standing == Standing::Merge).flat_map(|Item { value, .. }| {
        let listed = value.items.iter().filter(|_| value.is_list()).map(|item| &item.value);
        listed.chain([value]).filter(|source| source.is_map())
    })
}

/// What `<<` offers. The first with a key wins.
pub(super) fn inherited(items: &[Item]) -> impl Iterator<Item = &Item> {
    merged(items).flat_map(Node::children)
}

fn quoted_length(text: &str, quote: u8) -> usize {
    let (bytes, mut offset) = (text.as_bytes(), 1);
    while offset < bytes.len() {
        match (quote, &bytes[offset..]) {
            (b'"', [b'\\', ..]) | (b'\'', [b'\'', b'\'', ..]) => offset += 2,
            _ if bytes[offset] == quote => return offset + 1,
            _ => offset += 1,
        }
    }
    text.len()
}
