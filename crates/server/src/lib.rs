//! The admin API, sign-in and the embedded editor.
//!
//! [`flows`] keeps each flow's text, revisions and stored values, and is the only way that a change reaches the
//! engine. [`api`] and [`workbench`] are thin handlers over it, [`access`] says who may call them, and [`front`] is
//! the socket. In a [`cluster`], records are shared, and what one node cannot answer it asks the others.

mod access;
mod api;
mod app;
mod cluster;
mod error;
mod file_watch;
mod flows;
mod front;
pub mod model;
mod monitor;
mod records;
mod runner;
mod saving;
mod shown;
mod unique;
mod vault;
mod workbench;

pub use api::openapi;
use app::App;
pub use app::{Options, Server};
pub use error::{Code, Error};
pub use file_watch::FileWatch;
pub use flows::warn_of_other_flows;
pub use front::{BaseMap, Listening, editor_file};
pub use millrace_layers::Tiles;
