mod formats;
mod queries;

use geo::{BoundingRect, CoordsIter, Intersects, LineString, MultiPolygon, Polygon};
use millrace_formats::Value;

use super::*;

fn load(json: &str, name_field: Option<&str>) -> Result<Fences, Error> {
    read("", json, &Options { name_field: name_field.map(String::from), ..Options::default() })
}

fn read(extension: &str, bytes: impl Into<Vec<u8>>, options: &Options) -> Result<Fences, Error> {
    Fences::read(&Source { extension: extension.into(), bytes: bytes.into(), sidecars: Vec::new() }, options)
}

fn at(longitude: f64, latitude: f64) -> Position {
    Position::new(longitude, latitude).unwrap()
}

fn names_at(fences: &Fences, longitude: f64, latitude: f64) -> Vec<&str> {
    let mut found = Vec::new();
    fences.holding(at(longitude, latitude), &mut found);
    found.iter().map(|&fence| fences.names()[fence].as_str()).collect()
}

/// Also of the fences written as GeoJSON and read back.
#[track_caller]
fn check_places(fences: &Fences, cases: &[(f64, f64, &str)]) {
    let again = load(&fences.to_geojson().to_string(), None).unwrap();
    assert_eq!(again.to_geojson(), fences.to_geojson());
    for &(longitude, latitude, expected) in cases {
        for fences in [fences, &again] {
            assert_eq!(names_at(fences, longitude, latitude).join(","), expected, "at {longitude}, {latitude}");
        }
    }
}

