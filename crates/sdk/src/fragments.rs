//! The pieces of a split, which share their parent's attributes.

use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
};

use crate::{Content, FlowFile, Rows, attr};

/// Makes the pieces of one FlowFile, with NiFi's `fragment.*` attributes, at no cost per piece.
pub struct Fragments {
    table: Arc<Table>,
    next_index: u32,
}

struct Table {
    /// Without its content, so that a piece does not keep a large parent alive.
    parent: FlowFile,
    count: u64,
    /// The identifier and the count as text, made when first read.
    texts: OnceLock<(String, String)>,
}

impl Table {
    fn texts(&self) -> &(String, String) {
        // The parent's uuid stays the same when a split resumes after a restart.
        self.texts.get_or_init(|| (self.parent.uuid(), self.count.to_string()))
    }
}

impl Fragments {
    /// NiFi numbers JSON splits from 0 and text splits from 1, hence `first_index`.
    pub fn new(parent: &FlowFile, count: u64, first_index: u32) -> Self {
        Self {
            table: Arc::new(Table { parent: parent.with_content(Content::default()), count, texts: OnceLock::new() }),
            next_index: first_index,
        }
    }

    pub fn piece(&mut self, content: impl Into<Content>) -> FlowFile {
        let mut piece = FlowFile::from_row(content, self.table.clone(), self.next_index);
        piece.families = self.table.parent.families.clone();
        piece.origin = self.table.parent.origin;
        self.next_index = self.next_index.wrapping_add(1);
        piece
    }

    /// The parent, marked as the `original` of these pieces.
    pub fn original(&self, parent: &FlowFile) -> FlowFile {
        parent
            .clone()
            .with(attr::FRAGMENT_IDENTIFIER, parent.uuid())
            .with(attr::FRAGMENT_COUNT, self.table.count.to_string())
    }
}

impl Rows for Table {
    fn get(&self, row: u32, name: &str) -> Option<Cow<'_, str>> {
        match name {
            attr::FRAGMENT_IDENTIFIER => Some(self.texts().0.as_str().into()),
            attr::FRAGMENT_INDEX => Some(row.to_string().into()),
            attr::FRAGMENT_COUNT => Some(self.texts().1.as_str().into()),
            attr::ORIGINAL_FILENAME => {
                self.parent.get_written(attr::FILENAME).or_else(|| self.get(row, attr::FRAGMENT_IDENTIFIER))
            }
            _ => self.parent.get_written(name),
        }
    }

    fn each(&self, row: u32, visit: &mut dyn FnMut(&str, &str)) {
        self.parent.each_written(&mut |name, value| {
            if !attr::FRAGMENT.contains(&name) {
                visit(name, value);
            }
        });
        for name in attr::FRAGMENT {
            visit(name, &self.get(row, name).unwrap_or_default());
        }
    }
}
