//! Runs plans: queues, transactions, checkpoints, scheduling and live edits. It names no processor.
//!
//! Every step commits to the in-memory [`ledger`]. The [`checkpoint`] task writes the ledger's net change to the
//! store, and only then are sources acknowledged. See `docs/architecture.md`.

mod checkpoint;
mod core;
mod engine;
mod ledger;
mod records;
mod runner;
mod stored;
#[cfg(test)]
mod tests;

pub use engine::{Applied, Change, Disposal, Engine, Error, FlowStatus, Options, Selection, StepStatus};
pub use ledger::{Leftovers, Position, QueueName, QueueStatus, Role};
pub use millrace_history::{Coverage, Event, EventId, Found, History, Kind, Query, Trail};
pub use records::Records;
pub use runner::{Tap, Tapped};
