//! Bounds how much is tried at once, and keeps the samples that were fetched.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use millrace_sdk::{FlowFile, Port};
use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use crate::error::{Code, Result, blocking};

/// How long one processor may take over a preview.
pub const PREVIEW_TIME: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const MOST_FETCHED: usize = 100;
const MOST_FETCHED_BYTES: u64 = 32_000_000;

pub struct Bench {
    previews: Arc<Semaphore>,
    /// Apart from previews, so that neither a slow host nor a long suite holds up typing.
    slow_work: Arc<Semaphore>,
    /// Oldest first.
    fetched: Mutex<VecDeque<Fetched>>,
}

#[derive(Clone)]
pub struct Fetched {
    pub flow: String,
    pub processor: String,
    pub at: i64,
    pub outputs: Vec<(Port, FlowFile)>,
}

impl Default for Bench {
    fn default() -> Self {
        Self {
            previews: Arc::new(Semaphore::new(2)),
            slow_work: Arc::new(Semaphore::new(4)),
            fetched: Mutex::default(),
        }
    }
}

impl Bench {
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        // A preview stops itself in time, except in the middle of one long read or computation.
        let outcome = timeout(LONGEST_WAIT, run_holding(turn(&self.previews).await?, work)).await;
        outcome.map_err(|_| Code::TooLarge.because("this takes too long to try out; choose a smaller input"))?
    }

    pub async fn run_long<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        run_holding(turn(&self.slow_work).await?, work).await
    }

    /// To be held while waiting on another host.
    pub async fn turn_to_call(&self) -> Result<OwnedSemaphorePermit> {
        turn(&self.slow_work).await
    }

    pub fn remember(&self, latest: Fetched) {
        let mut all = self.fetched.lock();
        all.retain(|earlier| !earlier.is_of(&latest.flow, &latest.processor));
        all.extend((latest.bytes() <= MOST_FETCHED_BYTES).then_some(latest));
        while all.len() > MOST_FETCHED || all.iter().map(Fetched::bytes).sum::<u64>() > MOST_FETCHED_BYTES {
            all.pop_front();
        }
    }

    pub fn recall(&self, flow: &str, processor: &str) -> Option<Fetched> {
        self.fetched.lock().iter().find(|fetched| fetched.is_of(flow, processor)).cloned()
    }
}

impl Fetched {
    fn is_of(&self, flow: &str, processor: &str) -> bool {
        self.flow == flow && self.processor == processor
    }

    fn bytes(&self) -> u64 {
        self.outputs.iter().map(|(_, file)| file.content.len()).sum()
    }
}

async fn turn(line: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit> {
    let permit = timeout(LONGEST_WAIT, line.clone().acquire_owned()).await.ok().and_then(|permit| permit.ok());
    permit.ok_or_else(|| Code::Throttled.because("too much is being tried at once; try again in a moment"))
}

/// The work keeps its turn even if the caller hangs up. The span tells what it logs from what a running flow does.
async fn run_holding<T: Send + 'static>(
    turn: OwnedSemaphorePermit,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    blocking(move || {
        let _turn = turn;
        tracing::warn_span!("trial").in_scope(work)
    })
    .await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_samples_make_room() {
        let bench = Bench::default();
        let mut kept = Vec::new();
        for (processor, megabytes) in [("a", 20), ("b", 10), ("b", 11), ("c", 40), ("d", 5)] {
            let outputs = vec![(Port::FIRST, FlowFile::new(vec![0; megabytes * 1_000_000]))];
            bench.remember(Fetched { flow: "flow".into(), processor: processor.into(), at: 0, outputs });
            kept.push(
                ["a", "b", "c", "d"]
                    .into_iter()
                    .filter(|name| bench.recall("flow", name).is_some())
                    .collect::<String>(),
            );
        }
        assert_eq!(kept, ["a", "ab", "ab", "ab", "bd"]);
        assert!(bench.recall("other", "d").is_none());
    }
}
