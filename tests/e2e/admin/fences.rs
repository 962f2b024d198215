//! Drawing fences: reading them from any format, recent fixes, each rule on saving, and the map in Chromium.

use std::{fs, process::Command};

use axum::http::StatusCode;
use millrace_tests::*;
use serde_json::{Value, json};

use super::relay::column;

const FLOW: &str = "/api/flows/zones";
const SQUARE: &str = r#"{"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]]}"#;
const DEPOTS: &str = r#"{"type": "FeatureCollection", "licence": "CC0", "features": [
{"type": "Feature", "id": 7, "properties": {"NAME": "yard", "fee": 12345678.10}, "style": "red",
 "geometry": {"type": "Polygon", "coordinates": [[[0.123456789012, 0.50, 12], [1, 0, 12], [1, 1, 12]]]}},
{"type": "Feature", "properties": {"NAME": "planned"}, "geometry": null},
{"type": "Feature", "properties": {"NAME": "gate", "Radius (m)": 50}, "geometry": {"type": "Point", "coordinates": [5.000, 5]}},
{"type": "Feature", "properties": null, "geometry": {"type": "Polygon", "coordinates": [[[8, 8], [9, 8], [9, 9]]]}}
]}"#;

/// Takes fixes over HTTP. Its processor `zone` is not finished, so they wait in its queue.
struct Zones {
    served: Served,
    port: u16,
}

impl Zones {
    async fn start(arguments: &[&str]) -> Self {
        let (port, millrace) = (free_port(), Millrace::from_file("flow.yaml"));
        millrace.write("depots.geojson", DEPOTS);
        let served = Served::start(millrace, arguments).await;
        let text = format!(
            r##"version: 1
parameters: {{boundary: depots.geojson, token: {{secret: true}}}}
processors:
  listen: {{type: ListenHTTP, listen: "127.0.0.1:{port}", routes: {{success: read}}}}
  read: {{type: EvaluateJsonPath, all: true, routes: {{matched: [zone, depots], unmatched: end}}}}
  zone:
    type: GeofenceRoute
    longitude: ${{lon}}
    latitude: ${{lat}}
    routes: {{others: end}}
  depots: {{type: GeofenceRoute, fences: "#{{boundary}}", longitude: "${{lon}}", latitude: "${{lat}}", routes: {{others: end}}}}
"##
        );
        served.api.put(FLOW, json!({"text": text, "draft": true})).await;
        served.api.put(&format!("{FLOW}/parameters/token"), json!({"value": "hush-hush"})).await;
        served.api.post(&format!("{FLOW}/control"), json!({"action": "start"})).await;
        served.millrace.wait_for_port(port).await;
        Self { served, port }
    }

    async fn send(&self, fix: Value) {
        let sent = http_client().post(format!("http://127.0.0.1:{}/", self.port)).json(&fix).send().await;
        assert!(sent.unwrap().status().is_success());
    }

    async fn ask(&self, what: &str, of: &Value) -> Value {
        let answer = self.served.api.post(&format!("{FLOW}/{what}"), of.clone()).await;
        assert!(!answer.to_string().to_lowercase().contains("hush"), "{answer}");
        answer
    }

    /// On top of the fences as they are now, unless the request has a version.
    async fn save(&self, of: &Value, mut request: Value) -> (u16, Value) {
        let version = self.ask("fences", of).await["version"].take();
        request["of"] = of.clone();
        request.as_object_mut().unwrap().entry("version").or_insert(version);
        self.served.api.call("PUT", &format!("{FLOW}/fences"), request).await
    }

    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.served.millrace.path(name)).unwrap()
    }
}

/// `zone`, with these settings typed into its form.
fn zone(settings: Value) -> Value {
    let set = |(key, value)| json!({"op": "set", "path": ["processors", "zone", key], "value": value});
    json!({"processor": "zone", "edits": settings.as_object().unwrap().iter().map(set).collect::<Vec<_>>()})
}

