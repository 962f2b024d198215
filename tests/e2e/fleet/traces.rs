//! Real positions against the real boundary, checked by a computation that shares nothing with the server's.

use std::{collections::BTreeMap, fs};

use serde_json::Value;

use super::*;

/// Each vehicle's places, by the second.
type Traces = BTreeMap<String, BTreeMap<i64, [f64; 2]>>;

const METRES_PER_DEGREE: [f64; 2] = [72_800.0, 111_214.0];
const EXIT_MARGIN: f64 = 20.0;

/// The pieces of the boundary's lines, in no order.
struct Boundary(Vec<[[f64; 2]; 2]>);

impl Boundary {
    fn read(path: &Path) -> Self {
        let mut file: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        let lines: Vec<Vec<[f64; 2]>> =
            serde_json::from_value(file["features"][0]["geometry"]["coordinates"].take()).unwrap();
        Self(lines.iter().flat_map(|line| line.windows(2)).map(|ends| [ends[0], ends[1]]).collect())
    }

    /// `None` inside, by the count of edges to the east.
    fn metres_outside(&self, place: [f64; 2]) -> Option<f64> {
        let (mut is_inside, mut least) = (false, f64::MAX);
        for ends in &self.0 {
            let [[x, y], [to_x, to_y]] =
                ends.map(|end| [0, 1].map(|axis| (end[axis] - place[axis]) * METRES_PER_DEGREE[axis]));
            let (dx, dy) = (to_x - x, to_y - y);
            is_inside ^= (y > 0.0) != (to_y > 0.0) && x - y * dx / dy > 0.0;
            let along = (-(x * dx + y * dy) / (dx * dx + dy * dy)).clamp(0.0, 1.0);
            least = least.min((x + along * dx).hypot(y + along * dy));
        }
        (!is_inside).then_some(least)
    }

    /// When each excursion of a minute began.
    fn excursions(&self, trace: &BTreeMap<i64, [f64; 2]>) -> Vec<i64> {
        let fixes: Vec<_> = trace.iter().map(|(&second, &place)| (second, self.metres_outside(place))).collect();
        let runs = fixes.chunk_by(|a, b| a.1.is_some() == b.1.is_some()).filter(|run| run[0].1.is_some());
        let counts = |run: &&[(i64, Option<f64>)]| {
            let was_never_inside = run[0].0 == fixes[0].0;
            let has_left = was_never_inside || run.iter().any(|(_, metres)| *metres > Some(EXIT_MARGIN));
            has_left && run[run.len() - 1].0 - run[0].0 >= 60
        };
        runs.filter(counts).map(|run| run[0].0).collect()
    }
}

/// To the digits that a fix is sent with.
fn rounded(place: [f64; 2]) -> [f64; 2] {
    place.map(|degrees| format!("{degrees:.6}").parse().unwrap())
}

/// A day of Austin's buses, moved so that their downtown is in east Vancouver.
fn austin_buses(path: &Path) -> Traces {
    let mut traces = Traces::new();
    for line in fs::read_to_string(path).unwrap().lines().skip(1) {
        let fields: Vec<_> = line.split(',').collect();
        let [longitude, latitude] = [6, 5].map(|column| fields[column].parse::<f64>().unwrap());
        let second = fields[1].parse::<Timestamp>().unwrap().as_second();
        traces.entry(fields[0].into()).or_default().insert(second, rounded([longitude - 25.32, latitude + 18.98]));
    }
    // The reference has no gate, so it leaves out the buses that jump.
    traces.retain(|_, trace| {
        trace.iter().zip(trace.iter().skip(1)).all(|((before, from), (now, to))| {
            let [east, north] = [0, 1].map(|axis| (to[axis] - from[axis]) * METRES_PER_DEGREE[axis]);
            east.hypot(north) < 80.0 * (now - before) as f64
        })
    });
    traces
}

/// Vancouver's own buses at one moment, each made to stand there for a minute from `second`.
fn vancouver_buses(path: &Path, second: i64) -> Traces {
    let buses: Vec<Value> = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let placed = buses.iter().filter(|bus| bus["Latitude"].as_f64() != Some(0.0)).map(|bus| {
        let place = rounded(["Longitude", "Latitude"].map(|field| bus[field].as_f64().unwrap()));
        (format!("translink-{}", bus["VehicleNo"].as_str().unwrap()), [(second, place), (second + 60, place)].into())
    });
    placed.collect()
}

#[tokio::test]
async fn a_day_of_buses_spread_over_partitions_gives_the_alerts_and_windows_of_the_reference() {
    let Some(data) = shared_data("data/gps") else { return };
    let Some(boundary) = shared_data(BOUNDARY).map(|path| Boundary::read(&path)) else { return };
    let mut traces = austin_buses(&data.join("austin-capmetro-2016-11-24.csv"));
    traces.extend(vancouver_buses(&data.join("vancouver-translink-buses-2017.json"), 1_480_000_000));
    let time = |second: i64| Timestamp::from_second(second).unwrap().to_string();

    let (mut fixes, mut excursions, mut windows) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (id, trace) in &traces {
        excursions.extend(boundary.excursions(trace).into_iter().map(|since| (id.clone(), time(since))));
        for (&second, &place) in trace {
            fixes.push((second, fix(id, place, &time(second))));
            windows.insert((id, second / 30), fix(id, place, &time(second)));
        }
    }
    assert!(fixes.len() > 10_000 && excursions.len() > 500, "{} fixes, {} excursions", fixes.len(), excursions.len());
    fixes.sort();

    let Some(mut job) = Job::in_vancouver(4).await else { return };
    let smtp = job.start_mail().await;
    let dealt = fixes.into_iter().zip([0, 1, 0, 2, 0, 3, 0].into_iter().cycle());
    job.kafka.produce(FIXES, dealt.map(|((_, fix), to)| Record { partition: Some(to), ..Record::new(fix) })).await;
    job.millrace.start();
    job.wait_until_read().await;
    let [alerts, latest] = job.finish().await;

    let mut alerts = keys_with("since", &alerts);
    alerts.sort();
    assert_eq!(alerts, excursions);
    let mut latest: Vec<_> = latest.iter().map(|record| (record.key_text(), record.json(), record.text())).collect();
    latest.sort_by_cached_key(|(id, fix, _)| (*id, fix["timestamp"].to_string()));
    latest
        .iter()
        .zip(&windows)
        .for_each(|((key, _, text), ((id, _), fix))| assert_eq!((*key, *text), (&***id, &**fix)));
    assert_eq!(latest.len(), windows.len());
    job.assert_told(&smtp, &[]).await;
    job.millrace.stop().await;
}
