//! TLS settings and the shared HTTP listener.

mod admission;
mod listener;
mod system_roots;
mod tls;

pub use admission::{Admission, ConnectionOutcome, accept_within, close_gently};
pub use listener::*;
pub use tls::{ClientTls, ServerTls};
