//! A made-up city fleet. Each vehicle drives round some blocks of a street grid, and a few rounds leave the city.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use rdkafka::{
    ClientConfig,
    error::KafkaResult,
    mocking::MockCluster,
    producer::{BaseRecord, DefaultProducerContext, ThreadedProducer},
};
use tokio::time::sleep;

const TOPIC: &str = "cov-fleet-location";
const VEHICLES: u32 = 300;
const SECONDS_BETWEEN_FIXES: i64 = 3;
/// The fleet has been driving this long at the start, so that the first alert comes within seconds.
const HEAD_START: SignedDuration = SignedDuration::from_secs(57);

/// The grid's origin is on the city's eastern boundary, near its south.
const ORIGIN: [f64; 2] = [-123.023, 49.222];
const METRES_PER_DEGREE: [f64; 2] = [72_800.0, 111_200.0];
const BLOCK_METRES: f64 = 200.0;
const NOISE_METRES: f64 = 8.0;
/// One fix in this many is from a receiver that has lost the satellites.
const LOST_ONE_IN: u32 = 2000;

struct Vehicle {
    id: String,
    kind: &'static str,
    /// The south-west corner of its round, in metres from the origin, and the round's width and height.
    corner: [f64; 2],
    size: [f64; 2],
    /// How far round it starts.
    start: f64,
    metres_per_second: f64,
}

impl Vehicle {
    fn new(number: u32) -> Self {
        let mut random = fastrand::Rng::with_seed(number.into());
        let mut blocks = |range| f64::from(random.i32(range)) * BLOCK_METRES;
        let size = [blocks(6..16), blocks(3..10)];
        let leaves_the_city = number.is_multiple_of(24);
        let east = if leaves_the_city { blocks(2..5) } else { blocks(-40..-1) };
        let corner = [east - size[0], blocks(0..17)];
        // The first has just crossed the boundary.
        let start = if number == 0 { 2.0 * NOISE_METRES - corner[0] } else { blocks(0..50) };
        let kind = ["truck", "van", "car"][number as usize % 3];
        Self {
            id: format!("{kind}-{number:03}"),
            kind,
            corner,
            size,
            start,
            metres_per_second: 7.0 + 6.0 * random.f64(),
        }
    }

    /// Longitude and latitude, with a receiver's noise.
    fn position(&self, seconds: f64, random: &mut fastrand::Rng) -> [f64; 2] {
        if random.u32(..LOST_ONE_IN) == 0 {
            return [0.0, 0.0];
        }
        let [width, height] = self.size;
        let along = (self.start + self.metres_per_second * seconds) % (2.0 * (width + height));
        let on_side = |begins: f64, length| (along - begins).clamp(0.0, length);
        let driven = [
            on_side(0.0, width) - on_side(width + height, width),
            on_side(width, height) - on_side(2.0 * width + height, height),
        ];
        [0, 1].map(|axis| {
            let noise = NOISE_METRES * (random.f64() - random.f64());
            ORIGIN[axis] + (self.corner[axis] + driven[axis] + noise) / METRES_PER_DEGREE[axis]
        })
    }

    fn fix(&self, [longitude, latitude]: [f64; 2], at: Timestamp) -> String {
        let Self { id, kind, .. } = self;
        format!(
            r#"{{"vehicle_id":"{id}","vehicle_type":"{kind}","longitude":{longitude:.6},"latitude":{latitude:.6},"timestamp":"{at:.0}"}}"#
        )
    }
}

type Radio = ThreadedProducer<DefaultProducerContext>;

/// Reports to `kafka` until the result is dropped. Drop it first, or it logs that Kafka has gone.
pub fn drive(kafka: &MockCluster<DefaultProducerContext>) -> KafkaResult<Arc<Radio>> {
    kafka.create_topic(TOPIC, 1, 1)?;
    let radio = Arc::new(ClientConfig::new().set("bootstrap.servers", kafka.bootstrap_servers()).create()?);
    let while_on = Arc::<Radio>::downgrade(&radio);
    let vehicles: Vec<_> = (0..VEHICLES).map(Vehicle::new).collect();
    let (start, mut random) = (Timestamp::now() - HEAD_START, fastrand::Rng::with_seed(1));
    tokio::spawn(async move {
        for second in 0.. {
            let at = start + SignedDuration::from_secs(second);
            sleep(Timestamp::now().duration_until(at).try_into().unwrap_or_default()).await;
            let Some(radio) = while_on.upgrade() else { return };
            let reporting = vehicles.iter().skip((second % SECONDS_BETWEEN_FIXES) as usize);
            for vehicle in reporting.step_by(SECONDS_BETWEEN_FIXES as usize) {
                let fix = vehicle.fix(vehicle.position(second as f64, &mut random), at);
                // A fix that finds the queue full is lost, as one is over the air.
                _ = radio.send(BaseRecord::to(TOPIC).key(&vehicle.id).payload(&fix));
            }
        }
    });
    Ok(radio)
}