fn feature(properties: &str, kind: &str, coordinates: &str) -> String {
    let geometry = format!(r#"{{"type":"{kind}","coordinates":{coordinates}}}"#);
    format!(r#"{{"type":"Feature","properties":{{{properties}}},"geometry":{geometry}}}"#)
}

fn collection(features: &[&str]) -> String {
    format!(r#"{{"type":"FeatureCollection","features":[{}]}}"#, features.join(","))
}

const SQUARE: &str = "[[0,0],[10,0],[10,10],[0,10],[0,0]]";

#[test]
fn positions_are_placed() {
    #[track_caller]
    fn check(json: &str, cases: &[(f64, f64, &str)]) {
        check_places(&load(json, None).unwrap(), cases);
    }
    let named = |kind, coordinates: &str| feature(r#""name":"a""#, kind, coordinates);
    let square = named("Polygon", &format!("[{SQUARE}]"));
    check(&square, &[(0., 5., "a"), (10., 5., "a"), (5., 10., "a"), (10., 10., "a"), (5., -0., "a"), (10.001, 5., "")]);

    let holed = [(1., 1., "a"), (5., 5., ""), (4., 5., "a")];
    check(&named("Polygon", &format!("[{SQUARE},[[4,4],[6,4],[6,6],[4,6],[4,4]]]")), &holed);
    check(&named("Polygon", "[[[0,0,9],[0,10,9],[10,10,9],[10,0,9]],[[4,4],[4,6],[6,6],[6,4]]]"), &holed);

    let outline = named("MultiLineString", "[[[0,0],[10,0]],[[10,10],[0,10],[0,0]],[[10,10],[10,0]]]");
    check(&outline, &[(1., 9., "a"), (9., 1., "a"), (11., 5., "")]);

    let line = |properties, corners| feature(properties, "LineString", corners);
    let (south, north) =
        (line(r#""name":"a""#, "[[0,0],[10,0],[10,10]]"), line(r#""name":"b""#, "[[0,0],[0,10],[10,10]]"));
    let lake = "[[4,4],[6,4],[6,6],[4,6],[4,4]]";
    let island = line("", "[[4.2,5.5],[5.8,5.5],[5,5.9],[4.2,5.5]]");
    check(&collection(&[&line("", lake), &south, &north]), &holed);
    check(&collection(&[&south, &north, &line("", lake), &island]), &[(5., 5., ""), (5., 5.6, "4")]);
    check(&collection(&[&south, &north, &line(r#""name":"lake""#, lake)]), &[(5., 5., "a,lake")]);
    let overlapping = format!("[{SQUARE},[[5,5],[15,5],[15,15],[5,5]]]");
    check(&named("MultiLineString", &overlapping), &[(9., 6., "a"), (14., 6., "a")]);

    let touching_itself = "[[[0,0],[5,0],[3,3],[7,3],[5,0],[10,0],[10,10],[0,10],[0,0]]]";
    check(&named("Polygon", touching_itself), &[(5., 2., ""), (5., 0., "a"), (5., 4., "a")]);
    check(&named("Polygon", "[[[0,0],[10,10],[10,0],[0,10]]]"), &[(1., 5., "a"), (9., 5., "a"), (5., 1., "")]);
    let cap = "[[[-180,80],[0,70],[180,80],[180,90],[-180,90]]]";
    check(&named("Polygon", cap), &[(0., 75., "a"), (179., 89., "a"), (179., 75., "")]);

    let halves = "[[[[179,-1],[180,-1],[180,1],[179,1]]],[[[-180,-1],[-179,-1],[-179,1],[-180,1]]]]";
    check(&named("MultiPolygon", halves), &[(179.5, 0., "a"), (-179.5, 0., "a"), (0., 0., "")]);
    check(&named("Polygon", "[[[-180,-90],[180,-90],[180,90],[-180,90]]]"), &[(0., 0., "a")]);
    check(&format!(r#"{{"type":"Polygon","coordinates":[{SQUARE}]}}"#), &[(1., 1., "1")]);

    // At 60 degrees north, a degree is 55,800 m from west to east and 111,412 m from south to north.
    let circle = |centre| feature(r#""NAME":12345678901234567890.10,"radius":1000"#, "Point", centre);
    let name = "12345678901234567890.10";
    check(&circle("[0,60]"), &[(0.0179, 60., name), (0.018, 60., ""), (0., 60.00897, name), (0., 60.00898, "")]);
    check(&circle("[179.999,0]"), &[(-179.999, 0., name), (0., 0., "")]);
    check(&circle("[0,89.999]"), &[(180., 89.999, name), (0., 89.9, "")]);

    let unlocated = r#"{"type":"Feature","properties":null,"geometry":null}"#;
    let other = feature("", "POLYGON", "[[[5,5],[20,5],[20,20]]]");
    check(&collection(&[&square, unlocated, &other, &square]), &[(9., 6., "a,3"), (19., 6., "3")]);
}

#[test]
fn faults_name_their_feature() {
    let bad = |kind, coordinates| feature(r#""name":"x""#, kind, coordinates);
    let projected = r#"{"type":"FeatureCollection","crs":{"properties":{"name":"EPSG:27700"}},"features":[]}"#;
    for (json, expected) in [
        (
            bad("Polygon", "[[[179,-1],[-179,-1],[-179,1],[179,1]]]"),
            "feature 1 (`x`): the edge from longitude 179 to -179",
        ),
        (bad("Polygon", "[[[179,-1],[-180,-1],[-180,1],[179,1]]]"), "could run either way"),
        (bad("Polygon", "[[[-120,80],[0,80],[120,80]]]"), "round either pole"),
        (bad("Polygon", "[[[-180,80],[0,70],[180,80]]]"), "round either pole"),
        (bad("LineString", "[[179,0],[-179,0]]"), "split the line at 180"),
        (feature(r#""name":"x","radius":-1"#, "Point", "[0,0]"), "positive number of metres, not `-1`"),
        (bad("Polygon", "[[[-33.87,151.21],[-33,151],[-34,150]]]"), "the values look swapped"),
        (bad("Polygon", "[[[491000,5459000],[0,0],[1,1]]]"), "give degrees of WGS 84"),
        (bad("Polygon", "[[[0,0],[1,1],[0,0]]]"), "at least three corners"),
        (bad("Polygon", SQUARE), "a position must be an array"),
        (bad("Point", "[0,0]"), "needs the property `radius`"),
        (bad("LineString", "[[0,0],[1,0],[1,1]]"), "feature 1 (`x`): its line stops at longitude 1, latitude 1"),
        (bad("Circle", "[0,0]"), "`circle` is no geometry"),
        (feature(r#""title":"x""#, "Point", "[0,0]"), "no feature has the property `name`; the first has [title]"),
        (projected.into(), "EPSG:27700 to EPSG:4326 needs a datum shift"),
        (collection(&[]), "no polygon, line or point"),
        ("[]".into(), "expected a GeoJSON object"),
    ] {
        let error = load(&json, Some("name")).err().expect(&json).to_string();
        assert!(error.contains(expected), "{json}: {error}");
    }
}

#[test]
fn bad_positions_are_refused() {
    for (longitude, latitude, expected) in [
        ("-33.87", "151.21", "the values look swapped"),
        ("NaN", "1", "the longitude `NaN` is not a number"),
        ("1", "53,3", "the latitude `53,3` is not a number"),
        ("", "1", "the longitude is empty"),
    ] {
        let error = Position::parse(longitude, latitude).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

/// The coordinates of a Polygon or MultiPolygon, as they stand.
fn polygons(coordinates: &Value) -> Vec<Polygon> {
    fn items(list: &Value) -> &[Value] {
        list.as_array().map_or(&[], Vec::as_slice)
    }
    if items(&items(&items(coordinates)[0])[0])[0].as_number().is_none() {
        return items(coordinates).iter().flat_map(polygons).collect();
    }
    let corner = |corner| [0, 1].map(|axis| items(corner)[axis].as_number().unwrap().as_f64());
    let mut rings = items(coordinates).iter().map(|ring| items(ring).iter().map(corner).collect::<LineString>());
    vec![Polygon::new(rings.next().unwrap(), rings.collect())]
}

#[test]
fn real_boundaries_agree_with_plain_geo() {
    let data = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
    if !data.exists() {
        assert!(std::env::var_os("CI").is_none(), "{} is missing", data.display());
        return println!("skipped: {} is missing", data.display());
    }
    let city = load(&std::fs::read_to_string(data.join("vancouver/city-boundary.geojson")).unwrap(), None).unwrap();
    assert_eq!((names_at(&city, -123.114, 49.261), names_at(&city, -122.98, 49.25)), (vec!["CITY LINE"], vec![]));

    let mut rng = fastrand::Rng::with_seed(1);
    for (file, name_field) in [
        ("polygons/ne_110m_admin_0_countries", "ADMIN"),
        ("polygons/nyc-taxi-zones", "taxi_zone"),
        ("vancouver/local-area-boundary", "name"),
        ("vancouver/parks-polygon-representation", "park_id"),
    ] {
        let json = std::fs::read_to_string(data.join(file).with_extension("geojson")).unwrap();
        let fences = load(&json, Some(name_field)).unwrap();
        let document = Value::parse(json.as_bytes()).unwrap();
        let plain: Vec<_> = (document.get("features").unwrap().as_array().unwrap().iter().zip(1..))
            .filter_map(|(feature, place): (_, usize)| {
                let name = feature.get("properties")?.get(name_field).filter(|name| **name != Value::Null);
                let name = name.map_or(place.to_string(), |name| name.text().into_owned());
                let geometry = MultiPolygon(polygons(feature.get("geometry")?.get("coordinates")?));
                Some((name, geometry.bounding_rect()?, geometry))
            })
            .collect();
        for round in 0..400 {
            let (_, bounds, geometry) = &plain[rng.usize(..plain.len())];
            let within = bounds.min() + geo::coord! { x: bounds.width() * rng.f64(), y: bounds.height() * rng.f64() };
            let corner = geometry.coords_iter().nth(rng.usize(..geometry.coords_count())).unwrap();
            let point = if round % 4 == 0 { corner } else { within };
            let holders =
                plain.iter().filter(|(_, bounds, geometry)| bounds.intersects(&point) && geometry.intersects(&point));
            let expected: std::collections::BTreeSet<_> = holders.map(|(name, ..)| name.as_str()).collect();
            assert_eq!(expected, names_at(&fences, point.x, point.y).into_iter().collect(), "{file} at {point:?}");
        }
    }
}
