use millrace_sdk::prelude::*;

use super::{
    Fix,
    in_order::{Arrival, FixSettings, Tracker},
};

/// Works out each vehicle's speed, heading and distance from one fix to the next.
///
/// `motion.distance` and `motion.total_distance` are in metres along the ellipsoid, `motion.interval` in seconds,
/// `motion.speed` in metres a second, and `motion.heading` in degrees clockwise from north. What cannot be known is
/// empty, such as the speed at a first fix or the heading at a standstill. Every position is believed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrackMotion {
    #[serde(flatten)]
    fixes: FixSettings,
    #[serde(flatten)]
    time: TimeSettings,
}

routes! {
    /// The fix, with its motion.
    Success = "success",
    /// A fix older than its vehicle's last. It changes nothing.
    Late = "late",
}

const SPEED: &str = "motion.speed";
const HEADING: &str = "motion.heading";
const DISTANCE: &str = "motion.distance";
const TOTAL_DISTANCE: &str = "motion.total_distance";
const INTERVAL: &str = "motion.interval";

struct Odometer {
    expire: Millis,
}

impl Definition for TrackMotion {
    const INFO: Info = Info::new("TrackMotion", ROUTES)
        .listed(Category::Geo, "gps vehicle speed heading bearing distance odometer mileage")
        .writes(&[SPEED, HEADING, DISTANCE, TOTAL_DISTANCE, INTERVAL])
        .examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        let expire = self.fixes.expire.millis();
        self.fixes.feed(&self.time, Odometer { expire })
    }
}

impl Tracker for Odometer {
    fn take(&self, arrival: Arrival, state: &mut dyn TimedState, out: &mut Output) -> Result<Routed, Fault> {
        let Arrival { id, fix, file, delay } = arrival;
        let known = state.read::<(Fix, f64)>(id)?.filter(|(last, _)| fix.at - last.at <= self.expire);
        let (last, total_before) = known.unzip();
        if last.is_some_and(|last| fix.at < last.at) {
            return Ok(out.forward(Route::Late, file));
        }
        let metres = last.map(|last| last.position.metres_to(fix.position));
        let total = total_before.unwrap_or(0.0) + metres.unwrap_or(0.0);
        state.write(id, &(fix, total), Some(fix.at + delay + self.expire + 1));

        let seconds = last.map(|last| (fix.at - last.at) as f64 / 1000.0);
        let speed = metres.zip(seconds.filter(|&seconds| seconds > 0.0)).map(|(metres, seconds)| metres / seconds);
        let heading = last.filter(|_| metres > Some(0.0)).map(|last| last.position.heading_to(fix.position));
        let values = [
            (SPEED, speed.map(to_hundredths)),
            (HEADING, heading.map(|degrees| to_hundredths(degrees) % 360.0)),
            (DISTANCE, metres.map(to_hundredths)),
            (TOTAL_DISTANCE, Some(to_hundredths(total))),
            (INTERVAL, seconds),
        ];
        let mut file = file.clone();
        for (name, value) in values {
            file.set(name, value.map(|value| value.to_string()).unwrap_or_default());
        }
        Ok(out.send(Route::Success, file))
    }
}

fn to_hundredths(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

const SETTINGS: &str = "{id: '${bus}', longitude: '${lon}', latitude: '${lat}', time: '${t}'}";

const EXAMPLES: &[Example] = &[
    example(
        "east along the equator, then north",
        SETTINGS,
        "(bus=7; t=0; lon=10; lat=0) a | (bus=7; t=10; lon=10.001; lat=0) b | (bus=7; t=15; lon=10.001; lat=0.001) c",
        "success (motion.speed=; motion.total_distance=0): a \
         | success (motion.speed=11.13; motion.heading=90; motion.distance=111.32; motion.interval=10): b \
         | success (motion.speed=22.11; motion.heading=0; motion.total_distance=221.89): c",
    ),
    example(
        "a standstill, a repeat and a late fix",
        SETTINGS,
        "(bus=7; t=0; lon=10; lat=0) a | (bus=7; t=9; lon=10; lat=0) b | (bus=7; t=9; lon=10; lat=0) c | (bus=7; t=5; lon=11; lat=0) d",
        "success: a | success (motion.speed=0; motion.heading=): b | success (motion.speed=; motion.interval=0): c | late: d",
    ),
    example(
        "put in order, across the antimeridian",
        "{id: ship, longitude: '${lon}', latitude: 0, time: '${t}', reorder: 30s}",
        "(t=20; lon=-179.999) b | (t=0; lon=179.999) a",
        "success: a | success (motion.distance=222.64; motion.heading=90): b",
    ),
];
