//! The event-time clock, and the records that fall due on it.

use std::collections::BTreeMap;

use super::rig::*;

/// Counts each key in windows of ten seconds. An input is `SECONDS KEY`, and an output `START KEY=COUNT`.
struct Tally(Timing);

impl Timed for Tally {
    fn timing(&self) -> &Timing {
        &self.0
    }

    fn run(&self, file: &FlowFile, at: Event, state: &mut dyn TimedState, out: &mut Output) -> Result<Routed, Fault> {
        let (start, input) = (at.time / 10_000 * 10_000, text(file));
        if start + 10_000 <= state.clock() {
            return Ok(out.send(Port::FIRST, file.child(format!("late {input}"))));
        }
        let key = format!("{} {}", (start - zero()) / 1000, input.split_once(' ').map_or("", |(_, key)| key));
        let count = state.read::<u64>(&key)?.unwrap_or(0);
        let routed = state.write(&key, &(count + 1), Some(start + 10_000));
        if input.ends_with("bad") { Err(Fault::bad("refused")) } else { Ok(routed) }
    }

    fn on_due(&self, key: &str, _: Millis, state: &mut dyn TimedState, out: &mut Output) -> Result<(), Fault> {
        out.send(Port::FIRST, FlowFile::new(format!("{}={}", key.trim(), state.read::<u64>(key)?.unwrap())));
        Ok(())
    }
}

/// Inputs count their seconds from when the test starts.
fn zero() -> Millis {
    START.parse::<jiff::Timestamp>().unwrap().as_millisecond()
}

fn tally_by(time: Option<Expr>) -> Processor {
    let time = TimeSettings { time, ..TimeSettings::default() };
    Processor::timed(Tally(Timing::new(&time, Span::seconds(0), Span::seconds(5)).unwrap()))
}

fn tally() -> Processor {
    tally_by(Some(Expr::fixed("${time}")))
}

/// A source whose partitions are 2 and 4.
struct Topic(Inlet);

impl Source for Topic {
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Arc::new(self.0.clone()).run(intake)
    }

    fn has_partitions(&self) -> bool {
        true
    }
}

impl Rig {
    fn topic_chain(&self, processors: impl IntoIterator<Item = Processor>) -> Vec<Step> {
        let mut steps = self.chain(processors);
        steps[0].processor = Processor::source(Topic(self.inlet.clone()));
        steps
    }

    fn report(&self, caught_up: [bool; 2]) {
        let progress = |(partition, is): (u32, bool)| match is {
            true => Progress::always(partition),
            false => Progress { partition, caught_up: None },
        };
        self.inlet.intake().report(Some([2, 4].into_iter().zip(caught_up).map(progress).collect()));
    }

    fn emit(&self, partition: u32, inputs: impl IntoIterator<Item = impl ToString>) -> Receipt {
        let file = |input: String| {
            let seconds: Millis = input.split(' ').next().unwrap().parse().unwrap();
            let mut file = FlowFile::new(input).with("time", (zero() + seconds * 1000).to_string());
            file.origin = Origin::new(partition, true, None);
            (Port::FIRST, file)
        };
        let files = inputs.into_iter().map(|input| file(input.to_string())).collect();
        self.inlet.intake().emit(Emission { files, values: Vec::new(), acknowledge: Acknowledge::Eventually }).unwrap()
    }

    /// Checks all that has come out, once this many more seconds have passed.
    async fn expect(&self, seconds: u32, expected: &[&str]) {
        sleep(seconds * SECOND).await;
        assert_eq!(self.outlet.texts(), expected);
    }
}

/// With the real clock a day on, so that inputs are old data.
async fn old_rig() -> Rig {
    sleep(86_400 * SECOND).await;
    Rig::new()
}

#[test]
fn old_data_runs_on_at_the_real_rate_after_the_idle_timeout() {
    check(async {
        let rig = old_rig().await;
        rig.apply(rig.chain([tally()])).await;
        rig.emit(0, ["1", "25", "2", "26 bad"]);
        rig.expect(8, &["0=1", "late 2"]).await;
        rig.emit(0, ["27"]);
        rig.expect(7, &["0=1", "late 2"]).await;
        rig.expect(2, &["0=1", "late 2", "20=2"]).await;
        rig.emit(0, ["31"]);
        rig.expect(20, &["0=1", "late 2", "20=2", "30=1"]).await;
    });
}

