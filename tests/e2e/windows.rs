//! `TimeWindow` and the event-time clock, on the real binary.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use millrace_tests::*;
use rdkafka::{
    ClientConfig,
    mocking::MockCluster,
    producer::{BaseProducer, BaseRecord, Producer},
};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    kafka::AT_ONCE,
    one_step::{self, input},
};

/// Reads `{"bus", "t"}` records, and writes `BUS START COUNT` for a window and `late T` for the rest.
fn flow(brokers: &str, input: &str, output: &str, window: &str) -> String {
    format!(
        "version: 1
name: windows-{input}
services:
  kafka: {{type: Kafka, brokers: '{brokers}'}}
processors:
  consume: {{type: ConsumeKafka, topics: [{input}], routes: {{success: read}}}}
  read: {{type: EvaluateJsonPath, all: true, routes: {{matched: window, unmatched: end}}}}
  window: {{type: TimeWindow, key: '${{bus}}', time: '${{t}}', {window}, routes: {{window: sum-up, late: regret}}}}
  sum-up: {{type: ApplyTemplate, template: '{{{{bus}}}} {{{{[window.start]}}}} {{{{[window.count]}}}}', routes: {{success: out}}}}
  regret: {{type: ApplyTemplate, template: 'late {{{{t}}}}', routes: {{success: out}}}}
  out: {output}
"
    )
}

fn fix(bus: impl ToString, second: impl Into<Value>, partition: i32) -> Record {
    let value = json!({"bus": bus.to_string(), "t": second.into()});
    Record { partition: Some(partition), ..Record::keyed(bus.to_string(), value.to_string()) }
}

fn window(bus: impl ToString, start: i64, count: usize) -> String {
    format!("{} {} {count}", bus.to_string(), Timestamp::from_second(start).unwrap())
}

struct Job {
    kafka: &'static Kafka,
    input: String,
    output: String,
    millrace: Millrace,
}

impl Job {
    async fn new(partitions: i32, window: &str) -> Self {
        let kafka = Kafka::shared().await;
        let (input, output) = tokio::join!(kafka.topic(partitions), kafka.topic(1));
        let job = Self { kafka, input, output, millrace: Millrace::new("") };
        job.millrace.write_flow(&job.text(window));
        job
    }

    fn text(&self, window: &str) -> String {
        flow(&self.kafka.plaintext, &self.input, &format!("{{type: PublishKafka, topic: {}}}", self.output), window)
    }

    async fn produce(&self, records: impl IntoIterator<Item = Record>) {
        self.kafka.produce_with(&self.input, AT_ONCE, records).await;
    }

    async fn wait_for_commit(&self, count: usize) {
        let group = format!("millrace.windows-{}.consume", self.input);
        eventually("a commit", async || self.kafka.committed(&group, &self.input).await == count).await;
    }

    /// In any order. Each window must have its bus as its Kafka key.
    async fn expect(&self, expected: impl IntoIterator<Item = String>) {
        let mut expected = Vec::from_iter(expected);
        let records = self.kafka.wait_for(&self.output, expected.len()).await;
        let windows = records.iter().filter(|record| !record.text().starts_with("late"));
        windows.for_each(|record| assert_eq!(record.text().split(' ').next(), Some(record.key_text())));
        let mut seen = Vec::from_iter(records.iter().map(Record::text));
        seen.sort_unstable();
        expected.sort_unstable();
        assert_eq!(seen, expected);
    }
}

#[tokio::test]
async fn a_partition_that_is_never_written_holds_a_window_until_the_idle_timeout() {
    let mut job = Job::new(2, "size: 10s, grace: 0s, idle_timeout: 1s").await;
    job.produce([fix("a", 1, 0), fix("a", 25, 0)]).await;
    job.millrace.start();
    job.expect([window("a", 0, 1)]).await;
}

#[tokio::test]
async fn late_data_and_the_future_are_routed_aside() {
    for settings in ["size: 10s, grace: 0s", "size: 10s"] {
        let mut job = Job::new(1, settings).await;
        job.produce([fix("a", 1, 0), fix("a", "2099-01-01T00:00:00Z", 0), fix("a", 25, 0), fix("a", 2, 0)]).await;
        assert_eq!(job.millrace.run_until_idle("500ms").await, 3);
        assert!(job.millrace.log().contains("more than a day in the future"));
        job.produce([fix("a", 26, 0), fix("a", 45, 0)]).await;
        job.millrace.run_until_idle("500ms").await;
        job.expect([window("a", 0, 1), "late 2".into(), window("a", 20, 2)]).await;
    }
}

