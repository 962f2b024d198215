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

pub use engine::pending::*;
pub use engine::{Applied, Engine, Error, QueueStatus};
pub use ledger::{QueueName, Role};
pub use records::Records;
