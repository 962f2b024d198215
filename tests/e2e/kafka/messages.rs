//! What goes into a topic is what comes out.

use std::{collections::HashMap, fs, path::Path};

use super::*;

fn header(name: &str, value: Option<&[u8]>) -> (String, Option<Vec<u8>>) {
    (name.into(), value.map(Vec::from))
}

fn awkward_records() -> Vec<Record> {
    let headers =
        vec![header("h", Some(b"1")), header("h", Some(b"2")), header("b", Some(b"\xFF\0")), header("n", None)];
    vec![
        Record::keyed("k", "x"),
        Record { value: None, ..Record::keyed("k", "") },
        Record::keyed("k", ""),
        Record::keyed("", "an empty key"),
        Record::new("no key"),
        Record::keyed(*b"\xFF\0\x01", *b"\xFE\0"),
        Record::keyed("a\0b", "a NUL in the key"),
        Record { headers: headers.clone(), ..Record::new("") },
        Record { headers, ..Record::new("headers") },
        Record { headers: vec![header("empty", Some(b""))], ..Record::default() },
    ]
}

async fn check_copied(job: &Job, expected: &[Record]) {
    let unplaced = |record| Record { partition: None, timestamp: None, ..record };
    let copied = job.kafka.wait_for(&job.output, expected.len()).await;
    assert_eq!(copied.into_iter().map(unplaced).collect::<Vec<_>>(), expected);
    job.wait_for_commit(expected.len()).await;
}

#[tokio::test]
async fn keys_tombstones_and_headers_are_copied() {
    let job = Job::new(1).await;
    job.kafka.produce(&job.input, awkward_records()).await;
    let _millrace = job.start(Flow::default());
    check_copied(&job, &awkward_records()).await;
}

#[tokio::test]
async fn keys_tombstones_and_headers_survive_the_disk() {
    let job = Job::new(1).await;
    job.kafka.produce(&job.input, awkward_records()).await;
    let away = format!("properties: {{bootstrap.servers: '127.0.0.1:{}'}}", free_port());
    let mut millrace = job.start(Flow { publish: &away, ..Flow::default() });
    job.wait_for_commit(awkward_records().len()).await;
    millrace.kill();
    millrace.write_flow(&job.text(Flow::default()));
    millrace.start();
    check_copied(&job, &awkward_records()).await;
}

#[tokio::test]
async fn a_message_is_described_by_attributes() {
    let job = Job::new(2).await;
    let headers = vec![header("h", Some(b"1")), header("h", Some(b"2"))];
    let record = Record { headers, partition: Some(1), timestamp: Some(1234), ..Record::keyed("k", "x") };
    job.kafka.produce(&job.input, [record.clone(), record]).await;
    let publish = "drop_consumed_headers: true, headers: {from: '${kafka.topic}'}, \
        key: '${kafka.key} ${kafka.partition} ${kafka.timestamp} ${kafka.header.h} ${kafka.offset}'";
    let _millrace = job.start(Flow { publish, ..Flow::default() });
    let copied = job.kafka.wait_for(&job.output, 2).await;
    assert_eq!(copied.iter().map(Record::key_text).collect::<BTreeSet<_>>(), ["k 1 1234 2 0", "k 1 1234 2 1"].into());
    assert_eq!(copied[0].headers, [header("from", Some(job.input.as_bytes()))]);
}

#[tokio::test]
async fn every_compression_is_read_and_written() {
    let check = async |(code, name): (u8, &str)| {
        let job = Job::new(1).await;
        let records = vec![Record::new("compressible ".repeat(100)); 20];
        job.kafka.produce_with(&job.input, &[("compression.type", name)], records.clone()).await;
        let _millrace = job.start(Flow { publish: &format!("compression: {name}"), ..Flow::default() });
        check_copied(&job, &records).await;
        for topic in [&job.input, &job.output] {
            // Clients hide the codec. It is in the attributes of the first batch in the broker's log.
            let segment = Path::new(&job.kafka.ca.ca).with_file_name(format!("log/{topic}-0/{:020}.log", 0));
            assert_eq!(fs::read(segment).unwrap()[22] & 7, code, "{name} in {topic}");
        }
    };
    futures::future::join_all((1..).zip(["gzip", "snappy", "lz4", "zstd"]).map(check)).await;
}

