//! What both sources need: a stable name at the broker, a `limit`, and acknowledgements that wait for their receipts.

use std::{collections::VecDeque, future::pending};

use millrace_sdk::prelude::*;
use tokio::sync::Mutex;

use crate::endpoint::{Endpoint, client_id};

/// How long a source that is stopping takes to settle and say goodbye.
pub const PARTING: Duration = Duration::from_secs(3);

/// A source as its broker knows it.
pub struct Subscriber {
    url: String,
    chosen_id: Option<String>,
    pub quota: Quota,
    turns: Arc<Shared>,
}

impl Subscriber {
    pub fn new(endpoint: &Endpoint, chosen_id: Option<String>, limit: Option<u64>, build: &mut Build) -> Self {
        if let Some(id) = &chosen_id {
            build.claim(format!("the client id `{id}` at {endpoint}"));
        }
        let turns = build.shared.get_or_make("subscribers", Shared::default);
        Self { url: endpoint.url.clone(), chosen_id, quota: Quota::new(limit), turns }
    }

    pub fn id(&self, intake: &dyn Intake) -> String {
        // Both ends of the identity count: one names the data folder, and the other the processor.
        let letters = intake.identity().chars();
        self.chosen_id.clone().unwrap_or_else(|| client_id(letters.clone().take(10).chain(letters.rev())))
    }

    /// After an edit, the new step waits here for the old one to leave. Otherwise the broker would throw one of them
    /// out, and send again all that it had yet to acknowledge.
    pub async fn in_turn(
        &self,
        intake: &dyn Intake,
        read: impl Future<Output = Result<(), Fault>>,
    ) -> Result<(), Fault> {
        let turn = self.turns.get_or_make(&format!("{} {}", self.url, self.id(intake)), Mutex::<()>::default);
        if let Some(_held) = intake.stopping().run_until_cancelled(turn.lock()).await {
            read.await?;
        }
        intake.stopping().cancelled().await;
        Ok(())
    }
}

/// Acknowledgements, in the order that their messages came.
pub struct Owed<T>(VecDeque<(Receipt, Vec<T>)>);

impl<T> Owed<T> {
    pub fn new() -> Self {
        Self(VecDeque::new())
    }

    pub fn emit(&mut self, intake: &dyn Intake, files: Sent, acknowledgements: Vec<T>) -> Result<(), Fault> {
        if acknowledgements.is_empty() {
            return intake.emit(Emission { files, ..Emission::default() }).map(drop);
        }
        // The broker is waiting: it sends only so many before it hears back.
        let receipt = intake.emit(Emission { files, acknowledge: Acknowledge::Promptly, ..Emission::default() })?;
        self.0.push_back((receipt, acknowledgements));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The oldest, once their messages are safe. It may be cancelled.
    pub async fn next_safe(&mut self) -> Result<Vec<T>, Fault> {
        let Some((receipt, _)) = self.0.front_mut() else { return pending().await };
        let safe = receipt.await;
        let oldest = self.0.pop_front().map(|(_, acknowledgements)| acknowledgements).unwrap_or_default();
        // Nothing may be acknowledged out of order.
        safe.map(|()| oldest).inspect_err(|_| self.0.clear())
    }
}
