//! Runs a connector on the real engine and disk, between a `Feed` and a `Count`. The examples of `brokers` and `cloud`
//! use it too. Linux only.

use std::{
    fs,
    io::Write,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
};

use millrace_engine::Engine;
use millrace_flow::{Document, Parameters, Purpose};
use millrace_sdk::{plan::Plan, prelude::*};
use tempfile::TempDir;
use tokio::sync::Notify;

pub const BODY: &str = match str::from_utf8(&[b'x'; 200]) {
    Ok(text) => text,
    Err(_) => unreachable!(),
};
/// The name of threads that play the other end, whose time is not counted.
pub const PEER: &str = "peer";
const BATCH: usize = 2000;

static WANTED: AtomicUsize = AtomicUsize::new(0);
static COUNTED: AtomicUsize = AtomicUsize::new(0);
static ENOUGH: Notify = Notify::const_new();

pub struct Rig {
    engine: Engine,
    plan: Plan,
    _data: TempDir,
}

/// A flow whose step `it` is measured. Each field is YAML, as it stands between braces.
#[derive(Default)]
pub struct Flow<'a> {
    pub services: &'a str,
    pub step: &'a str,
    /// The settings of a `Feed`, for a step that takes input.
    pub feed: Option<&'a str>,
    pub other_steps: &'a str,
}

impl Rig {
    pub fn open(register: fn(&mut Registry), Flow { services, step, feed, other_steps }: Flow) -> Self {
        let mut registry = Registry::default();
        register(&mut registry);
        registry.add::<Feed>();
        registry.add::<Count>();
        let feed = feed.map(|settings| format!("feed: {{type: Feed, routes: {{success: it}}, {settings}}}, "));
        let steps = format!("it: {{{step}, routes: {{success: count}}}}, count: {{type: Count}}, {other_steps}");
        let text = format!(
            "version: 1\nparameters: {{password: password}}\nservices: {{{services}}}\nprocessors: {{{}{steps}}}",
            feed.unwrap_or_default()
        );
        let document = Document { file: "speed".into(), folder: ".".into(), text };
        let plan = document.load(Purpose::Run, &Parameters::default(), &registry, &Shared::default()).unwrap().plan;
        let data = tempfile::tempdir().unwrap();
        Self { engine: Engine::open(data.path()).unwrap(), plan, _data: data }
    }

    /// Starts the flow, and waits until at least `count` FlowFiles have come through. Gives how many have.
    pub async fn pass(&mut self, count: usize) -> usize {
        WANTED.store(count, Relaxed);
        COUNTED.store(0, Relaxed);
        self.engine.apply(std::mem::take(&mut self.plan)).await.unwrap();
        ENOUGH.notified().await;
        COUNTED.load(Relaxed)
    }

    pub async fn stop(&self) {
        self.engine.shutdown().await.unwrap();
    }
}

/// The seconds of CPU that this process spends on `work`, in threads that outlive it.
pub async fn cpu_seconds_of(work: impl Future<Output = ()>) -> f64 {
    let start = cpu_seconds();
    work.await;
    cpu_seconds() - start
}

fn cpu_seconds() -> f64 {
    // The kernel's figure for a thread that is running can be milliseconds behind.
    thread::sleep(Duration::from_millis(1));
    let nanoseconds = fs::read_dir("/proc/self/task").unwrap().filter_map(|task| {
        let read = |name| fs::read_to_string(task.as_ref().ok()?.path().join(name)).ok();
        read("comm").filter(|name| name.trim_end() != PEER)?;
        read("schedstat")?.split(' ').next()?.parse::<f64>().ok()
    });
    nanoseconds.sum::<f64>() / 1e9
}

routes! {
    /// Everything.
    Success = "success",
}

#[derive(Deserialize, JsonSchema)]
struct Feed {
    /// By default it never ends.
    count: Option<usize>,
    /// Makes the content this many times [`BODY`].
    repeat: Option<usize>,
}

impl Definition for Feed {
    const INFO: Info = Info::new("Feed", ROUTES).source();

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        Ok(Processor::source(self))
    }
}

impl Source for Feed {
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move {
            let mut content = Content::from(Bytes::from_static(BODY.as_bytes()));
            if let Some(times) = self.repeat {
                let mut writer = intake.spool().writer();
                (0..times).try_for_each(|_| writer.write_all(BODY.as_bytes()))?;
                content = writer.finish()?;
            }
            let (mut left, stopping) = (self.count.unwrap_or(usize::MAX), intake.stopping());
            while left > 0 && !stopping.is_cancelled() && stopping.run_until_cancelled(intake.room()).await.is_some() {
                let files = Vec::from_iter((0..left.min(BATCH)).map(|_| FlowFile::new(content.clone())));
                left -= files.len();
                intake.emit(Emission { files: Sent::all_to(Route::Success, files), ..Emission::default() })?;
                tokio::task::yield_now().await;
            }
            stopping.cancelled().await;
            Ok(())
        })
    }
}

#[derive(Deserialize, JsonSchema)]
struct Count {}

impl Definition for Count {
    const INFO: Info = Info::new("Count", ROUTES).sink();

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        Ok(Processor::sink(self))
    }
}

impl Sink for Count {
    fn preview(&self, file: &FlowFile) -> Result<FlowFile, Fault> {
        Ok(file.clone())
    }

    fn send<'a>(&'a self, files: &'a [&'a FlowFile]) -> BoxFuture<'a, Vec<(usize, Fault)>> {
        let (before, wanted) = (COUNTED.fetch_add(files.len(), Relaxed), WANTED.load(Relaxed));
        if before < wanted && before + files.len() >= wanted {
            ENOUGH.notify_one();
        }
        Box::pin(async { Vec::new() })
    }
}
