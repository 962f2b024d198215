//! Listing, moving and deleting what is queued.

use millrace_sdk::plan::Following;

use super::{rig::*, simulation::Join};

fn matching(matches: fn(&str) -> bool) -> Selection {
    Selection::Matching(Arc::new(move |file| matches(&text(file))))
}

/// 0 to 299 wait for `out`, which is down: some in its hands, some only on disk, and some only in memory.
async fn backed_up() -> (Rig, u64) {
    let rig = Rig::new();
    rig.outlet.set_down(true);
    rig.apply(rig.chain([])).await;
    for first in (0..297).step_by(3) {
        rig.inlet.send(first..first + 3).await.unwrap();
        sleep(SECOND / 2).await;
    }
    drop(rig.inlet.send(297..300));
    let queue = rig.queue("out", false).unwrap();
    (rig, queue)
}

#[test]
fn pages_join_up() {
    check(async {
        let (rig, queue) = backed_up().await;
        let (mut texts, mut after) = (Vec::new(), None);
        while let page @ [.., (last, _)] = &rig.list(queue, after, 7)[..] {
            texts.extend(page.iter().map(|(_, file)| text(file)));
            after = Some(last.to_string().parse().unwrap());
        }
        assert_eq!(texts, numbers(0..300));
    });
}

#[test]
fn what_is_taken_out_is_gone_wherever_it_was_and_the_rest_flows_on() {
    let selections: [fn(&str) -> bool; 4] =
        [|_| true, |text| text.ends_with('1'), |text| text.len() == 2, |text| text.starts_with("29")];
    for (selected, crashes) in selections.into_iter().flat_map(|selected| [(selected, false), (selected, true)]) {
        check(async {
            let (mut rig, queue) = backed_up().await;
            let (gone, rest): (Vec<_>, Vec<_>) = numbers(0..300).into_iter().partition(|text| selected(text));
            let count = rig.engine.take_out(queue, matching(selected), Disposal::Delete).await.unwrap();
            if crashes {
                rig.crash(1);
                rig.apply(rig.chain([])).await;
            }
            assert_eq!((count, rig.queued()), (gone.len() as u64, rest.len() as u64));
            rig.outlet.set_down(false);
            rig.drain().await;
            assert_eq!(rig.outlet.texts(), rest);
        });
    }
}

#[test]
fn a_move_that_is_dropped_or_cut_by_a_crash_leaves_each_in_one_place() {
    for (polls, crashes) in (1..8).flat_map(|polls| [(polls, false), (polls, true)]) {
        check(async {
            let (mut rig, other) = (Rig::new(), Outlet::default());
            let flow = |rig: &Rig| [rig.chain([]), vec![other.step("other")]].concat();
            rig.outlet.set_down(true);
            rig.apply(stopping(flow(&rig), &["other"])).await;
            for number in 0..24 {
                rig.inlet.send([format!("{number:02}").repeat(400_000)]).await.unwrap();
            }
            let queue = rig.queue("out", false).unwrap();
            let mut moving = Box::pin(rig.engine.take_out(queue, Selection::All, Disposal::To("other".into())));
            let mut left = polls;
            let cut_short = std::future::poll_fn(|context| {
                left -= 1;
                let is_over = moving.as_mut().poll(context).is_ready() || left == 0;
                if is_over { std::task::Poll::Ready(()) } else { std::task::Poll::Pending }
            });
            cut_short.await;
            drop(moving);
            if crashes {
                rig.crash(polls);
            }
            rig.outlet.set_down(false);
            rig.apply(flow(&rig)).await;
            rig.drain().await;
            let all = [other.texts(), rig.outlet.texts()].concat();
            assert!(all.iter().map(|text| text[..2].parse::<usize>().unwrap()).eq(0..24), "{polls} {crashes}");
        });
    }
}

#[test]
fn retried_dead_letters_lose_their_cause_and_do_not_loop() {
    check(async {
        let rig = Rig::new();
        rig.apply(rig.chain([Processor::keyed(Counter)])).await;
        rig.inlet.send(["bad"; 3]).await.unwrap();
        let dead = rig.queue("0", true).unwrap();
        assert_eq!(rig.engine.take_out(dead, Selection::All, Disposal::To("0".into())).await.unwrap(), 3);
        rig.drain().await;
        assert_eq!((rig.dead_letters().len(), rig.status("0").taken), (3, 6));

        let second = Selection::Positions(vec![rig.list(dead, None, 2)[1].0; 2]);
        let refused = rig.engine.take_out(dead, second.clone(), Disposal::To("in".into())).await;
        assert!(refused.unwrap_err().to_string().contains("`in`"));
        rig.apply(stopping(rig.chain([]), &["out"])).await;
        assert_eq!(rig.engine.take_out(dead, second, Disposal::To("out".into())).await.unwrap(), 1);
        let inbox = rig.engine.status("flow").queues.pop().unwrap().id;
        assert_eq!(rig.list(inbox, None, 9)[0].1.attributes().len(), 2);
        rig.engine.inject("flow", "out", FlowFile::new("copy")).await.unwrap();
        rig.apply([rig.outlet.step("out")]).await;
        rig.drain().await;
        assert_eq!((rig.outlet.texts(), rig.dead_letters().len()), (vec!["bad".into(), "copy".into()], 2));
    });
}

#[test]
fn a_gatherer_counts_a_member_that_is_taken_off_its_way_as_failed() {
    let cases =
        [(Disposal::Delete, "ac0/1"), (Disposal::To("3".into()), "abc0/0"), (Disposal::To("out".into()), "ac0/1")];
    for (disposal, expected) in cases {
        check(async {
            let rig = Rig::new();
            let mut steps = rig.chain([pass(), split(), pass(), Processor::keyed(Join)]);
            steps[4].following = Some(Following { from: "0".into(), one_at_a_time: false });
            rig.apply(stopping(steps.clone(), &["2"])).await;
            rig.inlet.send(["a b c"]).await.unwrap();
            rig.engine.take_out(rig.queue("2", false).unwrap(), matching(|text| text == "b"), disposal).await.unwrap();
            rig.apply(steps).await;
            rig.drain().await;
            assert_eq!(rig.outlet.texts().last().unwrap(), expected);
        });
    }
}
