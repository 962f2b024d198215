//! The flows that a server holds.
//!
//! Changes are made one at a time. Each is checked, stored, saved to the flow's file and only then given to the
//! engine, so what runs is what a restart would run.

mod archive;
mod change;
mod commit;
mod control;
mod files;
mod following;
mod live;
mod offers;
mod start;
mod view;

use std::{collections::BTreeMap, io, path::PathBuf, sync::Arc};

use millrace_flow::Parameters;
use millrace_sdk::{Registry, Shared, plan::Secrets};
use parking_lot::RwLock;
use tokio::sync::{Mutex, watch};

use self::offers::Offers;
pub use self::{
    archive::{Archive, Kept},
    files::watch_files,
    live::Live,
    start::{check_files, warn_of_other_flows},
    view::problem,
};
use crate::{
    access::Access,
    cluster::Peers,
    error::{Code, Result, blocking},
    records::{SharedRecords, until_current},
    runner::Runner,
    unique::now,
};

/// What only a cluster's flows need.
pub struct Clustered {
    peers: Arc<Peers>,
    offers: Offers,
    /// Why a flow does not run here as the cluster has it.
    unfollowed: RwLock<BTreeMap<String, String>>,
}

impl Clustered {
    /// `own` are the node's own records. Without an editor, a file must come with all its parameters' values.
    pub fn new(peers: Arc<Peers>, own: SharedRecords, has_editor: bool) -> Self {
        Self { peers, offers: Offers::new(own, has_editor), unfollowed: RwLock::default() }
    }
}

pub struct Flows {
    runner: Runner,
    cluster: Option<Clustered>,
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
        runner: Runner,
        cluster: Option<Clustered>,
        registry: Arc<Registry>,
        access: Arc<Access>,
        archive: Archive,
        given: Parameters,
        hide: fn(&Secrets),
    ) -> io::Result<Arc<Self>> {
        let (live, changing, changed) = Default::default();
        let (shared, folder) = (runner.new_shared(), std::env::current_dir()?);
        Ok(Arc::new(Self {
            runner,
            cluster,
            registry,
            access,
            archive,
            given,
            shared,
            folder,
            hide,
            live,
            changing,
            changed,
        }))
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

    /// Runs a change in its turn, on a thread that may block. It finishes even if its caller hangs up. In a cluster
    /// it starts from what the other nodes have stored, and runs again if one of them stores something first.
    async fn in_turn<T: Send + 'static>(
        self: &Arc<Self>,
        change: impl Fn(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (flows, is_closed) = (self.clone(), self.changing.clone().lock_owned().await);
        blocking(move || {
            if *is_closed {
                return Err(Code::Conflict.because("the server is stopping"));
            }
            flows.archive.catch_up();
            until_current(|| {
                let followed = flows.follow_cluster();
                // While a flow cannot be followed, trying again is of no use.
                change(&flows).map_err(|error| if error.is_outdated { followed.err().unwrap_or(error) } else { error })
            })
        })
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
