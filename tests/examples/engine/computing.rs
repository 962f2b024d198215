//! Flows that only compute.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use millrace_tests::{Millrace, binary};

use crate::{HEAVY_STEP, LIGHT_STEP, fixes, line};

/// On one core, since the copies share one content, and two cores would contend for its count of references.
pub fn chains() {
    const COUNT: usize = 2_000_000;
    let [base, short, long] = [1, 6, 51].map(|length| time(LIGHT_STEP, length, COUNT, "0"));
    let each = |total: Duration, steps: usize| (total - base).as_secs_f64() * 1e9 / (steps * COUNT) as f64;
    println!("Each step of a chain: {:.0} ns in one of 5, {:.0} ns in one of 50", each(short, 5), each(long, 50));
}

pub fn cores() {
    for (what, length, count) in [("One heavy step", 1, 2_000_000), ("Five heavy steps", 5, 500_000)] {
        let [one, two] = ["0", "0,1"].map(|cores| time(HEAVY_STEP, length, count, cores));
        println!("{what}: {one:.2?} on one core and {two:.2?} on two, {:.2}x", one.div_duration_f64(two));
    }
}

/// The quickest of three runs, from start to exit.
fn time(step: &str, length: usize, count: usize, cores: &str) -> Duration {
    let [generate, copy] = fixes(count, "1h");
    let flow = line("chain", &[&[&*generate, &copy][..], &vec![step; length]].concat());
    let run = || {
        let (millrace, mut taskset) = (Millrace::new(&flow), Command::new("taskset"));
        taskset.args(["--cpu-list", cores]).arg(binary()).args(["run", "flow.yaml", "--until-idle", "50ms"]);
        let began = Instant::now();
        assert!(taskset.current_dir(millrace.path("")).output().unwrap().status.success());
        began.elapsed() - Duration::from_millis(50)
    };
    run().min(run()).min(run())
}
