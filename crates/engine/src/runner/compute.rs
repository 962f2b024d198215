//! Runs transforms, and keyed and amending processors: light batches in place, and heavy ones on other threads.

use std::{
    num::NonZero,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use millrace_sdk::{Amend, Draft, Fault, FlowFile, Keyed, Output, PieceCommitter, Port, Sent, Transform};
use tokio::{
    runtime::Handle,
    task::{coop::consume_budget, spawn_blocking, yield_now},
};

use super::{
    BATCH_COUNT, RunningStep, Turn, feed,
    keyed_state::KeyedState,
    retry::Backoff,
    step::{panicked, stopped},
};
use crate::ledger::{Cursor, Size, Transaction, Work};

/// More content than this, or a last batch that took longer than this, would hold up the other tasks on a thread.
pub const LIGHT_BYTES: u64 = 600 << 10;
const LIGHT_TIME: Duration = Duration::from_millis(1);
/// After a batch that took this long the next step goes first, while the outputs are in the CPU's cache.
const YIELD_TIME: Duration = Duration::from_micros(50);

static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));

pub enum Logic<A = Arc<dyn Amend>> {
    Transform(Arc<dyn Transform>),
    Keyed(Arc<dyn Keyed>),
    Amend(A),
}

impl Logic {
    /// What one pass runs.
    async fn begin(&self) -> Logic<Box<dyn Draft>> {
        match self {
            Self::Transform(transform) => Logic::Transform(transform.clone()),
            Self::Keyed(keyed) => Logic::Keyed(keyed.clone()),
            Self::Amend(amend) => Logic::Amend(amend.begin().await),
        }
    }
}

pub async fn run(step: &Arc<RunningStep>, logic: Logic) {
    let (blocks, parallel) = match &logic {
        Logic::Transform(transform) => {
            (transform.blocks(), if transform.works_ahead() || step.works_in_order { 1 } else { *CORES })
        }
        Logic::Keyed(keyed) => (keyed.blocks(), 1),
        Logic::Amend(_) => (false, 1),
    };
    if let Logic::Keyed(keyed) = &logic
        && !start(step, &**keyed).await
    {
        return;
    }
    let takes_turns = matches!(&logic, Logic::Keyed(keyed) if keyed.takes_turns());
    let runner = Runner { step, logic, blocks, takes_turns, slow: AtomicBool::new(false) };
    let limit = |units| if units < if runner.slow.load(Relaxed) { parallel } else { 1 } { BATCH_COUNT } else { 0 };
    let mut last = None;
    feed(step, limit, |work| runner.unit(work, Arc::new(Turn::after(&mut last)))).await;
}

/// `false` if the step is told to stop first.
async fn start(step: &RunningStep, keyed: &dyn Keyed) -> bool {
    let backoff = Backoff::new(step);
    loop {
        let mut state = KeyedState::new(step, keyed.shared_values());
        let Err(fault) = guarded(|| state.attempt(&mut step.output(None), |state, _| keyed.on_start(state))) else {
            return !state.has_changes() || step.commit(state.into_transaction()).is_some();
        };
        if !backoff.wait(fault.cause(), None).await {
            return false;
        }
    }
}

struct Runner<'a> {
    step: &'a Arc<RunningStep>,
    logic: Logic,
    blocks: bool,
    takes_turns: bool,
    slow: AtomicBool,
}

impl Runner<'_> {
    async fn unit(&self, mut work: Work, turn: Arc<Turn>) {
        let step = self.step;
        let mut backoff = Backoff::new(step);
        loop {
            let shared_turn = if self.takes_turns { Some(step.core.shared_turn.lock().await) } else { None };
            let heavy = self.blocks || self.slow.load(Relaxed) || Size::of(work.files()).bytes > LIGHT_BYTES;
            let pass = Pass { step: step.clone(), work, turn: heavy.then(|| turn.clone()) };
            let Outcome { transaction, rest, fault, took } = {
                let _computing = (step.busy.raise(), step.computing.raise());
                let logic = self.logic.begin().await;
                if heavy {
                    let Ok(outcome) = spawn_blocking(|| pass.run(logic)).await else { return };
                    outcome
                } else {
                    pass.run(logic)
                }
            };
            self.slow.store(took > LIGHT_TIME, Relaxed);
            turn.wait().await;
            if transaction.finished.is_empty() {
                // Other steps may be waiting to amend the same state.
                drop(transaction);
            } else {
                backoff = Backoff::new(step);
                if step.commit(transaction).is_none() {
                    return;
                }
            }
            drop(shared_turn);
            work = rest;
            if took > YIELD_TIME {
                yield_now().await
            } else {
                consume_budget().await
            }

            if let Some(fault) = fault.filter(|_| !step.stop.is_cancelled()) {
                match backoff.give_up(fault.cause()).filter(|_| work.timers.is_empty()) {
                    Some(cause) => work = self.fail_first(work, &cause),
                    None if backoff.wait(fault.cause(), None).await => {}
                    None => return,
                }
            }
            if work.is_empty() || step.stop.is_cancelled() || !step.room().await {
                return;
            }
        }
    }

    fn fail_first(&self, work: Work, cause: &str) -> Work {
        let (first, rest) = work.partition([0]);
        let mut out = self.step.output(None);
        first.files().for_each(|file| _ = out.fail(file, cause));
        self.step.commit(Transaction { finished: first, sent: out.take(), ..Transaction::default() });
        rest
    }
}

/// Goes through work until it is done, its output is large enough to commit, or a passing fault stops it.
struct Pass {
    step: Arc<RunningStep>,
    work: Work,
    /// Given where the pass may block, and so may commit a split in pieces.
    turn: Option<Arc<Turn>>,
}

