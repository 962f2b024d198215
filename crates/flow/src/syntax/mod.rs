//! YAML as a tree that can be changed, and that remembers how each part of it was spelt.
//!
//! Every byte of the text belongs to one piece of spelling, so a tree that is not changed prints as it was read.
//! An alias holds a copy of its anchor's value, and a map holds what `<<` gives it. They are printed as aliases only
//! while that still means the same, so a change in one place never shows in another.

mod change;
mod node;
mod print;
mod read;
mod role;
mod scalar;

pub(crate) use node::{Item, Node, Standing};
pub(crate) use role::Role;

use crate::{Refusal, yaml};

/// Each alias is a copy here, so less is allowed than the loader takes.
const MAX_ALIASED: usize = 1_000_000;

pub(crate) struct Syntax {
    /// Its spelling holds what comes before the first key.
    pub top: Item,
    /// What follows the last value.
    ending: String,
    has_byte_order_mark: bool,
    /// What stands for each `\n` of the spelling. Where a file mixes line endings, `\r` is kept as white space.
    newline: &'static str,
    /// The columns of one level of indentation.
    step: usize,
}

impl Syntax {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        // This applies the limits on size and depth, which the rest relies on.
        let tree = yaml::tree_of(text)?;
        if !tree.is_map() {
            return Err(Refusal("expected a map of names and values".into()));
        }
        if tree.size() > text.len() + MAX_ALIASED {
            return Err(Refusal(format!("aliases add more than {} MB, too much to edit", MAX_ALIASED / 1_000_000)));
        }
        let body = text.trim_start_matches('\u{feff}');
        let newline = match (body.matches('\n').count(), body.matches("\r\n").count()) {
            (0, _) if body.contains('\r') => "\r",
            (all, with_return) if all > 0 && all == with_return => "\r\n",
            _ => "\n",
        };
        // The first key, like any other, then has a line break before it.
        let (top, ending, step) = read::read(&format!("\n{}", body.replace(newline, "\n")));
        Ok(Self { top, ending, has_byte_order_mark: body.len() < text.len(), newline, step })
    }

    pub fn new(root: Node) -> Self {
        Self { top: Item::new("", root), ending: "\n".into(), has_byte_order_mark: false, newline: "\n", step: 2 }
    }

    pub fn root(&self) -> &Node {
        &self.top.value
    }

    pub fn root_mut(&mut self) -> &mut Node {
        &mut self.top.value
    }

    /// The text, which is read back to make sure that it means this tree.
    pub fn print(&self) -> Result<String, Refusal> {
        let mut refusal = Refusal("the YAML around this change is spelt in a way that it would upset".into());
        for is_cautious in [false, true] {
            let body = print::print(&self.top, self.step, is_cautious) + &self.ending;
            let mark = if self.has_byte_order_mark { "\u{feff}" } else { "" };
            let text = mark.to_owned() + &body.strip_prefix('\n').unwrap_or(&body).replace('\n', self.newline);
            match yaml::tree_of(&text) {
                Ok(read) if self.root().means(&read) => return Ok(text),
                Ok(_) => {}
                Err(problems) => refusal = problems.into(),
            }
        }
        Err(Refusal(format!("this change cannot be saved, so make it in the YAML itself: {refusal}")))
    }
}

/// Text as a value on one line, in quotes if it needs them.
pub(crate) fn spell(text: &str) -> String {
    scalar::inline(text, false, false)
}
