//! Processors that work with places.

mod fence_settings;
mod geofence_route;

use millrace_sdk::Registry;

pub fn register(registry: &mut Registry) {
    registry.add::<geofence_route::GeofenceRoute>();
}
