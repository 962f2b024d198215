use millrace_sdk::prelude::*;
use parking_lot::Mutex;

use super::{
    episodes::{FenceEvent, FenceRules, Found, Kind},
    gate::Gate,
    in_order::{Arrival, FixSettings, Tracker},
    vehicle::{Context, Rules, Vehicle, Verdict},
};
use crate::geo::FenceSettings;

/// Follows each vehicle through fences, and tells when it enters, leaves, crosses, lingers, strays or falls silent.
///
/// An event is the fix that caused it, with `geofence.event`, `geofence.name`, `geofence.since` and `geofence.time`.
/// Each fires once per episode, by the fixes' own times. A vehicle's state outlives a restart and a change of fences.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrackGeofences {
    #[serde(flatten)]
    fences: FenceSettings,
    #[serde(flatten)]
    fixes: FixSettings,
    #[serde(flatten)]
    time: TimeSettings,
    /// A vehicle has left a fence only once it is more than this many metres outside, so that jitter causes nothing.
    #[serde(default)]
    exit_margin: f64,
    /// How long in one fence makes a `dwell`.
    dwell: Option<Span>,
    /// How long outside all fences makes an `away`, counted from the first fix outside.
    away: Option<Span>,
    /// How long without a fix makes a `silent`.
    silent: Option<Span>,
    /// In km/h. A fix that would take more, or is at 0, 0, causes nothing unless two more bear it out. By default 300
    /// where there is a `time`. 0 believes every fix.
    max_speed: Option<f64>,
    /// Between fixes that are further apart in time, the way is unknown and nothing is crossed.
    #[serde(default = "two_minutes")]
    max_gap: Span,
    /// Writes `geofence.recent`: whether the event happened no longer ago than this, by the real clock. Route on it so
    /// that old data wakes nobody.
    recent_within: Option<Span>,
}

const USUAL_MAX_SPEED: f64 = 300.0;

fn two_minutes() -> Span {
    Span::seconds(120)
}

routes! {
    /// The first fix inside a fence.
    Enter = "enter",
    /// The first fix beyond a fence's `exit_margin`. `geofence.since` is when it entered.
    Exit = "exit",
    /// The fix after a fence that lay between two fixes. `geofence.since` is the time of the fix before.
    Cross = "cross",
    /// The first fix that shows a stay of `dwell` in one fence.
    Dwell = "dwell",
    /// The first fix that shows `away` outside all fences. `geofence.name` is the fence that it left, if any.
    Away = "away",
    /// A vehicle's last fix, once `silent` has passed without another.
    Silent = "silent",
    /// A fix older than its vehicle's last. It changes nothing.
    Late = "late",
    /// Every other fix. One that was set aside has `geofence.gated`: `jump`, `nowhere` or `repeat`.
    Original = "original",
}

const EVENT: &str = "geofence.event";
const NAME: &str = "geofence.name";
const SINCE: &str = "geofence.since";
const TIME: &str = "geofence.time";
const RECENT: &str = "geofence.recent";
const GATED: &str = "geofence.gated";

struct Watcher {
    rules: Rules,
    recent_within: Option<Millis>,
    found: Mutex<Found>,
}

impl Definition for TrackGeofences {
    const INFO: Info = Info::new("TrackGeofences", ROUTES)
        .listed(Category::Geo, "gps vehicle fleet alert enter exit dwell zone area location")
        .writes(&[EVENT, NAME, SINCE, TIME, RECENT, GATED])
        .examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        // Times of arrival say nothing of speed.
        let max_speed = self.max_speed.unwrap_or(if self.time.time.is_some() { USUAL_MAX_SPEED } else { 0.0 });
        for (field, number) in [("exit_margin", self.exit_margin), ("max_speed", max_speed)] {
            if number < 0.0 {
                return Err(Invalid::new(field, "cannot be negative"));
            }
        }
        if self.silent.is_some_and(|silent| silent >= self.fixes.expire) {
            return Err(Invalid::new("silent", format!("must be shorter than `expire` ({})", self.fixes.expire)));
        }
        let [dwell, away, silent] = [self.dwell, self.away, self.silent].map(|span| span.map(|span| span.millis()));
        let (fences, exit_margin, max_gap) = (self.fences.load(build)?, self.exit_margin, self.max_gap.millis());
        let fencing = FenceRules { fences, exit_margin, dwell, away, max_gap };
        let rules = Rules { fencing, gate: Gate::new(max_speed), silent, expire: self.fixes.expire.millis() };
        let recent_within = self.recent_within.map(|span| span.millis());
        self.fixes.feed(&self.time, Watcher { rules, recent_within, found: Mutex::default() })
    }
}

