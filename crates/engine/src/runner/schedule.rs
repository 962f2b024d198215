//! Timer and cron schedules.

use std::time::Duration;

use jiff::Timestamp;
use millrace_sdk::{Cron, Schedule, clock};
use tokio::time::{Instant, sleep, sleep_until};

use super::{Mode, RunningStep};
use crate::{
    ledger::Transaction,
    stored::{
        self, keys,
        values::{Value, Writes},
    },
};

/// A long wait looks at the time of day again this often, in case that was stepped or the machine slept.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

/// Queues an empty FlowFile for the step at each of its times. A source waits for its own ticks instead.
pub async fn feed_ticks(step: &RunningStep) {
    if step.is_source || step.schedule.is_none() || step.mode != Mode::Continuous {
        return;
    }
    let mut ticker = Ticker::default();
    while let Some(values) = step.stop.run_until_cancelled(ticker.next(step)).await {
        let may_tick = step.core.ledger.lock().may_tick(step.id);
        let tick = may_tick.then(|| step.new_tick());
        if may_tick || !values.is_empty() {
            step.commit(Transaction { tick, values, ..Transaction::default() });
        }
    }
}

#[derive(Default)]
pub struct Ticker {
    next_interval: Option<Instant>,
}

impl Ticker {
    /// Waits for the step's next time, and gives the values to commit with the tick.
    pub async fn next(&mut self, step: &RunningStep) -> Writes {
        tokio::select! {
            biased;
            values = self.next_scheduled(step) => values,
            () = step.fire.notified() => Writes::default(),
        }
    }

    async fn next_scheduled(&mut self, step: &RunningStep) -> Writes {
        match &step.schedule {
            Some(Schedule::Every(interval)) => {
                if let Some(due) = self.next_interval {
                    sleep_until(due).await;
                }
                // Times that were missed are skipped.
                let (now, due) = (Instant::now(), self.next_interval.map(|due| due + *interval));
                self.next_interval = Some(due.filter(|due| *due > now).unwrap_or(now + *interval));
                Writes::default()
            }
            Some(Schedule::Cron(cron)) => next_cron(step, cron).await,
            None => std::future::pending().await,
        }
    }
}

/// The time of the last tick is stored, so that times missed while the server was stopped fire once.
async fn next_cron(step: &RunningStep, cron: &Cron) -> Writes {
    let key = keys::named(keys::VALUE, &format!("{}\u{1f}schedule", step.space), "");
    let mark = |time: Timestamp| {
        Writes::from_iter([(
            key.clone(),
            Some(Value::new(stored::encode(&(step.fingerprint, time.as_second())), None)),
        )])
    };
    let stored = step.core.value(&key).ok().flatten().and_then(|bytes| stored::decode::<(u64, i64)>(&bytes).ok());
    // An edit is no reason to fire for times that the new schedule would have had.
    let last = stored
        .filter(|(fingerprint, _)| *fingerprint == step.fingerprint)
        .and_then(|(_, last)| Timestamp::from_second(last).ok());
    let last = last.unwrap_or_else(|| {
        step.commit(Transaction { values: mark(clock::now()), ..Transaction::default() });
        clock::now()
    });
    let Some(due) = cron.next_after(last) else { return std::future::pending().await };
    while let Ok(wait @ 1..) = u64::try_from(due.as_millisecond() - clock::now().as_millisecond()) {
        sleep(Duration::from_millis(wait).min(LONGEST_SLEEP)).await;
    }
    mark(clock::now())
}