struct Outcome {
    transaction: Transaction,
    rest: Work,
    fault: Option<Fault>,
    took: Duration,
}

impl Pass {
    fn run(self, logic: Logic<Box<dyn Draft>>) -> Outcome {
        let (step, started) = (&self.step, Instant::now());
        let committed = Arc::new(AtomicUsize::new(0));
        let (mut transaction, done, fault);
        match logic {
            Logic::Transform(transform) => {
                let pieces = self.turn.clone().map(|turn| {
                    Box::new(Pieces { step: step.clone(), work: self.work.clone(), turn, committed: committed.clone() })
                        as _
                });
                let mut out = step.output(pieces);
                (done, fault) = if transform.works_ahead() {
                    let mut started = transform.start(&self.work.files().collect::<Vec<_>>(), out.spool());
                    // To stop at a full output would be to do the rest twice.
                    let is_over = |position, _: &Output| position == started.count;
                    self.each_file_until(is_over, &mut out, |file, out| (started.run)(file, out).map(drop))
                } else {
                    self.each_file(&mut out, |file, out| transform.run(file, out).map(drop))
                };
                transaction = Transaction { sent: out.take(), ..Transaction::default() };
            }
            Logic::Keyed(keyed) => {
                let mut out = step.output(None);
                let mut state = KeyedState::new(step, keyed.shared_values());
                (done, fault) = if self.work.timers.is_empty() {
                    self.each_file(&mut out, |file, out| {
                        state.attempt(out, |state, out| keyed.run(file, state, out).map(drop))
                    })
                } else {
                    self.each_timer(&mut out, |key, out| {
                        state.attempt(out, |state, out| keyed.on_timer(key, state, out))
                    })
                };
                transaction = Transaction { sent: out.take(), ..state.into_transaction() };
            }
            Logic::Amend(mut draft) => {
                let mut out = step.output(None);
                (done, fault) = self.each_file(&mut out, |file, out| draft.run(file, out).map(drop));
                let amendment = Some(draft.finish());
                transaction = Transaction { sent: out.take(), amendment, used_state: true, ..Transaction::default() };
            }
        }
        let mut rest = self.work.slice(done..usize::MAX);
        transaction.finished = self.work.slice(committed.load(Relaxed)..done);
        if !self.work.timers.is_empty() {
            // An earlier timer may have cancelled those left, so they are taken afresh, unless one must be retried.
            let (fired, left) = self.work.timers.split_at(done);
            (transaction.finished.timers, rest.timers) =
                (fired.to_vec(), left[..usize::from(fault.is_some())].to_vec());
        }
        Outcome { transaction, rest, fault, took: started.elapsed() }
    }

    /// Gives how many FlowFiles are done.
    fn each_file(
        &self,
        out: &mut Output,
        run: impl FnMut(&FlowFile, &mut Output) -> Result<(), Fault>,
    ) -> (usize, Option<Fault>) {
        self.each_file_until(|_, out| out.is_full(), out, run)
    }

    fn each_file_until(
        &self,
        is_over: impl Fn(usize, &Output) -> bool,
        out: &mut Output,
        mut run: impl FnMut(&FlowFile, &mut Output) -> Result<(), Fault>,
    ) -> (usize, Option<Fault>) {
        let cursors = self.step.core.ledger.lock().cursors(&self.work, self.step.fingerprint);
        if self.step.wanted[Port::FIRST.0..].contains(&true) {
            out.expect(self.work.len());
        }
        for (position, file) in self.work.files().enumerate() {
            if is_over(position, out) {
                return (position, None);
            }
            out.begin_input(position, cursors.iter().find(|(at, _)| *at == position).map_or(0, |(_, pieces)| *pieces));
            out.follow(file);
            if let Err(fault) = guarded(|| run(file, out)) {
                out.discard_input();
                match fault {
                    Fault::Bad(cause) => _ = out.fail(file, cause),
                    passing => {
                        *out.trace() = None;
                        return (position, Some(passing));
                    }
                }
            }
        }
        (self.work.len(), None)
    }

    /// Gives how many timers have fired.
    fn each_timer(
        &self,
        out: &mut Output,
        mut fire: impl FnMut(&str, &mut Output) -> Result<(), Fault>,
    ) -> (usize, Option<Fault>) {
        for (position, (key, _)) in self.work.timers.iter().enumerate() {
            if out.is_full() {
                return (position, None);
            }
            out.begin_input(position, 0);
            if let Err(fault) = guarded(|| fire(key, out)) {
                out.discard_input();
                return (position, Some(fault));
            }
        }
        (self.work.timers.len(), None)
    }
}

#[inline]
pub fn guarded<T>(run: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| Err(panicked(panic)))
}

/// Commits a large split a part at a time, behind a cursor that is stored with the input.
struct Pieces {
    step: Arc<RunningStep>,
    work: Work,
    turn: Arc<Turn>,
    /// How many of the work's FlowFiles these commits have finished.
    committed: Arc<AtomicUsize>,
}

impl PieceCommitter for Pieces {
    fn commit(&mut self, sent: Sent, input: usize, pieces: u64) -> Result<(), Fault> {
        let runtime = Handle::current();
        runtime.block_on(self.turn.wait());
        let cursor = Cursor { position: 0, pieces, fingerprint: self.step.fingerprint };
        let transaction = Transaction {
            finished: self.work.slice(self.committed.swap(input, Relaxed)..input),
            unfinished: Some((self.work.slice(input..input + 1), Some(cursor))),
            sent,
            ..Transaction::default()
        };
        self.step.commit(transaction).ok_or_else(stopped)?;
        let _waiting = self.step.computing.lower();
        (!self.step.stop.is_cancelled() && runtime.block_on(self.step.room())).then_some(()).ok_or_else(stopped)
    }
}
