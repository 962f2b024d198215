//! A small flow for these tests: HTTP in, a step that can fail, and HTTP out to a mock.

use axum::http::StatusCode;
use millrace_tests::{Api, Millrace, MockServer, Served, eventually, free_port, http_client};
use serde_json::{Value, json};

pub const FLOW: &str = "/api/flows/relay";

pub struct Relay {
    pub served: Served,
    pub sink: MockServer,
    pub port: u16,
}

pub fn text(port: u16, sink: &str) -> String {
    format!(
        "# Passes orders on.
version: 1
name: relay
processors:
  listen:
    type: ListenHTTP
    listen: 127.0.0.1:{port}
    path: /in
    routes: {{success: read}}
  # The id goes into a header.
  read:
    type: EvaluateJsonPath
    attributes: {{id: $.id}}   # always there
    routes: {{matched: send, unmatched: end}}
  send:
    type: InvokeHTTP
    method: POST
    url: {sink}/first
    routes: {{response: end}}
"
    )
}

impl Relay {
    /// Served from `flow.yaml`.
    pub async fn start() -> Self {
        let (port, sink) = (free_port(), MockServer::start(|_| async { StatusCode::OK }).await);
        let served = Served::start(Millrace::new(&text(port, &sink.url())), &["flow.yaml"]).await;
        served.millrace.wait_for_port(port).await;
        Self { served, sink, port }
    }

    pub fn api(&self) -> &Api {
        &self.served.api
    }

    pub fn file(&self) -> String {
        std::fs::read_to_string(self.served.millrace.path("flow.yaml")).unwrap()
    }

    pub async fn post(&self, body: impl Into<reqwest::Body>) {
        let url = format!("http://127.0.0.1:{}/in", self.port);
        assert!(http_client().post(url).body(body).send().await.unwrap().status().is_success());
    }

    /// Posts an order, and gives the path at which it reaches the mock.
    pub async fn path_taken(&self) -> String {
        let before = self.sink.count();
        self.post(r#"{"id":0}"#).await;
        self.sink.wait_for(before + 1).await[before].uri.path().to_owned()
    }

    pub async fn edit(&self, edits: Value) -> Value {
        self.api().patch(FLOW, json!({"edits": edits})).await
    }

    pub async fn control(&self, action: &str, name: &str) -> Value {
        self.api().post(&format!("{FLOW}/control"), json!({"action": action, "names": [name]})).await
    }

    /// The path of the queue for `to`, once it holds `count`.
    pub async fn queue(&self, kind: &str, to: &str, count: u64) -> String {
        let what = format!("{count} in the {kind} of `{to}`");
        let id = eventually(&what, async || {
            let status = self.api().get(&format!("{FLOW}/status")).await;
            let is_it = |queue: &&Value| queue["kind"] == kind && queue["to"] == to && queue["count"] == count;
            Some(status["queues"].as_array()?.iter().find(is_it)?["id"].clone())
        });
        format!("{FLOW}/queues/{}", id.await)
    }
}

pub fn set(processor: &str, key: &str, value: impl Into<Value>) -> Value {
    json!({"op": "set", "path": ["processors", processor, key], "value": value.into()})
}

pub fn column<'a>(rows: &'a Value, pointer: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row.pointer(pointer).unwrap().as_str().unwrap()).collect()
}
