//! Kafka processors, on librdkafka.

mod consume;
mod message;
mod publish;
mod service;
mod survey;

use millrace_sdk::Registry;

pub fn register(registry: &mut Registry) {
    registry.add_service::<service::Kafka>();
    registry.add::<consume::ConsumeKafka>();
    registry.add::<publish::PublishKafka>();
}
