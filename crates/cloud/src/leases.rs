//! Reads a queue that hides a message for a while, and shows it again unless it is deleted.

use millrace_sdk::prelude::*;
use tokio::{
    task::{JoinError, JoinSet},
    time::{sleep, timeout},
};

/// Messages that are emitted and not yet deleted, beyond which no more are asked for.
const MOST_BATCHES_HELD: usize = 256;
const DELETE_ATTEMPTS: u32 = 4;
const TIME_TO_SETTLE: Duration = Duration::from_secs(4);

pub trait Queue: Send + Sync + 'static {
    /// What it takes to delete a message.
    type Lease: Send + Sync;
    const MOST_AT_ONCE: usize;

    fn receive(&self, most: usize) -> impl Future<Output = Result<(Sent, Vec<Self::Lease>), Fault>> + Send;

    /// Hides them for the whole time again.
    fn extend(&self, leases: &mut [Self::Lease]) -> impl Future<Output = Result<(), Fault>> + Send;

    /// Leaves those that are worth another try.
    fn delete(&self, leases: &mut Vec<Self::Lease>) -> impl Future<Output = Result<(), Fault>> + Send;
}

pub struct Reader<Q> {
    pub queue: Q,
    pub visibility: Duration,
    /// The wait after finding the queue empty.
    pub pause: Duration,
    pub concurrency: usize,
    pub quota: Quota,
    pub acknowledge: Acknowledge,
}

impl<Q: Queue> Source for Reader<Q> {
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move {
            let mut held = JoinSet::new();
            let outcome = intake.stopping().run_until_cancelled(self.read(&intake, &mut held)).await;
            if !held.is_empty() {
                drop(intake.sync());
                _ = timeout(TIME_TO_SETTLE, held.join_all()).await;
            }
            outcome.unwrap_or(Ok(()))
        })
    }
}

impl<Q: Queue> Reader<Q> {
    /// Each request is paid for, so only full replies add more of them.
    async fn read(self: &Arc<Self>, intake: &Arc<dyn Intake>, held: &mut JoinSet<()>) -> Result<(), Fault> {
        let (mut polls, mut wanted_polls, mut asked, mut pause) = (JoinSet::new(), 1, 0, Duration::ZERO);
        loop {
            let may_ask = (self.quota.left() - asked as u64).min(Q::MOST_AT_ONCE as u64) as usize;
            let may_poll = may_ask > 0 && polls.len() < wanted_polls && held.len() < MOST_BATCHES_HELD;
            let rested = async move {
                if !pause.is_zero() {
                    sleep(pause).await;
                }
                intake.room().await;
            };
            tokio::select! {
                biased;
                Some(_) = held.join_next() => {}
                Some(polled) = polls.join_next() => {
                    let (most, received) = polled.map_err(|error: JoinError| Fault::unavailable(error))?;
                    let (files, leases): (Sent, Vec<_>) = received?;
                    asked -= most;
                    self.quota.take(files.len().min(most));
                    wanted_polls = if files.len() < most { wanted_polls - 1 } else { wanted_polls + 1 };
                    wanted_polls = wanted_polls.clamp(1, self.concurrency);
                    pause = if files.is_empty() { self.pause } else { Duration::ZERO };
                    if !files.is_empty() {
                        let receipt = intake.emit(Emission { files, values: Vec::new(), acknowledge: self.acknowledge })?;
                        held.spawn(self.clone().settle(intake.clone(), receipt, leases));
                    }
                }
                () = rested, if may_poll => {
                    asked += may_ask;
                    let reader = self.clone();
                    polls.spawn(async move { (may_ask, reader.queue.receive(may_ask).await) });
                }
                else => return std::future::pending().await,
            }
        }
    }

    async fn settle(self: Arc<Self>, intake: Arc<dyn Intake>, mut receipt: Receipt, mut leases: Vec<Q::Lease>) {
        loop {
            match timeout(self.visibility / 3, &mut receipt).await {
                Ok(Ok(())) => break,
                Ok(Err(_)) => return,
                Err(_) => {
                    if let Err(fault) = self.queue.extend(&mut leases).await {
                        intake.warn(&format!("messages could not be kept hidden, so they may come twice: {fault}"));
                    }
                }
            }
        }
        for attempt in 1..=DELETE_ATTEMPTS {
            let Err(fault) = self.queue.delete(&mut leases).await else { return };
            if attempt == DELETE_ATTEMPTS || leases.is_empty() {
                return intake.warn(&format!("messages could not be deleted, so they may come twice: {fault}"));
            }
            sleep(Duration::from_millis(250) * attempt).await;
        }
    }
}

#[cfg(test)]
mod tests;
