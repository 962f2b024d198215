//! Processors that follow vehicles from fix to fix, in event time.

mod episodes;
mod gate;
mod in_order;
#[cfg(test)]
mod tests;
mod track_geofences;
mod track_motion;
mod vehicle;

use millrace_sdk::{Millis, Registry};
use millrace_spatial::Position;
use serde::{Deserialize, Serialize};

pub fn register(registry: &mut Registry) {
    registry.add::<track_geofences::TrackGeofences>();
    registry.add::<track_motion::TrackMotion>();
}

/// Where a vehicle was, and when.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "StoredFix", try_from = "StoredFix")]
struct Fix {
    at: Millis,
    position: Position,
}

type StoredFix = (Millis, f64, f64);

impl From<Fix> for StoredFix {
    fn from(Fix { at, position }: Fix) -> Self {
        (at, position.longitude(), position.latitude())
    }
}

impl TryFrom<StoredFix> for Fix {
    type Error = millrace_spatial::Error;

    fn try_from((at, longitude, latitude): StoredFix) -> Result<Self, Self::Error> {
        Ok(Self { at, position: Position::new(longitude, latitude)? })
    }
}