#[test]
fn a_partition_holds_the_clock_until_it_is_caught_up_and_idle() {
    check(async {
        let rig = old_rig().await;
        rig.apply(rig.topic_chain([pass(), tally()])).await;
        rig.report([true, false]);
        rig.emit(2, ["1", "25"]);
        rig.expect(600, &[]).await;
        rig.emit(4, ["2"]);
        rig.report([true, true]);
        rig.expect(4, &[]).await;
        rig.expect(2, &["0=2"]).await;
    });
}

#[test]
fn an_idle_partition_lets_live_windows_close_while_others_are_busy() {
    check(async {
        let rig = Rig::new();
        rig.apply(rig.topic_chain([pass(), tally()])).await;
        rig.report([true, true]);
        for second in 0..13 {
            rig.emit(2, [second]);
            sleep(SECOND).await;
        }
        rig.expect(0, &["0=10"]).await;
    });
}

#[test]
fn a_fast_device_moves_nothing() {
    check(async {
        let rig = Rig::new();
        rig.apply(rig.chain([tally()])).await;
        sleep(11 * SECOND).await;
        rig.emit(0, ["8", "600 fast", "9"]);
        rig.expect(10, &["0=2"]).await;
        rig.expect(610, &["0=2", "600 fast=1"]).await;
    });
}

#[test]
fn what_is_held_up_on_the_way_is_not_late() {
    for (stopped, is_invalid) in [("in", false), ("0", false), ("0", true)] {
        check(async {
            let rig = old_rig().await;
            let flow = || rig.chain([pass(), tally()]);
            rig.apply(flow()).await;
            rig.emit(0, ["1"]);
            sleep(SECOND).await;
            let mut held_up = stopping(flow(), &[stopped]);
            if is_invalid {
                held_up[1].routes[1].target = Target::END;
            }
            rig.apply(held_up).await;
            rig.emit(0, ["2"]);
            rig.expect(600, &[]).await;
            rig.apply(flow()).await;
            rig.expect(20, &["0=2"]).await;
        });
    }
}

#[test]
fn a_slow_branch_is_not_overtaken() {
    check(async {
        let rig = old_rig().await;
        let only = |key: &'static str| {
            transform(move |file, out| {
                Ok(if text(file).ends_with(key) { out.forward(Port::FIRST, file) } else { Routed::BY_ENGINE })
            })
        };
        let flow = || {
            let branches = [step("a", only("a"), &["tally"]), step("b", only("b"), &["tally"])];
            let ends = [step("in", rig.inlet.processor(), &["a", "b"]), step("tally", tally(), &["out"])];
            branches.into_iter().chain(ends).chain([rig.outlet.step("out")]).collect()
        };
        rig.apply(stopping(flow(), &["b"])).await;
        rig.emit(0, ["1 b", "25 a"]);
        rig.expect(60, &[]).await;
        rig.apply(flow()).await;
        rig.expect(1, &["0 b=1"]).await;
    });
}

#[test]
fn ten_minutes_of_downtime_close_nothing_early() {
    for time in [Some(Expr::fixed("${time}")), None] {
        check(async {
            let mut rig = Rig::new();
            rig.apply(rig.topic_chain([tally_by(time.clone())])).await;
            rig.report([true, true]);
            rig.emit(2, ["0"]).await.unwrap();
            sleep(SECOND).await;
            rig.crash(1);
            sleep(600 * SECOND).await;
            rig.apply(rig.topic_chain([tally_by(time.clone())])).await;
            rig.expect(10, &[]).await;
            rig.report([false, false]);
            rig.emit(2, ["2", "595"]);
            rig.expect(10, &[]).await;
            rig.emit(4, ["3", "596"]);
            rig.report([true, true]);
            rig.expect(20, if time.is_some() { &["0=3", "590=2"] } else { &["0=1", "610=2", "620=2"] }).await;
        });
    }
}

#[test]
fn an_idle_step_with_open_windows_writes_nothing() {
    check(async {
        let rig = Rig::new();
        rig.apply(rig.chain([tally()])).await;
        rig.emit(0, ["0", "5000"]);
        rig.expect(30, &["0=1"]).await;
        rig.disk.fail_syncs(true);
        sleep(600 * SECOND).await;
        assert!(rig.engine.takes_writes());
        rig.emit(0, ["5001"]);
        sleep(SECOND).await;
        assert!(!rig.engine.takes_writes());
    });
}

#[test]
fn every_event_counts_once_through_crashes_edits_and_paging() {
    let seeds = std::env::var("MILLRACE_SEEDS").map_or(8, |seeds| seeds.parse().unwrap());
    (0..seeds).for_each(|seed| check(simulate(seed)));
}