#[tokio::test]
async fn a_partition_that_is_read_later_is_not_late() {
    let mut job = Job::new(4, "size: 100s, grace: 0s, idle_timeout: 100ms").await;
    let per_second = [40, 1, 8];
    for (partition, rate) in (0..).zip(per_second) {
        job.produce((0..1000 * rate).map(|at| fix(partition, at / rate, partition))).await;
    }
    job.millrace.start();
    let windows = |(bus, rate): (u8, i32)| (0..10).map(move |turn| window(bus, turn * 100, rate as usize * 100));
    job.expect((0..).zip(per_second).flat_map(windows)).await;
}

#[tokio::test]
async fn a_kill_in_mid_window_and_downtime_lose_nothing_and_count_nothing_twice() {
    let mut job = Job::new(2, "size: 2s, grace: 0s, idle_timeout: 3s").await;
    let start = Timestamp::now().as_second() / 2 * 2 - 60;
    let fixes = |second| (0..200).map(move |at| fix(at % 2, start + second, at % 2));
    job.millrace.start();
    job.produce(fixes(0)).await;
    job.wait_for_commit(200).await;
    job.produce(fixes(1)).await;
    job.millrace.kill();
    job.produce((1..10).flat_map(fixes)).await;
    // Long enough to close the first window, if downtime counted.
    sleep(Duration::from_secs(6)).await;
    job.millrace.start();
    let windows = |bus| (0..5).map(move |turn| window(bus, start + turn * 2, if turn == 0 { 300 } else { 200 }));
    job.expect((0..2).flat_map(windows)).await;
}

#[tokio::test]
async fn a_change_of_size_loses_nothing() {
    let mut job = Job::new(1, "size: 1h, keep: all").await;
    job.produce([fix("a", 1, 0), fix("a", 2, 0)]).await;
    job.millrace.start();
    job.wait_for_commit(2).await;
    job.millrace.write_flow(&job.text("size: 10m, idle_timeout: 100ms"));
    job.millrace.signal("HUP");
    job.millrace.wait_for_log("reloaded").await;
    job.produce([fix("a", 3, 0), fix("a", 7300, 0)]).await;
    job.expect([window("a", 0, 2), window("a", 0, 1)]).await;
}

/// The shared broker cannot be taken away from the other tests, so this one has librdkafka's.
#[tokio::test]
async fn no_window_closes_while_the_broker_is_away() {
    let (cluster, sink) = (MockCluster::new(1).unwrap(), MockServer::start(async |_| "").await);
    cluster.create_topic("fixes", 2, 1).unwrap();
    let brokers = cluster.bootstrap_servers();
    let producer: BaseProducer = ClientConfig::new().set("bootstrap.servers", &brokers).create().unwrap();
    let produce = |second: i64| {
        let value = fix("a", second, 0);
        let record = BaseRecord::to("fixes").partition(0).key("a").payload(value.text());
        producer.send(record).unwrap();
        producer.flush(Duration::from_secs(30)).unwrap();
    };
    let post = format!("{{type: InvokeHTTP, method: POST, url: '{}', routes: {{response: end}}}}", sink.url());
    let mut millrace = Millrace::new(&flow(&brokers, "fixes", &post, "size: 4s, grace: 0s, idle_timeout: 1s"));
    millrace.start();
    produce(0);
    produce(4);
    sink.wait_for(1).await;
    cluster.broker_down(1).unwrap();
    // Long enough to close the second window, if the outage counted.
    let away = Instant::now();
    millrace.wait_for_log("Kafka:").await;
    sleep(Duration::from_secs(6).saturating_sub(away.elapsed())).await;
    cluster.broker_up(1).unwrap();
    produce(5);
    assert_eq!(sink.wait_for(2).await[1].text(), window("a", 4, 2));
}

#[tokio::test]
async fn a_consumer_keeps_its_group_when_renamed_and_commits_when_run_once() {
    let job = Job::new(1, "size: 1s").await;
    let (kafka, Job { input, output, .. }) = (job.kafka, &job);
    let served = Served::with_flow(&format!(
        "version: 1
name: windows-{input}
services:
  kafka: {{type: Kafka, brokers: '{}'}}
processors:
  consume: {{type: ConsumeKafka, topics: [{input}], routes: {{success: publish}}}}
  publish: {{type: PublishKafka, topic: {output}}}
",
        kafka.plaintext
    ))
    .await;
    let path = format!("/api/flows/windows-{input}");
    let control = async |action: &str| {
        served.api.post(&format!("{path}/control"), json!({"action": action, "names": ["read"]})).await;
    };
    let copy = async |number: usize| job.produce([Record::new(number.to_string())]).await;
    copy(0).await;
    job.wait_for_commit(1).await;
    served.api.patch(&path, json!({"edits": [{"op": "rename", "name": "consume", "to": "read"}]})).await;
    copy(1).await;
    job.wait_for_commit(2).await;

    control("stop").await;
    let (config, group) = (kafka.client_config(), format!("millrace.windows-{input}.consume"));
    let client: rdkafka::consumer::BaseConsumer = config.create().unwrap();
    let is_empty = async || {
        let list = rdkafka::consumer::Consumer::fetch_group_list(&client, Some(&group), Duration::from_secs(30));
        list.unwrap().groups().iter().all(|group| group.state() == "Empty")
    };
    // A member that merely vanished would stay for its session of 10 s.
    eventually_within(Duration::from_secs(8), "the consumer to leave", is_empty).await;
    copy(2).await;
    control("once").await;
    job.wait_for_commit(3).await;
    assert_eq!(Vec::from_iter(kafka.wait_for(output, 3).await.iter().map(Record::text)), ["0", "1", "2"]);
}

