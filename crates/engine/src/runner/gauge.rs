//! Small counters that a step keeps about itself.

use std::{
    sync::atomic::{AtomicIsize, Ordering::Relaxed},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;

/// A step logs each kind of trouble at most this often.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Gauge(AtomicIsize);

/// Undoes a change to a [`Gauge`] when dropped.
pub struct Shift<'a>(&'a Gauge, isize);

impl Gauge {
    pub fn get(&self) -> usize {
        self.0.load(Relaxed).max(0) as usize
    }

    pub fn raise(&self) -> Shift<'_> {
        self.shift(1)
    }

    pub fn lower(&self) -> Shift<'_> {
        self.shift(-1)
    }

    fn shift(&self, by: isize) -> Shift<'_> {
        self.0.fetch_add(by, Relaxed);
        Shift(self, by)
    }
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        self.0.0.fetch_sub(self.1, Relaxed);
    }
}

/// Counts events, so that one log line can stand for many.
#[derive(Default)]
pub struct Thinned(Mutex<(Option<Instant>, usize)>);

impl Thinned {
    /// The count since the last line, when another is due.
    pub fn add(&self, count: usize) -> Option<usize> {
        let (logged_at, unlogged) = &mut *self.0.lock();
        *unlogged += count;
        logged_at.is_none_or(|time| time.elapsed() >= LOG_INTERVAL).then(|| {
            *logged_at = Some(Instant::now());
            std::mem::take(unlogged)
        })
    }
}