/// Each partition is read at its own pace, and resumes from the position that was stored with its messages.
async fn simulate(seed: u64) {
    let (mut random, mut rig) = (fastrand::Rng::with_seed(seed), old_rig().await);
    let keys = [3, 40, 2000][seed as usize % 3];
    let logs = [(); 2].map(|()| Vec::from_iter((0..3000).map(|at| (at / 25, random.u32(..keys)))));
    let (mut fingerprint, mut name, mut syncs_fail) = (0, "1", false);
    let flow = |rig: &Rig, fingerprint, name| {
        let mut steps = rig.topic_chain([pass(), tally()]);
        steps[2].fingerprint = fingerprint;
        renaming(steps, "1", name)
    };
    rig.apply(flow(&rig, fingerprint, name)).await;
    let read = |rig: &Rig, log: usize| {
        let stored = rig.inlet.intake().get(&log.to_string()).unwrap();
        stored.map_or(0, |text| str::from_utf8(&text).unwrap().parse::<usize>().unwrap())
    };
    while (0..2).any(|log| read(&rig, log) < 3000) {
        rig.report([false, false]);
        match random.u8(..16) {
            0 => {
                syncs_fail = false;
                rig.crash(random.u64(..));
                rig.apply(flow(&rig, fingerprint, name)).await;
            }
            1 => {
                fingerprint += 1;
                rig.apply(flow(&rig, fingerprint, name)).await;
            }
            2 if !syncs_fail => {
                let old = std::mem::replace(&mut name, if random.bool() { "1" } else { "renamed" });
                rig.edit(flow(&rig, fingerprint, name), &[(old, name)], Leftovers::Onward).await;
            }
            3 => {
                syncs_fail = random.u8(..3) == 0;
                rig.disk.fail_syncs(syncs_fail);
            }
            4..9 => sleep(Duration::from_millis(random.u64(..400))).await,
            _ => {
                let log = usize::from(random.u8(..4) == 0);
                let (from, count) = (read(&rig, log), random.usize(1..200));
                let file = |(second, key): &(Millis, u32)| {
                    let mut file = FlowFile::new(format!("{second} {key}"));
                    file.origin = Origin::new(2 + 2 * log as u32, true, None);
                    (Port::FIRST, file.with("time", (zero() + second * 1000).to_string()))
                };
                let files = logs[log].iter().skip(from).take(count).map(file).collect();
                let values = vec![(log.to_string(), Some((from + count).min(3000).to_string().into()))];
                rig.inlet.intake().emit(Emission { files, values, ..Emission::default() }).unwrap();
            }
        }
    }
    rig.disk.fail_syncs(false);
    rig.report([true, true]);
    sleep(60 * SECOND).await;

    let mut counts = BTreeMap::<_, u64>::new();
    logs.iter().flatten().for_each(|(second, key)| *counts.entry((second / 10 * 10, key)).or_default() += 1);
    let mut expected: Vec<_> = counts.iter().map(|((start, key), count)| format!("{start} {key}={count}")).collect();
    // A delivery that a crash made the engine forget is repeated.
    let mut seen = rig.outlet.texts();
    [&mut expected, &mut seen].into_iter().for_each(|all| all.sort());
    seen.dedup();
    assert!(seen == expected, "seed {seed}: {} windows, and not {}", seen.len(), expected.len());

    rig.engine.remove("flow").await.unwrap();
    rig.crash(1);
    rig.apply(rig.chain([tally()])).await;
    rig.emit(0, ["1 new"]);
    sleep(60 * SECOND).await;
    assert_eq!(rig.outlet.texts().last().unwrap(), "0 new=1", "seed {seed}");
}

#[test]
fn a_table_that_was_emptied_keeps_what_comes_after_an_edit() {
    for rounds in 1..6 {
        check(async {
            let mut rig = old_rig().await;
            rig.apply(rig.chain([tally()])).await;
            for round in 0..rounds {
                rig.emit(0, [round * 10]);
                sleep(20 * SECOND).await;
                rig.sync().await;
            }
            let edited = |rig: &Rig| {
                Vec::from_iter(rig.chain([tally()]).into_iter().map(|step| Step { fingerprint: 1, ..step }))
            };
            rig.apply(edited(&rig)).await;
            rig.emit(0, ["100"]);
            sleep(SECOND).await;
            rig.sync().await;
            rig.crash(1);
            rig.apply(edited(&rig)).await;
            sleep(20 * SECOND).await;
            assert_eq!(rig.outlet.texts().last().unwrap(), "100=1");
        });
    }
}
