//! Back-off between the tries of one unit of work.

use std::time::Duration;

use tokio::time::sleep;

use super::{Mode, RunningStep};

pub struct Backoff<'a> {
    step: &'a RunningStep,
    tries: u32,
}

impl<'a> Backoff<'a> {
    pub fn new(step: &'a RunningStep) -> Self {
        Self { step, tries: 0 }
    }

    /// Counts a failed try. If it was the last that the step allows, gives the cause to fail with.
    pub fn give_up(&mut self, cause: &str) -> Option<String> {
        self.tries = self.tries.saturating_add(1);
        let exhausted = self.step.retry.attempts.is_some_and(|attempts| self.tries >= attempts);
        (exhausted && self.step.mode == Mode::Continuous).then(|| format!("{cause} (attempts: {})", self.tries))
    }

    /// Reports the cause and waits. `false` if the step is told to stop first, or runs only once.
    pub async fn wait(&self, cause: &str, retry_after: Option<Duration>) -> bool {
        let step = self.step;
        if step.stop.is_cancelled() {
            return false;
        }
        step.warn(cause);
        if step.mode != Mode::Continuous {
            return false;
        }
        let doubled = step.retry.delay.saturating_mul(2_u32.saturating_pow(self.tries.saturating_sub(1)));
        // Spread out, so that what failed together does not come back together.
        let delay =
            retry_after.unwrap_or_else(|| doubled.min(step.retry.max_delay).mul_f64(1.0 - fastrand::f64() / 5.0));
        let _counted = (step.retrying.raise(), step.pause());
        step.signal.notify_waiters();
        step.stop.run_until_cancelled(sleep(delay)).await.is_some()
    }
}
