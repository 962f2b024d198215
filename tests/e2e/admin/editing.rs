//! Changing a flow through the API while it runs.

use std::fs;

use millrace_tests::{MockServer, Served, eventually, free_port};
use serde_json::{Value, json};
use tokio::net::TcpStream;

use super::relay::{self, FLOW, Relay, column, set};

#[tokio::test]
async fn a_new_source_waits_to_be_started_and_keeps_its_state_across_a_kill() {
    let (mut served, port) = (Served::empty().await, free_port());
    let is_open = async || TcpStream::connect(("127.0.0.1", port)).await.is_ok();
    let state = |flow: Value| flow["processors"]["listen"]["state"].clone();
    served.api.post("/api/flows", json!({"name": "relay"})).await;
    let settings = json!({"listen": format!("127.0.0.1:{port}"), "path": "/in"});
    let add = json!({"op": "add", "name": "listen", "type": "ListenHTTP", "settings": settings});
    let half_built = served.api.patch(FLOW, json!({"edits": [add]})).await["flow"].clone();
    assert!(column(&half_built["problems"], "/message")[0].contains("`success` is not routed"));
    assert_eq!(state(half_built), "invalid");

    let end = json!({"op": "connect", "from": "listen", "relationships": ["success"], "to": "end"});
    assert_eq!(state(served.api.patch(FLOW, json!({"edits": [end]})).await["flow"].clone()), "stopped");
    for (action, expected, opens) in
        [("stop", "stopped", false), ("start", "running", true), ("stop", "stopped", false)]
    {
        assert_eq!(state(served.api.post(&format!("{FLOW}/control"), json!({"action": action})).await), expected);
        eventually("the port to follow", async || is_open().await == opens).await;
        served.millrace.kill();
        served.resume().await;
        assert_eq!(state(served.api.get(FLOW).await), expected);
        eventually("the port to be as it was", async || is_open().await == opens).await;
    }
}

