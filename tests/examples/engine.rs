//! Measures the engine under several shapes of load. Run it with `scripts/engine-speed`, which takes the names of
//! the parts to run: `chains`, `cores`, `idle`, `latency`, `backlog`, `synced`.

#[path = "engine/computing.rs"]
mod computing;
#[path = "engine/disk.rs"]
mod disk;
#[path = "engine/waiting.rs"]
mod waiting;

use std::env;

#[tokio::main]
async fn main() {
    let is_wanted = |part: &str| env::args().len() == 1 || env::args().any(|name| name == part);
    if is_wanted("chains") {
        computing::chains();
    }
    if is_wanted("cores") {
        computing::cores();
    }
    if is_wanted("idle") {
        waiting::idle().await;
    }
    if is_wanted("latency") {
        waiting::latency().await;
    }
    if is_wanted("backlog") {
        disk::backlog().await;
    }
    if is_wanted("synced") {
        disk::synced().await;
    }
}

/// A flow of steps in a line, named by number. Each is given as the inside of a YAML map.
fn line(name: &str, steps: &[&str]) -> String {
    let step = |(number, step): (usize, &&str)| {
        let next = if number + 1 == steps.len() { "end".into() } else { format!("s{}", number + 1) };
        format!("  s{number}: {{{step}, routes: {{others: {next}}}}}\n")
    };
    format!("version: 1\nname: {name}\nprocessors:\n{}", steps.iter().enumerate().map(step).collect::<String>())
}

const LIGHT_STEP: &str = "type: UpdateAttribute, set: {hops: '${hops:plus(1)}'}";
const HEAVY_STEP: &str = "type: JoltTransformJSON, operation: shift, spec: {'*': '&'}";

/// The two steps that make `count` GPS fixes at each tick.
fn fixes(count: usize, schedule: &str) -> [String; 2] {
    let fix = r#"{"id":"V1","type":"truck","longitude":-123.1,"latitude":49.2,"speed":43.2,"heading":271}"#;
    [
        format!("type: GenerateFlowFile, schedule: {schedule}, attributes: {{hops: '0'}}, text: '{fix}'"),
        format!("type: DuplicateFlowFile, copies: '{}'", count - 1),
    ]
}
