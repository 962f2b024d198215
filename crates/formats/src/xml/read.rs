//! Feeds a [`Target`] from quick-xml's events, and refuses what is not well formed.

use std::io::{self, BufRead, Chain, Cursor, Read, Take};

use encoding_rs::{Encoding, UTF_8};
use quick_xml::{
    Reader, XmlVersion,
    encoding::{DetectedEncoding, detect_encoding},
    escape::resolve_xml_entity,
    events::{BytesRef, BytesStart, Event},
};

use super::frame::Cause;
use crate::{Error, MAX_DEPTH, Position, first_cause, window::Window};

/// quick-xml holds each tag, comment and unbroken text whole.
const MAX_TOKEN_MIB: u64 = 16;
/// The XML declaration must end within this many bytes.
const HEAD_BYTES: u64 = 256;

/// What a document is read into. It keeps track of the open elements, and checks their names and depth.
pub(super) trait Target {
    fn open(&mut self, name: &str) -> Result<(), Cause>;
    /// `key` is the name after an `@`.
    fn attribute(&mut self, key: &str, value: &str) -> Result<(), Cause>;
    /// An element with only text.
    fn leaf(&mut self, name: &str, text: &str) -> Result<(), Cause>;
    fn text(&mut self, text: &str);
    fn close(&mut self) -> Result<(), Cause>;
    /// The name of the innermost open element.
    fn open_element(&self) -> Option<&str>;
    fn has_root(&self) -> bool;

    /// Whether it wants namespace declarations, as attributes, and the white space between elements.
    const KEEPS_ALL: bool;

    fn aside(&mut self, _: XmlAside) -> Result<(), Cause> {
        Ok(())
    }
}

/// Markup that is neither an element nor text.
#[derive(Clone, Copy, Debug)]
pub enum XmlAside<'a> {
    Comment(&'a str),
    /// A processing instruction, starting with its target.
    Instruction(&'a str),
    /// A DTD, which is never acted on.
    DocType,
}

/// Reads a whole document. `progress` is told how many bytes have been read, at least once in each window of them.
pub(super) fn read<T: Target>(
    input: impl BufRead,
    target: &mut T,
    mut progress: impl FnMut(&mut T, u64) -> io::Result<()>,
) -> Result<(), Error> {
    let mut events = Events::new(input)?;
    let (mut buffer, mut key) = (Vec::new(), String::new());
    loop {
        let event = events.next(&mut buffer)?;
        let window = events.window();
        apply(&event, target, &mut key).map_err(|cause| window.malformed(0, cause))?;
        match event {
            Event::Eof => return Ok(()),
            Event::Start(_) | Event::End(_) | Event::Empty(_) => read_leaves(window, target)?,
            _ => {}
        }
        progress(target, window.offset())?;
    }
}

/// Whether an element may start inside `depth` others.
#[inline]
pub(super) fn check_place(name: &str, depth: usize, has_root: bool) -> Result<(), Cause> {
    match depth {
        MAX_DEPTH => Err(format!("elements are nested more than {MAX_DEPTH} deep")),
        0 if has_root => Err(format!("`<{name}>` is a second root element")),
        _ => Ok(()),
    }
}

/// The document's first bytes are read ahead, for its encoding.
type Input<R> = Window<Chain<Cursor<Vec<u8>>, R>>;

pub(super) struct Events<R>(Reader<Take<Input<R>>>);

impl<R: BufRead> Events<R> {
    pub fn new(mut input: R) -> Result<Self, Error> {
        let mut head = Vec::with_capacity(HEAD_BYTES as usize);
        input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        let encoding = encoding_of(&head)?;
        Ok(Self(Reader::from_reader(Window::new(Cursor::new(head).chain(input), "XML", encoding).take(0))))
    }

    #[inline]
    pub fn next<'b>(&mut self, buffer: &'b mut Vec<u8>) -> Result<Event<'b>, Error> {
        buffer.clear();
        self.0.get_mut().set_limit(MAX_TOKEN_MIB << 20);
        let event = self.0.read_event_into(buffer);
        let too_long = self.0.get_ref().limit() == 0;
        let event = match event {
            _ if too_long => Err(format!("one tag or run of text is longer than {MAX_TOKEN_MIB} MiB")),
            Err(quick_xml::Error::Io(error)) => return Err(window_error(error)),
            event => event.map_err(|error| first_cause(&error)),
        };
        event.map_err(|cause| self.window().malformed(0, cause))
    }

    #[inline]
    pub fn window(&mut self) -> &mut Input<R> {
        self.0.get_mut().get_mut()
    }
}

fn encoding_of(head: &[u8]) -> Result<&'static Encoding, Error> {
    match detect_encoding(head) {
        Some(DetectedEncoding::Utf16LeLike) => return Ok(encoding_rs::UTF_16LE),
        Some(DetectedEncoding::Utf16BeLike) => return Ok(encoding_rs::UTF_16BE),
        _ => {}
    }
    let Ok(Event::Decl(declaration)) = Reader::from_reader(head).read_event() else { return Ok(UTF_8) };
    let Some(Ok(label)) = declaration.encoding() else { return Ok(UTF_8) };
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label_no_replacement(label.as_bytes()).map(Encoding::output_encoding).ok_or_else(|| {
        Error::Malformed { format: "XML", position: Position::START, cause: format!("unknown encoding `{label}`") }
    })
}

