use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

/// What is left of a source's `limit`, which a reconnection does not renew. Clones share it.
#[derive(Clone)]
pub struct Quota(Arc<AtomicU64>);

impl Quota {
    pub fn new(limit: Option<u64>) -> Self {
        Self(Arc::new(limit.unwrap_or(u64::MAX).into()))
    }

    pub fn left(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// As many of `wanted` as are left.
    pub fn take(&self, wanted: usize) -> usize {
        let before = self.0.update(Relaxed, Relaxed, |left| left.saturating_sub(wanted as u64));
        before.min(wanted as u64) as usize
    }
}
