//! Queues, dead letters, taps, history and figures.

use millrace_tests::{Api, eventually};
use serde_json::{Value, json};

use super::relay::{FLOW, Relay, column, set};

/// Reads server-sent events until one's data passes the test.
async fn event_where(stream: &mut reqwest::Response, holds: impl Fn(&Value) -> bool) -> Value {
    let mut text = String::new();
    eventually("an event", async || {
        text += std::str::from_utf8(&stream.chunk().await.unwrap().expect("the stream goes on")).unwrap();
        text.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()).find(&holds)
    })
    .await
}

async fn open(api: &Api, path: &str) -> reqwest::Response {
    api.request("GET", path).send().await.unwrap().error_for_status().unwrap()
}

#[tokio::test]
async fn what_is_queued_can_be_listed_read_deleted_and_run_one_at_a_time() {
    let mut relay = Relay::start().await;
    relay.control("stop", "send").await;
    let orders: Vec<_> = (0..7).map(|id| format!(r#"{{"id":{id},"price":12345678.10}}"#)).collect();
    for order in &orders {
        relay.post(order.clone()).await;
    }
    let queue = relay.queue("connection", "send", 7).await;
    let first = relay.api().get(&format!("{queue}?limit=4")).await;
    let second = relay.api().get(&format!("{queue}?after={}", first["next"].as_str().unwrap())).await;
    assert_eq!([column(&first["items"], "/file/excerpt"), column(&second["items"], "/file/excerpt")].concat(), orders);
    assert_eq!(second["next"], Value::Null);

    let file = format!("/api/flowfiles/{}", column(&second["items"], "/file/handle")[0]);
    assert_eq!(open(relay.api(), &format!("{file}/content?limit=7")).await.text().await.unwrap(), r#"{"id":4"#);
    let download =
        format!("/{}", relay.api().post(&format!("{file}/download"), Value::Null).await["url"].as_str().unwrap());
    let saved = open(&relay.api().anonymous(), &download).await;
    assert!(saved.headers()["content-disposition"].to_str().unwrap().starts_with("attachment;"));
    assert_eq!(saved.text().await.unwrap(), orders[4]);
    assert_eq!(relay.api().anonymous().call("GET", &download, Value::Null).await.0, 404, "it works once");

    let positions = json!({"select": "positions", "positions": column(&first["items"], "/position")[1..]});
    assert_eq!(relay.api().post(&format!("{queue}/delete"), json!({"files": positions})).await["count"], 3);
    relay.served.millrace.kill();
    relay.served.resume().await;
    relay.control("once", "send").await;
    relay.queue("connection", "send", 3).await;
    assert_eq!(relay.sink.count(), 1);
    relay.control("start", "send").await;
    let mut sent: Vec<_> = relay.sink.wait_for(4).await.iter().map(|request| request.text()).collect();
    sent.sort();
    assert_eq!(sent, [0, 4, 5, 6].map(|id| orders[id].clone()));
}

#[tokio::test]
async fn dead_letters_are_grouped_by_cause_and_retried_after_a_fix() {
    let relay = Relay::start().await;
    relay.edit(json!([set("read", "max_input", "20B")])).await;
    for body in [r#"{"id":1,"note":"rather long"}"#, "not JSON", r#"{"id":2,"note":"longer than that"}"#] {
        relay.post(body).await;
    }
    let queue = relay.queue("dead_letters", "read", 3).await;
    let causes = relay.api().get(&format!("{FLOW}/dead-letters")).await["causes"].clone();
    assert_eq!((&causes[0]["count"], &causes[1]["count"]), (&json!(2), &json!(1)), "{causes}");
    assert!(column(&causes, "/example")[0].contains("max_input"));

    relay.edit(json!([set("read", "max_input", "1MB")])).await;
    let by_cause = |position: usize| json!({"files": {"select": "cause", "pattern": causes[position]["pattern"]}});
    assert_eq!(relay.api().post(&format!("{queue}/move"), by_cause(0)).await["count"], 2);
    relay.sink.wait_for(2).await;
    assert_eq!(relay.api().post(&format!("{queue}/delete"), by_cause(1)).await["count"], 1);
    assert_eq!(relay.api().get(&format!("{FLOW}/dead-letters")).await["total"], 0);
    let audit = relay.api().get("/api/audit").await;
    assert_eq!(column(&audit["entries"], "/action")[..3], ["delete FlowFiles", "move FlowFiles", "edit flow"]);
}

#[tokio::test]
async fn a_trail_shows_what_each_step_changed_and_replays_from_any() {
    let mut relay = Relay::start().await;
    for id in ["00420", "00421"] {
        relay.post(format!(r#"{{"id":"{id}"}}"#)).await;
    }
    relay.sink.wait_for(2).await;
    relay.served.restart().await;
    let found = relay.api().get(&format!("{FLOW}/history?attribute=id&value=00420&processor=read")).await;
    let [event] = column(&found["events"], "/id")[..] else { panic!("{found}") };
    let trail = relay.api().get(&format!("{FLOW}/history/{event}/trail")).await["events"].clone();
    assert_eq!(column(&trail, "/processor"), ["listen", "read", "send"]);
    let (input, output) = (&trail[1]["inputs"][0], &trail[1]["outputs"][0]["file"]);
    assert_eq!((&input["attributes"]["id"], &output["attributes"]["id"]), (&Value::Null, &json!("00420")));

    relay.api().post(&format!("{FLOW}/replay"), json!({"handle": input["handle"], "to": "read"})).await;
    assert_eq!(relay.sink.wait_for(3).await[2].text(), r#"{"id":"00420"}"#);
}

#[tokio::test]
async fn taps_and_figures_are_pushed_until_the_caller_is_removed() {
    let relay = Relay::start().await;
    let editor = relay.api().add_user("someone", "editor").await;
    let mut tap = open(&editor, &format!("{FLOW}/tap?from=read&relationships=matched")).await;
    let mut events = open(&editor, &format!("{FLOW}/events")).await;
    relay.post(r#"{"id":18446744073709551617}"#).await;
    assert_eq!(event_where(&mut tap, |_| true).await["file"]["attributes"]["id"], "18446744073709551617");
    let status = event_where(&mut events, |status| status["processors"]["send"]["taken"]["total"] == 1).await;
    assert_eq!(status["processors"]["read"]["sent"]["matched"]["total"], 1);
    let generation = relay.control("stop", "send").await["generation"].clone();
    event_where(&mut events, |status| status["generation"] == generation).await;

    relay.post(r#"{"id":2}"#).await;
    relay.queue("connection", "send", 1).await;
    let metrics = relay.api().get("/metrics").await;
    for line in [
        r#"millrace_flowfiles_sent_total{flow="relay",processor="read",relationship="matched"} 2"#,
        r#"millrace_queued_flowfiles{flow="relay",from="read",to="send"} 1"#,
        r#"millrace_processor_state{flow="relay",processor="send",state="stopped"} 1"#,
    ] {
        assert!(metrics.as_str().unwrap().lines().any(|given| given == line), "{line} is not in\n{metrics}");
    }
    assert_eq!(relay.api().anonymous().get("/readyz").await, "ok\n");

    relay.api().delete("/api/users/someone").await;
    eventually("the stream to end", async || events.chunk().await.unwrap().is_none()).await;
}

#[tokio::test]
async fn a_secret_in_content_is_masked_wherever_the_content_is_cut() {
    let relay = Relay::start().await;
    relay.edit(json!([{"op": "set", "path": ["parameters", "token"], "value": {"secret": true}}])).await;
    relay.api().put(&format!("{FLOW}/parameters/token"), json!({"value": "planted-4711"})).await;
    relay.control("stop", "read").await;
    let filler = "x".repeat(2 << 20);
    relay.post(format!("a planted-4711 {filler} planted-4711")).await;
    let page = relay.api().get(&relay.queue("connection", "read", 1).await).await;
    assert!(!page.to_string().contains("planted"));
    let content = format!("/api/flowfiles/{}/content", column(&page["items"], "/file/handle")[0]);
    assert_eq!(relay.api().get(&format!("{content}?limit=6")).await, "a ****");
    assert!(relay.api().get(&content).await == format!("a ******** {filler} ********"));
}
