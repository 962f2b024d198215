//! Each rule by example.

use tokio::time::sleep;

use super::*;

const ID: &str = "truck";

/// Along one road: a depot of 100 m around 0, two squares that share a side at 1,200, and a narrow gate at 2,000.
fn town() -> Vec<Value> {
    let across = |name, west, east| rectangle(name, [west, -100.0], [east, 100.0]);
    vec![
        circle("depot", [0.0, 0.0], 100.0),
        across("b", 1200.0, 1400.0),
        across("a", 1000.0, 1200.0),
        across("gate", 2000.0, 2004.0),
    ]
}

/// From `second:metres` pairs, where `nowhere` is 0, 0.
fn trip(text: &str) -> impl Iterator<Item = FlowFile> {
    text.split(' ').map(|pair| {
        let (second, east) = pair.split_once(':').unwrap();
        let place = if east == "nowhere" { [0.0, 0.0] } else { degrees([east.parse().unwrap(), 0.0]) };
        fix(ID, second.parse().unwrap(), place)
    })
}

#[track_caller]
fn check(settings: &str, fixes: &str, expected: &str) {
    check_across_a_change(settings, "", &town(), fixes, expected);
}

/// `before` is driven in the town, and `after` among `changed`.
#[track_caller]
fn check_across_a_change(settings: &str, before: &str, changed: &[Value], after: &str, expected: &str) {
    let lines = on_virtual_clock(async |rig| {
        if !before.is_empty() {
            let mut tracker = rig.start(&town(), settings).await;
            send_all(&mut tracker, trip(before)).await;
            rig.engine.settle().await;
        }
        let mut tracker = rig.start(changed, settings).await;
        send_all(&mut tracker, trip(after)).await;
        tracker.finish().await;
        rig.lines(ID)
    });
    assert_eq!(lines.join(", "), expected, "{settings}: {before} {after}");
}

#[test]
fn boundaries_and_jitter() {
    check("", "0:1000 9:1300", "enter@0 a 0, exit@9 a 0, enter@9 b 9");
    check("", "0:1100 3:1200 6:1201", "enter@0 a 0, enter@3 b 3, exit@6 a 0");
    check("exit_margin: 20", "0:200 1:95 2:104 3:97 4:106 5:150", "enter@1 depot 1, exit@5 depot 1");
    check("", "0:200 1:95 2:104 3:97", "enter@1 depot 1, exit@2 depot 1, enter@3 depot 3");
}

#[test]
fn order_and_repeats() {
    check("", "10:0 30:200 20:0 40:200", "enter@10 depot 10, exit@30 depot 10, late@20");
    check("reorder: 15s", "10:0 30:200 20:0", "enter@10 depot 10, exit@30 depot 10");
    check("reorder: 15s", "0:200 20:200 10:0 60:200 15:0", "enter@10 depot 10, exit@20 depot 10, late@15");
    check("", "0:0 0:0 3:200 3:200", "repeat@0, enter@0 depot 0, exit@3 depot 0, repeat@3");
    check("", "0:200 3:110 3:90", "enter@3 depot 3");
}

#[test]
fn dwelling_and_straying_fire_once_an_episode() {
    check("dwell: 10s, exit_margin: 20", "0:0 9:0 10:110 30:0", "enter@0 depot 0, dwell@10 depot 0");
    check("away: 1m", "0:200 59:200 60:200 200:200", "away@60 - 0");
    check("away: 1m", "0:200 50:0 60:200 110:200", "enter@50 depot 50, exit@60 depot 50");
    check(
        "away: 1m",
        "0:200 60:200 70:0 80:200 140:200",
        "away@60 - 0, enter@70 depot 70, exit@80 depot 70, away@140 depot 80",
    );
}

#[test]
fn the_margin_decides_whether_it_is_away_but_not_since_when() {
    let settings = "away: 1m, exit_margin: 20";
    check(settings, "0:0 10:110 100:110", "enter@0 depot 0");
    check(settings, "0:0 10:110 20:300 70:300", "enter@0 depot 0, exit@20 depot 0, away@70 depot 10");
    check(settings, "0:0 10:110 15:90 20:300 70:300", "enter@0 depot 0, exit@20 depot 0");
}

