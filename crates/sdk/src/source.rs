//! Processors that bring data in, and the rule for acknowledging it.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use futures::future::BoxFuture;
use tokio::{
    sync::oneshot,
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;

use crate::{Affinity, Amendment, Fault, Progress, Sent, Shard, Spool};

pub trait Source: Send + Sync + 'static {
    /// Runs until [`Intake::stopping`] is cancelled, then settles its acknowledgements within a few seconds and
    /// returns. Its replacement may start meanwhile. After a fault it is run again, with back-off.
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>>;

    /// Is called on all the sources that start together, before any of them runs.
    fn about_to_run(&self) {}

    /// Whether it gives each FlowFile its [`crate::Origin`], and calls [`Intake::report`]. Any other source is one
    /// partition, which is caught up while the source runs.
    fn has_partitions(&self) -> bool {
        false
    }

    fn affinity(&self) -> Affinity {
        Affinity::Whole
    }
}

/// A source's way into the engine. Any thread may use it.
pub trait Intake: Send + Sync {
    /// Back pressure, for a source that must refuse what it cannot take: no queue is full, and the disk takes writes.
    /// Such a source bounds the memory of what it has not yet acknowledged.
    fn has_room(&self) -> bool;

    /// Back pressure, for a source that can wait. It also waits for a checkpoint to free memory, and for a quick
    /// consumer to catch up. Ask before reading, because `emit` takes whatever was read.
    fn room(&self) -> BoxFuture<'_, ()>;

    /// Commits FlowFiles and values as one. Fails once the source has been removed from the flow.
    fn emit(&self, emission: Emission) -> Result<Receipt, Fault>;

    /// For a source with a thread of its own: calls `emit`, and then runs the next steps on this thread for a few
    /// milliseconds, while the FlowFiles are in its core's cache. `emit` must not wait for those steps.
    fn lend_thread(&self, emit: Box<dyn FnOnce() + '_>) {
        emit();
    }

    /// Commits a change to a service's state, for the source of a [`crate::Resident`].
    fn amend(&self, _amendment: Amendment) -> Result<(), Fault> {
        Err(Fault::unavailable("this source cannot change a service's state"))
    }

    /// A value that this source emitted earlier, in this run of the server or another.
    fn get(&self, key: &str) -> Result<Option<Bytes>, Fault>;

    /// Resolves once everything committed so far, by any processor, is on disk. Starts a checkpoint at once.
    fn sync(&self) -> Receipt;

    /// Waits for the next time in the processor's `schedule`.
    fn tick(&self) -> BoxFuture<'_, ()>;

    fn stopping(&self) -> &CancellationToken;

    fn spool(&self) -> &Spool;

    /// Names this processor on this data directory, the same after every restart.
    fn identity(&self) -> &str;

    /// The name that this processor first had, which a rename does not change. It may hold a control character.
    fn first_name(&self) -> &str;

    /// Reports trouble that the source is riding out. Repeats are thinned.
    fn warn(&self, cause: &str);

    /// Which partitions it reads, before it emits anything of them, and how far it has come. `None` while it cannot say.
    fn report(&self, partitions: Option<Vec<Progress>>);

    /// Whether a step downstream works in event time, so that it is worth finding where each partition ends.
    fn is_timed(&self) -> bool;

    /// Counts as movement for `--until-idle`, when data is about to come.
    fn keep_awake(&self);

    /// `None` on a single node.
    fn shard(&self) -> Option<Shard> {
        None
    }
}

impl dyn Intake + '_ {
    /// Keeps `--until-idle` from ending the run for this long.
    pub async fn stay_awake(&self, time: Duration) {
        let start = Instant::now();
        while start.elapsed() <= time {
            self.keep_awake();
            sleep(Duration::from_millis(20)).await;
        }
    }
}

#[derive(Default)]
pub struct Emission {
    pub files: Sent,
    /// Positions and the like. `None` deletes a key.
    pub values: Vec<(String, Option<Bytes>)>,
    pub acknowledge: Acknowledge,
}

/// When an emission's [`Receipt`] resolves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Acknowledge {
    /// At once, promising nothing: there is nobody to acknowledge.
    #[default]
    Nothing,
    /// After the next regular checkpoint.
    Eventually,
    /// Someone is waiting: on delivery, or after a checkpoint that starts within milliseconds.
    Promptly,
}

/// Resolves to `Ok` when data may be acknowledged, and to an error if the server stops first.
#[derive(Debug)]
pub struct Receipt(Option<oneshot::Receiver<()>>);

impl Receipt {
    pub const READY: Self = Self(None);

    pub fn pending() -> (oneshot::Sender<()>, Self) {
        let (sender, receiver) = oneshot::channel();
        (sender, Self(Some(receiver)))
    }
}

impl Future for Receipt {
    type Output = Result<(), Fault>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        match &mut self.0 {
            None => Poll::Ready(Ok(())),
            Some(receiver) => {
                Pin::new(receiver).poll(context).map_err(|_| Fault::unavailable("the server stopped before syncing"))
            }
        }
    }
}
