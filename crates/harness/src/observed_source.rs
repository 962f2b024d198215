//! A real source whose FlowFiles go straight to an observer.
//!
//! The harness keeps nothing after it ends. So the observer has each FlowFile before the source may acknowledge it.

use std::{
    future,
    sync::atomic::{AtomicBool, Ordering},
};

use millrace_sdk::prelude::*;
use tokio_util::sync::CancellationToken;

use crate::Observer;

pub struct ObservedSource {
    pub inner: Arc<dyn Source>,
    pub observer: Observer,
    /// Cancelled once the source has finished, or has had its one tick.
    pub ended: CancellationToken,
}

struct ObservedIntake {
    source: Arc<ObservedSource>,
    inner: Arc<dyn Intake>,
    has_ticked: AtomicBool,
}

impl Source for ObservedSource {
    fn run(self: Arc<Self>, inner: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move {
            let intake = ObservedIntake { source: self.clone(), inner, has_ticked: AtomicBool::new(false) };
            self.inner.clone().run(Arc::new(intake)).await?;
            self.ended.cancel();
            Ok(())
        })
    }
}

impl Intake for ObservedIntake {
    fn emit(&self, emission: Emission) -> Result<Receipt, Fault> {
        emission.files.iter().try_for_each(|(port, file)| (self.source.observer)(port, file))?;
        self.inner.emit(emission)
    }

    fn tick(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            if self.has_ticked.swap(true, Ordering::Relaxed) {
                self.source.ended.cancel();
                future::pending().await
            }
        })
    }

    fn has_room(&self) -> bool {
        self.inner.has_room()
    }

    fn room(&self) -> BoxFuture<'_, ()> {
        self.inner.room()
    }

    fn get(&self, key: &str) -> Result<Option<Bytes>, Fault> {
        self.inner.get(key)
    }

    fn sync(&self) -> Receipt {
        self.inner.sync()
    }

    fn stopping(&self) -> &CancellationToken {
        self.inner.stopping()
    }

    fn spool(&self) -> &Spool {
        self.inner.spool()
    }

    fn identity(&self) -> &str {
        self.inner.identity()
    }

    fn first_name(&self) -> &str {
        self.inner.first_name()
    }

    fn warn(&self, cause: &str) {
        self.inner.warn(cause);
    }

    fn report(&self, partitions: Option<Vec<Progress>>) {
        self.inner.report(partitions);
    }

    fn is_timed(&self) -> bool {
        self.inner.is_timed()
    }

    fn keep_awake(&self) {
        self.inner.keep_awake();
    }
}
