//! Random trips against a plain model, which sees each whole trip at once, clean and in order, on a flat map.

use std::f64::consts::TAU;

use fastrand::Rng;

use super::*;

const SETTINGS: &str = "dwell: 20s, away: 30s, silent: 90s, max_gap: 1m";
const TOWN_METRES: f64 = 1500.0;

enum Fence {
    Circle(Place, f64),
    Rectangle(Place, Place),
}

impl Fence {
    fn random(random: &mut Rng) -> Self {
        let [x, y] = [(); 2].map(|()| TOWN_METRES * random.f64());
        let [width, height] = [(); 2].map(|()| 5.0 + 400.0 * random.f64().powi(2));
        match random.u8(..3) {
            0 => Self::Circle([x, y], width),
            1 => Self::Rectangle([x, y], [x + width, y + 2.0 * height]),
            _ => Self::Rectangle([x, 0.0], [x + 6.0, y]),
        }
    }

    fn feature(&self, name: &str) -> Value {
        match *self {
            Self::Circle(centre, radius) => circle(name, centre, radius),
            Self::Rectangle(low, high) => rectangle(name, low, high),
        }
    }

    /// 0 inside.
    fn metres_to(&self, [x, y]: Place) -> f64 {
        match *self {
            Self::Circle([east, north], radius) => ((x - east).hypot(y - north) - radius).max(0.0),
            Self::Rectangle(low, high) => (x - x.clamp(low[0], high[0])).hypot(y - y.clamp(low[1], high[1])),
        }
    }

    /// The distance to a convex shape has one minimum along a line, which thirds close in on.
    fn lies_between(&self, from: Place, to: Place) -> bool {
        let metres = |part: f64| self.metres_to([0, 1].map(|axis| from[axis] + part * (to[axis] - from[axis])));
        let (mut low, mut high) = (0.0, 1.0);
        for _ in 0..40 {
            let third = (high - low) / 3.0;
            if metres(low + third) < metres(high - third) { high -= third } else { low += third }
        }
        metres(low) < 1e-4
    }
}

fn random_trip(random: &mut Rng) -> Vec<(i64, Place)> {
    let (mut second, mut place, mut heading) = (random.i64(0..60), [(); 2].map(|()| TOWN_METRES * random.f64()), 0.0);
    let mut speed = 0.0;
    let next = |_| {
        let interval = if random.u8(..25) == 0 { random.i64(55..130) } else { random.i64(1..8) };
        if random.u8(..10) == 0 {
            (speed, heading) = (if random.bool() { 0.0 } else { 30.0 * random.f64() }, TAU * random.f64());
        }
        let metres = speed * interval as f64;
        let moved = [place[0] + metres * heading.sin(), place[1] + metres * heading.cos()];
        (second, place) = (second + interval, moved.map(|metres| metres.clamp(0.0, TOWN_METRES)));
        (second, place.map(|metres| metres + 30.0 * (random.f64() - 0.5)))
    };
    (0..150).map(next).collect()
}

/// `end` is the latest time of any vehicle.
fn expected(fences: &[Fence], margin: f64, trip: &[(i64, Place)], end: i64) -> Vec<String> {
    let mut lines = Vec::new();
    let mut is_visiting = vec![false; trip.len()];
    for (name, fence) in fences.iter().enumerate() {
        let (mut entered, mut is_beside) = (None, false);
        for (index, &(now, place)) in trip.iter().enumerate() {
            let (metres, (before, from)) = (fence.metres_to(place), trip[index.saturating_sub(1)]);
            let is_near = metres <= margin.max(50.0);
            is_beside &= is_near;
            match entered {
                Some(since) if metres > margin => {
                    lines.push(format!("exit@{now} {name} {since}"));
                    (entered, is_beside) = (None, is_near);
                }
                Some(since) if now - since >= 20 && before - since < 20 => {
                    lines.push(format!("dwell@{now} {name} {since}"))
                }
                None if metres == 0.0 => {
                    lines.push(format!("enter@{now} {name} {now}"));
                    entered = Some(now);
                }
                None if now - before <= 60 && !is_beside && fence.lies_between(from, place) => {
                    lines.push(format!("cross@{now} {name} {before}"));
                    is_beside = is_near;
                }
                _ => {}
            }
            is_visiting[index] |= entered.is_some();
        }
    }
    let is_outside = |index: &usize| fences.iter().all(|fence| fence.metres_to(trip[*index].1) > 0.0);
    let indexes: Vec<_> = (0..trip.len()).collect();
    for run in indexes.chunk_by(|a, b| is_outside(a) == is_outside(b)).filter(|run| is_outside(&run[0])) {
        let since = trip[run[0]].0;
        let shown = run.iter().find(|&&index| trip[index].0 - since >= 30 && !is_visiting[index]);
        lines.extend(shown.map(|&index| format!("away@{} {since}", trip[index].0)));
    }
    let nexts = trip.iter().skip(1).map(|(next, _)| *next).chain([end]);
    let silences = trip.iter().zip(nexts).filter(|((last, _), next)| next - last > 90);
    lines.extend(silences.map(|((last, _), _)| format!("silent@{last} {last}")));
    lines.sort();
    lines
}

