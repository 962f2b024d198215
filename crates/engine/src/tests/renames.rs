//! Renaming, and where an edit's leftovers go.

use super::rig::*;

#[test]
fn a_renamed_step_keeps_its_state_and_the_old_name_starts_clean() {
    check(async {
        let mut rig = Rig::new();
        rig.apply(rig.chain([Processor::keyed(Counter)])).await;
        rig.inlet.send(["a", "bad"]).await.unwrap();
        let identity = rig.inlet.intake().identity().to_owned();
        let renamed = |rig: &Rig| renaming(renaming(rig.chain([Processor::keyed(Counter)]), "0", "g/0"), "in", "feed");
        rig.edit(renamed(&rig), &[("0", "g/0"), ("in", "feed")], Leftovers::Discard).await;
        assert_eq!((rig.status("g/0").taken, rig.queue("g/0", true).is_some()), (2, true));
        rig.crash(1);
        rig.apply(renamed(&rig)).await;
        rig.inlet.send(["b"]).await.unwrap();
        assert_eq!(rig.inlet.intake().identity(), identity);
        rig.apply(rig.chain([Processor::keyed(Counter)])).await;
        rig.inlet.send(["c"]).await.unwrap();
        assert_eq!(rig.outlet.values("n"), ["0", "1", "0"]);
    });
}

#[test]
fn two_steps_swap_names_with_their_bins_timers_and_queues() {
    check(async {
        let mut rig = Rig::new();
        let flow = |rig: &Rig| rig.chain([pass(), Processor::keyed(Collect)]);
        let swapped = |rig: &Rig| renaming(renaming(renaming(flow(rig), "0", "x"), "1", "0"), "x", "1");
        rig.apply(flow(&rig)).await;
        rig.inlet.send(["a", "b"]).await.unwrap();
        rig.apply(stopping(flow(&rig), &["0"])).await;
        rig.inlet.send(["c"]).await.unwrap();
        let names = [("0".into(), "1".into()), ("1".into(), "0".into())];
        assert!(rig.engine.stranded(&plan(swapped(&rig)), &names).is_empty());
        rig.edit(stopping(swapped(&rig), &["1"]), &[("0", "1"), ("1", "0")], Leftovers::Discard).await;
        rig.crash(1);
        rig.apply(swapped(&rig)).await;
        rig.drain().await;
        assert_eq!(rig.outlet.texts(), ["a+b+c"]);
    });
}

#[test]
fn a_step_that_takes_a_removed_ones_name_does_not_take_its_dead_letters() {
    check(async {
        let rig = Rig::new();
        let refuse = |word: &'static str| {
            transform(
                move |file, out| {
                    if text(file) == word { Err(Fault::bad("no")) } else { Ok(out.forward(Port::FIRST, file)) }
                },
            )
        };
        rig.apply(rig.chain([refuse("a"), refuse("b")])).await;
        rig.inlet.send(["a", "b"]).await.unwrap();
        rig.edit(rig.chain([refuse("b")]), &[("1", "0")], Leftovers::Onward).await;
        let first = |step| text(&rig.list(rig.queue(step, true).unwrap(), None, 9)[0].1);
        assert_eq!([first("0"), first("0 (replaced)")], ["b", "a"]);
    });
}

#[test]
fn leftovers_go_where_the_edit_says() {
    let cases = [
        (Leftovers::Onward, 0, 5),
        (Leftovers::DeadLetters, 0, 5),
        (Leftovers::Discard, 0, 0),
        (Leftovers::To("out".into()), 5, 0),
    ];
    for (leftovers, delivered, dead) in cases {
        check(async {
            let mut rig = Rig::new();
            let flow = |rig: &Rig| rig.chain([Processor::keyed(Collect)]);
            rig.apply(flow(&rig)).await;
            rig.inlet.send(0..2).await.unwrap();
            rig.apply(stopping(flow(&rig), &["0"])).await;
            rig.inlet.send(2..5).await.unwrap();
            let bare = |rig: &Rig| vec![step("in", rig.inlet.processor(), &[]), rig.outlet.step("out")];
            let stranded = rig.engine.stranded(&plan(bare(&rig)), &[]);
            let stranded: Vec<_> = stranded.iter().map(|queue| format!("{} {}", queue.count, queue.name)).collect();
            assert_eq!(stranded, ["3 queued from `in` to `0`", "2 held by `0`"]);
            rig.edit(stopping(bare(&rig), &["out"]), &[], leftovers).await;
            rig.crash(1);
            rig.apply(bare(&rig)).await;
            rig.drain().await;
            assert_eq!((rig.outlet.texts().len(), rig.dead_letters().len()), (delivered, dead));
        });
    }
}

#[test]
fn a_consumer_that_stays_lets_go_of_a_removed_connection() {
    check(async {
        let rig = Rig::new();
        let flow = |to| [step("in", rig.inlet.processor(), to), step("0", stuck(), &["out"]), rig.outlet.step("out")];
        rig.apply(flow(&["0"])).await;
        rig.inlet.send(0..20).await.unwrap();
        rig.edit(flow(&[]), &[], Leftovers::DeadLetters).await;
        sleep(200_000 * SECOND).await;
        assert_eq!((rig.list(rig.queue("0", true).unwrap(), None, 99).len(), rig.outlet.texts().len()), (20, 0));
    });
}
