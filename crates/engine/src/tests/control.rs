//! Stopping, running once, and removing.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use millrace_sdk::plan::Following;

use super::{rig::*, simulation::Join};

async fn run_once(rig: &Rig, step: &str) -> Result<(), String> {
    let begun = rig.engine.run_once("flow", step).await.map_err(|error| error.to_string());
    sleep(SECOND).await;
    begun
}

#[test]
fn a_stopped_step_keeps_its_queue_bins_and_timers() {
    check(async {
        let rig = Rig::new();
        let flow = || rig.chain([Processor::keyed(Collect)]);
        rig.apply(flow()).await;
        rig.inlet.send(["a"]).await.unwrap();
        assert_eq!(rig.apply(stopping(flow(), &["0"])).await.stopped, ["0"]);
        rig.inlet.send(["b"]).await.unwrap();
        rig.engine.fire_timers().await;
        sleep(100 * SECOND).await;
        assert_eq!((rig.outlet.texts().len(), rig.queued(), rig.status("0").held), (0, 2, 1));
        assert_eq!(rig.apply(flow()).await.started, ["0"]);
        rig.drain().await;
        assert_eq!(rig.outlet.texts(), ["a", "b"]);
    });
}

#[test]
fn a_stop_lets_a_slow_send_finish_and_does_not_wait_for_it() {
    check(async {
        let (rig, sends) = (Rig::new(), Arc::new(AtomicUsize::new(0)));
        let counted = sends.clone();
        let slow = call(1, move |_| (counted.fetch_add(1, Relaxed), (5 * SECOND, Ok(Port::FIRST))).1);
        rig.apply(rig.chain([slow.clone()])).await;
        rig.inlet.send(0..3).await.unwrap();
        let began = tokio::time::Instant::now();
        rig.apply(stopping(rig.chain([slow.clone()]), &["0"])).await;
        assert!(began.elapsed() < SECOND / 10);
        sleep(60 * SECOND).await;
        assert_eq!(rig.outlet.texts(), ["0"]);
        rig.apply(rig.chain([slow])).await;
        rig.drain().await;
        assert_eq!((rig.outlet.texts(), sends.load(Relaxed)), (numbers(0..3), 3));
    });
}

#[test]
fn families_are_counted_while_a_step_on_their_way_is_invalid() {
    for invalid in [3, 4] {
        check(async {
            let mut rig = Rig::new();
            let flow = |rig: &Rig| {
                let mut steps = rig.chain([pass(), split(), pass(), Processor::keyed(Join)]);
                steps[4].following = Some(Following { from: "0".into(), one_at_a_time: false });
                steps
            };
            rig.apply(stopping(flow(&rig), &["2", "3"])).await;
            rig.inlet.send(["a b"]).await.unwrap();
            let mut broken = flow(&rig);
            broken[invalid] = Step { stopped: true, ..Step::new(&broken[invalid].name, "Test", pass(), Vec::new()) };
            rig.crash(1);
            rig.apply(broken).await;
            rig.inlet.send(["c d"]).await.unwrap();
            rig.apply(flow(&rig)).await;
            rig.drain().await;
            let mut gathered = rig.outlet.texts();
            gathered.sort();
            assert_eq!((gathered, rig.dead_letters()), (vec!["ab0/0".into(), "cd0/0".into()], vec![]));
        });
    }
}

#[test]
fn running_once_takes_one_flowfile_and_keeps_it_after_a_passing_fault() {
    check(async {
        let rig = Rig::new();
        rig.apply(stopping(rig.chain([pass()]), &["0", "out"])).await;
        assert_eq!(run_once(&rig, "0").await.unwrap_err(), "`0` has nothing queued, and no schedule");
        assert!(run_once(&rig, "in").await.unwrap_err().contains("is running"));
        rig.inlet.send(0..5).await.unwrap();
        for _ in 0..2 {
            run_once(&rig, "0").await.unwrap();
        }
        rig.outlet.set_down(true);
        run_once(&rig, "out").await.unwrap();
        let status = rig.status("out");
        assert_eq!((status.trouble.as_deref(), status.running_once, rig.queued()), (Some("down"), false, 5));
        rig.outlet.set_down(false);
        run_once(&rig, "out").await.unwrap();
        assert_eq!((rig.outlet.texts(), rig.status("0").taken, rig.status("out").trouble), (numbers(0..1), 2, None));
    });
}

