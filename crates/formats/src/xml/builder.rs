//! Writes JSON as elements open and close.
//!
//! Each open element holds the finished JSON of its children, grouped by name. Closing it moves those groups, as one
//! object, to its own group in its parent. Frames and fields are reused, so records of one shape allocate nothing.

use std::io::{self, Seek, Write};

use foldhash::HashSet;

use super::{
    declared::{Declarations, Declared, Lineage},
    frame::{Cause, Field, Frame},
    read::{Target, check_place},
    rope::Rope,
};
use crate::json::write_escaped;

/// Shorter text is never spilled, so that it can still be read as a number.
const SPILLED_TEXT_BYTES: usize = 64 * 1024;

pub(super) struct Builder<'d> {
    declarations: &'d Declarations,
    /// The document, then the open elements down to `depth`, then spares.
    frames: Vec<Frame>,
    depth: usize,
    /// Escaped text since the last tag, and whether it is more than white space.
    run: Rope,
    run_matters: bool,
    lists_seen: HashSet<String>,
}

impl Target for Builder<'_> {
    const KEEPS_ALL: bool = false;

    fn open_element(&self) -> Option<&str> {
        self.frames[..self.depth].last().map(Frame::current_name)
    }

    fn has_root(&self) -> bool {
        self.frames[0].has_children
    }

    fn open(&mut self, name: &str) -> Result<(), Cause> {
        self.begin_child(name)?;
        self.descend();
        Ok(())
    }

    fn attribute(&mut self, name: &str, value: &str) -> Result<(), Cause> {
        self.field(name, &name[1..])?.push_text(value)
    }

    #[inline]
    fn leaf(&mut self, name: &str, text: &str) -> Result<(), Cause> {
        let field = self.begin_child(name)?;
        if !field.declared.holds_lists {
            return field.push_text(text);
        }
        self.descend();
        self.text(text);
        self.close()
    }

    fn text(&mut self, text: &str) {
        self.run_matters = self.run_matters || !text.trim_ascii_start().is_empty();
        write_escaped(&mut self.run.held, text);
    }

    fn close(&mut self) -> Result<(), Cause> {
        if self.frames[self.depth - 1].current_field().declared.holds_lists {
            self.add_absent_lists()?;
        }
        self.end_run();
        let [.., parent, element] = &mut self.frames[..=self.depth] else { unreachable!("an element is open") };
        self.depth -= 1;
        element.move_to(parent.current_field())
    }
}

impl<'d> Builder<'d> {
    pub fn new(declarations: &'d Declarations) -> Self {
        let frames = vec![Frame::default()];
        Self {
            declarations,
            frames,
            depth: 0,
            run: Rope::default(),
            run_matters: false,
            lists_seen: HashSet::default(),
        }
    }

    /// The whole document, once its root has closed.
    pub fn finish(mut self) -> Rope {
        let root = self.frames[0].current_field();
        if !self.declarations.keep_root {
            return std::mem::take(&mut root.values);
        }
        let mut json = Rope::default();
        json.held.reserve_exact(root.name.len() + root.values.held.len() + r#"{"":}"#.len());
        json.held.push('{');
        root.move_member_to(&mut json);
        json.held.push('}');
        json
    }

    /// Replaces `json` with the root's value, once it has closed. Another root may follow.
    pub fn take_root(&mut self, json: &mut String) {
        let document = &mut self.frames[0];
        json.clear();
        std::mem::swap(json, &mut document.current_field().values.held);
        (document.used, document.has_children) = (0, false);
    }

    /// Moves the output so far to `scratch`, and frees the spares.
    pub fn spill(&mut self, scratch: &mut (impl Write + Seek)) -> io::Result<()> {
        self.frames.truncate(self.depth + 1);
        for frame in &mut self.frames {
            frame.fields.truncate(frame.used);
            frame.fields.iter_mut().try_for_each(|field| field.values.spill(scratch))?;
        }
        let texts = self.frames.iter_mut().map(|frame| &mut frame.text).chain([&mut self.run]);
        texts.filter(|text| text.held.len() > SPILLED_TEXT_BYTES).try_for_each(|text| text.spill(scratch))
    }

    #[inline]
    fn begin_child(&mut self, name: &str) -> Result<&mut Field, Cause> {
        check_place(name, self.depth, self.has_root())?;
        self.frames[self.depth].has_children = true;
        self.end_run();
        self.field(name, name)
    }

    fn descend(&mut self) {
        self.depth += 1;
        if self.frames.len() == self.depth {
            self.frames.push(Frame::default());
        }
    }

    #[inline]
    fn end_run(&mut self) {
        let frame = &mut self.frames[self.depth];
        if std::mem::take(&mut self.run_matters) || !frame.has_children {
            frame.text.append(&mut self.run);
        }
        self.run.clear();
    }

    /// The open element's field called `name`, which is added if it is new.
    #[inline]
    fn field(&mut self, name: &str, xml_name: &str) -> Result<&mut Field, Cause> {
        let (ancestors, rest) = self.frames.split_at_mut(self.depth);
        let frame = &mut rest[0];
        if let Some(index) = frame.find(name) {
            frame.current = index;
            return Ok(frame.current_field());
        }
        let field = frame.add(name, xml_name)?;
        field.declared = self.declarations.about(lineage(ancestors), name);
        if field.declared.list && !self.lists_seen.contains(name) {
            self.lists_seen.insert(name.into());
        }
        Ok(field)
    }

    /// A list that may be at any depth goes in the root, if it is nowhere else.
    fn add_absent_lists(&mut self) -> Result<(), Cause> {
        let (ancestors, rest) = self.frames.split_at_mut(self.depth);
        for (name, any_depth) in self.declarations.lists_in(lineage(ancestors)) {
            if rest[0].find(name).is_none() && !(any_depth && self.lists_seen.contains(name)) {
                rest[0].add(name, name.trim_start_matches('@'))?.declared =
                    Declared { list: true, ..Declared::default() };
            }
        }
        Ok(())
    }
}

fn lineage(ancestors: &[Frame]) -> impl Lineage<'_> {
    ancestors.iter().map(Frame::current_name)
}
