//! Random work and random faults, checked against a `BTreeMap`.
//!
//! `MILLRACE_SEEDS` sets how many seeds run, and `MILLRACE_SEED` the first.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;

use super::{Contents, TINY, contents, open_tiny, reclaim_all};
use crate::disk::Disk;
use crate::{Change, MemoryDisk, Store};

const STEPS: usize = 300;

struct Simulation {
    random: Rng,
    disk: MemoryDisk,
    store: Store,
    model: Contents,
    /// What each commit that failed since the last success would have left. A restart may show any one of these.
    failed: Vec<Contents>,
    old_table: BTreeMap<Vec<u8>, Vec<u8>>,
    lying: bool,
    faulty: bool,
}

impl Simulation {
    fn run(seed: u64, lying: bool) -> Result<(), String> {
        let disk = MemoryDisk::default();
        disk.state().lying = lying;
        let mut simulation = Simulation {
            random: Rng::with_seed(seed),
            store: open_tiny(&disk),
            disk,
            model: Contents::new(),
            failed: Vec::new(),
            old_table: BTreeMap::new(),
            lying,
            faulty: false,
        };
        (0..STEPS).try_for_each(|_| simulation.step())?;
        simulation.restart()?;
        simulation.check_space();
        Ok(())
    }

    fn step(&mut self) -> Result<(), String> {
        match self.random.u8(..100) {
            0..45 => self.commit(),
            45..70 => assert!(self.store.reclaim().is_ok() || self.faulty),
            70..80 => self.check_reads(),
            80..86 => self.add_fault(),
            86..93 => self.heal(),
            93..95 => self.old_table = self.disk.state().table.clone(),
            _ => return self.restart(),
        }
        Ok(())
    }

    /// Short keys are hit often and long ones seldom, so that some records grow old.
    fn key(&mut self) -> Vec<u8> {
        (0..self.random.usize(..5)).map(|_| [0, b'a', 255][self.random.usize(..3)]).collect()
    }

    fn commit(&mut self) {
        let mut next = self.model.clone();
        let mut changes = Vec::new();
        for _ in 0..self.random.usize(1..6) {
            let key = self.key();
            if self.random.u8(..3) == 0 {
                next.remove(&key);
                changes.push(Change::Delete(key));
            } else {
                let mut value = vec![0; self.random.usize(..130)];
                self.random.fill(&mut value);
                next.insert(key.clone(), value.clone().into());
                changes.push(Change::Put(key, value.into()));
            }
        }
        match self.store.commit(&changes) {
            Ok(()) => (self.model, self.failed) = (next, Vec::new()),
            Err(error) => {
                assert!(self.faulty, "a commit failed on a sound disk: {error}");
                self.failed.push(next);
            }
        }
    }

    fn check_reads(&mut self) {
        let key = self.key();
        assert_eq!(self.store.get(&key).unwrap().as_ref(), self.model.get(&key));

        let prefix = &key[..key.len() / 3];
        let after = Some(self.key()).filter(|_| self.random.bool());
        let limit = self.random.usize(..50);
        let matching = self.model.keys().filter(|key| key.starts_with(prefix) && Some(*key) > after.as_ref());
        let expected: Vec<_> = matching.take(limit).cloned().collect();
        assert_eq!(self.store.keys(prefix, after.as_deref(), limit).unwrap(), expected);
    }

    fn add_fault(&mut self) {
        self.faulty = true;
        match self.random.u8(..6) {
            0 => self.disk.fail_syncs(true),
            1 => self.disk.set_capacity(Some(self.log_bytes() + self.random.u64(..2500))),
            2 | 3 => {
                let operations = self.random.u64(1..4);
                self.fail_soon(operations);
            }
            _ => self.lose_power_soon(),
        }
    }

    fn fail_soon(&mut self, operations: u64) {
        let mut state = self.disk.state();
        let first = state.operations + self.random.u64(..10);
        state.failing = first..first.saturating_add(operations);
    }

    /// From some operation on, nothing more reaches the disk.
    fn lose_power_soon(&mut self) {
        self.fail_soon(u64::MAX);
    }

    fn heal(&mut self) {
        self.faulty = false;
        self.disk.fail_syncs(false);
        self.disk.set_capacity(None);
        self.disk.state().failing = 0..0;
    }

    fn restart(&mut self) -> Result<(), String> {
        // A kill keeps the page cache.
        let is_kill = self.random.u8(..3) == 0;
        if !is_kill {
            self.crash();
        }
        while self.random.u8(..3) == 0 {
            self.lose_power_soon();
            let _interrupted = Store::start(Arc::new(self.disk.clone()), TINY);
            self.crash();
        }
        self.heal();
        self.store = open_tiny(&self.disk);

        let mut found = Contents::new();
        for key in self.store.keys(b"", None, usize::MAX).unwrap() {
            let value = self.store.get(&key).map_err(|error| error.to_string())?;
            found.insert(key, value.unwrap());
        }
        if found != self.model {
            if !self.failed.contains(&found) {
                return Err(format!("the store differs from the model; it reported {:?}", self.store.damage()));
            }
            (self.model, self.failed) = (found, Vec::new());
        }
        match self.store.damage().iter().find(|finding| finding.contains("damaged") || finding.contains("missing")) {
            Some(finding) if !self.lying => Err(format!("a false alarm: {finding}")),
            _ => Ok(()),
        }
    }

    fn crash(&mut self) {
        self.disk = self.disk.crash(self.random.u64(..));
        let mut state = self.disk.state();
        state.lying = self.lying;
        if self.random.u8(..3) == 0 {
            state.table = self.old_table.clone();
        }
    }

    fn log_bytes(&self) -> u64 {
        self.disk.segments().unwrap().values().sum()
    }

    fn check_space(&self) {
        reclaim_all(&self.store);
        assert_eq!(contents(&self.store), self.model);
        let live: usize = self.model.iter().map(|(key, value)| 19 + key.len() + value.len()).sum();
        assert!(self.log_bytes() <= 2 * live as u64 + TINY.slack_bytes + 2 * TINY.segment_bytes);
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[test]
fn the_store_matches_the_model() {
    let first = setting("MILLRACE_SEED", 0);
    for seed in first..first + setting("MILLRACE_SEEDS", 100) {
        println!("seed {seed}");
        Simulation::run(seed, false).unwrap();
    }
}

#[test]
fn the_simulation_catches_a_disk_that_does_not_sync() {
    for seed in 0..10 {
        assert!(Simulation::run(seed, true).is_err(), "seed {seed}");
    }
}