#[test]
fn running_once_makes_one_tick() {
    check(async {
        let rig = Rig::new();
        let flow = |work| {
            let schedule = Some(Schedule::Every(3600 * SECOND));
            vec![Step { schedule, ..step("work", work, &["out"]) }, rig.outlet.step("out")]
        };
        rig.apply(stopping(flow(call(1, |_| (SECOND / 2, Err(Fault::unavailable("away"))))), &["work"])).await;
        run_once(&rig, "work").await.unwrap();
        assert_eq!((rig.status("work").trouble.as_deref(), rig.queued()), (Some("away"), 0));
        rig.apply(stopping(flow(pass()), &["work"])).await;
        run_once(&rig, "work").await.unwrap();
        assert_eq!(rig.outlet.texts().len(), 1);
        rig.apply(flow(pass())).await;
        sleep(SECOND).await;
        run_once(&rig, "work").await.unwrap();
        assert_eq!(rig.outlet.texts().len(), 3);
    });
}

/// Emits twice at each tick, or without a schedule once after each wait.
struct Beat(Option<Duration>);

impl Source for Beat {
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move {
            let next = || self.0.map_or_else(|| intake.tick(), |wait| Box::pin(sleep(wait)));
            while intake.stopping().run_until_cancelled(next()).await.is_some() {
                for _ in 0..if self.0.is_some() { 1 } else { 2 } {
                    let files = Sent::all_to(Port::FIRST, vec![FlowFile::new("")]);
                    intake.emit(Emission { files, acknowledge: Acknowledge::Promptly, ..Emission::default() })?.await?;
                }
            }
            Ok(())
        })
    }
}

#[test]
fn a_source_runs_once_for_a_tick_an_emission_or_half_a_minute() {
    for (wait, expected) in [(None, 2), (Some(2 * SECOND), 1), (Some(40 * SECOND), 0)] {
        check(async {
            let rig = Rig::new();
            let schedule = wait.is_none().then_some(Schedule::Every(SECOND));
            let source = Step { schedule, stopped: true, ..step("in", Processor::source(Beat(wait)), &["out"]) };
            rig.apply([source, rig.outlet.step("out")]).await;
            run_once(&rig, "in").await.unwrap();
            assert_eq!(rig.status("in").running_once, wait.is_some());
            sleep(100 * SECOND).await;
            assert_eq!((rig.outlet.texts().len(), rig.status("in").running_once), (expected, false));
        });
    }
}

#[test]
fn a_removed_flow_leaves_nothing_but_the_servers_records() {
    check(async {
        let mut rig = Rig::new();
        let flow = |rig: &Rig| rig.chain([Processor::keyed(Counter), Processor::keyed(Collect)]);
        let records = ["user/a", "user/b", "v"].map(|key| (key.to_owned(), Some(Bytes::from(key))));
        rig.engine.records().write(records.into()).unwrap();
        rig.apply(flow(&rig)).await;
        rig.inlet.send(["a", "bad", &"x".repeat(100)]).await.unwrap();
        rig.engine.remove("flow").await.unwrap();
        rig.crash(1);
        assert!(rig.engine.queues().is_empty());
        assert_eq!(rig.engine.records().keys("user/", Some("user/a"), 9).unwrap(), ["user/b"]);
        assert_eq!(rig.engine.records().get("v").unwrap().unwrap(), "v");

        rig.apply(flow(&rig)).await;
        sleep(100 * SECOND).await;
        rig.apply(rig.chain([Processor::keyed(Counter)])).await;
        rig.inlet.send(["b"]).await.unwrap();
        assert_eq!((rig.outlet.texts(), rig.outlet.values("n")), (vec!["b".into()], vec!["0".into()]));
    });
}
