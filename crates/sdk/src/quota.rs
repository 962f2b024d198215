use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

/// What is left of a source's `limit`, which a reconnection does not renew. Clones share it.
#[derive(Clone)]
pub struct Quota {
    limit: u64,
    left: Arc<AtomicU64>,
}

impl Quota {
    pub fn new(limit: Option<u64>) -> Self {
        let limit = limit.unwrap_or(u64::MAX);
        Self { limit, left: Arc::new(limit.into()) }
    }

    pub fn renew(&self) {
        self.left.store(self.limit, Relaxed);
    }

    pub fn left(&self) -> u64 {
        self.left.load(Relaxed)
    }

    /// As many of `wanted` as are left.
    pub fn take(&self, wanted: usize) -> usize {
        let before = self.left.update(Relaxed, Relaxed, |left| left.saturating_sub(wanted as u64));
        before.min(wanted as u64) as usize
    }
}
