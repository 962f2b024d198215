//! Counts the members of each family that are still in a queue or a bin, so that a gatherer knows when it has all.

use std::{collections::BTreeMap, mem};

use bytes::Bytes;
use foldhash::HashSet;
use millrace_sdk::{Family, FamilyStatus};

use crate::stored::{
    encode,
    keys::{self, Key},
};

#[derive(Default)]
pub struct Families {
    statuses: BTreeMap<Family, FamilyStatus>,
    changed: HashSet<Family>,
}

impl Families {
    pub fn restore(&mut self, family: Family, (pending, failed): (u64, u64)) {
        self.statuses.insert(family, FamilyStatus { pending, failed });
    }

    pub fn status(&self, family: Family) -> FamilyStatus {
        self.statuses.get(&family).copied().unwrap_or_default()
    }

    pub(super) fn any_unsettled(&self, gatherer: u64) -> bool {
        self.of(gatherer).any(|(_, status)| status.pending > 0)
    }

    pub(super) fn forget_all(&mut self, gatherer: u64) {
        Vec::from_iter(self.of(gatherer).map(|(family, _)| *family)).into_iter().for_each(|family| self.forget(family));
    }

    fn of(&self, gatherer: u64) -> impl Iterator<Item = (&Family, &FamilyStatus)> {
        self.statuses.range(Family { gatherer, root: 0 }..=Family { gatherer, root: u64::MAX })
    }

    pub(super) fn join(&mut self, family: Family) {
        self.edit(family).pending += 1;
    }

    /// Gives whether that was the last member.
    pub(super) fn leave(&mut self, family: Family) -> bool {
        let status = self.edit(family);
        status.pending = status.pending.saturating_sub(1);
        status.pending == 0
    }

    pub(super) fn count_failure(&mut self, family: Family) {
        self.edit(family).failed += 1;
    }

    pub(super) fn forget(&mut self, family: Family) {
        self.changed.insert(family);
        self.statuses.remove(&family);
    }

    pub(super) fn cut(&mut self, records: &mut Vec<(Key, Option<Bytes>)>) {
        for family in mem::take(&mut self.changed) {
            let record = self.statuses.get(&family).map(|status| encode(&(status.pending, status.failed)));
            records.push((keys::numbered(keys::FAMILY, &[family.gatherer, family.root]), record));
        }
    }

    fn edit(&mut self, family: Family) -> &mut FamilyStatus {
        self.changed.insert(family);
        self.statuses.entry(family).or_default()
    }
}
