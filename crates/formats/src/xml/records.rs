//! Chosen elements of an XML document of any size, each as JSON.

use std::io::BufRead;

use quick_xml::events::Event;

use super::{
    builder::Builder,
    declared::Declarations,
    read::{Events, Target, apply, check_place, read_leaves},
};
use crate::Error;

static PLAIN: Declarations = Declarations { keep_root: false, lists: Vec::new(), types: Vec::new() };
const MAX_ELEMENT_MIB: u64 = 32;

/// Which elements are wanted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wanted {
    Root,
    Children,
    /// The outermost that have this name, with or without a prefix.
    Named(String),
}

pub struct XmlElement<'a> {
    pub name: &'a str,
    /// As [`super::XmlToJson`] gives it without its root.
    pub json: &'a str,
}

/// The document is known to be well formed only once all its elements have been read.
pub struct XmlElements<R> {
    events: Events<R>,
    builder: Builder<'static>,
    wanted: Wanted,
    /// How many elements are open around the wanted ones.
    depth: usize,
    root: Option<String>,
    name: String,
    json: String,
    line: u64,
    buffer: Vec<u8>,
    key: String,
}

impl<R: BufRead> XmlElements<R> {
    pub fn new(xml: R, wanted: Wanted) -> Result<Self, Error> {
        let (events, builder) = (Events::new(xml)?, Builder::new(&PLAIN));
        let (name, json, buffer, key) = Default::default();
        Ok(Self { events, builder, wanted, depth: 0, root: None, name, json, line: 1, buffer, key })
    }

    /// Where the last element's opening tag ended.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The root's name, once an element has been read or the document has ended.
    pub fn root(&self) -> Option<&str> {
        self.root.as_deref()
    }

    pub fn next_element(&mut self) -> Result<Option<XmlElement<'_>>, Error> {
        let mut start = 0;
        loop {
            let event = self.events.next(&mut self.buffer)?;
            let window = self.events.window();
            let malformed = |cause: &str| window.malformed(0, cause.into());
            if self.builder.open_element().is_none() {
                match &event {
                    Event::Start(tag) | Event::Empty(tag) => {
                        check_place(tag.name().0, self.depth, self.root.is_some())
                            .map_err(|cause| malformed(&cause))?;
                        self.root.get_or_insert_with(|| tag.name().0.into());
                        if !self.wanted.takes(tag.name().0, self.depth) {
                            self.depth += usize::from(matches!(event, Event::Start(_)));
                            continue;
                        }
                        tag.name().0.clone_into(&mut self.name);
                        (self.line, start) = (window.line_before(0), window.offset());
                    }
                    Event::End(_) => {
                        self.depth -= 1;
                        continue;
                    }
                    Event::Eof if self.depth > 0 => return Err(malformed("the document ends inside an element")),
                    Event::Eof if self.root.is_some() => return Ok(None),
                    _ if self.depth > 0 && matches!(self.wanted, Wanted::Named(_)) => continue,
                    Event::Text(text) if self.depth > 0 && !text.trim_ascii().is_empty() => {
                        return Err(malformed("there is text between the records"));
                    }
                    _ => {}
                }
            }
            apply(&event, &mut self.builder, &mut self.key).map_err(|cause| window.malformed(0, cause))?;
            if self.builder.open_element().is_some() {
                if matches!(event, Event::Start(_) | Event::End(_) | Event::Empty(_)) {
                    read_leaves(window, &mut self.builder)?;
                }
                if window.offset() - start > MAX_ELEMENT_MIB << 20 {
                    return Err(window.malformed(0, format!("one record is larger than {MAX_ELEMENT_MIB} MiB")));
                }
            } else if self.builder.has_root() {
                self.builder.take_root(&mut self.json);
                return Ok(Some(XmlElement { name: &self.name, json: &self.json }));
            }
        }
    }
}

impl Wanted {
    fn takes(&self, name: &str, depth: usize) -> bool {
        match self {
            Self::Root => true,
            Self::Children => depth == 1,
            Self::Named(wanted) => name == wanted || name.split_once(':').is_some_and(|(_, local)| local == wanted),
        }
    }
}