impl Tracker for Watcher {
    #[inline]
    fn take(&self, arrival: Arrival, state: &mut dyn TimedState, out: &mut Output) -> Result<Routed, Fault> {
        let file = arrival.file;
        Ok(match self.update(arrival.id, state, out, |vehicle, context| vehicle.take(arrival, context))? {
            Verdict::Taken => out.forward(Route::Original, file),
            Verdict::Late => out.forward(Route::Late, file),
            Verdict::Gated(reason) => out.send_with(Route::Original, || file.clone().with(GATED, reason)),
        })
    }

    fn on_due(&self, id: &str, due: Millis, state: &mut dyn TimedState, out: &mut Output) -> Result<(), Fault> {
        let has_ended = due > state.clock();
        self.update(id, state, out, |vehicle, context| {
            if has_ended {
                std::mem::take(vehicle).end(context)
            } else {
                vehicle.wake(due, context)
            };
            Ok(())
        })
    }
}

impl Watcher {
    #[inline]
    fn update<T>(
        &self,
        id: &str,
        state: &mut dyn TimedState,
        out: &mut Output,
        change: impl FnOnce(&mut Vehicle, &mut Context) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut vehicle: Vehicle = state.read(id)?.unwrap_or_default();
        let emit = &mut |event, cause: &FlowFile| self.send(event, cause, out);
        let context = &mut Context { rules: &self.rules, found: &mut self.found.lock(), emit };
        let outcome = change(&mut vehicle, context)?;
        if let due @ Some(_) = vehicle.due(context) {
            state.write(id, &vehicle, due);
        }
        Ok(outcome)
    }

    fn send(&self, FenceEvent { kind, fence, since, at }: FenceEvent, cause: &FlowFile, out: &mut Output) {
        let route = match kind {
            Kind::Enter => Route::Enter,
            Kind::Exit => Route::Exit,
            Kind::Cross => Route::Cross,
            Kind::Dwell => Route::Dwell,
            Kind::Away => Route::Away,
            Kind::Silent => Route::Silent,
        };
        out.follow(cause);
        out.send_with(route, || {
            let mut event =
                cause.child(cause.content.clone()).with(EVENT, ROUTES[route as usize].name).with(NAME, fence);
            if let Some(within) = self.recent_within {
                event.set(RECENT, (clock::now().as_millisecond() - at <= within).to_string());
            }
            event.with(SINCE, time_text(since)).with(TIME, time_text(at))
        });
    }
}

/// Settings with a circle of 100 m, which reaches north to latitude 49.0009.
macro_rules! depot {
    ($more:literal) => {
        concat!(
            "fences: {type: Feature, properties: {name: depot, radius: 100}, geometry: {type: Point, coordinates: [-123, 49]}}
id: truck-7
longitude: -123
latitude: ${lat}
time: ${t}",
            $more
        )
    };
}

const EXAMPLES: &[Example] = &[
    example(
        "jitter within the margin",
        depot!("\nexit_margin: 20"),
        "(t=0; lat=49.0018) a | (t=3; lat=49.0008) b | (t=6; lat=49.001) c | (t=9; lat=49.0014) d",
        "original: a | enter (geofence.name=depot): b | original: b | original: c \
         | exit (geofence.since=1970-01-01T00:00:03Z): d | original: d",
    ),
    example(
        "away for a minute",
        depot!("\naway: 1m"),
        "(t=0; lat=49.01) a | (t=60; lat=49.01) b | (t=120; lat=49.01) c",
        "original: a | away (geofence.since=1970-01-01T00:00:00Z; geofence.time=1970-01-01T00:01:00Z): b \
         | original: b | original: c",
    ),
    example(
        "an impossible jump, and a late fix",
        depot!(""),
        "(t=0; lat=49.1) a | (t=3; lat=49.1) b | (t=6; lat=49) c | (t=1; lat=49) d",
        "original: a | original: b | original (geofence.gated=jump): c | late: d",
    ),
    example(
        "silence",
        depot!("\nsilent: 5m"),
        "(t=0; lat=49.1) a | (t=900; lat=49.1) b",
        "original: a | silent (geofence.time=1970-01-01T00:05:00Z): a | original: b",
    ),
    rejected("silent for longer than it is remembered", depot!("\nsilent: 2d\nexpire: 1d"), "shorter than `expire`"),
];
