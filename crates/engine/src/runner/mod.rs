//! Runs one step: takes work as it arrives, keeps some units of it in flight, and commits them in order.

mod call;
mod compute;
mod damage;
mod gauge;
mod job;
mod joined_tap;
mod keyed_state;
mod linger;
mod meter;
mod retry;
mod schedule;
mod sink;
mod source;
mod step;
mod timed;
mod trails;

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, future::OptionFuture, stream::FuturesUnordered};
use millrace_sdk::Processor;
use tokio::{
    task::spawn_blocking,
    time::{Instant, sleep_until},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use self::linger::Linger;
pub use self::{
    job::{EngineId, portable},
    meter::{Meter, Tap, Tapped},
    step::{Mode, Place, RunningStep},
};
use crate::ledger::{Size, Taken, Work};

/// The most FlowFiles that a step gets at a time.
const BATCH_COUNT: usize = 2048;
const LOAD_RETRY_DELAY: Duration = Duration::from_secs(1);

/// Returns once the step is told to stop and has finished the work in hand, or has run once.
pub async fn run(step: Arc<RunningStep>, processor: Processor) {
    let work = async {
        match processor {
            Processor::Transform(transform) => compute::run(&step, compute::Logic::Transform(transform)).await,
            Processor::Keyed(keyed) => compute::run(&step, compute::Logic::Keyed(keyed)).await,
            Processor::Amend(amend) => compute::run(&step, compute::Logic::Amend(amend)).await,
            Processor::Timed(timed) => timed::run(&step, timed).await,
            Processor::Call(call) => call::run(&step, &*call).await,
            Processor::Sink(sink) => sink::run(&step, &*sink).await,
            Processor::Source(source) => source::run(&step, source).await,
        }
    };
    tokio::join!(biased; schedule::feed_ticks(&step), work);
}

/// `limit` says how many FlowFiles the next unit may have, given how many units are in flight.
async fn feed<F: Future<Output = ()>>(
    step: &RunningStep,
    limit: impl Fn(usize) -> usize,
    mut start: impl FnMut(Work) -> F,
) {
    if step.mode == Mode::OneTick {
        return start(Work::unqueued(step.new_tick())).await;
    }
    let once = step.mode == Mode::Once;
    let mut units = FuturesUnordered::new();
    let mut stopping = std::pin::pin!(step.stop.cancelled());
    let mut linger = (step.lingers && !once).then(Linger::default);
    while !step.stop.is_cancelled() {
        job::end_stint_if_due().await;
        let signalled = step.signal.notified();
        let most = if once { 1 } else { limit(units.len()) };
        let taken = match &mut linger {
            Some(linger) => take_after_lingering(step, linger, most, !units.is_empty()),
            None => step.core.ledger.lock().take(step.id, most, !once),
        };
        let wake_at = match taken {
            Taken::Work(work) if once => {
                return OptionFuture::from(damage::screen(step, work).map(start)).await.unwrap_or(());
            }
            Taken::Work(work) => {
                units.extend(damage::screen(step, work).map(&mut start));
                continue;
            }
            Taken::Expired(work) => {
                step.expire(work);
                continue;
            }
            Taken::Load(load) => {
                // Checking large content takes long.
                let (core, _computing) = (step.core.clone(), step.computing.raise());
                let Err(error) =
                    spawn_blocking(move || core.load(load)).await.unwrap_or_else(|panic| Err(panic.into()))
                else {
                    continue;
                };
                step.warn(&format!("cannot read its queue: {error}"));
                Some(Instant::now() + LOAD_RETRY_DELAY)
            }
            Taken::Nothing(_) if once && !step.core.ledger.lock().has_work(step.id) => return,
            Taken::Nothing(wake_at) => wake_at,
        };
        tokio::select! {
            biased;
            Some(()) = units.next() => {}
            () = signalled => {}
            Some(()) = OptionFuture::from(wake_at.map(sleep_until)) => {}
            () = &mut stopping => {}
        }
    }
    units.collect::<()>().await;
}

fn take_after_lingering(step: &RunningStep, linger: &mut Linger, most: usize, is_sending: bool) -> Taken {
    let ledger = &mut *step.core.ledger.lock();
    let hold = linger.review(ledger.waiting_for(step.id), is_sending, Instant::now());
    ledger.wake_only_for(step.id, hold.as_ref().map_or(Size::default(), |hold| hold.awaited));
    let Some(hold) = hold else { return ledger.take(step.id, most, true) };
    match ledger.take(step.id, 0, true) {
        Taken::Nothing(wake_at) => Taken::Nothing(wake_at.into_iter().chain(hold.until).min()),
        other => other,
    }
}

/// A unit's place in line. Dropping it lets the next unit go.
struct Turn {
    previous: Option<CancellationToken>,
    _own: DropGuard,
}

impl Turn {
    /// Joins the line whose last place is `last`.
    fn after(last: &mut Option<CancellationToken>) -> Self {
        let own = CancellationToken::new();
        Self { previous: last.replace(own.clone()), _own: own.drop_guard() }
    }

    async fn wait(&self) {
        OptionFuture::from(self.previous.as_ref().map(CancellationToken::cancelled)).await;
    }
}