/// Recovers the error that [`Window`] had to wrap to pass it through quick-xml.
fn window_error(error: std::sync::Arc<io::Error>) -> Error {
    let error = std::sync::Arc::try_unwrap(error).unwrap_or_else(io::Error::other);
    error.downcast().unwrap_or_else(Error::Io)
}

pub(super) fn apply(event: &Event, target: &mut impl Target, key: &mut String) -> Result<(), Cause> {
    match event {
        Event::Start(tag) => open(tag, target, key),
        Event::Empty(tag) => open(tag, target, key).and_then(|()| target.close()),
        Event::End(_) => target.close(),
        Event::Text(text) if target.open_element().is_none() && text.trim_ascii().is_empty() => Ok(()),
        Event::Text(_) | Event::CData(_) | Event::GeneralRef(_) if target.open_element().is_none() => {
            Err("text outside the root element".into())
        }
        Event::Text(text) => push_lines(text, target),
        Event::CData(text) => push_lines(text, target),
        Event::GeneralRef(reference) => push_reference(reference, target),
        Event::Eof => match target.open_element() {
            Some(name) => Err(format!("the document ends before `</{name}>`")),
            None if target.has_root() => Ok(()),
            None => Err("the document is empty".into()),
        },
        Event::Comment(text) => target.aside(XmlAside::Comment(text)),
        Event::PI(text) => target.aside(XmlAside::Instruction(text)),
        Event::DocType(_) => target.aside(XmlAside::DocType),
        Event::Decl(_) => Ok(()),
    }
}

fn open<T: Target>(tag: &BytesStart, target: &mut T, key: &mut String) -> Result<(), Cause> {
    target.open(tag.name().0)?;
    for attribute in tag.attributes() {
        let attribute = attribute.map_err(|error| format!("in `<{}>`, {}", tag.name().0, first_cause(&error)))?;
        if T::KEEPS_ALL || attribute.key.as_namespace_binding().is_none() {
            key.clear();
            key.extend(["@", attribute.key.0]);
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            target.attribute(key, &value.map_err(|error| format!("in `{key}`, {}", first_cause(&error)))?)?;
        }
    }
    Ok(())
}

/// XML reads CR LF, and a lone CR, as LF.
fn push_lines(mut text: &str, target: &mut impl Target) -> Result<(), Cause> {
    while let Some(index) = text.bytes().position(|byte| byte < b' ' && byte != b'\n' && byte != b'\t') {
        target.text(&text[..index]);
        match text.as_bytes()[index..] {
            [b'\r', b'\n', ..] => {}
            [b'\r', ..] => target.text("\n"),
            _ => return Err(format!("the control character U+{:04X} is not allowed", text.as_bytes()[index])),
        }
        text = &text[index + 1..];
    }
    target.text(text);
    Ok(())
}

fn push_reference(reference: &BytesRef, target: &mut impl Target) -> Result<(), Cause> {
    let name: &str = reference;
    match (reference.resolve_char_ref().map_err(|error| first_cause(&error))?, resolve_xml_entity(name)) {
        (Some(character), _) => target.text(character.encode_utf8(&mut [0; 4])),
        (None, Some(text)) => target.text(text),
        (None, None) => return Err(format!("undefined entity `&{name:.60};` (those of a DTD are not expanded)")),
    }
    Ok(())
}

/// Takes any plain `<name>text</name>` elements that come next. They are most of a data feed, and as four
/// events each they would be most of its cost. After a tag, quick-xml has read nothing ahead.
pub(super) fn read_leaves<T: Target>(window: &mut Window<impl BufRead>, target: &mut T) -> Result<(), Error> {
    while let Some((name, text, length)) = plain_leaf(window.text()) {
        if T::KEEPS_ALL && target.open_element().is_some() {
            let space = &window.text()[..window.text().len() - window.text().trim_ascii_start().len()];
            push_lines(space, target).map_err(|cause| window.malformed(0, cause))?;
        }
        target.leaf(name, text).map_err(|cause| window.malformed(length, cause))?;
        window.consume(length);
    }
    Ok(())
}

/// The name, text and length of an element, after white space, that has no attribute, entity or line break.
#[inline]
fn plain_leaf(xml: &str) -> Option<(&str, &str, usize)> {
    let tag = xml.trim_ascii_start().strip_prefix('<')?;
    let (name, rest) = tag.split_at(tag.bytes().position(|byte| byte <= b'/' || byte == b'>')?);
    let rest = rest.strip_prefix('>')?;
    let (text, rest) = rest.split_at(rest.bytes().position(|byte| byte < b' ' || byte == b'<' || byte == b'&')?);
    let rest = rest.strip_prefix("</")?.strip_prefix(name)?.strip_prefix('>')?;
    Some((name, text, xml.len() - rest.len()))
}
