//! A step of a flow, running or stopped.

use std::{future::poll_fn, sync::Arc, time::Duration};

use futures::future::join_all;
use millrace_sdk::plan::Step;
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    ledger::Ledger,
    runner::{self, EngineId, Mode, RunningStep},
};

/// How long a step that is replaced gets to finish the work in hand. What is left then, its successor does again.
pub const EDIT_GRACE: Duration = Duration::from_millis(50);
/// How long a step that is stopped, and not replaced, gets for that. Nothing waits for it.
const STOP_GRACE: Duration = Duration::from_secs(30);

pub struct Task {
    pub running: Arc<RunningStep>,
    /// As the flow has it now.
    pub step: Step,
    handle: Option<AbortOnDropHandle<()>>,
}

impl Task {
    pub fn new(running: RunningStep, step: Step) -> Self {
        Self { running: Arc::new(running), step, handle: None }
    }

    /// Starts it, unless it is stopped. Gives a signal that it has run up to its first wait.
    pub fn start(&mut self) -> Option<oneshot::Receiver<()>> {
        let (step, processor) = (self.running.clone(), self.step.processor.clone());
        let finished = step.finished.clone().drop_guard();
        if self.step.stopped && step.mode == Mode::Continuous {
            step.stop.cancel();
            return None;
        }
        let engine = EngineId::of(&step.core);
        let running = Box::pin(async move {
            let abandoned = async {
                step.stop.cancelled().await;
                sleep(STOP_GRACE).await;
            };
            tokio::select! {
                biased;
                () = runner::run(step.clone(), processor) => {}
                () = abandoned => {}
            }
            drop(finished);
            step.core.activity.notify_waiters();
        });
        let (begin, begun) = oneshot::channel();
        let (mut begin, mut running) = (Some(begin), Box::pin(runner::portable(engine, running)));
        self.handle = Some(AbortOnDropHandle::new(tokio::spawn(poll_fn(move |context| {
            let progress = running.as_mut().poll(context);
            begin.take().map(|begin| begin.send(()));
            progress
        }))));
        Some(begun)
    }

    /// The task to take its place, not yet started. This one is fenced off, and what it had in hand is offered again.
    pub fn successor(&self, ledger: &mut Ledger, mode: Mode) -> Self {
        let id = ledger.replace_step(self.running.id);
        Self::new(self.running.again(id, &self.step, mode), self.step.clone())
    }
}

impl Drop for Task {
    /// Work on other threads cannot be aborted, so it is told.
    fn drop(&mut self) {
        self.running.stop.cancel();
    }
}

/// Asks the steps to stop, and waits for them for at most `grace`.
pub async fn stop_all(steps: &[Arc<RunningStep>], grace: Duration) {
    steps.iter().for_each(|step| step.stop.cancel());
    _ = timeout(grace, join_all(steps.iter().map(|step| step.finished.cancelled()))).await;
}

/// Abandons the tasks that have not stopped within `grace`.
pub async fn end_all(tasks: Vec<Task>, grace: Duration) {
    stop_all(&tasks.iter().map(|task| task.running.clone()).collect::<Vec<_>>(), grace).await;
}
