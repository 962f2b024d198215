//! `PutEmail`: a FlowFile becomes a letter, which a server takes over SMTP.

mod addresses;
mod connection;
mod delivery;
mod letter;
mod progress;
mod put_email;
mod server;

pub(crate) use put_email::PutEmail;