#[test]
fn crossings() {
    check("", "0:1900 9:2100 18:1900", "cross@9 gate 0, cross@18 gate 9");
    check("", "0:0 60:2100", "enter@0 depot 0, exit@60 depot 0, cross@60 a 0, cross@60 b 0, cross@60 gate 0");
    check("", "0:1900 121:2100", "");
    check("", "0:1995 3:2010 6:1990 9:2008 12:2100 15:1990", "cross@3 gate 0, cross@15 gate 12");
    check("exit_margin: 20", "0:2002 3:1990 6:2040 9:1980", "enter@0 gate 0, exit@6 gate 0");
}

#[test]
fn wild_fixes_cause_nothing() {
    check("", "0:0 3:0 6:1100 9:nowhere 12:0", "enter@0 depot 0, jump@6, nowhere@9");
    check("away: 5s", "0:nowhere 3:nowhere 6:nowhere 9:0", "nowhere@0, nowhere@3, nowhere@6, enter@9 depot 9");
    check("", "0:1100 3:0 6:0", "jump@3, enter@3 depot 3");
    check("away: 1m", "0:900000 100:300 130:300 160:300", "jump@100, away@160 - 100");
    check("", "0:0 3:0 6:9000 9:5000 12:9000 15:0", "enter@0 depot 0, jump@6, jump@9, jump@12");
    check("away: 1m, silent: 2d", "86000:300 86003:300 99000:300 86006:0", "jump@99000, enter@86006 depot 86006");
    check("", "99000:1100 86000:0 86003:0", "enter@86000 depot 86000");
    check("max_speed: 0", "0:0 1:1100", "enter@0 depot 0, exit@1 depot 0, enter@1 a 1");
}

#[test]
fn a_vehicle_that_was_towed_is_believed_again() {
    check(
        "away: 6s",
        "0:0 3:0 6:9000 9:9000 12:9000",
        "enter@0 depot 0, jump@6, jump@9, exit@6 depot 0, away@12 depot 6",
    );
}

#[test]
fn silence_and_expiry() {
    check("silent: 1m", "0:0 60:0 500:0 503:0 600:0", "enter@0 depot 0, silent@60 depot 60, silent@503 depot 503");
    check("silent: 1m", "0:300 3:300 50:nowhere 100:300", "nowhere@50, silent@3 - 3");
    check("expire: 1h", "0:0 3:0 3603:0 7204:0", "enter@0 depot 0, enter@7204 depot 7204");
}

#[test]
fn changed_fences_keep_episodes_going() {
    let (yard, depot) = (circle("yard", [5000.0, 0.0], 100.0), |east| circle("depot", [east, 0.0], 150.0));
    let check = |before, changed: &[Value], after, expected| {
        check_across_a_change("dwell: 1m, away: 1m", before, changed, after, expected);
    };
    check("0:0 3:0", &[yard.clone(), depot(0.0)], "60:0", "enter@0 depot 0, dwell@60 depot 0");
    check("0:0 3:0", &[depot(500.0)], "6:0", "enter@0 depot 0, exit@6 depot 0");
    check("0:0 3:0", std::slice::from_ref(&yard), "6:0 66:0", "enter@0 depot 0, exit@6 depot 0, away@66 depot 6");
    check("0:300 3:300", &[yard], "60:300", "away@60 - 0");
}

#[test]
fn a_quiet_feed_lets_time_pass() {
    on_virtual_clock(async |rig| {
        let mut tracker = rig.start(&town(), "silent: 5m").await;
        send_all(&mut tracker, trip("0:0")).await;
        sleep(Duration::from_secs(60)).await;
        assert_eq!(rig.lines(ID), ["enter@0 depot 0"]);
        sleep(Duration::from_secs(3600)).await;
        assert_eq!(rig.lines(ID), ["enter@0 depot 0", "silent@0 depot 0"]);
    });
}

#[test]
fn a_vehicle_that_sends_its_backlog_is_silent_once() {
    on_virtual_clock(async |rig| {
        let mut tracker = rig.start(&town(), "silent: 1m").await;
        let other = |second| [fix("other", second, degrees([0.0, 0.0]))];
        send_all(&mut tracker, trip("0:300 3:300").chain(other(900))).await;
        for (backlog, second) in trip("30:300 60:300 90:300").zip(901..) {
            send_all(&mut tracker, [backlog].into_iter().chain(other(second))).await;
        }
        tracker.finish().await;
        assert_eq!(rig.lines(ID), ["silent@3 - 3"]);
    });
}