/// Copies numbers padded to `sizes`, of which those of `too_large` bytes must fail with `cause`.
async fn check_oversize(topic_limit: &str, sizes: &[usize], too_large: usize, cause: &[&str]) {
    let job = Job { input: Kafka::unique("large"), output: Kafka::unique("limited"), ..Job::new(1).await };
    job.kafka.create_topic(&job.input, 1, &[("max.message.bytes", "5000000")]).await;
    job.kafka.create_topic(&job.output, 1, &[("max.message.bytes", topic_limit)]).await;
    let records = sizes.iter().enumerate().map(|(at, size)| Record::new(format!("{at:4}{}", " ".repeat(size - 4))));
    job.kafka.produce_with(&job.input, &[("message.max.bytes", "5000000")], records).await;

    let mut millrace = job.start(Flow::default());
    let small: Vec<_> = (0..sizes.len()).filter(|at| sizes[*at] != too_large).collect();
    job.kafka.wait_for(&job.output, small.len()).await;
    millrace.wait_for_log("dead letters").await;
    millrace.stop().await;
    assert_eq!(millrace.run_until_idle("500ms").await, 3);
    let mut copied: Vec<_> = job.kafka.read(&job.output).await.iter().map(number).collect();
    copied.sort_unstable();
    assert_eq!(copied, small);
    for text in cause.iter().chain(&["1 FlowFile "]) {
        assert!(millrace.log().contains(text), "{text}");
    }
}

#[tokio::test]
async fn a_message_over_the_clients_limit_fails_alone() {
    check_oversize("5000000", &[1000, 2_000_000, 1000], 2_000_000, &["2.0 MB exceeds message.max.bytes (1.0 MB)"])
        .await;
}

#[tokio::test]
async fn a_message_over_the_topics_limit_fails_alone() {
    // The small ones are too much for one batch as well.
    let sizes = [vec![1000; 150], vec![50_000], vec![1000; 150]].concat();
    check_oversize("20000", &sizes, 50_000, &["it has 50.0 kB", "max.message.bytes (20.0 kB)"]).await;
}

#[tokio::test]
async fn once_a_topics_limit_is_known_batches_fit_it_and_keep_their_order() {
    let job = Job { output: Kafka::unique("limited"), ..Job::new(1).await };
    job.kafka.create_topic(&job.output, 1, &[("max.message.bytes", "5000")]).await;
    let too_large = || Record::new([0; 6000]);
    job.kafka.produce(&job.input, [too_large()]).await;
    let millrace = job.start(Flow::default());
    millrace.wait_for_log("dead letters").await;
    let numbered = |numbers: Range<usize>| numbers.map(|number| Record::new(format!("{number:100}")));
    job.kafka.produce(&job.input, numbered(0..2500).chain([too_large()]).chain(numbered(2500..5000))).await;
    job.check_once_in_order(0..5000).await;
}

#[tokio::test]
async fn messages_without_a_key_spread_over_the_partitions() {
    let job = Job::new(6).await;
    let _millrace = job.start(Flow::default());
    // Messages that leave together share a partition, which is picked at random, so it takes some rounds.
    for sent in (1..=60).map(|round| round * 100) {
        job.kafka.produce(&job.input, (sent - 100..sent).map(|number| Record::new(number.to_string()))).await;
        let copied = job.kafka.wait_for(&job.output, sent).await;
        assert!(copied.iter().all(|record| record.key.is_none()));
        assert!(copied.iter().map(number).collect::<BTreeSet<_>>().into_iter().eq(0..sent));
        if copied.iter().map(|record| record.partition).collect::<BTreeSet<_>>().len() >= 4 {
            return;
        }
    }
    panic!("the messages keep to three partitions or fewer");
}

#[tokio::test]
async fn a_key_goes_where_a_java_producer_puts_it() {
    let job = Job::new(12).await;
    let keys = (1..=100).map(|number| format!("bus-{number}")).chain([String::new()]);
    let arguments = format!("--topic {} --property parse.key=true", job.input);
    job.tool("ConsoleProducer", &arguments, keys.map(|key| key + "\tx\n").collect()).await;
    let _millrace = job.start(Flow::default());
    let places = async |topic| -> HashMap<_, _> {
        job.kafka.wait_for(topic, 101).await.into_iter().map(|record| (record.key, record.partition)).collect()
    };
    let by_java = places(&job.input).await;
    assert_eq!(by_java.len(), 101);
    assert_eq!(places(&job.output).await, by_java);
}
