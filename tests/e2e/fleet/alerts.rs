//! Who is told of what.

use super::*;

#[tokio::test]
async fn each_recent_excursion_of_a_truck_is_told_once_in_each_place() {
    let Some(mut job) = Job::in_vancouver(1).await else { return };
    let smtp = job.start_mail().await;
    job.millrace.start();
    job.produce([
        job.stay("old", OUTSIDE, -7200..=-7000),
        job.stay("00420", INSIDE, 0..=20),
        job.stay("00420", OUTSIDE, 30..=300),
        job.stay("00420", INSIDE, 310..=320),
        job.stay("00420", OUTSIDE, 330..=400),
        job.stay("brief", OUTSIDE, 0..=50),
        job.stay("brief", INSIDE, 60..=100),
        job.stay("lost", INSIDE, 0..=10),
        job.stay("lost", [0.0, 0.0], 20..=200),
        job.stay("car", OUTSIDE, 0..=300),
    ])
    .await;

    let [alerts, latest] = job.finish().await;
    let expected = [("old", -7200), ("00420", 30), ("00420", 330)].map(|(id, since)| (id.into(), job.time(since)));
    assert_eq!(keys_with("since", &alerts), expected);
    let cause = fix("00420", OUTSIDE, &job.time(90));
    assert_eq!(alerts[1].text(), cause.replace('}', &format!(r#","event":"away","since":"{}"}}"#, job.time(30))));
    assert!(latest.iter().all(|record| record.key_text() != "car"));
    job.assert_told(&smtp, &["00420", "00420"]).await;
    assert!(smtp.messages()[0].text.as_ref().unwrap().contains("49.260000, -123.022000"));
    job.millrace.stop().await;
}

#[tokio::test]
async fn mail_that_waited_for_a_dead_server_is_sent_when_it_is_back() {
    let Some(mut job) = Job::in_vancouver(1).await else { return };
    job.millrace.start();
    job.produce([job.stay("a", OUTSIDE, 0..=60), job.stay("b", OUTSIDE, 10..=70)]).await;
    let [alerts, _] = job.finish().await;
    assert_eq!(alerts.len(), 2);
    job.slack.wait_for(3).await;
    job.millrace.stop().await;

    let smtp = job.start_mail().await;
    job.millrace.start();
    job.assert_told(&smtp, &["a", "b"]).await;
    job.millrace.stop().await;
}

#[tokio::test]
async fn more_waiting_mail_than_a_usual_queue_holds_stalls_nothing() {
    // Enough to fill the queue before the one to `mail`, too.
    const TRUCKS: usize = 25_000;
    let Some(mut job) = Job::in_vancouver(1).await else { return };
    let ends = |number: usize| [0..=0, 60..=60].map(|seconds| job.stay(&number.to_string(), OUTSIDE, seconds));
    job.produce((0..TRUCKS).flat_map(ends)).await;
    job.millrace.start();
    eventually("every alert in Kafka", async || job.kafka.count(ALERTS).await == Some(TRUCKS)).await;
    job.slack.wait_for(1).await;
    job.millrace.stop().await;
}
