//! `DecodeGtfsRealtime` against Google's Python bindings.

use std::{fs, io::Write, path::Path};

use flate2::{Compression, write::GzEncoder};
use millrace_tests::*;
use serde_json::{Value, json};

use crate::one_step::step;

const REAL_FEED: &str = "data/gtfs-rt/nta-ireland-vehicles-2024-06-06.pb";
const HEADER: &[u8] = b"\n\x05\n\x032.0";

fn reference(action: &str, path: &Path) -> Value {
    let output = reference_script("gtfs.py").arg(action).arg(path).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// The lines of `millrace try`, without `original`.
fn decode(settings: &str, feed: &[u8]) -> Vec<Value> {
    let millrace = step(&format!("type: DecodeGtfsRealtime, {settings}"));
    let output = millrace.command().args(["try", "flow.yaml", "step"]).arg(millrace.write("feed.pb", feed)).output();
    let lines = serde_json::Deserializer::from_slice(&output.as_ref().unwrap().stdout).into_iter::<Value>();
    lines.map(Result::unwrap).filter(|line| line["relationship"] != "original").collect()
}

fn content(line: &Value) -> Value {
    serde_json::from_str(line["content"].as_str().unwrap()).unwrap()
}

/// Gives the entities' lines.
fn check(action: &str, path: &Path) -> Vec<Value> {
    let expected = reference(action, path);
    let feed = fs::read(path).unwrap();
    assert_eq!(content(&decode("whole_feed: true", &feed)[0]), expected);
    let lines = decode("", &feed);
    assert_eq!(lines.iter().map(content).collect::<Value>(), expected["entity"]);
    for (index, line) in lines.iter().enumerate() {
        let vehicle = &expected["entity"][index]["vehicle"];
        let attributes = [
            ("gtfs.feed.timestamp", expected["header"]["timestamp"].to_string()),
            ("gtfs.vehicle.id", vehicle["vehicle"]["id"].as_str().unwrap().into()),
            ("gtfs.longitude", vehicle["position"]["longitude"].to_string()),
            ("gtfs.latitude", vehicle["position"]["latitude"].to_string()),
            ("gtfs.time", vehicle["timestamp"].to_string()),
            ("fragment.index", index.to_string()),
            ("fragment.count", lines.len().to_string()),
        ];
        for (name, value) in attributes {
            assert_eq!(line["attributes"][name], value, "{name} of {line}");
        }
    }
    lines
}

#[test]
fn a_real_feed_reads_as_in_googles_bindings() {
    let Some(path) = shared_data(REAL_FEED) else { return };
    assert!(check("read", &path).len() > 10);
}

#[test]
fn so_does_every_field_and_enum_value_among_extensions() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(check("make", &folder.path().join("feed.pb")).len(), 21);
}

#[test]
fn an_enum_value_from_a_later_version_keeps_its_number() {
    let lines = decode("", &[HEADER, b"\x12\x04\x2a\x02\x30\x63"].concat());
    assert_eq!(content(&lines[0]), json!({"alert": {"cause": 99}}));
    assert_eq!(lines[0]["attributes"]["gtfs.entity.type"], "alert");
}

#[test]
fn what_is_not_a_whole_feed_fails_and_gives_no_entity() {
    let entity = b"\x12\x03\n\x01a";
    let feed = [HEADER, entity, entity].concat();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(&feed).unwrap();
    let cases = [
        (feed[..feed.len() - 1].to_vec(), "it is cut short"),
        (gzip.finish().unwrap(), "gzip"),
        (b"\n<!DOCTYPE html><title>502</title>".into(), "HTML"),
        (Vec::new(), "it is empty"),
        (entity.into(), "no header"),
        ([&feed[..], b"\x12\x03\n\x01\xff"].concat(), "the entity at index 2"),
        ([&feed[..], b"\x12\x80\x80\x80\x01", &vec![0; 1 << 21]].concat(), "larger than 2.0 MB"),
    ];
    for (bytes, cause) in cases {
        let [line] = &decode("", &bytes)[..] else { panic!("more than a failure, for `{cause}`") };
        let message = line["attributes"]["error.message"].as_str().unwrap();
        assert!(message.contains(cause), "{message}");
    }
}
