//! Runs a source, and is its way into the ledger.

use std::{
    future::pending,
    panic::AssertUnwindSafe,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use futures::{FutureExt, future::BoxFuture};
use millrace_sdk::{Amendment, Emission, Fault, Intake, Progress, Receipt, Shard, Source, Spool};
use tokio::{
    sync::Mutex,
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;

use super::{
    Mode, RunningStep,
    job::{EngineId, follow_through},
    retry::Backoff,
    schedule::Ticker,
    step::{panicked, stopped},
};
use crate::{
    ledger::Transaction,
    stored::{keys, values::Value},
};

/// How long a source that runs once waits for something to bring in.
const ONCE_PATIENCE: Duration = Duration::from_secs(30);

pub async fn run(step: &Arc<RunningStep>, source: Arc<dyn Source>) {
    let out_of_patience = async {
        if step.mode != Mode::Continuous {
            sleep(ONCE_PATIENCE).await;
            step.stop.cancel();
        }
        pending().await
    };
    tokio::select! {
        biased;
        () = run_until_stopped(step, source) => {}
        () = out_of_patience => {}
    }
}

async fn run_until_stopped(step: &Arc<RunningStep>, source: Arc<dyn Source>) {
    let identity = format!("{}-{:016x}", &step.core.identity[..16], step.gatherer);
    let has_partitions = source.has_partitions();
    let intake = Arc::new(StepIntake {
        step: step.clone(),
        identity,
        has_partitions,
        ticker: Mutex::default(),
        ticked: AtomicBool::new(false),
    });
    let mut backoff = Backoff::new(step);
    loop {
        let running = AssertUnwindSafe(async { source.clone().run(intake.clone()).await });
        let Err(fault) = running.catch_unwind().await.unwrap_or_else(|panic| Err(panicked(panic))) else { return };
        // A source has no FlowFile to fail, so it never gives up.
        backoff.give_up(fault.cause());
        if has_partitions {
            step.report(None)
        } else {
            step.report_connected(false)
        }
        if !backoff.wait(fault.cause(), None).await {
            return;
        }
        if !has_partitions {
            step.report_connected(true);
        }
    }
}

struct StepIntake {
    step: Arc<RunningStep>,
    identity: String,
    has_partitions: bool,
    ticker: Mutex<Ticker>,
    ticked: AtomicBool,
}

impl Intake for StepIntake {
    fn has_room(&self) -> bool {
        self.step.core.ledger.lock().takes_in(self.step.id)
    }

    fn room(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            loop {
                if !self.step.room().await {
                    return pending().await;
                }
                let signalled = self.step.signal.notified();
                if self.has_room() && self.step.core.ledger.lock().has_memory_for_intake() {
                    return;
                }
                signalled.await;
            }
        })
    }

    fn emit(&self, mut emission: Emission) -> Result<Receipt, Fault> {
        if !self.has_partitions {
            emission.files.files_mut().iter_mut().for_each(|file| file.origin = self.step.origin);
        }
        let write = |(key, value): (String, Option<Bytes>)| {
            (keys::named(keys::VALUE, &self.step.space, &key), value.map(|bytes| Value::new(bytes, None)))
        };
        if self.step.mode != Mode::Continuous && self.step.schedule.is_none() && !emission.files.is_empty() {
            self.step.stop.cancel();
        }
        let values = emission.values.into_iter().map(write).collect();
        let transaction =
            Transaction { sent: emission.files, values, acknowledge: emission.acknowledge, ..Transaction::default() };
        // What a shard has delivered to Kafka is not safe until its checkpoint.
        let used_state = self.step.core.sharding.is_some();
        self.step.commit(Transaction { used_state, ..transaction }).ok_or_else(stopped)
    }

    fn lend_thread(&self, emit: Box<dyn FnOnce() + '_>) {
        follow_through(EngineId::of(&self.step.core), emit);
    }

    fn amend(&self, amendment: Amendment) -> Result<(), Fault> {
        let transaction = Transaction { amendment: Some(amendment), ..Transaction::default() };
        self.step.commit(transaction).map(drop).ok_or_else(stopped)
    }

    fn get(&self, key: &str) -> Result<Option<Bytes>, Fault> {
        Ok(self.step.core.value(&keys::named(keys::VALUE, &self.step.space, key))?)
    }

    fn sync(&self) -> Receipt {
        self.step.core.sync()
    }

    fn tick(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            if self.step.mode != Mode::Continuous {
                if self.ticked.swap(true, Relaxed) {
                    self.step.stop.cancel();
                    pending().await
                }
                return;
            }
            loop {
                let values = self.ticker.lock().await.next(&self.step).await;
                if !values.is_empty() {
                    self.step.commit(Transaction { values, ..Transaction::default() });
                }
                if self.step.core.ledger.lock().may_tick(self.step.id) {
                    return;
                }
            }
        })
    }

    fn stopping(&self) -> &CancellationToken {
        &self.step.stop
    }

    fn spool(&self) -> &Spool {
        &self.step.core.disk.intake_spool
    }

    fn identity(&self) -> &str {
        &self.identity
    }

    fn first_name(&self) -> &str {
        &self.step.home
    }

    fn warn(&self, cause: &str) {
        // A client that is being closed in the background will try nothing again.
        if !self.step.finished.is_cancelled() {
            self.step.warn(cause);
        }
    }

    fn report(&self, partitions: Option<Vec<Progress>>) {
        partitions.is_some().then(|| self.step.recover());
        self.step.report(partitions);
    }

    fn is_timed(&self) -> bool {
        self.step.core.ledger.lock().is_timed(self.step.id)
    }

    fn keep_awake(&self) {
        self.step.core.ledger.lock().last_movement = Instant::now();
    }

    fn shard(&self) -> Option<Shard> {
        self.step.core.sharding.as_ref().map(|sharding| sharding.shard)
    }
}
