//! "Test connection": asks a cluster for its brokers and topics.

use std::thread;

use millrace_sdk::prelude::*;
use parking_lot::Mutex;
use rdkafka::{
    ClientContext,
    consumer::{BaseConsumer, Consumer, ConsumerContext},
    error::{KafkaError, RDKafkaErrorCode as Code},
};
use tokio::sync::oneshot;

use crate::service::{Cluster, Properties};

/// A refusal does not end the wait, since another broker, or another address of the same one, may yet answer.
const PATIENCE: Duration = Duration::from_secs(4);

/// The errors that a client met, in order.
#[derive(Default)]
struct Errors(Mutex<Vec<(Option<Code>, String)>>);

pub async fn survey(cluster: Arc<Cluster>) -> Result<Reached, Fault> {
    let config = cluster.config(&[], Properties::new()).map_err(|invalid| Fault::Bad(invalid.message))?;
    let client = config.create_with_context(Errors::default()).map_err(Fault::bad)?;
    let (answer, answered) = oneshot::channel();
    // Asking blocks, and so does closing, which nobody need wait for.
    thread::spawn(move || _ = answer.send(ask(&client)));
    answered.await.map_err(Fault::unavailable)?
}

fn ask(client: &BaseConsumer<Errors>) -> Result<Reached, Fault> {
    // Asking about a topic by name might create it.
    let metadata = client.fetch_metadata(None, PATIENCE).map_err(|_| {
        Fault::unavailable(cause(client).unwrap_or_else(|| format!("no broker answered within {}", Span(PATIENCE))))
    })?;
    let names = metadata.topics().iter().map(|topic| topic.name());
    let mut choices: Vec<_> = names.filter(|name| !name.starts_with("__")).map(String::from).collect();
    choices.sort();
    let brokers = metadata.brokers().len();
    Ok(Reached { message: format!("Connected to {brokers} broker{}", if brokers == 1 { "" } else { "s" }), choices })
}

/// A broker that refuses the credentials says more than an address at which there is none.
fn cause(client: &BaseConsumer<Errors>) -> Option<String> {
    while client.poll(Duration::ZERO).is_some() {}
    let errors = client.context().0.lock();
    let telling = errors.iter().max_by_key(|(code, _)| match code {
        Some(Code::Authentication | Code::SSL) => 2,
        Some(Code::AllBrokersDown) => 0,
        _ => 1,
    });
    telling.map(|(_, reason)| reason.clone())
}

impl ClientContext for Errors {
    fn error(&self, error: KafkaError, reason: &str) {
        self.0.lock().push((error.rdkafka_error_code(), reason.to_owned()));
    }
}

impl ConsumerContext for Errors {}
