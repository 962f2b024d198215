//! The engine's public face: open, edit, watch and stop.

mod edit;
pub mod pending;

use std::{collections::HashMap, fs, io, ops::ControlFlow, path::Path, sync::Arc, time::Duration};

use millrace_sdk::{FlowFile, Spool};
use millrace_store::Store;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::{
    task::JoinHandle,
    time::{Instant, sleep_until},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

pub use self::edit::Applied;
use crate::{checkpoint, core::Core, ledger::QueueName, runner::RunningStep};

/// How long sources, and then the other steps, get to finish the work in hand when the server stops.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(4);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] millrace_store::Error),
    #[error("cannot use the data directory: {0}")]
    Io(#[from] io::Error),
    #[error("`{step}` refers to `{missing}`, which is not in the flow or cannot be used there")]
    Plan { step: String, missing: String },
    /// What was asked cannot be done as things are.
    #[error("{0}")]
    Refused(String),
    #[error("there is no queue {0}")]
    NoQueue(u64),
}

#[derive(Clone, Debug)]
pub struct QueueStatus {
    /// The same after a restart.
    pub id: u64,
    pub name: QueueName,
    pub limits: millrace_sdk::plan::Limits,
    pub count: u64,
    pub bytes: u64,
}

/// Use it inside a tokio runtime. Dropping it without [`Engine::shutdown`] is a crash: nothing more is written.
pub struct Engine {
    core: Arc<Core>,
    /// By flow.
    flows: Mutex<HashMap<String, Vec<Task>>>,
    editing: tokio::sync::Mutex<()>,
    checkpoints: Mutex<Option<AbortOnDropHandle<io::Result<()>>>>,
    stop_checkpoints: CancellationToken,
    _scratch: Option<TempDir>,
}

struct Task {
    step: Arc<RunningStep>,
    handle: AbortOnDropHandle<()>,
}

impl Engine {
    pub fn open(directory: &Path) -> Result<Self, Error> {
        let store = Store::open(directory)?;
        store.damage().iter().for_each(|damage| tracing::warn!(%damage, "recovered the data directory"));
        let content = directory.join("content");
        if !content.is_dir() {
            fs::create_dir(&content)?;
            fs::File::open(directory)?.sync_all()?;
        }
        Self::start(store, &content, None)
    }

    /// Keeps nothing once it is dropped. Large content goes to a temporary folder meanwhile.
    pub fn in_memory() -> Result<Self, Error> {
        let scratch = tempfile::Builder::new().prefix("millrace-").tempdir()?;
        let content = scratch.path().to_owned();
        Self::start(Store::in_memory()?, &content, Some(scratch))
    }

    pub(crate) fn start(store: Store, content: &Path, scratch: Option<TempDir>) -> Result<Self, Error> {
        let core = Arc::new(Core::recover(store, Spool::new(content))?);
        let stop_checkpoints = CancellationToken::new();
        let checkpoints: JoinHandle<_> = tokio::spawn(checkpoint::run(core.clone(), stop_checkpoints.clone()));
        let checkpoints = Mutex::new(Some(AbortOnDropHandle::new(checkpoints)));
        Ok(Self {
            core,
            flows: Mutex::default(),
            editing: tokio::sync::Mutex::default(),
            checkpoints,
            stop_checkpoints,
            _scratch: scratch,
        })
    }

    pub fn spool(&self) -> &Spool {
        &self.core.spool
    }

    pub fn records(&self) -> crate::Records {
        crate::Records(self.core.clone())
    }

    /// Every queue, bins and dead letters included.
    pub fn queues(&self) -> Vec<QueueStatus> {
        let sizes = self.core.ledger.lock().sizes();
        sizes
            .into_iter()
            .map(|(id, name, limits, size)| QueueStatus { id, name, limits, count: size.count, bytes: size.bytes })
            .collect()
    }

    /// Visits the oldest FlowFiles in a bin or in dead letters. It may read the disk.
    pub fn peek(&self, queue: &QueueName, mut limit: usize, mut visit: impl FnMut(&FlowFile)) -> io::Result<()> {
        let Some(contents) = self.core.ledger.lock().contents(queue) else { return Ok(()) };
        let visit_batch = |_, files: &[FlowFile]| {
            files.iter().take(limit).for_each(&mut visit);
            limit = limit.saturating_sub(files.len());
            if limit == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        self.core.read(contents, visit_batch).map(drop)
    }

    /// The last passing fault of each step that has had one within `recent`, as flow, step and cause.
    pub fn troubles(&self, recent: Duration) -> Vec<(String, String, String)> {
        let trouble = |step: Arc<RunningStep>| {
            let (_, cause) =
                step.last_trouble.lock().clone().filter(|(at, _)| step.retrying.get() > 0 || at.elapsed() <= recent)?;
            Some((step.flow.to_string(), step.name.to_string(), cause))
        };
        self.steps().into_iter().filter_map(trouble).collect()
    }

    /// Resolves once nothing is queued or running, apart from bins, dead letters and what waits for time to pass.
    pub async fn settle(&self) {
        loop {
            let activity = self.core.activity.notified();
            let steps = self.steps();
            let is_active = {
                let ledger = self.core.ledger.lock();
                steps.iter().any(|step| ledger.has_work(step.id) && (step.paused.get() == 0 || step.busy.get() > 0))
            };
            if !is_active {
                return;
            }
            activity.await;
        }
    }

    /// Fires every timer now, which flushes bins, and lets the results settle. Repeats for the bins that those fill.
    pub async fn fire_timers(&self) {
        for _ in self.steps() {
            self.core.change(|ledger| ledger.expire_timers());
            self.settle().await;
        }
    }

    /// Resolves once nothing has moved, and nothing was being computed, for `quiet`.
    pub async fn idle_for(&self, quiet: Duration) {
        loop {
            let now = Instant::now();
            let computing = self.steps().iter().any(|step| step.computing.get() > 0);
            let deadline = if computing { now } else { self.core.ledger.lock().last_movement } + quiet;
            if deadline <= now && !computing {
                return;
            }
            sleep_until(deadline.max(now + Duration::from_millis(1))).await;
        }
    }

    /// Finishes the work in hand and syncs. Sources stop first, so that the requests they hold get their answers.
    pub async fn shutdown(&self) -> Result<(), Error> {
        let _editing = self.editing.lock().await;
        let tasks = self.flows.lock().drain().flat_map(|(_, tasks)| tasks).collect::<Vec<_>>();
        let (sources, others): (Vec<_>, Vec<_>) = tasks.into_iter().partition(|task| task.step.is_source);
        stop_all(sources, SHUTDOWN_GRACE).await;
        stop_all(others, SHUTDOWN_GRACE).await;
        self.core.ledger.lock().fence_all();
        self.stop_checkpoints.cancel();
        let Some(checkpoints) = self.checkpoints.lock().take() else { return Ok(()) };
        Ok(checkpoints.await.map_err(io::Error::from)??)
    }

    fn steps(&self) -> Vec<Arc<RunningStep>> {
        self.flows.lock().values().flatten().map(|task| task.step.clone()).collect()
    }
}

/// Asks the tasks to stop, and abandons those that have not within `grace`.
async fn stop_all(mut tasks: Vec<Task>, grace: Duration) {
    tasks.iter().for_each(|task| task.step.stop.cancel());
    _ = tokio::time::timeout(grace, futures::future::join_all(tasks.iter_mut().map(|task| &mut task.handle))).await;
}

impl Drop for Task {
    /// Work on other threads cannot be aborted, so it is told.
    fn drop(&mut self) {
        self.step.stop.cancel();
    }
}
