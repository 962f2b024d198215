//! What a processor that works in event time sees of its state during one transaction.

use millrace_sdk::{BinSize, BinState, Fault, FlowFile, Millis, Output, Routed, TimedState};

use crate::{
    runner::keyed_state::KeyedState,
    stored::{
        page::{Change, NEVER, changes, hash},
        table::Table,
    },
};

pub struct Call<'a, 'b> {
    pub bins: &'a mut KeyedState<'b>,
    pub table: &'a mut Table,
    /// This call's changes, encoded. They reach the table only if it succeeds.
    pub staged: &'a mut Vec<u8>,
    pub clock: Millis,
    pub is_catching_up: bool,
}

impl Call<'_, '_> {
    pub fn attempt(
        self,
        out: &mut Output,
        run: impl FnOnce(&mut Call, &mut Output) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let Self { bins, table, staged, clock, is_catching_up } = self;
        staged.clear();
        bins.attempt(out, |bins, out| {
            run(&mut Call { bins, table, staged, clock, is_catching_up }, out)?;
            Ok(table.apply(staged)?)
        })
    }

    pub fn has_changed(&self, key: &str) -> bool {
        changes(self.staged).any(|change| change.key == key.as_bytes())
    }

    fn change<'k>(&self, key: &'k str, due: Millis, value: Option<&'k [u8]>) -> Change<'k> {
        Change { serial: self.table.serial(), hash: hash(key), due, key: key.as_bytes(), value }
    }
}

impl TimedState for Call<'_, '_> {
    fn clock(&self) -> Millis {
        self.clock
    }

    fn is_catching_up(&self) -> bool {
        self.is_catching_up
    }

    fn record(&mut self, key: &str) -> Result<Option<&[u8]>, Fault> {
        let (hash, key) = (hash(key), key.as_bytes());
        match changes(self.staged).filter(|change| change.hash == hash && change.key == key).last() {
            Some(change) => Ok(change.value),
            None => Ok(self.table.page(hash)?.get(hash, key)),
        }
    }

    fn put_record(&mut self, key: &str, due: Option<Millis>, encode: &mut dyn FnMut(&mut Vec<u8>)) {
        self.change(key, due.unwrap_or(NEVER), Some(&[])).encode_with(self.staged, encode);
    }

    fn remove(&mut self, key: &str) {
        self.change(key, NEVER, None).encode_with(self.staged, |_| {});
    }
}

impl BinState for Call<'_, '_> {
    fn hold(&mut self, bin: &str, file: &FlowFile) -> Routed {
        self.bins.hold(bin, file)
    }

    fn bin_size(&self, bin: &str) -> BinSize {
        self.bins.bin_size(bin)
    }

    fn release(&mut self, bin: &str, visit: &mut dyn FnMut(&FlowFile) -> Result<(), Fault>) -> Result<(), Fault> {
        self.bins.release(bin, visit)
    }
}