fn circle(name: &str) -> Value {
    json!({"name": name, "metres": 80.5, "geometry": {"type": "Point", "coordinates": [20.123456789, 20]}})
}

#[tokio::test]
async fn fences_come_from_any_format_while_other_settings_are_unfinished() {
    let zones = Zones::start(&[]).await;
    let projected = SQUARE.replacen('{', r#"{"crs": {"type": "name", "properties": {"name": "EPSG:32610"}}, "#, 1);
    let degrees = projected.replace("EPSG:32610", "urn:ogc:def:crs:OGC:1.3:CRS84");
    zones.served.millrace.write("utm.geojson", projected);
    zones.served.millrace.write("old.geojson", format!("\u{feff}{degrees}"));
    zones.served.millrace.write("ring.json", r#"{"type": "LineString", "coordinates": [[0,0], [1,0], [1,1], [0,0]]}"#);
    zones.served.millrace.write("stops.csv", "name,lon,lat,radius\n00420,1,2,30\n");
    let secret = r##"{"type": "Point", "coordinates": [1, 2], "id": "#{token}"}"##;
    for (settings, expected) in [
        (json!({}), "[] null null"),
        (json!({"fences": "#{boundary}", "longitude": "${a:nope()}"}), r#"["yard", "gate", "4"] null null"#),
        (json!({"type": "TrackGeofences", "fences": SQUARE}), r#"["1"] null null"#),
        (json!({"type": "NearestFeature", "fences": "ring.json"}), r#"["1"] null null"#),
        (json!({"fences": "old.geojson"}), r#"["1"] null null"#),
        (json!({"fences": "utm.geojson"}), r#"["1"] "it is not in WGS 84" null"#),
        (json!({"fences": "ring.json"}), r#"["1"] "its outlines are joined from lines" null"#),
        (json!({"fences": "stops.csv"}), r#"["00420"] "it is not GeoJSON" null"#),
        (json!({"fences": "absent.kml"}), r#"[] "it cannot be read" "cannot read "#),
        (json!({"fences": "#{token}"}), r#"[] "it cannot be read" "cannot read "#),
        (json!({"fences": secret, "distance": 5}), r#"[] null "a secret is filled"#),
    ] {
        let map = zones.ask("fences", &zone(settings.clone())).await;
        let actual = format!("{:?} {} {}", column(&map["features"], "/name"), map["read_only"], map["problem"]);
        assert!(actual.starts_with(expected), "{settings}: {actual}");
    }
    let gate = zones.ask("fences", &json!({"processor": "depots"})).await["features"][1].take();
    assert_eq!((&gate["key"], &gate["metres"]), (&json!(2), &json!(50.0)));
}

#[tokio::test]
async fn fixes_are_read_with_the_settings_being_typed() {
    let zones = Zones::start(&[]).await;
    zones.send(json!({"lon": "east", "lat": 0})).await;
    for number in 0..40 {
        zones.send(json!({"bus": format!("00{number}"), "lon": number, "lat": 2.5, "t": 1_700_000_000})).await;
    }
    let typed = zone(json!({"fences": "absent.kml", "id": "${bus}", "time": "${t}", "latitude": "-${lat}"}));
    let recent = eventually("all the fixes", async || {
        Some(zones.ask("fixes", &typed).await).filter(|recent| recent["fixes"].as_array().unwrap().len() == 40)
    });
    let recent = recent.await;
    let expected = json!({"longitude": 7.0, "latitude": -2.5, "id": "007", "at": 1_700_000_000_000_i64});
    assert!(recent["fixes"].as_array().unwrap().contains(&expected), "{recent}");
    assert_eq!(recent["problem"], "the longitude `east` is not a number");

    for (settings, count, problem) in [
        (json!({"id": "${literal(#{token}):toUpper()}"}), 40, "`east`"),
        (json!({"longitude": "${literal(#{token}):toUpper()}"}), 0, "from a secret"),
        (json!({"latitude": "${lat:nope()}"}), 0, "`latitude`: "),
        (json!({"latitude": null}), 0, "set `longitude` and `latitude`"),
    ] {
        let recent = zones.ask("fixes", &zone(settings)).await;
        assert_eq!(recent["fixes"].as_array().unwrap().len(), count, "{recent}");
        assert!(recent["problem"].as_str().unwrap().contains(problem), "{}", recent["problem"]);
    }
    let viewer = zones.served.api.add_user("vera", "viewer").await;
    for (method, what) in [("POST", "fixes"), ("POST", "fences"), ("PUT", "fences")] {
        assert_eq!(viewer.call(method, &format!("{FLOW}/{what}"), typed.clone()).await.0, 403);
    }
}

#[tokio::test]
async fn a_saved_file_keeps_what_was_not_touched_and_goes_live() {
    let (zones, of) = (Zones::start(&[]).await, json!({"processor": "depots"}));
    let yard = json!({"type": "Polygon", "coordinates": [[[0.123456789012, 0.5], [1, 0], [2.123456789, 1]]]});
    let changes = json!([{"key": 0, "name": "1.10", "geometry": yard}, circle("new")]);
    let mut request = json!({"changes": changes, "deleted": [2], "to": {"kind": "file"}, "rehearse": true});
    let expected = json!({"settings": {}, "losses": ["Corners that were moved or added have no height."]});
    assert_eq!(zones.save(&of, request.clone()).await, (200, expected.clone()));
    assert_eq!(zones.file("depots.geojson"), DEPOTS);

    request["rehearse"] = false.into();
    assert_eq!(zones.save(&of, request).await, (200, expected));
    assert_eq!(
        zones.file("depots.geojson"),
        r#"{"type": "FeatureCollection", "licence": "CC0", "features": [
  {"type": "Feature", "id": 7, "properties": {"NAME": "1.10", "fee": 12345678.10}, "style": "red",
    "geometry": {"type": "Polygon", "coordinates": [[[0.123456789012, 0.50, 12],
    [1, 0, 12], [2.1234568, 1.0]]]}},
  {"type": "Feature", "properties": {"NAME": "planned"},
    "geometry": null},
  {"type": "Feature", "properties": null,
    "geometry": {"type": "Polygon", "coordinates": [[[8, 8], [9, 8], [9, 9]]]}, "id": 4},
  {"type": "Feature", "properties": {"name": "new", "radius": 80.5},
    "geometry": {"type": "Point", "coordinates": [20.1234568, 20.0]}}
]}
"#
    );
    let audit = zones.served.api.get("/api/audit").await.to_string();
    assert_eq!(audit.matches("depots.geojson of `depots`: 1 added, 1 changed, 1 deleted").count(), 1, "{audit}");
    eventually("a fix to be inside the new fence", async || {
        zones.send(json!({"lon": 20.1234, "lat": 20})).await;
        let status = zones.served.api.get(&format!("{FLOW}/status")).await;
        status["processors"]["depots"]["sent"]["inside"]["total"].as_u64() > Some(0)
    })
    .await;
}

#[tokio::test]
async fn a_refused_save_says_why_and_writes_nothing() {
    let zones = Zones::start(&[]).await;
    zones.served.millrace.write("ring.wkt", "POLYGON ((0 0, 1 0, 1 1))");
    let (depots, file) = (zone(json!({"fences": "#{boundary}"})), json!({"kind": "file"}));
    let stale = zones.ask("fences", &depots).await["version"].take();
    let theirs = DEPOTS.replace("CC0", "ODbL");
    zones.served.millrace.write("depots.geojson", &theirs);
    let new = |name: &str| json!({"changes": [circle("new")], "to": {"kind": "new_file", "name": name}});
    let many = vec![circle(&"long".repeat(300)); 500];
    for (of, request, status, message) in [
        (&depots, json!({"version": stale, "deleted": [0], "to": file}), 409, "have changed since"),
        (&depots, json!({"changes": [{"key": 2, "metres": -1}], "to": file}), 422, "feature 3 (`gate`): the `radius`"),
        (&depots, json!({"deleted": [0, 2, 3], "to": file}), 422, "there is no polygon"),
        (&depots, json!({"deleted": [4], "to": file}), 400, "no feature with the key 4"),
        (&depots, json!({"changes": many, "to": {"kind": "inline"}}), 413, "save them as a file"),
        (&depots, new("depots.geojson"), 409, "exists already"),
        (&depots, new("data/new.geojson"), 400, "has no folder"),
        (&depots, new("new.yaml"), 400, "ends in `.geojson`"),
        (&zone(json!({"fences": "ring.wkt"})), json!({"to": file}), 422, "not written over, as it is not GeoJSON"),
        (&zone(json!({"fences": SQUARE})), json!({"to": file}), 422, "names no file"),
        (&json!({"processor": "depots"}), json!({"to": {"kind": "new_file", "name": ""}}), 400, "has no folder"),
    ] {
        let (actual, refusal) = zones.save(of, request).await;
        assert!(actual == status && refusal["message"].as_str().unwrap().contains(message), "{message}: {refusal}");
    }
    assert_eq!([zones.file("depots.geojson"), zones.file("ring.wkt")], [theirs, "POLYGON ((0 0, 1 0, 1 1))".into()]);
}

#[tokio::test]
async fn other_formats_become_a_new_file_or_text_for_the_flow() {
    let zones = Zones::start(&[]).await;
    zones.served.millrace.write("gis/stops.csv", "name,x,y,radius\n00420,500000,5460000,30\n");
    let of = zone(json!({"fences": "gis/stops.csv", "crs": "EPSG:32610"}));
    let names = ["00420", "1.10", "true", "#{boundary} ##{"];
    for to in [json!({"kind": "inline"}), json!({"kind": "new_file", "name": "stops.geojson"})] {
        let changes: Vec<_> = names[1..].iter().map(|name| circle(name)).collect();
        let (_, saved) = zones.save(&of, json!({"changes": changes, "to": to})).await;
        assert_eq!(saved["settings"].get("crs"), Some(&Value::Null), "{saved}");
        assert_eq!(column(&saved["losses"], "").len(), 1);
        let map = zones.ask("fences", &zone(saved["settings"].clone())).await;
        assert_eq!(column(&map["features"], "/name"), names);
        assert_eq!(map["file"].as_str(), (to["kind"] == "new_file").then_some("gis/stops.geojson"));
        assert!((map["features"][0]["geometry"]["coordinates"][0].as_f64().unwrap() + 123.0).abs() < 1e-9);
    }
}

#[tokio::test]
async fn fences_are_drawn_by_mouse_on_a_street_map() {
    let tile = ([("content-type", "image/svg+xml")], r#"<svg xmlns="http://www.w3.org/2000/svg"/>"#);
    let tiles = MockServer::start(move |_| async move { (StatusCode::OK, tile) }).await;
    let template = format!("--map-tiles={}/{{z}}/{{x}}/{{y}}.svg", tiles.url());
    let zones = Zones::start(&[&template, "--map-attribution=© <b>Mappers</b>"]).await;
    let url = format!("{}/", zones.served.api.url);
    let file = zones.served.millrace.path("depots.geojson");
    let given = json!({"url": url, "token": Served::TOKEN, "port": zones.port, "tiles": tiles.url(), "file": file});
    let mut node = Command::new("node");
    node.arg(repository("tests/browser/fences.js")).arg(given.to_string());
    let output = tokio::task::spawn_blocking(move || node.output()).await.unwrap().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    assert_eq!(tiles.requests()[0].header("referer"), Some(url.as_str()));
    let page = zones.served.api.request("GET", "/").send().await.unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.contains(&format!("img-src 'self' blob: data: {};", tiles.url())), "{policy}");
}
