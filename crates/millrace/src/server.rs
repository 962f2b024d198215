//! What `run`, `serve` and `demo` share: the runtime, the data directory's flags and the signals.

use std::{io, path::PathBuf};

use anyhow::Context;
use clap::Args;
use millrace_engine::Engine;
use millrace_sdk::ByteSize;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::{loading::ParameterArguments, memory};

#[derive(Args)]
pub struct ServerArguments {
    /// Where queues, state and dead letters are kept
    #[arg(long, env = "MILLRACE_DATA", default_value = "millrace-data", value_name = "DIR")]
    pub data: PathBuf,
    #[command(flatten)]
    pub engine: EngineArguments,
    #[command(flatten)]
    pub parameters: ParameterArguments,
}

#[derive(Args)]
pub struct EngineArguments {
    /// The disk that the history may take; 0 keeps none
    #[arg(long, env = "MILLRACE_HISTORY_SIZE", default_value = "256MB", value_name = "SIZE")]
    history_size: ByteSize,
}

impl EngineArguments {
    pub fn options(&self) -> millrace_engine::Options {
        millrace_engine::Options { history_budget: self.history_size.0 }
    }
}

/// Runs async work on every core. It does not wait for threads that are stuck in a processor.
pub fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    runtime.spawn(memory::return_what_is_free());
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}

#[derive(PartialEq, Eq)]
pub enum Asked {
    Stop,
    Reload,
}

pub struct Signals {
    terminate: Signal,
    interrupt: Signal,
    hang_up: Signal,
}

impl Signals {
    /// From now on they wait for [`Self::next`], and no longer kill the process.
    pub fn catch() -> io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            hang_up: signal(SignalKind::hangup())?,
        })
    }

    pub async fn next(&mut self) -> Asked {
        tokio::select! {
            _ = self.terminate.recv() => Asked::Stop,
            _ = self.interrupt.recv() => Asked::Stop,
            _ = self.hang_up.recv() => Asked::Reload,
        }
    }
}

/// Finishes the work in hand, and syncs.
pub async fn stop(engine: &Engine) -> anyhow::Result<()> {
    engine.shutdown().await.context("the last checkpoint failed; what was not acknowledged will come again")?;
    tracing::info!("stopped");
    Ok(())
}
