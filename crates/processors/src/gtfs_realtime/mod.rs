mod declare;
mod feed;
mod messages;

use std::io::{self, Write};

use millrace_sdk::prelude::*;

use self::{feed::Feed, messages::FeedEntity};
use crate::document::{self, JSON, MIME_TYPE};

/// Decodes a GTFS Realtime feed of vehicle positions, trip updates or alerts to JSON, one FlowFile for each entity.
///
/// Fields and enum values have the specification's names. Extensions, and fields that the feed leaves out, are left
/// out. A vehicle position also gives `gtfs.vehicle.id`, `gtfs.longitude`, `gtfs.latitude` and `gtfs.time`, in epoch
/// seconds, which is the feed's time if the vehicle has none. An entity may take 2 MB.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DecodeGtfsRealtime {
    /// Whether to give one FlowFile, with `header` and the array `entity`.
    #[serde(default)]
    whole_feed: bool,
    /// Larger inputs go to `failure`, because the feed is held in memory.
    #[serde(default = "limits::in_memory")]
    max_input: ByteSize,
}

routes! {
    /// Each entity in order, or the whole feed.
    Success = "success",
    /// The input, once all its entities are out.
    Original = "original",
}

const FEED_TIMESTAMP: &str = "gtfs.feed.timestamp";
const ENTITY_ID: &str = "gtfs.entity.id";
const ENTITY_TYPE: &str = "gtfs.entity.type";
const VEHICLE_ID: &str = "gtfs.vehicle.id";
const LONGITUDE: &str = "gtfs.longitude";
const LATITUDE: &str = "gtfs.latitude";
const TIME: &str = "gtfs.time";

impl Definition for DecodeGtfsRealtime {
    const INFO: Info = Info::new("DecodeGtfsRealtime", ROUTES)
        .listed(Category::Geo, "gtfs-rt protobuf transit bus vehicle positions trip updates alerts")
        .writes(&[
            FEED_TIMESTAMP,
            ENTITY_ID,
            ENTITY_TYPE,
            VEHICLE_ID,
            LONGITUDE,
            LATITUDE,
            TIME,
            MIME_TYPE,
            "fragment.*",
            attr::ORIGINAL_FILENAME,
        ])
        .examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        Ok(Processor::transform(self))
    }
}

impl Transform for DecodeGtfsRealtime {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let bytes = document::load(file, self.max_input)?;
        let feed = Feed::read(&bytes)?;
        let mut parent = file.clone().with(MIME_TYPE, JSON);
        if let Some(timestamp) = feed.header.timestamp {
            parent.set(FEED_TIMESTAMP, timestamp.to_string());
        }
        if self.whole_feed {
            let json = whole(&feed, out.writer())?;
            out.send(Route::Success, parent.child(json));
            return Ok(out.forward(Route::Original, file));
        }

        // Pieces may be committed as they are made, so a bad entity must be found first.
        feed.entities().try_for_each(|entity| entity.map(drop))?;
        let mut fragments = Fragments::new(&parent, feed.count, 0);
        for entity in feed.entities() {
            let entity = entity?;
            let json = document::store(serde_json::to_string(&entity).map_err(Fault::bad)?, out)?;
            let mut piece = fragments.piece(json);
            describe(&entity, feed.header.timestamp, &mut piece);
            out.piece(Route::Success, piece)?;
        }
        Ok(out.send_with(Route::Original, || fragments.original(file)))
    }
}

fn whole(feed: &Feed, mut writer: ContentWriter) -> Result<Content, Fault> {
    writer.write_all(br#"{"header":"#)?;
    serde_json::to_writer(&mut writer, &feed.header).map_err(io::Error::from)?;
    writer.write_all(br#","entity":["#)?;
    for (index, entity) in feed.entities().enumerate() {
        if index > 0 {
            writer.write_all(b",")?;
        }
        serde_json::to_writer(&mut writer, &entity?).map_err(io::Error::from)?;
    }
    writer.write_all(b"]}")?;
    Ok(writer.finish()?)
}

fn describe(entity: &FeedEntity, feed_time: Option<u64>, piece: &mut FlowFile) {
    let mut set = |name, value: Option<&str>| value.into_iter().for_each(|value| piece.set(name, value));
    let kinds = [
        ("vehicle", entity.vehicle.is_some()),
        ("trip_update", entity.trip_update.is_some()),
        ("alert", entity.alert.is_some()),
        ("shape", entity.shape.is_some()),
        ("stop", entity.stop.is_some()),
        ("trip_modifications", entity.trip_modifications.is_some()),
    ];
    set(ENTITY_ID, entity.id.as_deref());
    set(ENTITY_TYPE, kinds.into_iter().find_map(|(kind, is_present)| is_present.then_some(kind)));

    let Some(fix) = &entity.vehicle else { return };
    let names = fix.vehicle.iter().flat_map(|vehicle| [&vehicle.id, &vehicle.label]).chain([&entity.id]);
    set(VEHICLE_ID, names.flatten().map(String::as_str).find(|name| !name.is_empty()));
    set(TIME, fix.timestamp.or(feed_time).map(|time| time.to_string()).as_deref());
    if let Some(position) = &fix.position {
        for (name, degrees) in [(LONGITUDE, position.longitude), (LATITUDE, position.latitude)] {
            set(name, degrees.filter(|degrees| degrees.is_finite()).map(|degrees| degrees.to_string()).as_deref());
        }
    }
}

const EXAMPLES: &[Example] = &[
    example(
        "a vehicle position",
        "{}",
        "\n\x07\n\x032.0\x18\x64\x12\x16\n\x02V1\"\x10\x12\n\rffUB\x15ffF@(c \x01",
        r#"success (gtfs.vehicle.id=V1; gtfs.latitude=53.35; gtfs.longitude=3.1; gtfs.time=99; gtfs.feed.timestamp=100): {"id":"V1","vehicle":{"position":{"latitude":53.35,"longitude":3.1},"current_status":"STOPPED_AT","timestamp":99}} | original (fragment.count=1)"#,
    ),
    example(
        "a whole feed, with no entities",
        "whole_feed: true",
        "\n\x05\n\x032.0",
        r#"success: {"header":{"gtfs_realtime_version":"2.0"},"entity":[]} | original"#,
    ),
    example(
        "not a feed",
        "{}",
        r#"<html>Bad Gateway</html> | {"error":"no key"}"#,
        "failure: it looks like HTML | failure: it looks like JSON",
    ),
];
