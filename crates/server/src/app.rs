//! Puts the server together.

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use axum::extract::FromRef;
use bytes::Bytes;
use millrace_engine::Engine;
use millrace_flow::Parameters;
use millrace_sdk::{Registry, plan::Secrets};

use crate::{
    access::Access,
    api,
    flows::{self, Flows},
    front::{BaseMap, Front, Listening},
    monitor,
    records::{Records, SharedRecords},
    shown::Shown,
    vault::Vault,
};

pub struct Options {
    pub data: PathBuf,
    pub engine: millrace_engine::Options,
    /// Flows that are served from these files, and saved to them.
    pub files: Vec<PathBuf>,
    /// From the command line and the environment.
    pub parameters: Parameters,
    pub registry: Registry,
    pub listening: Listening,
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
    pub engine: Arc<Engine>,
    pub flows: Arc<Flows>,
    pub registry: Arc<Registry>,
    pub access: Arc<Access>,
    pub shown: Arc<Shown>,
    pub base_map: Arc<BaseMap>,
}

pub struct Server {
    app: App,
    url: String,
    sign_in_code: Option<String>,
    _tasks: tokio::task::JoinSet<()>,
}

impl Server {
    /// Returns once the flows run and the API answers.
    pub async fn start(options: Options) -> anyhow::Result<Self> {
        let Options { data, files, parameters, hide, .. } = options;
        let registry = Arc::new(options.registry);
        let front = Front::bind(options.listening, &options.base_map).await?;
        if !data.exists() {
            flows::check_files(&files, &parameters, &registry)?;
        }
        let engine = Engine::open_with(&data, options.engine)
            .with_context(|| format!("cannot open the data directory {}", data.display()))?;
        let engine = Arc::new(engine);
        let records: SharedRecords = Arc::new(engine.records());
        let vault = Vault::open(&data, options.key_file.as_deref())?;
        let access = Access::open(records.clone(), options.admin_token)?;
        let archive = flows::Archive::new(records, vault);
        let flows = Flows::new(engine.clone(), registry.clone(), access.clone(), archive, parameters, hide)?;
        // Watching starts first, so that no change slips in after the files are read.
        let watching = flows::watch_files(flows.clone(), &files);
        flows.start(&files).await?;

        let app = App { engine, flows, registry, access, shown: Arc::default(), base_map: options.base_map.into() };
        let (url, sign_in_code) = (front.url(), app.access.first_sign_in(options.sign_in_link)?);
        let mut tasks = tokio::task::JoinSet::new();
        tasks.spawn(watching);
        tasks.spawn(keep_house(app.clone()));
        let router = api::router(app.clone());
        tasks.spawn(async move { _ = front.serve(router).await });
        Ok(Self { app, url, sign_in_code, _tasks: tasks })
    }

    pub fn engine(&self) -> &Engine {
        &self.app.engine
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

    /// Lets a change that is under way finish, and refuses any more.
    pub async fn close(&self) {
        self.app.flows.close().await;
    }
}

async fn keep_house(app: App) {
    let mut ticks = tokio::time::interval(Duration::from_secs(monitor::CHART_STEP_SECONDS));
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        app.flows.all().iter().for_each(|live| live.monitor.add_to_charts(&app.engine.status(&live.name)));
        app.shown.forget_old();
    }
}

impl Records for millrace_engine::Records {
    fn get(&self, key: &str) -> io::Result<Option<Bytes>> {
        self.get(key)
    }

    fn keys(&self, prefix: &str, after: Option<&str>, limit: usize) -> io::Result<Vec<String>> {
        self.keys(prefix, after, limit)
    }

    fn write(&self, changes: Vec<(String, Option<Bytes>)>) -> io::Result<()> {
        self.write(changes)
    }
}
