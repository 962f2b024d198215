//! The engine's public face: open, edit, watch and stop.

mod backup;
mod control;
mod departed;
mod edit;
mod queues;
mod residents;
mod shard;
mod status;
mod take_out;
mod task;

use std::{collections::HashMap, fs, io, path::Path, sync::Arc, time::Duration};

use millrace_history::History;
use millrace_sdk::Spool;
use millrace_store::{MemoryDisk, Store};
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::{
    task::{JoinHandle, spawn_blocking},
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

pub use self::{
    backup::Backup,
    edit::{Applied, Change},
    shard::{Note, ShardOptions, Surveyed, pack, unpack},
    status::{FlowStatus, StepStatus},
    take_out::{Disposal, Selection},
};
use self::{
    residents::Residents,
    task::{Task, end_all},
};
use crate::{Records, budget, checkpoint, clock_steps, core::Core, ledger::Flush, runner::RunningStep};

/// How long a call that must be on disk waits for a disk that takes no writes.
const SYNC_PATIENCE: Duration = Duration::from_secs(10);
/// How long sources, and then the other steps, get to finish the work in hand when the server stops.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(4);
const CONTENT: &str = "content";
const FLUSH_POLL: Duration = Duration::from_millis(5);
/// A step looks idle for an instant between ending long work and committing it, so idleness takes two looks this far apart.
const SECOND_LOOK: Duration = Duration::from_millis(50);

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

impl Error {
    fn takes_no_input(step: &str) -> Self {
        Self::Refused(format!("`{step}` is not a processor of the flow that takes input"))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Bytes of disk. With 0 there is no history.
    pub history_budget: u64,
    /// Bytes of disk for everything. The file system is never filled, with or without it.
    pub disk_budget: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        Self { history_budget: 256_000_000, disk_budget: None }
    }
}

/// Use it inside a tokio runtime. Dropping it without [`Engine::shutdown`] is a crash: nothing more is written.
pub struct Engine {
    core: Arc<Core>,
    /// By flow.
    flows: Mutex<HashMap<String, Vec<Task>>>,
    /// By flow.
    residents: Mutex<HashMap<String, Residents>>,
    /// By flow: the tasks that delete what departed steps left.
    clearing: Mutex<HashMap<String, AbortOnDropHandle<()>>>,
    editing: Arc<tokio::sync::Mutex<()>>,
    checkpoints: Mutex<Option<AbortOnDropHandle<io::Result<()>>>>,
    stop_checkpoints: CancellationToken,
    _scratch: Option<TempDir>,
}

impl Engine {
    pub fn open(directory: &Path) -> Result<Self, Error> {
        Self::open_with(directory, Options::default())
    }

    pub fn open_with(directory: &Path, options: Options) -> Result<Self, Error> {
        let store = Store::open(directory)?;
        store.damage().iter().for_each(|damage| tracing::warn!(%damage, "recovered the data directory"));
        let content = directory.join(CONTENT);
        if !content.is_dir() {
            fs::create_dir(&content)?;
            fs::File::open(directory)?.sync_all()?;
        }
        let history = History::open(&directory.join("history"), options.history_budget, Spool::new(&content))
            .inspect_err(|error| tracing::warn!(%error, "cannot open the history, so none is kept"));
        let engine = Self::start(store, &content, history.unwrap_or_default(), None)?;
        tokio::spawn(clock_steps::follow(Arc::downgrade(&engine.core)));
        engine.within(options.disk_budget)
    }

    /// Keeps to a disk budget from now on.
    pub(crate) fn within(self, disk_budget: Option<u64>) -> Result<Self, Error> {
        budget::start(&self.core, disk_budget)?;
        Ok(self)
    }

    /// For simulations: a disk that can be made to fail, and a folder for large content.
    pub fn on_disk(disk: MemoryDisk, content: &Path) -> Result<Self, Error> {
        Self::start(Store::on_disk(disk)?, content, History::default(), None)
    }

    /// Keeps no history, and nothing once it is dropped. Large content goes to a temporary folder meanwhile.
    pub fn in_memory() -> Result<Self, Error> {
        let scratch = tempfile::Builder::new().prefix("millrace-").tempdir()?;
        let content = scratch.path().to_owned();
        Self::start(Store::in_memory()?, &content, History::default(), Some(scratch))
    }

    pub(crate) fn start(
        store: Store,
        content: &Path,
        history: History,
        scratch: Option<TempDir>,
    ) -> Result<Self, Error> {
        Ok(Self::running(Core::recover(store, Spool::new(content), history)?, scratch))
    }

    fn running(core: Core, scratch: Option<TempDir>) -> Self {
        let core = Arc::new(core);
        let stop_checkpoints = CancellationToken::new();
        let checkpoints: JoinHandle<_> = tokio::spawn(checkpoint::run(core.clone(), stop_checkpoints.clone()));
        let checkpoints = Mutex::new(Some(AbortOnDropHandle::new(checkpoints)));
        Self {
            core,
            flows: Mutex::default(),
            residents: Mutex::default(),
            clearing: Mutex::default(),
            editing: Arc::default(),
            checkpoints,
            stop_checkpoints,
            _scratch: scratch,
        }
    }

    pub fn spool(&self) -> &Spool {
        &self.core.spool
    }

    /// False while intake is paused because the disk is full or failing, or its budget is spent.
    pub fn takes_writes(&self) -> bool {
        self.core.ledger.lock().takes_writes_since().is_some()
    }

    pub fn records(&self) -> Records {
        Records(self.core.clone())
    }

    pub fn history(&self) -> History {
        self.core.history.clone()
    }

    /// Resolves once nothing is queued or running, apart from bins, dead letters, and what waits for time to pass or
    /// for a stopped step.
    pub async fn settle(&self) {
        loop {
            let activity = self.core.activity.notified();
            let steps = self.steps();
            let is_active = {
                let ledger = self.core.ledger.lock();
                let has_work = |step: &RunningStep| match step.is_running_once() {
                    true => !step.is_source,
                    false => step.runs_on() && ledger.has_work(step.id),
                };
                steps.iter().any(|step| has_work(step) && (step.paused.get() == 0 || step.busy.get() > 0))
            };
            if !is_active {
                return;
            }
            activity.await;
        }
    }

    /// Fires every timer now, which flushes bins, and lets the results settle. Repeats for the bins that those fill.
    pub async fn fire_timers(&self) {
        let running: Vec<_> = self.steps().iter().filter(|step| step.runs_on()).map(|step| step.id).collect();
        for _ in &running {
            self.core.change(|ledger| ledger.expire_timers(&running));
            self.settle().await;
        }
    }

    /// Resolves once nothing has moved, and nothing was being computed or sent, for `quiet`. Event-time clocks first go as far
    /// as their idle time-outs would take them.
    pub async fn idle_for(&self, quiet: Duration) {
        loop {
            self.quiet_for(quiet).await;
            let running: Vec<_> = self.steps().iter().filter(|step| step.runs_on()).map(|step| step.id).collect();
            let moved_at = self.core.change(|ledger| {
                ledger.flush(&running, Flush::Pause);
                ledger.last_movement
            });
            let flushed = async {
                while running.iter().any(|&step| self.core.ledger.lock().is_flushing(step)) {
                    sleep(FLUSH_POLL).await;
                }
            };
            _ = timeout(SYNC_PATIENCE, flushed).await;
            if self.core.ledger.lock().last_movement == moved_at {
                return;
            }
        }
    }

    async fn quiet_for(&self, quiet: Duration) {
        let (last_movement, gap) = (|| self.core.ledger.lock().last_movement, SECOND_LOOK.min(quiet / 2));
        loop {
            let now = Instant::now();
            let is_working = self.is_computing() || self.steps().iter().any(|step| self.awaits_answer(step));
            let moved_at = if is_working { now } else { last_movement() };
            let first_look = moved_at + (quiet - gap);
            if is_working || now < first_look {
                sleep_until(first_look.max(now + Duration::from_millis(1))).await;
                continue;
            }
            sleep(gap).await;
            if !self.is_computing() && last_movement() == moved_at {
                return;
            }
        }
    }

    fn is_computing(&self) -> bool {
        let is_spilling = self.core.ledger.lock().is_spilling();
        is_spilling || self.steps().iter().any(|step| step.computing.get() > 0)
    }

    /// Whether it has a call in flight that can be expected to end. One that is being retried may never.
    fn awaits_answer(&self, step: &RunningStep) -> bool {
        step.busy.get() > 0 && step.standing_trouble().is_none() && self.core.ledger.lock().takes_in(step.id)
    }

    /// Finishes the work in hand and syncs. Sources stop first, so that the requests they hold get their answers.
    pub async fn shutdown(&self) -> Result<(), Error> {
        let _editing = self.editing.lock().await;
        self.clearing.lock().clear();
        let tasks = self.flows.lock().drain().flat_map(|(_, tasks)| tasks).collect::<Vec<_>>();
        let (sources, others): (Vec<_>, Vec<_>) = tasks.into_iter().partition(|task| task.running.is_source);
        end_all(sources, SHUTDOWN_GRACE).await;
        end_all(others, SHUTDOWN_GRACE).await;
        self.core.ledger.lock().fence_all();
        self.stop_checkpoints.cancel();
        let Some(checkpoints) = self.checkpoints.lock().take() else { return Ok(()) };
        Ok(checkpoints.await.map_err(io::Error::from)??)
    }

    fn steps(&self) -> Vec<Arc<RunningStep>> {
        self.flows.lock().values().flatten().map(|task| task.running.clone()).collect()
    }

    /// No edit takes effect meanwhile.
    fn with_task<T>(&self, flow: &str, step: &str, act: impl FnOnce(&mut Task) -> T) -> Result<T, Error> {
        let mut flows = self.flows.lock();
        let task = flows.get_mut(flow).into_iter().flatten().find(|task| task.step.name == step);
        task.map(act).ok_or_else(|| Error::Refused(format!("the flow `{flow}` has no processor `{step}`")))
    }

    async fn synced(&self) -> Result<(), Error> {
        Ok(synced(&self.core).await?)
    }

    async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Core) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let core = self.core.clone();
        spawn_blocking(move || work(&core)).await?
    }
}

async fn synced(core: &Core) -> io::Result<()> {
    let stalled = |_| io::Error::new(io::ErrorKind::TimedOut, "the change is made, but the disk takes no writes");
    timeout(SYNC_PATIENCE, core.sync()).await.map_err(stalled)?.map_err(io::Error::other)
}
