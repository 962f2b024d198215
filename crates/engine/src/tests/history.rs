//! Events, trails, sampling, and the history's files.

use std::{fs, path::PathBuf};

use super::rig::*;
use crate::{Event, EventId, Query};

const BUDGET: u64 = 64 << 20;

fn search(rig: &Rig, query: Query) -> Vec<Event> {
    let (mut query, mut events) = (Query { flow: "flow".into(), limit: 400, ..query }, Vec::new());
    loop {
        let found = rig.engine.history().search(&query).unwrap();
        events.extend(found.events);
        let Some(next) = found.next else { return events };
        query.before = Some(next.to_string().parse().unwrap());
    }
}

fn at(rig: &Rig, step: &str) -> Vec<Event> {
    search(rig, Query { step: Some(step.into()), ..Query::default() })
}

/// Each event as `step kind inputs > outputs (parents' steps)`.
fn trail(rig: &Rig, event: EventId) -> Vec<String> {
    let events = rig.engine.history().trail("flow", event).unwrap().unwrap().events;
    let describe = |event: &Event| {
        let inputs: Vec<_> = event.inputs.iter().map(text).collect();
        let outputs: Vec<_> = event.outputs.iter().map(|(route, file)| format!("{route}:{}", text(file))).collect();
        let parents: Vec<_> =
            events.iter().filter(|one| event.parents.contains(&one.id)).map(|one| &*one.step).collect();
        format!("{} {:?} {} > {} ({})", event.step, event.kind, inputs.join(","), outputs.join(","), parents.join(","))
    };
    events.iter().map(describe).collect()
}

