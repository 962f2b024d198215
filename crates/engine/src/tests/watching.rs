//! Totals, troubles and taps.

use futures::FutureExt;

use super::rig::*;
use crate::Tap;

/// Sends even numbers on, ends odd ones, and fails the rest after sending them to their end.
fn sorting(rig: &Rig, fingerprint: u64) -> Vec<Step> {
    let mut steps = rig.chain([transform(|file, out| match text(file).parse::<usize>() {
        Ok(number) => Ok(out.forward(Port(1 + number % 2), file)),
        Err(error) => Err((out.forward(Port(2), file), Fault::bad(error)).1),
    })]);
    steps[1].routes[2] = plan::Routing { relationship: "odd".into(), target: Target::END };
    steps[1].fingerprint = fingerprint;
    steps
}

fn seen(tap: &mut Tap) -> Vec<(String, u64)> {
    let next = || tokio::task::unconstrained(tap.next()).now_or_never().flatten();
    std::iter::from_fn(next).map(|tapped| (text(&tapped.file), tapped.skipped)).collect()
}

#[test]
fn totals_count_what_ends_and_survive_a_restart() {
    check(async {
        let rig = Rig::new();
        for fingerprint in 0..2 {
            rig.apply(sorting(&rig, fingerprint)).await;
            rig.inlet.send(["0", "1", "x", "3"]).await.unwrap();
        }
        let totals = |step| format!("{} {:?}", rig.status(step).taken, rig.status(step).sent);
        assert_eq!(totals("0"), r#"8 [("failure", 2), ("success", 2), ("odd", 4)]"#);
        assert_eq!([totals("in"), totals("out")], [r#"0 [("success", 8)]"#, r#"2 [("success", 2)]"#]);
    });
}

#[test]
fn trouble_shows_until_the_step_succeeds() {
    check(async {
        let rig = Rig::new();
        rig.outlet.set_down(true);
        rig.apply(rig.chain([])).await;
        rig.inlet.send(["a"]).await.unwrap();
        assert_eq!(rig.status("out").trouble.unwrap(), "down");
        rig.outlet.set_down(false);
        rig.drain().await;
        assert_eq!(rig.status("out").trouble, None);
    });
}

#[test]
fn a_tap_sees_a_burst_counts_the_rest_and_lasts_as_long_as_its_step() {
    check(async {
        let rig = Rig::new();
        rig.apply(sorting(&rig, 0)).await;
        let (mut odd, mut delivered) =
            (rig.engine.tap("flow", "0", vec!["odd".into()]), rig.engine.tap("flow", "out", vec![]));
        for first in [0, 1000] {
            rig.inlet.send(first..first + 1000).await.unwrap();
        }
        assert_eq!(seen(&mut odd), Vec::from_iter((0..200).map(|half| ((2 * half + 1).to_string(), 0))));
        assert_eq!(seen(&mut delivered).len(), 200);
        rig.apply(sorting(&rig, 1)).await;
        sleep(SECOND).await;
        rig.inlet.send([7, 9]).await.unwrap();
        assert_eq!(seen(&mut odd), [("7".into(), 800), ("9".into(), 0)]);
        rig.apply(rig.chain([])).await;
        assert!(odd.next().await.is_none());
    });
}
