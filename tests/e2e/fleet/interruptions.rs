//! Crashes, downtime and edits.

use std::fs;

use serde_json::{Value, json};

use super::*;

#[tokio::test]
async fn a_crash_in_mid_excursion_and_mid_window_loses_and_repeats_nothing() {
    let Some(mut job) = Job::in_vancouver(2).await else { return };
    let smtp = job.start_mail().await;
    job.millrace.start();
    job.produce([job.stay("out", OUTSIDE, 0..=0), job.stay("parked", INSIDE, 0..=0)]).await;
    job.wait_until_read().await;
    // Too soon for a checkpoint, most likely.
    job.produce([job.stay("out", OUTSIDE, 10..=10)]).await;
    job.millrace.kill();

    job.produce([job.stay("out", OUTSIDE, 20..=610)]).await;
    job.millrace.start();
    let [alerts, latest] = job.finish().await;
    assert_eq!(keys_with("since", &alerts), [("out".into(), job.time(0))]);
    let mut windows = keys_with("timestamp", &latest);
    windows.sort();
    let last_fixes = (20..600).step_by(30).chain([610]).map(|second| ("out".to_owned(), job.time(second)));
    assert_eq!(windows, last_fixes.chain([("parked".into(), job.time(0))]).collect::<Vec<_>>());
    job.assert_told(&smtp, &["out"]).await;
    job.millrace.stop().await;
}

#[tokio::test]
async fn a_changed_fence_file_keeps_an_excursion_going() {
    let (folder, yard) = (tempfile::tempdir().unwrap(), [-122.9, 49.26]);
    let boundary = folder.path().join("fences.geojson");
    fs::copy(repository("flows/fleet/city.geojson"), &boundary).unwrap();
    let mut job = Job::new(&boundary, 1).await;
    job.millrace.start();
    job.produce([job.stay("out", OUTSIDE, 0..=30), job.stay("in-the-yard", yard, 0..=30)]).await;
    job.wait_until_read().await;

    let city: Value = serde_json::from_slice(&fs::read(&boundary).unwrap()).unwrap();
    let circle =
        json!({"type": "Feature", "properties": {"radius": 50}, "geometry": {"type": "Point", "coordinates": yard}});
    fs::write(&boundary, json!({"type": "FeatureCollection", "features": [circle, city]}).to_string()).unwrap();
    job.millrace.wait_for_log("reloaded").await;
    job.produce([job.stay("out", OUTSIDE, 40..=60), job.stay("in-the-yard", yard, 40..=60)]).await;
    let [alerts, _] = job.finish().await;
    assert_eq!(keys_with("since", &alerts), [("out".into(), job.time(0))]);
    job.millrace.stop().await;
}

const SILENCE: &str = r##"
version: 1
parameters: {brokers: "", fixes: "", events: ""}
services:
  kafka: {type: Kafka, brokers: "#{brokers}"}
processors:
  fixes: {type: ConsumeKafka, topics: ["#{fixes}"], group: "#{fixes}", routes: {success: fields}}
  fields: {type: EvaluateJsonPath, all: true, routes: {matched: track, unmatched: end}}
  track:
    type: TrackGeofences
    fences: POLYGON ((0 0, 1 0, 1 1, 0 0))
    id: ${vehicle_id}
    longitude: ${longitude}
    latitude: ${latitude}
    time: ${timestamp}
    silent: 2m
    routes: {silent: publish, late: publish, others: end}
  publish: {type: PublishKafka, topic: "#{events}", key: "${geofence.event} ${vehicle_id}"}
"##;

#[tokio::test]
async fn ten_minutes_of_downtime_make_no_vehicle_silent_and_no_fix_late() {
    let kafka = Kafka::shared().await;
    let (fixes, events) = (kafka.topic(3).await, kafka.topic(1).await);
    let mut millrace =
        Millrace::new(SILENCE).param("brokers", &kafka.plaintext).param("fixes", &fixes).param("events", &events);
    let origin = Timestamp::now().as_second() - 700;
    let report = |id: &str, second: i64, partition: i64| {
        // Long messages make the first partition take many fetches, while the others take one.
        let padding = if partition == 0 { " ".repeat(10_000) } else { String::new() };
        let record = Record::new(fix(id, INSIDE, &(origin + second).to_string()) + &padding);
        Record { partition: Some(partition as i32), key: (id != "spread").then(|| id.into()), ..record }
    };
    let round = |second: i64| {
        let stopping = [("stops", 300), (LAST_TRUCK, 450)].into_iter().filter(move |(_, until)| second <= *until);
        let steady = [report("slow", second, 0), report("quick", second, 1), report("spread", second, second % 3)];
        steady.into_iter().chain(stopping.map(move |(id, _)| report(id, second, 2)))
    };

    kafka.produce(&fixes, (0..10).flat_map(round)).await;
    millrace.start();
    eventually("the first fixes to be read", async || kafka.committed(&fixes, &fixes).await == 50).await;
    millrace.kill();
    kafka.produce(&fixes, (10..610).flat_map(round)).await;
    millrace.start();

    let expected =
        [("silent stops", 300), ("silent last", 450)].map(|(key, at)| (key.into(), (origin + at).to_string()));
    assert_eq!(keys_with("timestamp", &kafka.wait_for(&events, 2).await), expected);
    millrace.stop().await;
}