fn segments(rig: &Rig) -> Vec<PathBuf> {
    fs::read_dir(rig.content.path().join("history")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_trail_has_ancestors_and_descendants_across_a_crash_and_a_rename() {
    check(async {
        let mut rig = Rig::with_history(BUDGET);
        let flow = |rig: &Rig| rig.chain([split(), call(2, |_| (SECOND, Ok(Port::FIRST))), Processor::keyed(Collect)]);
        rig.apply(stopping(flow(&rig), &["1"])).await;
        rig.inlet.send(["a b"]).await.unwrap();
        rig.crash(1);
        rig.edit(renaming(flow(&rig), "0", "cut"), &[("0", "cut")], Leftovers::Onward).await;
        rig.drain().await;
        let expected = [
            "in Received  > success:a b ()",
            "cut Processed a b > success:b (in)",
            "1 Processed b > success:b (cut)",
            "2 Processed a,b > success:a+b (1)",
            "out Delivered a+b > success:a+b (2)",
        ];
        assert_eq!(trail(&rig, at(&rig, "1")[0].id), expected);
        let whole = trail(&rig, rig.engine.history().recent("flow", "out", 1).unwrap()[0].id);
        assert_eq!((whole.len(), &*whole[4]), (6, "2 Processed a,b > success:a+b (1,1)"));
        assert_eq!(whole, trail(&rig, at(&rig, "in")[0].id));
    });
}

#[test]
fn a_retry_a_replay_and_a_route_that_ends_are_in_the_trail() {
    check(async {
        let rig = Rig::with_history(BUDGET);
        rig.apply(rig.chain([Processor::keyed(Counter)])).await;
        rig.inlet.send(["bad"]).await.unwrap();
        rig.apply([step("0", pass(), &[]), rig.outlet.step("out")]).await;
        rig.engine.take_out(rig.queue("0", true).unwrap(), Selection::All, Disposal::To("0".into())).await.unwrap();
        rig.drain().await;
        let last = at(&rig, "0").remove(0);
        rig.engine.inject("flow", "out", last.outputs[0].1.clone()).await.unwrap();
        rig.drain().await;
        let expected = [
            "in Received  > success:bad ()",
            "0 Failed bad > failure:bad (in)",
            "0 Moved bad > moved:bad (0)",
            "0 Processed bad > success:bad (0)",
            "out Moved bad > moved:bad (0)",
            "out Delivered bad > success:bad (out)",
        ];
        assert_eq!(trail(&rig, last.id), expected);
    });
}

#[test]
fn a_search_finds_by_attribute_value_and_failure() {
    check(async {
        let rig = Rig::with_history(BUDGET);
        rig.apply(rig.chain([Processor::keyed(Counter)])).await;
        rig.inlet.send(numbers(0..12).into_iter().chain(["bad".into()])).await.unwrap();
        let uuid = rig.outlet.values("uuid").remove(3);
        let cases = [
            (Some("n"), Some("1"), false, 2),
            (Some("n"), None, false, 24),
            (None, Some(&uuid[..30]), false, 3),
            (None, Some("fuse"), false, 1),
            (None, None, true, 1),
            (Some("success"), None, false, 0),
        ];
        for (attribute, value, failures_only, expected) in cases {
            let (attribute, value) = (attribute.map(String::from), value.map(String::from));
            let query = Query { attribute, value, failures_only, ..Query::default() };
            assert_eq!(search(&rig, query.clone()).len(), expected, "{query:?}");
        }
    });
}

#[test]
fn above_the_rate_whole_trails_are_sampled_and_failures_are_not() {
    check(async {
        let rig = Rig::with_history(BUDGET);
        rig.apply(rig.chain([split(), Processor::keyed(Counter)])).await;
        rig.inlet.send([numbers(0..5100).join(" "), "bad".into()]).await.unwrap();
        rig.drain().await;
        let coverage = rig.engine.history().coverage("flow");
        assert_eq!((at(&rig, "out").len(), coverage.unrecorded), (4999, 101));
        assert_eq!(coverage.since, Some(START.parse::<jiff::Timestamp>().unwrap().as_millisecond()));
        let first = at(&rig, "0").pop().unwrap();
        assert_eq!((first.output_count, first.outputs.len()), (5100, 20));
        assert!(rig.engine.history().trail("flow", first.id).unwrap().unwrap().truncated);

        rig.inlet.send(["bad"; 300]).await.unwrap();
        rig.drain().await;
        assert_eq!(search(&rig, Query { failures_only: true, ..Query::default() }).len(), 301);
    });
}

#[test]
fn a_quiet_source_keeps_a_trail_beside_a_busy_one() {
    check(async {
        let recorder = Rig::with_history(BUDGET).engine.history().recorder("flow").unwrap();
        let admit = |source: &str, wanted| recorder.admit(Some(&source.into()), wanted);
        assert_eq!([admit("busy", 9000), admit("busy", 9), admit("quiet", 9), admit("quiet", 9)], [5000, 0, 1, 0]);
    });
}

#[test]
fn secrets_are_never_written_and_large_content_can_be_replayed() {
    check(async {
        let rig = Rig::with_history(BUDGET);
        let large = |ending: &'static str| {
            transform(move |file, out| {
                let mut writer = out.writer();
                std::io::Write::write_all(&mut writer, format!("{}{ending}", "x".repeat(2 << 20)).as_bytes())?;
                Ok(out.send(Port::FIRST, file.with_content(writer.finish()?).with("key", "a hunter2")))
            })
        };
        let mut flow = plan(rig.chain([large("hunter2"), large("!")]));
        flow.secrets.add("hunter2");
        rig.engine.apply(flow).await.unwrap();
        rig.inlet.send(["hunter2 hunter2."]).await.unwrap();
        rig.drain().await;
        for path in segments(&rig).iter().filter(|path| path.is_file()) {
            assert!(!String::from_utf8_lossy(&fs::read(path).unwrap()).contains("hunter2"));
        }
        assert_eq!(text(&at(&rig, "in")[0].outputs[0].1), "******** ********.");
        let Event { inputs, outputs, .. } = at(&rig, "1").remove(0);
        assert!(text(&inputs[0]).ends_with("x********") && outputs[0].1.content.in_memory().is_none());
        rig.engine.inject("flow", "out", outputs[0].1.clone()).await.unwrap();
        rig.drain().await;
        assert!(rig.outlet.texts()[0] == rig.outlet.texts()[1]);
    });
}

#[test]
fn the_oldest_events_go_at_the_budget_and_all_go_on_a_full_disk() {
    check(async {
        let rig = Rig::with_history(100_000);
        rig.apply(rig.chain([])).await;
        for number in 0..200 {
            rig.inlet.send([format!("{number:01000}")]).await.unwrap();
        }
        let bytes: u64 = segments(&rig).iter().map(|path| path.metadata().unwrap().len()).sum();
        assert!((80_000..=100_000).contains(&bytes), "{bytes}");
        assert!(text(&at(&rig, "in")[0].outputs[0].1).ends_with("0199"));

        rig.inlet.send(["x".repeat(20_000)]).await.unwrap();
        let omitted = at(&rig, "out").remove(0).outputs.remove(0).1;
        assert!(rig.engine.inject("flow", "out", omitted).await.unwrap_err().to_string().contains("20000 bytes"));

        rig.disk.set_capacity(Some(0));
        rig.outlet.set_down(true);
        drop(rig.inlet.send(["last"]));
        sleep(SECOND).await;
        assert!(segments(&rig).is_empty());
    });
}

#[test]
fn damage_costs_only_the_events_that_it_touches() {
    check(async {
        let mut rig = Rig::with_history(BUDGET);
        rig.apply([step("in", rig.inlet.processor(), &[])]).await;
        rig.inlet.send(0..4).await.unwrap();
        let path = segments(&rig).remove(0);
        let whole = fs::read(&path).unwrap();
        rig.crash(1);
        for position in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[position] ^= 0x10;
            for (bytes, expected) in [(&flipped[..], 3), (&whole[..position], position * 4 / whole.len())] {
                fs::write(&path, bytes).unwrap();
                assert_eq!(at(&rig, "in").len(), expected, "at byte {position}");
            }
        }
    });
}

#[test]
fn a_new_flow_does_not_show_the_events_of_a_removed_one_with_its_name() {
    check(async {
        let mut rig = Rig::with_history(BUDGET);
        rig.apply(rig.chain([])).await;
        rig.inlet.send(["old"]).await.unwrap();
        rig.engine.remove("flow").await.unwrap();
        rig.apply(rig.chain([])).await;
        rig.inlet.send(["new"]).await.unwrap();
        for _ in 0..2 {
            assert_eq!(Vec::from_iter(at(&rig, "in").iter().map(|event| text(&event.outputs[0].1))), ["new"]);
            rig.crash(1);
        }
    });
}
