mod lines;

use std::{
    io::{self, BufWriter, IsTerminal, Write},
    path::PathBuf,
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::Duration,
};

use anyhow::anyhow;
use clap::Args;
use millrace_engine::Engine;
use millrace_flow::{Loaded, Purpose};
use millrace_harness::{Alone, Observer, read_file};
use millrace_sdk::{Content, Fault, FlowFile, Input, Processor, Shared, Span, attr, plan::Plan};
use tokio::{
    runtime::Runtime,
    signal::unix::{SignalKind, signal},
    sync::mpsc,
    task::block_in_place,
    time::{Instant, sleep},
};

use crate::loading::{ParameterArguments, print_error};

const TROUBLE_POLL: Duration = Duration::from_millis(100);
/// Lines may be long, so few are read ahead.
const LINES_AHEAD: usize = 16;

/// Run one processor for real, and write what it puts out as {"relationship","content","attributes"} lines
#[derive(Args)]
pub struct Try {
    /// The flow file
    flow: PathBuf,
    /// The processor's name, with its groups as in stations/fetch
    processor: String,
    /// The inputs. With none, {"content","attributes"} lines are read from standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    parameters: ParameterArguments,
    /// How long to keep trying something that is unavailable
    #[arg(long, env = "MILLRACE_PATIENCE", default_value = "5s", value_name = "TIME")]
    patience: Span,
}

impl Try {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (registry, shared, runtime) = (crate::registry(), Shared::default(), Runtime::new()?);
        let Loaded { plan, .. } =
            self.parameters.read_one(&self.flow)?.load_aloud(Purpose::Try(&self.processor), &registry, &shared)?;
        crate::logging::hide(&plan.secrets);
        let input = registry.processor(plan.steps[0].type_name).map(|kind| kind.info.input);
        let is_scheduled = plan.steps[0].schedule.is_some() || input == Some(Input::Schedule);
        let outcome = runtime.block_on(self.supervise(plan, is_scheduled));
        // Nothing waits for a blocking call that the processor may be stuck in.
        runtime.shutdown_background();
        outcome
    }

    async fn supervise(&self, plan: Plan, is_scheduled: bool) -> anyhow::Result<ExitCode> {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let is_source = matches!(plan.steps[0].processor, Processor::Source(_));
        let (outputs, (write_failed, mut write_errors)) = (Arc::new(AtomicU64::new(0)), mpsc::channel(1));
        let observer = printer(&plan, outputs.clone(), write_failed);
        // On disk, so that memory stays flat however much a bin holds.
        let scratch = tempfile::Builder::new().prefix("millrace-").tempdir()?;
        let engine = Engine::open(scratch.path())?;
        let work = async {
            let mut alone = Alone::start(&engine, plan, observer).await?;
            let code = if is_source && self.files.is_empty() {
                Ok(ExitCode::SUCCESS)
            } else {
                self.feed(&engine, &mut alone, is_scheduled).await
            };
            if code.is_ok() || !is_source {
                alone.finish().await;
            }
            code
        };
        let stopped = || if is_source { Ok(ExitCode::SUCCESS) } else { Err(anyhow!("interrupted")) };
        let outcome = tokio::select! {
            biased;
            Some(error) = write_errors.recv() => Err(error.into()),
            outcome = work => outcome,
            error = self.lasting_trouble(&engine, &outputs) => Err(error),
            _ = interrupt.recv() => stopped(),
            _ = terminate.recv() => stopped(),
        };
        if is_source {
            // It still has acknowledgements to give for what was printed.
            engine.shutdown().await?;
        }
        outcome
    }

    /// An input that cannot be read is reported and passed over, and the exit code tells of it.
    async fn feed(&self, engine: &Engine, alone: &mut Alone<'_>, is_scheduled: bool) -> anyhow::Result<ExitCode> {
        let (sender, mut inputs) = mpsc::channel(LINES_AHEAD);
        let (files, spool) = (self.files.clone(), engine.spool().clone());
        let reads_lines = files.is_empty() && !(is_scheduled && io::stdin().is_terminal());
        thread::spawn(move || {
            let named = files.iter().map(|path| {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                Ok(FlowFile::new(read_file(path, &spool)?).with(attr::FILENAME, name))
            });
            let lines = reads_lines.then(|| lines::read(&spool)).into_iter().flatten();
            named.chain(lines).try_for_each(|input| sender.blocking_send(input).ok())
        });
        let (mut code, mut had_input) = (ExitCode::SUCCESS, false);
        while let Some(input) = inputs.recv().await {
            had_input = true;
            match input {
                Ok(file) => alone.send(file).await?,
                Err(error) => {
                    print_error(&error);
                    code = ExitCode::FAILURE;
                }
            }
        }
        if is_scheduled && !had_input {
            alone.send(FlowFile::new(Content::default())).await?;
        }
        Ok(code)
    }

    /// Resolves once `patience` has passed since the processor met trouble, with no output in that time.
    async fn lasting_trouble(&self, engine: &Engine, outputs: &AtomicU64) -> anyhow::Error {
        let (mut last_count, mut last_output, mut troubled_since) = (0, Instant::now(), None);
        loop {
            sleep(TROUBLE_POLL).await;
            let count = outputs.load(Ordering::Relaxed);
            if count != last_count {
                (last_count, last_output, troubled_since) = (count, Instant::now(), None);
            }
            if let Some((_, name, cause)) = engine.troubles(last_output.elapsed()).pop()
                && troubled_since.get_or_insert_with(Instant::now).elapsed() >= self.patience.0
            {
                return anyhow!("gave up on `{name}` after {}: {cause}", self.patience);
            }
        }
    }
}

fn printer(plan: &Plan, outputs: Arc<AtomicU64>, write_failed: mpsc::Sender<io::Error>) -> Observer {
    let relationships: Vec<_> = plan.steps[0].routes.iter().map(|routing| routing.relationship.clone()).collect();
    Arc::new(move |port, file| {
        outputs.fetch_add(1, Ordering::Relaxed);
        let print = || {
            let mut out = BufWriter::new(io::stdout().lock());
            lines::write(&mut out, &relationships[port.0], file)?;
            out.flush()
        };
        let printed = if file.content.in_memory().is_some() { print() } else { block_in_place(print) };
        printed.map_err(|error| {
            let fault = Fault::unavailable(&error);
            _ = write_failed.try_send(error);
            fault
        })
    })
}
