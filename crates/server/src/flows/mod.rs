//! The flows that a server holds.
//!
//! Changes are made one at a time. Each is checked, stored, saved to the flow's file and only then given to the
//! engine, so what runs is what a restart would run.

mod archive;
mod change;
mod commit;
mod control;
mod files;
mod live;
mod start;
mod view;

use std::{collections::BTreeMap, io, path::PathBuf, sync::Arc};

use millrace_engine::Engine;
use millrace_flow::Parameters;
use millrace_sdk::{Registry, Shared, plan::Secrets};
use parking_lot::RwLock;
use tokio::sync::{Mutex, watch};

pub use self::{
    archive::Archive,
    files::{Saving, watch_files},
    live::Live,
    start::{check_files, warn_of_other_flows},
    view::problem,
};
use crate::{
    access::Access,
    error::{Code, Result, blocking},
    unique::now,
};

pub struct Flows {
    engine: Arc<Engine>,
    pub registry: Arc<Registry>,
    access: Arc<Access>,
    pub archive: Archive,
    given: Parameters,
    shared: Shared,
    /// Where the relative paths of a flow with no file start.
    folder: PathBuf,
    hide: fn(&Secrets),
    live: RwLock<BTreeMap<String, Arc<Live>>>,
    /// Held for each change. It says whether the server is stopping.
    changing: Arc<Mutex<bool>>,
    changed: watch::Sender<()>,
}

impl Flows {
    pub fn new(
        engine: Arc<Engine>,
        registry: Arc<Registry>,
        access: Arc<Access>,
        archive: Archive,
        given: Parameters,
        hide: fn(&Secrets),
    ) -> io::Result<Arc<Self>> {
        let (shared, live, changing, changed) = Default::default();
        let folder = std::env::current_dir()?;
        Ok(Arc::new(Self { engine, registry, access, archive, given, shared, folder, hide, live, changing, changed }))
    }

    pub fn get(&self, name: &str) -> Result<Arc<Live>> {
        let live = self.live.read();
        live.get(name).cloned().ok_or_else(|| {
            let hint = millrace_sdk::did_you_mean(name, live.keys().map(String::as_str));
            Code::NotFound.because(format!("there is no flow named `{name}`{hint}"))
        })
    }

    pub fn all(&self) -> Vec<Arc<Live>> {
        self.live.read().values().cloned().collect()
    }

    /// Wakes when any flow changes.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub async fn close(&self) {
        *self.changing.lock().await = true;
    }

    /// Runs a change in its turn, on a thread that may block. It finishes even if its caller hangs up.
    async fn in_turn<T: Send + 'static>(
        self: &Arc<Self>,
        change: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (flows, is_closed) = (self.clone(), self.changing.clone().lock_owned().await);
        blocking(
            move || if *is_closed { Err(Code::Conflict.because("the server is stopping")) } else { change(&flows) },
        )
        .await
    }

    fn publish(&self, mut live: Live) -> Arc<Live> {
        // Starting from the clock keeps it growing across restarts, for editors that stay open.
        live.generation = (live.generation + 1).max(now().unsigned_abs());
        let live = Arc::new(live);
        self.live.write().insert(live.name.clone(), live.clone());
        self.changed.send_replace(());
        live
    }
}

/// For the engine's async calls within [`Flows::in_turn`].
fn wait<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Handle::current().block_on(work)
}
