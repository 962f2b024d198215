//! When `--until-idle` may end a run.

use std::borrow::Cow;

use millrace_sdk::Rows;
use tokio::{runtime::Handle, task::block_in_place, time::timeout};
use tokio_util::sync::CancellationToken;

use super::rig::*;

#[test]
fn a_call_in_flight_is_not_idleness_unless_it_is_being_retried() {
    check(async {
        let rig = Rig::new();
        let slow =
            call(1, |text| (20 * SECOND, if text == "up" { Ok(Port::FIRST) } else { Err(Fault::unavailable("down")) }));
        rig.apply(rig.chain([slow])).await;
        for (text, queued) in [("up", 0), ("down", 1)] {
            rig.inlet.send([text]);
            sleep(SECOND).await;
            assert!(timeout(SECOND, rig.engine.idle_for(SECOND / 2)).await.is_err());
            rig.engine.idle_for(10 * SECOND).await;
            assert_eq!((rig.outlet.texts(), rig.queued()), (vec!["up".into()], queued));
        }
    });
}

/// Attributes that the history cannot finish reading until they are released.
#[derive(Default)]
struct Stalling {
    reached: CancellationToken,
    released: CancellationToken,
}

impl Rows for Stalling {
    fn get(&self, _: u32, _: &str) -> Option<Cow<'_, str>> {
        None
    }

    fn each(&self, _: u32, _: &mut dyn FnMut(&str, &str)) {
        self.reached.cancel();
        block_in_place(|| Handle::current().block_on(self.released.cancelled()));
    }
}

/// The virtual clock stands still during a commit, so this one runs on real threads.
#[tokio::test(flavor = "multi_thread")]
async fn a_slow_commit_is_not_idleness() {
    let (rig, stalling) = (Rig::with_history(64 << 20), Arc::new(Stalling::default()));
    let table = stalling.clone();
    let stall = transform(move |_, out| Ok(out.send(Port::FIRST, FlowFile::from_row("made", table.clone(), 0))));
    rig.apply(rig.chain([stall])).await;
    rig.inlet.send(["a"]);
    stalling.reached.cancelled().await;

    let ended_early = timeout(SECOND / 4, rig.engine.idle_for(SECOND / 100)).await.is_ok();
    stalling.released.cancel();
    rig.engine.settle().await;
    assert!(!ended_early);
    assert_eq!(rig.outlet.texts(), ["made"]);
}
