//! A Kafka broker that is killed and comes back.

use super::*;

const COPY: &str = r##"
version: 1
name: copy
parameters: {brokers: "", from: "", to: ""}
services:
  kafka: {type: Kafka, brokers: "#{brokers}"}
processors:
  consume: {type: ConsumeKafka, topics: ["#{from}"], routes: {success: publish}}
  publish: {type: PublishKafka, topic: "#{to}"}
"##;

#[tokio::test]
async fn a_broker_that_is_killed_and_comes_back_costs_nothing() {
    const HALF: usize = 30_000;
    let (kafka, mut broker) = Kafka::own().await;
    broker.start().await;
    let (from, to) = (kafka.topic(2).await, kafka.topic(2).await);
    let records = |first: usize| (first..first + HALF).map(|number| Record::new(number.to_string()));
    kafka.produce(&from, records(0)).await;
    let mut millrace = Millrace::new(COPY).param("brokers", &kafka.plaintext).param("from", &from).param("to", &to);
    millrace.start();
    eventually("the first records", async || kafka.count(&to).await > Some(0)).await;
    broker.kill();
    millrace.wait_for_log("will try again").await;

    broker.start().await;
    kafka.produce(&from, records(HALF)).await;
    let distinct =
        async || BTreeSet::from_iter(kafka.read(&to).await.iter().map(|record| record.text().to_owned())).len();
    eventually("every record", async || kafka.count(&to).await >= Some(2 * HALF) && distinct().await == 2 * HALF).await;
    millrace.stop().await;
}

#[tokio::test]
async fn until_idle_does_not_take_a_broker_that_is_away_for_an_empty_topic() {
    let away = format!("127.0.0.1:{}", free_port());
    let mut millrace = Millrace::new(COPY).param("brokers", away).param("from", "in").param("to", "out");
    assert_eq!(millrace.run_until_idle("300ms").await, 3);
    assert!(millrace.log().contains("`consume` could not read all of its input: Kafka:"));
}
