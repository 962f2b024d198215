use super::rig::*;

async fn backed_up() -> Rig {
    let rig = Rig::new();
    rig.apply([step("in", rig.inlet.processor(), &["sink"]), step("sink", stuck(), &[])]).await;
    rig.inlet.send(0..100).await.unwrap();
    sleep(SECOND).await;
    rig
}

#[test]
fn a_stuck_step_is_replaced_and_nothing_else_restarts() {
    check(async {
        let rig = backed_up().await;
        let applied = rig
            .apply([step("in", rig.inlet.processor(), &["sink"]), Step { fingerprint: 1, ..rig.outlet.step("sink") }])
            .await;
        assert_eq!((applied.stopped, applied.started), (vec!["sink".into()], vec!["sink".into()]));
        rig.drain().await;
        assert_eq!(rig.outlet.texts(), numbers(0..100));
    });
}

#[test]
fn a_queue_follows_its_renamed_consumer() {
    check(async {
        let rig = backed_up().await;
        rig.apply(rig.chain([])).await;
        rig.drain().await;
        assert_eq!(rig.outlet.texts(), numbers(0..100));
    });
}

#[test]
fn what_was_queued_stays_ahead_of_an_inserted_step() {
    check(async {
        let rig = backed_up().await;
        rig.outlet.set_down(true);
        let sink = Step { fingerprint: 1, ..rig.outlet.step("sink") };
        rig.apply([step("in", rig.inlet.processor(), &["new"]), step("new", pass(), &["sink"]), sink]).await;
        rig.inlet.send(100..200).await.unwrap();
        rig.outlet.set_down(false);
        rig.drain().await;
        assert_eq!(rig.outlet.texts(), numbers(0..200));
    });
}

#[test]
fn what_waited_for_a_removed_step_goes_to_the_dead_letters() {
    check(async {
        let mut rig = backed_up().await;
        rig.crash(1);
        rig.apply([step("in", rig.inlet.processor(), &[])]).await;
        rig.drain().await;
        let dead = rig.dead_letters();
        assert_eq!(
            (dead.len(), &*dead[99]),
            (100, "99: the processor that this was waiting for is no longer in the flow")
        );
    });
}

#[test]
fn a_queue_is_not_given_to_another_relationship() {
    check(async {
        let rig = backed_up().await;
        let mut source = step("in", rig.inlet.processor(), &[]);
        source.routes[0].target = targets(&["out"], Limits::default());
        rig.apply([source, rig.outlet.step("out")]).await;
        rig.drain().await;
        assert_eq!((rig.outlet.texts().len(), rig.dead_letters().len()), (0, 100));
    });
}

#[test]
fn a_plan_with_a_dangling_route_changes_nothing() {
    check(async {
        let rig = Rig::new();
        rig.apply(rig.chain([])).await;
        let plan =
            plan::Plan { name: "flow".into(), steps: vec![step("in", pass(), &["nowhere"])], ..Default::default() };
        assert!(rig.engine.apply(plan).await.unwrap_err().to_string().contains("`nowhere`"));
        rig.inlet.send(["a"]).await.unwrap();
        assert_eq!(rig.outlet.texts(), ["a"]);
    });
}
