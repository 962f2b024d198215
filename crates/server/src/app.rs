//! Puts the server together.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, bail};
use axum::extract::FromRef;
use futures::future::OptionFuture;
use millrace_cluster::{Node, Settings};
use millrace_engine::{Engine, Role};
use millrace_flow::Parameters;
use millrace_sdk::{FlowFile, Registry, plan::Secrets};
use tokio::{
    sync::watch,
    task::{JoinSet, spawn_blocking},
};
use tokio_util::sync::CancellationToken;

use crate::{
    access::Access,
    api,
    cluster::{Joined, Peers, Reporter, add_statuses},
    error::{Result, blocking},
    flows::{self, Clustered, Flows, Live},
    front::{BaseMap, Front, Listening},
    model::Status,
    monitor,
    records::SharedRecords,
    runner::Runner,
    shown::Shown,
    vault::Vault,
};

/// For the answer to a request to drain, which may have to cross Kafka and then a socket of this process.
const LAST_WORDS: Duration = Duration::from_millis(500);

pub struct Options {
    pub data: PathBuf,
    pub engine: millrace_engine::Options,
    /// Flows that are served from these files, and saved to them.
    pub files: Vec<PathBuf>,
    /// From the command line and the environment.
    pub parameters: Parameters,
    pub registry: Registry,
    /// Without it there is no editor and no API.
    pub listening: Option<Listening>,
    pub cluster: Option<Settings>,
    pub base_map: BaseMap,
    pub key_file: Option<PathBuf>,
    pub admin_token: Option<String>,
    /// Makes a sign-in link although an admin has a password.
    pub sign_in_link: bool,
    /// Is told of each flow's secrets before they are used.
    pub hide: fn(&Secrets),
}

#[derive(Clone, FromRef)]
pub struct App {
    /// It has the data directory and the history. In a cluster it runs no flow itself.
    pub engine: Arc<Engine>,
    pub runner: Runner,
    pub flows: Arc<Flows>,
    pub registry: Arc<Registry>,
    pub access: Arc<Access>,
    pub shown: Arc<Shown>,
    pub base_map: Arc<BaseMap>,
    pub peers: Option<Arc<Peers>>,
    pub reporter: Arc<Reporter>,
    pub drained: CancellationToken,
}

impl App {
    pub fn own_status(&self, live: &Live) -> Status {
        live.monitor.status(&self.runner.status(&live.name), live.generation)
    }

    /// On all nodes.
    pub fn status(&self, live: &Live) -> Status {
        match &self.peers {
            Some(peers) => add_statuses(peers, live, self.own_status(live)),
            None => self.own_status(live),
        }
    }

    /// One that any node has shown.
    pub async fn file(&self, handle: &str) -> Result<FlowFile> {
        self.start_of_file(handle, u64::MAX).await
    }

    /// Its content may end anywhere after `wanted` bytes.
    pub async fn start_of_file(&self, handle: &str, wanted: u64) -> Result<FlowFile> {
        match self.peers.as_ref().zip(self.shown.elsewhere(handle)) {
            Some((peers, node)) => peers.fetch(node, handle, wanted, self.engine.spool()).await,
            None => self.shown.get(handle),
        }
    }
}

pub struct Server {
    app: App,
    url: String,
    sign_in_code: Option<String>,
    _tasks: JoinSet<()>,
}

impl Server {
    /// Returns once the flows run and the API answers.
    pub async fn start(options: Options) -> anyhow::Result<Self> {
        let Options { data, files, parameters, key_file, hide, .. } = options;
        let registry = Arc::new(options.registry);
        let front =
            OptionFuture::from(options.listening.map(|it| Front::bind(it, &options.base_map))).await.transpose()?;
        if !data.exists() && options.cluster.is_none() {
            flows::check_files(&files, &parameters, &registry)?;
        }
        let (engine, runner) = open_engine(&data, options.engine, options.cluster.clone()).await?;
        let own: SharedRecords = Arc::new(engine.records());
        let (records, vault, joined) = match options.cluster {
            Some(settings) => {
                let own = own.clone();
                let joined = spawn_blocking(move || Joined::open(settings, &own, &data, key_file)).await??;
                (joined.records.clone(), joined.vault.clone(), Some(joined))
            }
            None => (own.clone(), Vault::open(&data, key_file.as_deref())?, None),
        };
        let peers = joined.as_ref().map(|joined| joined.peers.clone());
        let clustered = peers.clone().map(|peers| Clustered::new(peers, own, front.is_some()));
        let access = Access::open(records.clone(), options.admin_token)?;
        let archive = flows::Archive::new(records, vault);
        let flows = Flows::new(runner.clone(), clustered, registry.clone(), access.clone(), archive, parameters, hide)?;
        // Watching starts first, so that no change slips in after the files are read.
        let watching = flows::watch_files(flows.clone(), &files);
        flows.start(&files).await?;

        let shown = Arc::new(Shown::new(peers.as_ref().map(|peers| peers.own_name().into())));
        let (base_map, reporter, drained) = (options.base_map.into(), Arc::default(), CancellationToken::new());
        let app = App { engine, runner, flows, registry, access, shown, base_map, peers, reporter, drained };
        let mut tasks = JoinSet::new();
        tasks.spawn(watching);
        tasks.spawn(keep_house(app.clone()));
        if let (Some(Joined { peers, changes, calls, .. }), Runner::InCluster(node)) = (joined, &app.runner) {
            node.start()?;
            tasks.spawn(api::attend(app.clone(), peers, calls));
            follow_changes(&mut tasks, &app, changes);
        }
        let (url, mut sign_in_code) = (front.as_ref().map(Front::url).unwrap_or_default(), None);
        if let Some(front) = front {
            sign_in_code = app.access.first_sign_in(options.sign_in_link)?;
            let router = api::router(app.clone());
            tasks.spawn(async move { _ = front.serve(router).await });
        }
        Ok(Self { app, url, sign_in_code, _tasks: tasks })
    }