/// Events only, and without the fence's name where it is only a hint.
fn comparable(line: &str) -> Option<String> {
    match line.split(' ').collect::<Vec<_>>()[..] {
        [event, _, since] if event.starts_with("away") || event.starts_with("silent") => {
            Some(format!("{event} {since}"))
        }
        [_, _, _] => Some(line.to_owned()),
        _ => None,
    }
}

/// The fixes as they arrive: up to `disorder` seconds late, some twice, and with wild ones in between.
fn arrivals(trips: &[Vec<(i64, Place)>], disorder: i64, random: &mut Rng) -> Vec<FlowFile> {
    let mut all = Vec::new();
    for (vehicle, trip) in trips.iter().enumerate() {
        let mut send = |second, place, random: &mut Rng| {
            all.push((second + random.i64(0..=disorder), fix(&vehicle.to_string(), second, place)));
        };
        let mut previous = trip[0].0 - 2;
        for &(second, place) in trip {
            if second - previous > 1 && (random.u8(..20) == 0 || second == trip[0].0 && random.bool()) {
                let wild = if random.bool() { [0.0, 0.0] } else { [20.0 + 100.0 * random.f64(), 40.0] };
                send(second - 1, wild, random);
            }
            (0..if random.u8(..20) == 0 { 2 } else { 1 }).for_each(|_| send(second, degrees(place), random));
            previous = second;
        }
    }
    all.sort_by_key(|(arrival, _)| *arrival);
    all.into_iter().map(|(_, file)| file).collect()
}

#[test]
fn events_agree_with_the_model() {
    let mut all = Vec::new();
    for seed in 0..12 {
        let random = &mut Rng::with_seed(seed);
        let fences: Vec<_> = (0..random.usize(4..16)).map(|_| Fence::random(random)).collect();
        let features: Vec<_> =
            fences.iter().enumerate().map(|(name, fence)| fence.feature(&name.to_string())).collect();
        let trips: Vec<_> = (0..6).map(|_| random_trip(random)).collect();
        let end = trips.iter().flatten().map(|(second, _)| *second).max().unwrap();
        let (margin, disorder) = ([0.0, 20.0, 70.0][seed as usize % 3], if seed % 2 == 0 { 0 } else { 12 });
        let reorder = if disorder > 0 { ", reorder: 13s" } else { "" };

        on_virtual_clock(async |rig| {
            let mut tracker = rig.start(&features, &format!("{SETTINGS}, exit_margin: {margin}{reorder}")).await;
            send_all(&mut tracker, arrivals(&trips, disorder, random)).await;
            tracker.finish().await;
            for (vehicle, trip) in trips.iter().enumerate() {
                let mut actual: Vec<_> =
                    rig.lines(&vehicle.to_string()).iter().filter_map(|line| comparable(line)).collect();
                actual.sort();
                assert_eq!(actual, expected(&fences, margin, trip, end), "seed {seed}, vehicle {vehicle}");
                all.extend(actual);
            }
        });
    }
    for kind in ["enter", "exit", "cross", "dwell", "away", "silent"] {
        assert!(all.iter().filter(|line| line.starts_with(kind)).count() >= 20, "the trips cause too few of `{kind}`");
    }
}
