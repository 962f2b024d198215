//! Times the admin API on a small flow, on one of 500 processors and on a queue of 10 million, and the editor on
//! the large flow. Run it with `scripts/editor-speed`.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    process::Command,
    time::{Duration, Instant},
};

use millrace_tests::{Api, MockServer, Served, eventually_within, free_port, http_client, repository};
use serde_json::{Value, json};

const ROUNDS: usize = 41;
const QUEUED: u64 = 10_000_000;

#[tokio::main]
async fn main() -> io::Result<()> {
    let (served, sink) = (Served::empty().await, MockServer::start(|_| async { "" }).await);
    for (name, size) in [("small", 5), ("large", 500)] {
        println!("\nA flow of {size} processors");
        time_flow(&served.api, name, size, &sink).await;
    }
    println!("\nThe editor on that flow, in Chromium");
    let script = repository("tests/browser/editor/speed.js");
    assert!(Command::new("node").arg(script).args([&served.api.url, Served::TOKEN, "large"]).status()?.success());
    println!("\nA queue of {QUEUED}");
    time_queue(&served).await
}

/// Prints the median and the worst.
async fn time(what: &str, mut round: impl AsyncFnMut(usize)) {
    let mut times = Vec::new();
    for number in 0..ROUNDS {
        let began = Instant::now();
        round(number).await;
        times.push(began.elapsed());
    }
    times.sort();
    println!("  {what:<44} {:>9.1?} median {:>9.1?} worst", times[ROUNDS / 2], times[ROUNDS - 1]);
}

/// Lines of five, each from a listener to an HTTP call.
fn flow_text(name: &str, size: usize, port: u16, sink: &str) -> String {
    let line = |n| {
        format!(
            "  # Orders of shop {n}.
  listen-{n}: {{type: ListenHTTP, listen: '127.0.0.1:{port}', path: /{n}, routes: {{success: split-{n}}}}}
  split-{n}:
    type: SplitJson
    path: $.orders
    fields: exact
    routes: {{split: sort-{n}}}
  sort-{n}:
    type: RouteOnAttribute
    rules:
      large: ${{total:gt(100):and(${{id:matches('[0-9]+')}})}}
    routes: {{large: mark-{n}, unmatched: send-{n}}}
  mark-{n}:
    type: UpdateAttribute
    set:
      version: none
    routes: {{success: send-{n}}}
  send-{n}:
    type: InvokeHTTP
    method: POST
    url: {sink}/${{version}}
    routes: {{response: end}}
"
        )
    };
    format!("version: 1\nname: {name}\nprocessors:\n{}", (0..size / 5).map(line).collect::<String>())
}

async fn time_flow(api: &Api, name: &str, size: usize, sink: &MockServer) {
    let (flow, port, client) = (format!("/api/flows/{name}"), free_port(), http_client());
    api.put(&flow, json!({"text": flow_text(name, size, port, &sink.url())})).await;
    let order = r#"{"orders":[{"id":7,"total":120}]}"#;
    let set = |value| json!([{"op": "set", "path": ["processors", "mark-0", "set", "version"], "value": value}]);
    time("edit, until new data shows it at the sink", async |round| {
        api.patch(&flow, json!({"edits": set(round)})).await;
        let sent = sink.count();
        client.post(format!("http://127.0.0.1:{port}/0")).body(order).send().await.expect("it listens");
        assert_eq!(sink.wait_for(sent + 1).await[sent].uri.path(), format!("/{round}"));
    })
    .await;
    let place = |round| json!({"edits": [{"op": "place", "positions": {"mark-0": [round, 0]}}]});
    time("move a box", async |round| drop(api.patch(&flow, place(round)).await)).await;
    let mut revision = api.get(&flow).await["revision"].clone();
    time("undo", async |_| {
        revision = api.post(&format!("{flow}/revisions/{revision}/undo"), json!({})).await["flow"]["revision"].clone();
    })
    .await;
    api.patch(&flow, json!({"edits": [{"op": "remove", "path": ["layout"]}]})).await;
    let control = |round: usize| json!({"action": (["start", "stop"][round % 2]), "names": ["mark-0"]});
    time("stop or start", async |round| drop(api.post(&format!("{flow}/control"), control(round)).await)).await;
    let preview = json!({"processor": "split-0", "edits": [], "input": {"content": order, "attributes": {}}});
    time("preview", async |_| drop(api.post(&format!("{flow}/preview"), preview.clone()).await)).await;
    let expression = json!({"language": "expression", "text": "${id:toUpper()}", "input": preview["input"]});
    time("live result", async |_| drop(api.post(&format!("{flow}/evaluate"), expression.clone()).await)).await;
    for path in ["", "/status", "/chart", "/revisions", "/revisions/2", "/samples?processor=send-0", "/history?value=7"]
    {
        time(&format!("GET flow{path}"), async |_| drop(api.get(&format!("{flow}{path}")).await)).await;
    }
    for path in ["/api/flows", "/api/types", "/metrics"] {
        time(&format!("GET {path}"), async |_| drop(api.get(path).await)).await;
    }
}

async fn time_queue(served: &Served) -> io::Result<()> {
    const FLOW: &str = "/api/flows/backlog";
    let text = "version: 1\nname: backlog\nprocessors:
  files: {type: GetFile, directory: in, routes: {success: split}}
  split: {type: SplitText, routes: {splits: {to: last, max_count: 100000000, max_bytes: 10GB}}}
  last: {type: UpdateAttribute, set: {seen: 'yes'}, routes: {success: end}}";
    let (api, millrace) = (&served.api, &served.millrace);
    fs::create_dir(millrace.path("in"))?;
    api.put(FLOW, json!({"text": text})).await;
    api.post(&format!("{FLOW}/control"), json!({"action": "stop", "names": ["last"]})).await;
    let mut file = BufWriter::new(File::create(millrace.path("lines"))?);
    (0..QUEUED).try_for_each(|id| writeln!(file, r#"{{"id":{id},"text":"{:>80}"}}"#, "padding"))?;
    // GetFile leaves a file alone while it is open for writing.
    drop(file.into_inner()?);
    fs::rename(millrace.path("lines"), millrace.path("in/lines"))?;
    let id = eventually_within(Duration::from_secs(900), "the backlog", async || {
        let status = api.get(&format!("{FLOW}/status")).await;
        Some(status["queues"].as_array()?.iter().find(|queue| queue["count"] == QUEUED)?["id"].clone())
    });
    let (queue, mut page) = (format!("{FLOW}/queues/{}", id.await), Value::Null);
    time("first page", async |_| page = api.get(&queue).await).await;
    time("delete one", async |round| {
        let files = json!({"select": "positions", "positions": [page["items"][round]["position"]]});
        assert_eq!(api.post(&format!("{queue}/delete"), json!({"files": files})).await["count"], 1);
    })
    .await;
    let began = Instant::now();
    let deleted = api.post(&format!("{queue}/delete"), json!({"files": {"select": "all"}})).await;
    println!(
        "  delete the other {} in {:.1?}; peak {} MB",
        deleted["count"],
        began.elapsed(),
        millrace.peak_memory() / 1_000_000
    );
    Ok(())
}
