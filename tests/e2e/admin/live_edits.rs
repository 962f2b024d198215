//! Random edits under load.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use axum::http::StatusCode;
use futures::future::join_all;
use millrace_tests::{Api, MockServer, Served, eventually, free_port, http_client};
use serde_json::{Value, json};

use super::relay::{FLOW, set};

const EDITS: usize = 200;
const SEED: u64 = 4;
/// How many sends a sink has in flight.
const IN_FLIGHT: usize = 4;

/// A line of steps from `listen` to a sink. Each sink, and each change to one, has a path of its own at the mock.
struct Line<'a> {
    api: &'a Api,
    mock: &'a MockServer,
    names: Vec<String>,
    serial: usize,
}

impl Line<'_> {
    async fn edit(&self, edits: Value) -> Value {
        self.api.patch(FLOW, json!({"edits": edits, "leftovers": {"to": "onward"}})).await
    }

    /// Deletes the step at `at`, and sends what waited for it to `heir`.
    async fn delete(&self, at: usize, heir: &str, mut edits: Vec<Value>) {
        edits.extend([json!({"op": "delete", "names": [self.names[at]]}), self.lead(at - 1, heir)]);
        self.api.patch(FLOW, json!({"edits": edits, "leftovers": {"to": "processor", "name": heir}})).await;
    }

    async fn control(&self, action: &str, names: &[String]) {
        self.api.post(&format!("{FLOW}/control"), json!({"action": action, "names": names})).await;
    }

    fn url(&self, kind: &str) -> String {
        format!("{}/{kind}/{}", self.mock.url(), self.serial)
    }

    fn lead(&self, from: usize, to: &str) -> Value {
        set(&self.names[from], "routes", json!({"success": to}))
    }

    async fn replace_sink(&mut self, kind: &str) {
        let (name, last) = (format!("sink-{}", self.serial), self.names.len() - 1);
        let settings =
            json!({"method": "POST", "url": self.url(kind), "concurrency": IN_FLIGHT, "routes": {"response": "end"}});
        let add = json!({"op": "add", "name": name, "type": "InvokeHTTP", "settings": settings});
        self.delete(last, &name, vec![add]).await;
        self.names[last] = name;
    }

    async fn change_at_random(&mut self, random: &mut fastrand::Rng) {
        self.serial += 1;
        let (at, name) = (random.usize(1..self.names.len() - 1), format!("step-{}", self.serial));
        let (chosen, sink) = (self.names[at].clone(), self.names[self.names.len() - 1].clone());
        match random.u8(..10) {
            0 | 1 if self.names.len() < 8 => {
                let settings = json!({"set": {"seen": "yes"}, "routes": {"success": self.names[at + 1]}});
                let add = json!({"op": "add", "name": name, "type": "UpdateAttribute", "settings": settings});
                self.edit(json!([add, self.lead(at, &name)])).await;
                self.names.insert(at + 1, name);
            }
            0..=2 if self.names.len() > 3 => {
                self.delete(at, &self.names[at + 1], Vec::new()).await;
                self.names.remove(at);
            }
            2 | 3 => {
                self.edit(json!([{"op": "rename", "name": chosen, "to": name}])).await;
                self.names[at] = name;
            }
            4 => {
                let broken = self.edit(json!([set(&chosen, "set", json!({"seen": "${seen:noSuchFunction()}"}))])).await;
                assert_eq!(broken["flow"]["processors"][&chosen]["state"], "invalid");
                self.api.post(&format!("{FLOW}/revisions/{}/undo", broken["flow"]["revision"]), json!({})).await;
            }
            5 => self.control(if random.bool() { "stop" } else { "start" }, &[chosen]).await,
            6 => drop(self.edit(json!([set("listen", "max_body", format!("{}MB", self.serial))])).await),
            7 => drop(self.edit(json!([set(&sink, "url", self.url("good"))])).await),
            8 => self.replace_sink("good").await,
            _ => {
                self.replace_sink("stuck").await;
                self.control("start", &[]).await;
                let stuck = format!("/stuck/{}", self.serial);
                eventually("the sink to stick", async || {
                    self.mock.requests().iter().any(|request| request.uri.path() == stuck)
                })
                .await;
                self.serial += 1;
                self.replace_sink("good").await;
            }
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn random_edits_lose_nothing_and_repeat_only_sends_that_were_in_flight() {
    let mock = MockServer::start(|request| async move {
        if request.uri.path().starts_with("/stuck") {
            std::future::pending::<()>().await;
        }
        StatusCode::OK
    })
    .await;
    let (served, port) = (Served::empty().await, free_port());
    let text = format!(
        "version: 1\nname: relay\nprocessors:
  listen: {{type: ListenHTTP, listen: '127.0.0.1:{port}', path: /in, routes: {{success: step}}}}
  step: {{type: UpdateAttribute, set: {{seen: 'yes'}}, routes: {{success: sink}}}}
  sink: {{type: InvokeHTTP, method: POST, url: '{}/good/0', concurrency: {IN_FLIGHT}, routes: {{response: end}}}}\n",
        mock.url()
    );
    served.api.put(FLOW, json!({"text": text})).await;
    served.millrace.wait_for_port(port).await;

    let (is_done, next_id) = (AtomicBool::new(false), AtomicU64::new(0));
    let produce = async |_| {
        let (client, mut acknowledged) = (http_client(), Vec::new());
        while !is_done.load(Relaxed) {
            let id = next_id.fetch_add(1, Relaxed).to_string();
            let answer = client.post(format!("http://127.0.0.1:{port}/in")).body(id.clone()).send().await;
            let status = answer.expect("the port stays open through every edit").status();
            assert!(status.is_success() || status == StatusCode::SERVICE_UNAVAILABLE, "{status}");
            acknowledged.extend(status.is_success().then_some(id));
        }
        acknowledged
    };
    let edit = async {
        let names = ["listen", "step", "sink"].map(String::from).into();
        let (mut line, mut random) =
            (Line { api: &served.api, mock: &mock, names, serial: 0 }, fastrand::Rng::with_seed(SEED));
        for _ in 0..EDITS {
            line.change_at_random(&mut random).await;
        }
        line.control("start", &[]).await;
        is_done.store(true, Relaxed);
    };
    let acknowledged: BTreeSet<_> = tokio::join!(join_all((0..4).map(produce)), edit).0.into_iter().flatten().collect();
    eventually("the queues to drain", async || {
        let status = served.api.get(&format!("{FLOW}/status")).await;
        assert_eq!(served.api.get(&format!("{FLOW}/dead-letters")).await["causes"], json!([]));
        status["queues"].as_array().unwrap().iter().all(|queue| queue["count"] == 0)
    })
    .await;

    let mut sinks_by_id = BTreeMap::<String, Vec<String>>::new();
    mock.requests()
        .iter()
        .for_each(|request| sinks_by_id.entry(request.text()).or_default().push(request.uri.to_string()));
    let is_delivered = |(_, sinks): &(&String, &Vec<String>)| sinks.iter().any(|sink| sink.starts_with("/good"));
    let delivered: BTreeSet<_> = sinks_by_id.iter().filter(is_delivered).map(|(id, _)| id.clone()).collect();
    assert_eq!(acknowledged.symmetric_difference(&delivered).collect::<Vec<_>>(), [] as [&String; 0]);
    let mut repeats_by_sink = BTreeMap::<&str, usize>::new();
    for (id, sinks) in &sinks_by_id {
        assert_eq!(sinks.iter().collect::<BTreeSet<_>>().len(), sinks.len(), "one sink sent {id} twice");
        sinks[..sinks.len() - 1].iter().for_each(|sink| *repeats_by_sink.entry(sink).or_default() += 1);
    }
    assert!(repeats_by_sink.values().all(|repeats| *repeats <= IN_FLIGHT), "{repeats_by_sink:?}");
    assert!(repeats_by_sink.keys().any(|sink| sink.starts_with("/stuck")) && acknowledged.len() > EDITS);
    println!("{} acknowledged, and these repeated: {repeats_by_sink:?}", acknowledged.len());
}