#[tokio::test]
async fn an_invalid_processor_keeps_its_input_until_it_is_put_right() {
    let mut relay = Relay::start().await;
    let broken = relay.edit(json!([set("send", "timeout", "soon")])).await;
    assert_eq!(broken["flow"]["processors"]["send"]["state"], "invalid");
    relay.post(r#"{"id":7}"#).await;
    // The server starts on a half-built file that it saved itself.
    relay.served.restart().await;
    relay.queue("connection", "send", 1).await;
    relay.edit(json!([set("send", "timeout", "5s")])).await;
    assert_eq!(relay.sink.wait_for(1).await[0].text(), r#"{"id":7}"#);
}

#[tokio::test]
async fn two_editors_conflict_only_on_the_same_processor() {
    let relay = Relay::start().await;
    let (ada, bo) = (relay.api().add_user("first", "editor").await, relay.api().add_user("second", "editor").await);
    let on_first = |edit: Value| json!({"base": 1, "edits": [edit]});
    ada.patch(FLOW, on_first(set("send", "timeout", "5s"))).await;
    bo.patch(FLOW, on_first(set("read", "description", "Finds the id"))).await;
    bo.patch(FLOW, on_first(json!({"op": "place", "positions": {"send": [0, 300]}}))).await;
    let (status, refusal) = bo.call("PATCH", FLOW, on_first(set("send", "timeout", "9s"))).await;
    assert_eq!((status, &refusal["code"]), (409, &json!("conflict")));
    assert_eq!(refusal["message"], "processor `send` was changed meanwhile by first");

    ada.post(&format!("{FLOW}/revisions/2/undo"), json!({})).await;
    let file = relay.file();
    assert!(!file.contains("timeout") && file.contains("Finds the id") && file.contains("[0, 300]"), "{file}");
    assert_eq!(
        column(&ada.get(&format!("{FLOW}/revisions")).await, "/author"),
        ["first", "second", "second", "first", "file"]
    );
    let diff = ada.get(&format!("{FLOW}/revisions/2")).await["diff"].to_string();
    assert!(diff.contains(r"\n+    timeout: 5s\n"), "{diff}");
}

#[tokio::test]
async fn undo_redo_and_restore_give_the_text_exactly_and_queues_follow_renames() {
    let relay = Relay::start().await;
    let original = relay.file();
    relay.control("stop", "send").await;
    relay.post(r#"{"id":7}"#).await;
    relay.edit(json!([{"op": "rename", "name": "send", "to": "deliver"}])).await;
    relay.edit(json!([{"op": "group", "names": ["read", "deliver"], "name": "inner"}])).await;
    let grouped = relay.file();
    relay.queue("connection", "inner/deliver", 1).await;

    for (call, waits_for, text) in [
        ("3/undo", "deliver", None),
        ("4/undo", "inner/deliver", Some(&grouped)),
        ("1/restore", "send", Some(&original)),
    ] {
        let outcome = relay.api().post(&format!("{FLOW}/revisions/{call}"), json!({})).await;
        assert_eq!(outcome["flow"]["processors"][waits_for]["state"], "stopped");
        assert!(text.is_none_or(|text| *text == relay.file()), "after {call}:\n{}", relay.file());
        relay.queue("connection", waits_for, 1).await;
    }
    relay.control("start", "send").await;
    assert_eq!(relay.sink.wait_for(1).await.len(), 1);
}

#[tokio::test]
async fn removing_a_queue_that_holds_data_asks_where_it_should_go() {
    let relay = Relay::start().await;
    let spare = json!({"url": format!("{}/spare", relay.sink.url()), "routes": {"response": "end"}});
    relay.edit(json!([{"op": "add", "name": "spare", "type": "InvokeHTTP", "settings": spare}])).await;
    relay.control("stop", "send").await;
    let delete = json!([{"op": "delete", "names": ["send"]}]);
    for leftovers in
        [json!({"to": "discard"}), json!({"to": "processor", "name": "spare"}), json!({"to": "dead_letters"})]
    {
        relay.post(r#"{"id":7}"#).await;
        relay.queue("connection", "send", 1).await;
        let (status, question) = relay.api().call("PATCH", FLOW, json!({"edits": delete})).await;
        assert_eq!(
            (status, &question["code"], &question["queues"][0]["count"]),
            (409, &json!("holds_data"), &json!(1))
        );
        let revision =
            &relay.api().patch(FLOW, json!({"edits": delete, "leftovers": leftovers})).await["flow"]["revision"];
        eventually("the queue to go", async || {
            let status = relay.api().get(&format!("{FLOW}/status")).await;
            status["queues"]
                .as_array()
                .unwrap()
                .iter()
                .all(|queue| queue["count"] == 0 || queue["kind"] == "dead_letters")
        })
        .await;
        relay.api().post(&format!("{FLOW}/revisions/{revision}/undo"), json!({})).await;
    }
    assert_eq!(relay.api().get(&format!("{FLOW}/dead-letters")).await["total"], 1);
    assert_eq!(relay.sink.requests().iter().map(|request| request.uri.path()).collect::<Vec<_>>(), ["/spare"]);
}

#[tokio::test]
async fn a_secret_changes_without_a_restart_and_is_never_given_back_or_stored_plainly() {
    const SECRETS: [&str; 2] = ["planted-first-4711", "planted-second-4712"];
    let mut relay = Relay::start().await;
    let declare = json!({"op": "set", "path": ["parameters", "token"], "value": {"secret": true}});
    let mut answers = relay.edit(json!([declare, set("send", "bearer_token", "#{token}")])).await.to_string();
    assert!(answers.contains(r#""state":"invalid""#));
    for (sent, secret) in SECRETS.into_iter().enumerate() {
        answers += &relay.api().put(&format!("{FLOW}/parameters/token"), json!({"value": secret})).await.to_string();
        relay.path_taken().await;
        assert_eq!(relay.sink.requests()[sent].header("authorization"), Some(&*format!("Bearer {secret}")));
    }
    let (status, _) =
        relay.api().call("PATCH", FLOW, json!({"edits": [set("send", "bearer_token", SECRETS[0])]})).await;
    assert_eq!(status, 422, "a secret may not be saved to the file");
    relay.edit(json!([{"op": "rename_parameter", "name": "token", "to": "key"}])).await;
    // Taking `secret` away must not uncover the value.
    answers += &relay.edit(json!([{"op": "set", "path": ["parameters", "key"], "value": null}])).await.to_string();

    relay.served.restart().await;
    relay.served.millrace.wait_for_port(relay.port).await;
    relay.path_taken().await;
    assert_eq!(relay.sink.requests()[2].header("authorization"), Some(&*format!("Bearer {}", SECRETS[1])));
    for path in [FLOW, &format!("{FLOW}/history"), &format!("{FLOW}/revisions/2"), "/api/audit", "/metrics"] {
        answers += &relay.api().get(path).await.to_string();
    }
    relay.served.millrace.stop().await;
    assert!(!answers.contains("planted") && !relay.served.millrace.log().contains("planted"));
    let search =
        std::process::Command::new("grep").args(["-rl", "planted"]).arg(relay.served.millrace.path("")).output();
    assert_eq!(String::from_utf8_lossy(&search.unwrap().stdout), "");
}

#[tokio::test]
async fn a_secret_written_in_a_file_is_masked_and_survives_edits_and_viewers_get_no_cases() {
    let relay = Relay::start().await;
    let cases = "tests:\n  - name: one\n    steps: [{into: read, text: private-content}, {expect: read, relationship: failure}]\n";
    let written = relay.file().replace("    method:", "    bearer_token: planted-4711\n    method:") + cases;
    fs::write(relay.served.millrace.path("flow.yaml"), written).unwrap();
    let flow =
        eventually("the change", async || Some(relay.api().get(FLOW).await).filter(|flow| flow["revision"] == 2)).await;
    assert!(!flow.to_string().contains("planted") && flow.to_string().contains("private-content"));

    let text = flow["text"].as_str().unwrap().replace("/first", "/second");
    let outcome = relay.api().put(FLOW, json!({"text": text, "base": 2, "draft": true})).await;
    assert!(!outcome.to_string().contains("planted"));
    assert_eq!(relay.path_taken().await, "/second");
    assert_eq!(relay.sink.requests()[0].header("authorization"), Some("Bearer planted-4711"));

    let viewer = relay.api().add_user("watcher", "viewer").await;
    for path in [FLOW, &format!("{FLOW}/revisions/2"), &format!("{FLOW}/revisions/3")] {
        let answer = viewer.get(path).await.to_string();
        assert!(
            answer.contains("InvokeHTTP") && !answer.contains("planted") && !answer.contains("private"),
            "{answer}"
        );
    }
}

#[tokio::test]
async fn a_deleted_flow_leaves_nothing_to_its_namesake() {
    let (served, port) = (Served::empty().await, free_port());
    let sink = MockServer::start(|_| async { "" }).await;
    let text = json!({"text": relay::text(port, &sink.url())});
    served.api.put(FLOW, text.clone()).await;
    served.millrace.wait_for_port(port).await;
    let relay = Relay { served, sink, port };
    relay.post("not JSON").await;
    relay.queue("dead_letters", "read", 1).await;
    assert_eq!(relay.api().call("DELETE", FLOW, Value::Null).await.1["code"], "holds_data");
    relay.api().delete(&format!("{FLOW}?discard=true")).await;
    assert_eq!(relay.api().get("/api/flows").await, json!([]));
    assert_eq!(relay.api().put(FLOW, text).await["flow"]["revision"], 1);
    assert_eq!(relay.api().get(&format!("{FLOW}/dead-letters")).await["total"], 0);
}
