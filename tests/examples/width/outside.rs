//! Processors that read files, tables or programs, or that talk to a server on loopback. None has a bare library to
//! be set beside, since most of their time is the kernel's.

use std::{fs, time::Duration};

use futures::future::join_all;
use millrace_tests::{Kafka, MockServer, Served, Smtp, eventually_within, free_port, http_client};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    inputs::{Kind, Style},
    shown,
};

const PATIENCE: Duration = Duration::from_secs(120);
const FILES: usize = 10_000;
const LINES: usize = 2_000_000;
const ROWS: usize = 500_000;

pub async fn measure() {
    let message = String::from_utf8(Kind::Lines.make(Style::Plain, 200)).unwrap();
    let line = message.split_inclusive('\n').next().unwrap();
    let folder = TempDir::new().unwrap();
    let [files, log, database] = ["files", "log", "a.db"].map(|name| folder.path().join(name));
    fs::create_dir(&files).unwrap();
    (0..FILES).for_each(|number| fs::write(files.join(number.to_string()), line).unwrap());
    fs::write(&log, line.repeat(LINES)).unwrap();
    let numbers = format!("WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < {ROWS})");
    let fill =
        format!("CREATE TABLE a (id INTEGER PRIMARY KEY, stop TEXT); {numbers} INSERT INTO a SELECT id, 'Bray' FROM n");
    rusqlite::Connection::open(&database).unwrap().execute_batch(&fill).unwrap();
    let (web, smtp) = (MockServer::start(|request| async { request.body }).await, Smtp::start().await);
    let feature =
        r#"{"type":"Feature","id":"a","properties":{"n":1},"geometry":{"type":"Point","coordinates":[-6,53]}}"#;
    let services = json!({
        "database": {"type": "Database", "url": format!("sqlite:{}", database.display())},
        "kafka": {"type": "Kafka", "brokers": Kafka::shared().await.plaintext},
    });

    let copies = |count: usize, text: &str, step: Value| {
        let generate = json!({"type": "GenerateFlowFile", "schedule": "1h", "text": text});
        vec![generate, json!({"type": "DuplicateFlowFile", "copies": (count - 1).to_string()}), step]
    };
    let table = json!({"type": "QueryDatabaseTable", "schedule": "1h", "table": "a", "max_value_columns": "id"});
    let tail = json!({"type": "TailFile", "path": log, "start": "beginning"});
    let mail = json!({"type": "PutEmail", "server": smtp.url(), "from": "a@example.com", "to": "b@example.com"});
    let layer = json!({"type": "PublishGeoMesa", "feature_type": "width", "schema": "n:Integer,*geom:Point"});
    let post = json!({"type": "InvokeHTTP", "url": web.url(), "method": "POST", "routes": ["response"]});
    let cases = [
        ("ListFile, a file", FILES, vec![json!({"type": "ListFile", "directory": files, "min_age": "0s"})]),
        ("GetFile, a file", FILES, vec![json!({"type": "GetFile", "directory": files, "min_age": "0s"})]),
        ("TailFile and SplitText, a line", LINES, vec![tail, json!({"type": "SplitText", "routes": ["splits"]})]),
        (
            "ExecuteProcess, a line",
            LINES,
            vec![
                json!({"type": "ExecuteProcess", "schedule": "1h", "command": "cat", "arguments": [log], "lines": true}),
            ],
        ),
        (
            "QueryDatabaseTable and SplitRecord, a row",
            ROWS,
            vec![table, json!({"type": "SplitRecord", "records": "1", "writer": "json", "routes": ["splits"]})],
        ),
        ("InvokeHTTP, a POST", 20_000, copies(20_000, line, post)),
        ("PutEmail, a message", 1000, copies(1000, line, mail)),
        ("PublishGeoMesa, a feature", ROWS, copies(ROWS, feature, layer)),
    ];
    println!("\nProcessor time with files, tables, programs and servers");
    let floor = Served::empty().await.millrace.cpu_seconds_once_idle().await;
    let print = |what: &str, count: usize, served: &Served| {
        println!("{what:<48} {:>10}", shown((served.millrace.cpu_seconds() - floor) / count as f64));
    };
    for (what, count, steps) in cases {
        let served = Served::with_flow(&flow(steps, &services).to_string()).await;
        let arrived =
            async || served.api.get("/api/flows/width/status").await["processors"]["last"]["taken"]["total"].as_u64();
        eventually_within(PATIENCE, what, async || arrived().await >= Some(count as u64)).await;
        print(what, count, &served);
    }

    fs::write(files.join("page"), line).unwrap();
    let address = format!("127.0.0.1:{}", free_port());
    let serving = json!({"type": "ServeFiles", "listen": address, "directory": files});
    let served = Served::with_flow(&json!({"version": 1, "processors": {"serve": serving}}).to_string()).await;
    let (client, url) = (http_client(), format!("http://{address}/page"));
    let get = async || client.get(&url).send().await.ok()?.text().await.ok().filter(|page| page == line);
    eventually_within(PATIENCE, "the page", get).await;
    let caller = async |_| {
        for _ in 0..1000 {
            get().await.expect("the page");
        }
    };
    join_all((0..32).map(caller)).await;
    print("ServeFiles, a GET", 32_000, &served);
}

/// A line of steps, and then one named `last`. A step's `routes` names the one that leads on, if not `success`.
fn flow(steps: Vec<Value>, services: &Value) -> Value {
    let last = json!({"type": "RouteOnAttribute", "rules": {"never": "false"}, "routes": {"others": "end"}});
    let mut flow = json!({"version": 1, "name": "width", "services": services, "processors": {"last": last}});
    let count = steps.len();
    for (number, mut step) in steps.into_iter().enumerate() {
        let next = if number + 1 == count { "last".into() } else { format!("step-{}", number + 1) };
        let onward = step["routes"][0].as_str().unwrap_or("success").to_owned();
        step["routes"] = json!({onward: next, "others": "end"});
        flow["processors"][format!("step-{number}")] = step;
    }
    flow
}
