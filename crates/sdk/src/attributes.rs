//! Attributes as a shared table row plus a small overlay, so that making and copying a FlowFile copies no text.

use std::{borrow::Cow, sync::Arc};

use crate::overlay::Overlay;

/// Text that is cheap to clone: up to 23 bytes are inline, and more are shared.
pub type Text = smol_str::SmolStr;

/// The attributes of many FlowFiles in whatever form their maker has them. Values are formatted only when read.
pub trait Rows: Send + Sync {
    fn get(&self, row: u32, name: &str) -> Option<Cow<'_, str>>;

    /// Visits each attribute of the row once.
    fn each(&self, row: u32, visit: &mut dyn FnMut(&str, &str));

    /// Roughly the memory that this row alone keeps alive, where that can be large.
    fn weight(&self, _row: u32) -> usize {
        0
    }
}

#[derive(Clone, Default)]
pub(crate) struct Attributes {
    table: Option<Arc<dyn Rows>>,
    row: u32,
    /// The FlowFile's mark. It is kept here because it fits beside `row`, where it takes no memory.
    pub mark: u32,
    pub overlay: Overlay,
}

impl Attributes {
    pub fn from_row(table: Arc<dyn Rows>, row: u32) -> Self {
        Self { table: Some(table), row, mark: 0, overlay: Overlay::default() }
    }

    #[inline]
    pub fn get(&self, name: &str) -> Option<Cow<'_, str>> {
        match self.overlay.get(name) {
            Some(value) => value.map(Cow::Borrowed),
            None => self.table.as_ref()?.get(self.row, name),
        }
    }

    pub fn each(&self, visit: &mut dyn FnMut(&str, &str)) {
        if let Some(table) = &self.table {
            table.each(self.row, &mut |name, value| {
                if self.overlay.get(name).is_none() {
                    visit(name, value);
                }
            });
        }
        self.overlay.iter().for_each(|(name, value)| visit(name, value));
    }

    /// Roughly the memory that they take.
    pub fn weight(&self) -> usize {
        self.overlay.heap_bytes() + self.table.as_ref().map_or(0, |table| table.weight(self.row))
    }
}