/// In milliseconds, with its key and its position in the input.
type Fix = (i64, u8, usize);

/// By end, key and start.
type Windows = BTreeMap<(i64, u8, i64), Vec<Fix>>;

/// Also gives the positions of those that are late.
fn model(fixes: &[Fix], size: i64, every: Option<i64>, grace: i64) -> (Windows, Vec<usize>) {
    let (mut windows, mut late, mut clock) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), i64::MIN);
    for &fix @ (time, key, position) in fixes {
        clock = clock.max(time - grace);
        let Some(every) = every else {
            let touches = |&(end, own, start): &_, _: &mut _| own == key && start < time + size && time < end;
            let mut members = Vec::from_iter(windows.extract_if(.., touches).flat_map(|(_, members)| members));
            members.push(fix);
            let times = members.iter().map(|member| member.0);
            windows.insert((times.clone().max().unwrap() + size, key, times.min().unwrap()), members);
            continue;
        };
        let starts = (0..=time / every).rev().map(|turn| turn * every);
        let open = Vec::from_iter(starts.take_while(|start| start + size > time.max(clock)));
        open.iter().for_each(|&start| windows.entry((start + size, key, start)).or_default().push(fix));
        late.extend(open.is_empty().then_some(position));
    }
    (windows, late)
}

#[tokio::test]
async fn windows_agree_with_a_plain_model() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (size, grace, keep) = (random.i64(2..9) * 500, random.i64(0..4) * 500, seed as usize % 2);
        let every = [Some(size), Some(size / 3), None][seed as usize % 3];
        // The model's sessions have no late data.
        let jitter = if every.is_some() { 4000 } else { grace };
        let fix = |at: usize| (100_000 + at as i64 * 300 + random.i64(0..=jitter), random.u8(..5), at);
        let fixes = Vec::from_iter((0..400).map(fix));
        let shape = every.map_or(format!("gap: {size}ms"), |every| format!("size: {size}ms, every: {every}ms"));
        let step = one_step::step(&format!(
            "type: TimeWindow, {shape}, grace: {grace}ms, keep: {}, key: '${{k}}', time: '${{t}}', measure: {{n: '${{n}}'}}",
            ["last", "first"][keep]
        ));
        let text = |time| Timestamp::from_millisecond(time).unwrap().to_string();
        let line = |&(time, key, at): &Fix| {
            input(&at.to_string(), &[("t", &text(time)), ("k", &key.to_string()), ("n", &at.to_string())])
        };
        let sent = one_step::try_step(&step, fixes.iter().map(line)).await;
        let (windows, late): (Vec<_>, Vec<_>) = sent.iter().partition(|sent| sent.relationship == "window");
        assert!(windows.is_sorted_by_key(|sent| sent.attribute("window.end").parse::<Timestamp>().unwrap()));

        let (expected, expected_late) = model(&fixes, size, every, grace);
        let describe = |((end, key, start), members): (_, Vec<Fix>)| {
            let kept = [members.iter().max(), members.iter().min()][keep].unwrap().2;
            let sum: usize = members.iter().map(|member| member.2).sum();
            format!("{} {} {key} {} {sum} {kept}", text(start), text(end), members.len())
        };
        let names = ["window.start", "window.end", "window.key", "window.count", "window.n.sum", "n"];
        let mut seen = Vec::from_iter(windows.iter().map(|sent| names.map(|name| sent.attribute(name)).join(" ")));
        let mut expected = Vec::from_iter(expected.into_iter().map(describe));
        [&mut seen, &mut expected].into_iter().for_each(|all| all.sort());
        assert_eq!(seen, expected, "seed {seed}");
        assert_eq!(Vec::from_iter(late.iter().map(|sent| sent.text().parse::<usize>().unwrap())), expected_late);
    }
}
