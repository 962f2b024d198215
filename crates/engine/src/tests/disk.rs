//! The disk budget, and the state that departed steps leave.

use std::io::Write;

use millrace_store::Store;

use super::rig::*;

const MB: u64 = 1_000_000;
/// Intake pauses 40 MB short of it.
const BUDGET: u64 = 46 * MB;
const LIMIT: u64 = 6 * MB;

fn rig_within_budget() -> Rig {
    let mut rig = Rig::with_history(4 * MB);
    rig.engine = rig.engine.within(Some(BUDGET)).unwrap();
    rig
}

/// Sends 50 kB at a time for as long as there is room, and gives how many times.
async fn fill(rig: &Rig, prefix: &str, most: usize) -> usize {
    for count in 0..most {
        sleep(SECOND / 2).await;
        if !rig.inlet.intake().has_room() {
            return count;
        }
        rig.inlet.send([format!("{prefix}{count:050000}")]).await.unwrap();
    }
    most
}

fn refusing_bad() -> Processor {
    transform(|file, out| {
        if text(file).starts_with("bad") { Err(Fault::bad("refused")) } else { Ok(out.forward(Port::FIRST, file)) }
    })
}

#[test]
fn history_goes_first_then_intake_pauses_and_draining_resumes_it() {
    check(async {
        let rig = rig_within_budget();
        rig.outlet.set_down(true);
        rig.apply(rig.chain([])).await;
        assert_eq!(fill(&rig, "", 30).await, 30);
        let early = rig.engine.disk_usage();
        assert!(early.history > MB && early.paused.is_none(), "{early:?}");

        let sent = 30 + fill(&rig, "", 1000).await;
        let full = rig.engine.disk_usage();
        assert!(full.paused.as_ref().is_some_and(|cause| cause.contains("--disk-budget (46.0 MB)")), "{full:?}");
        assert!(full.history == 0 && full.queued > 5 * MB && full.used < LIMIT + MB, "{full:?}");
        assert_eq!(full.queued + full.dead_letters + full.history + full.state + full.overhead, full.used);

        rig.outlet.set_down(false);
        rig.inlet.intake().room().await;
        rig.drain().await;
        assert_eq!((rig.outlet.texts().len(), fill(&rig, "", 10).await), (sent, 10));
        assert!(rig.engine.disk_usage().history > 0, "the history is kept again");
    });
}

#[test]
fn dead_letters_are_never_evicted_and_garbage_behind_them_does_not_stall_intake() {
    check(async {
        let rig = rig_within_budget();
        rig.apply(rig.chain([refusing_bad()])).await;
        assert_eq!(fill(&rig, "bad", 80).await, 80);
        for _ in 0..20 {
            rig.outlet.set_down(true);
            assert_eq!(fill(&rig, "", 10).await, 10, "{:?}", rig.engine.disk_usage());
            rig.outlet.set_down(false);
            rig.drain().await;
        }
        let dead = 80 + fill(&rig, "bad", 1000).await;
        sleep(3600 * SECOND).await;
        assert!(!rig.engine.takes_writes() && rig.dead_letters().len() == dead);

        rig.engine.take_out(rig.queue("0", true).unwrap(), Selection::All, Disposal::Delete).await.unwrap();
        rig.inlet.intake().room().await;
    });
}

#[test]
fn a_source_cannot_pass_the_budget_in_one_stride_and_schedules_wait_too() {
    check(async {
        let rig = rig_within_budget();
        let large = vec![0; 2 * LIMIT as usize];
        rig.outlet.set_down(true);
        let mut steps = rig.chain([]);
        steps.push(Step { schedule: Some(Schedule::Every(SECOND)), ..step("poll", pass(), &[]) });
        rig.apply(steps).await;
        let refusal = rig.inlet.intake().spool().writer().write_all(&large).unwrap_err();
        assert!(refusal.to_string().contains("--disk-budget"), "{refusal}");
        rig.engine.spool().writer().write_all(&large).expect("steps that drain may");

        fill(&rig, "", 1000).await;
        let ticks = rig.status("poll").taken;
        sleep(100 * SECOND).await;
        assert_eq!(rig.status("poll").taken, ticks);
        rig.outlet.set_down(false);
        sleep(100 * SECOND).await;
        assert!(rig.status("poll").taken > ticks);
    });
}

#[test]
fn a_departed_steps_state_is_kept_for_a_day_and_then_deleted() {
    const HOUR: Duration = Duration::from_secs(3600);
    check(async {
        let mut rig = Rig::new();
        let counters = |rig: &Rig, count| rig.chain((0..count).map(|_| Processor::keyed(Counter)));
        let stored =
            |rig: &Rig, kind: &[u8]| Store::on_disk(rig.disk.crash(1)).unwrap().keys(kind, None, 9).unwrap().len();
        for hours_away in [0, 23, 23] {
            rig.apply(counters(&rig, 2)).await;
            rig.inlet.send(["a"]).await.unwrap();
            sleep(HOUR).await;
            rig.apply(counters(&rig, 1)).await;
            sleep(hours_away * HOUR).await;
        }
        assert_eq!((rig.outlet.values("n"), stored(&rig, b"v")), (numbers(0..3), 2));

        rig.crash(1);
        rig.apply(counters(&rig, 1)).await;
        sleep(2 * HOUR).await;
        assert_eq!((stored(&rig, b"v"), stored(&rig, b"d")), (1, 0), "a restart does not begin the day again");
        for count in [2, 1] {
            rig.apply(counters(&rig, count)).await;
            rig.inlet.send(["a"]).await.unwrap();
            rig.drain().await;
        }
        assert_eq!(rig.outlet.values("n")[3..], ["0", "4"]);
    });
}
