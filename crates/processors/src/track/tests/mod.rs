//! The tracker on the real engine and a virtual clock. Places are in metres east and north of 10° E on the equator.

mod model;
mod rules;

use std::path::Path;

use jiff::Timestamp;
use millrace_engine::Engine;
use millrace_flow::{Document, Parameters, Purpose};
use millrace_harness::{Alone, Observer};
use millrace_sdk::{plan::Plan, prelude::*};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// A fix's time counts from here, a day before the virtual clock starts.
const EPOCH: Millis = 1_735_646_400_000;
const NOW: Millis = EPOCH + 86_400_000;

type Place = [f64; 2];

fn degrees([east, north]: Place) -> [f64; 2] {
    [10.0 + east / 111_319.490_8, north / 110_574.275_8]
}

fn circle(name: &str, centre: Place, radius: f64) -> Value {
    let geometry = json!({"type": "Point", "coordinates": degrees(centre)});
    json!({"type": "Feature", "properties": {"name": name, "radius": radius}, "geometry": geometry})
}

fn rectangle(name: &str, [west, south]: Place, [east, north]: Place) -> Value {
    let ring = [[west, south], [east, south], [east, north], [west, north], [west, south]].map(degrees);
    json!({"type": "Feature", "properties": {"name": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}})
}

/// Its content is its time in seconds.
fn fix(id: &str, second: i64, [longitude, latitude]: [f64; 2]) -> FlowFile {
    let file = FlowFile::new(second.to_string()).with("id", id).with("t", (EPOCH + second * 1000).to_string());
    file.with("lon", longitude.to_string()).with("lat", latitude.to_string())
}

/// One tracker's life, over any number of changes of its settings. `seen` has each output as its vehicle and a line
/// such as `exit@30 depot 10`: the relationship, the fix that it carries, and an event's fence and start.
struct Rig<'a> {
    engine: &'a Engine,
    seen: Arc<Mutex<Vec<(String, String)>>>,
}

impl<'a> Rig<'a> {
    fn new(engine: &'a Engine) -> Self {
        Self { engine, seen: Arc::default() }
    }

    async fn start(&self, fences: &[Value], settings: &str) -> Alone<'a> {
        let fences = json!({"type": "FeatureCollection", "features": fences});
        let fields = "id: '${id}', longitude: '${lon}', latitude: '${lat}', time: '${t}'";
        let text = format!(
            "version: 1\nprocessors:\n  it: {{type: TrackGeofences, fences: '{fences}', {fields}, {settings}}}"
        );
        let mut registry = Registry::default();
        super::register(&mut registry);
        let document = Document { file: "flow.yaml".into(), folder: Path::new(".").into(), text };
        let plan =
            document.load(Purpose::Try("it"), &Parameters::default(), &registry, &Shared::default()).unwrap().plan;
        // This ends any earlier feed, which would otherwise run on in place of the new one.
        self.engine.apply(Plan { steps: Vec::new(), ..plan.clone() }).await.unwrap();
        let (routes, seen) = (plan.steps[0].routes.clone(), self.seen.clone());
        let observer: Observer = Arc::new(move |port, file| {
            let line = describe(&routes[port.0].relationship, file);
            seen.lock().extend(line.map(|line| (file.get("id").unwrap().into(), line)));
            Ok(())
        });
        Alone::start(self.engine, plan, observer).await.unwrap()
    }

    fn lines(&self, id: &str) -> Vec<String> {
        self.seen.lock().iter().filter(|(own, _)| own == id).map(|(_, line)| line.clone()).collect()
    }
}

fn describe(relationship: &str, file: &FlowFile) -> Option<String> {
    let second = str::from_utf8(file.content.in_memory()?).unwrap();
    match (file.get("geofence.name"), file.get("geofence.since")) {
        (Some(name), Some(since)) => {
            assert_eq!(file.get("geofence.event").unwrap(), relationship);
            let since = (since.parse::<Timestamp>().unwrap().as_millisecond() - EPOCH) / 1000;
            Some(format!("{relationship}@{second} {} {since}", if name.is_empty() { "-" } else { &name }))
        }
        _ if relationship == "original" => Some(format!("{}@{second}", file.get("geofence.gated")?)),
        _ => Some(format!("{relationship}@{second}")),
    }
}

fn on_virtual_clock<T>(test: impl AsyncFnOnce(Rig) -> T) -> T {
    let work = async { test(Rig::new(&Engine::in_memory().unwrap())).await };
    clock::run_virtual(Timestamp::from_millisecond(NOW).unwrap(), work).unwrap()
}

async fn send_all(tracker: &mut Alone<'_>, fixes: impl IntoIterator<Item = FlowFile>) {
    for fix in fixes {
        tracker.send(fix).await.unwrap();
    }
}
