//! Times every processor, expression function and command, and sorts them by cost. Run it with `scripts/width`.
//! Arguments choose parts (`processors`, `outside`, `expressions`, `commands`) or processor types.

#[path = "width/bare.rs"]
mod bare;
#[path = "width/commands.rs"]
mod commands;
#[path = "width/expressions.rs"]
mod expressions;
#[path = "width/inputs.rs"]
mod inputs;
#[path = "width/outside.rs"]
mod outside;
#[path = "width/processors.rs"]
mod processors;

use std::{
    env,
    time::{Duration, Instant},
};

/// As in the server, so that the bare libraries have the same help.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() {
    let asked: Vec<String> = env::args().skip(1).collect();
    let is_wanted = |part: &str| asked.is_empty() || asked.iter().any(|name| name == part);
    processors::measure(|type_name| is_wanted("processors") || is_wanted(type_name));
    if is_wanted("outside") {
        outside::measure().await;
    }
    if is_wanted("expressions") {
        expressions::measure();
    }
    if is_wanted("commands") {
        commands::measure().await;
    }
}

/// Seconds for one call, in the quickest of several runs.
fn quickest(mut call: impl FnMut()) -> f64 {
    let (began, mut calls, mut best) = (Instant::now(), 1, f64::INFINITY);
    while began.elapsed() < Duration::from_millis(30) {
        let run_began = Instant::now();
        (0..calls).for_each(|_| call());
        best = best.min(run_began.elapsed().as_secs_f64() / f64::from(calls));
        calls *= 2;
    }
    best
}

fn shown(seconds: f64) -> String {
    format!("{:.2?}", Duration::from_secs_f64(seconds.max(0.0)))
}