    /// The editor's address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Signs an admin in, once.
    pub fn sign_in_link(&self) -> Option<String> {
        self.sign_in_code.as_ref().map(|code| format!("{}#/welcome/{code}", self.url))
    }

    /// Loads every flow again, with the files that it and its parameters name.
    pub async fn reload(&self) {
        self.app.flows.refresh(|_| true).await;
        tracing::info!("reloaded");
    }

    /// Resolves once someone has drained this node.
    pub async fn drained(&self) {
        self.app.drained.cancelled().await;
        tokio::time::sleep(LAST_WORDS).await;
    }

    /// Lets a change that is under way finish, finishes the work in hand, and syncs.
    pub async fn stop(&self) -> std::result::Result<(), millrace_engine::Error> {
        self.app.flows.close().await;
        self.app.reporter.begin_draining();
        let stopped = self.app.runner.shutdown().await;
        if let Some(peers) = self.app.peers.clone() {
            _ = spawn_blocking(move || peers.switchboard.leave()).await;
        }
        stopped
    }
}

async fn open_engine(
    data: &Path,
    options: millrace_engine::Options,
    cluster: Option<Settings>,
) -> anyhow::Result<(Arc<Engine>, Runner)> {
    if let Some(settings) = cluster {
        let cannot = format!("cannot join the cluster `{}` with the data directory {}", settings.name, data.display());
        let node = Node::open(settings, data, options).await.context(cannot)?;
        // No shard would ever take them, and a node's data directory is taken to be disposable.
        if let Some(left) = node.local().queues().iter().find(|queue| queue.count > 0 && queue.name.role != Role::Ticks)
        {
            bail!(
                "the flow `{}` has {} FlowFiles {} from when this server ran alone, and they cannot move into a cluster. \
                 Run it without --cluster until its queues and dead letters are empty, or give another --data",
                left.name.flow,
                left.count,
                left.name
            );
        }
        return Ok((node.local(), Runner::InCluster(node)));
    }
    let engine = Engine::open_with(data, options);
    let engine = Arc::new(engine.with_context(|| format!("cannot open the data directory {}", data.display()))?);
    Ok((engine.clone(), Runner::Alone(engine)))
}

/// Users have a task of their own, so that a revoked token waits for no slow flow.
fn follow_changes(tasks: &mut JoinSet<()>, app: &App, mut changes: watch::Receiver<()>) {
    let (access, flows, mut for_access) = (app.access.clone(), app.flows.clone(), changes.clone());
    tasks.spawn(async move {
        while for_access.changed().await.is_ok() {
            let access = access.clone();
            if let Err(error) = blocking(move || Ok(access.follow()?)).await {
                tracing::error!(%error, "cannot read the cluster's users");
            }
        }
    });
    let (app, peers) = (app.clone(), app.peers.clone());
    tasks.spawn(async move {
        while changes.changed().await.is_ok() && !app.reporter.is_draining() {
            flows.refresh(|_| false).await;
            peers.iter().for_each(|peers| api::report(&app, peers));
        }
    });
}

async fn keep_house(app: App) {
    let mut ticks = tokio::time::interval(Duration::from_secs(monitor::CHART_STEP_SECONDS));
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        app.flows.all().iter().for_each(|live| live.monitor.add_to_charts(&app.runner.status(&live.name)));
        app.shown.forget_old();
    }
}
