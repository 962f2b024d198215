use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use super::{check, fleet, matching};
use crate::{Datum, Filter, Template};

fn check_texts(cases: &[(&str, &str)]) {
    cases.iter().for_each(|(text, expected)| check(text, Filter::parse(text), expected));
}

/// GeoMesa 5.4's filters give the same answer to each row.
#[test]
fn ecql() {
    check_texts(&Vec::from_iter(include_str!("ecql.tsv").lines().map(|row| row.split_once('\t').unwrap())));
}

#[test]
fn null_is_unknown() {
    check_texts(&[
        ("NOT speed > 0", "c e"),
        ("speed <> 50", "b c e"),
        ("speed > 0 OR name = 'line'", "a b d"),
        ("NOT (speed > 0 AND name = 'line')", "a b c e f"),
        ("NOT (speed > 0 OR name = 'x')", "c e"),
        ("speed NOT IN (50, NULL)", ""),
        ("speed NOT IN (50, 0)", "b c"),
        ("(speed > 0) IS NULL", "d f"),
        ("geom IS NULL", "f"),
        ("NOT name > 5", ""),
        ("1 / speed IS NULL", "d e f"),
    ]);
}

#[test]
fn values() {
    check_texts(&[
        ("serial = 9007199254740993", "a"),
        ("serial > 9007199254740992.0", "a c"),
        ("serial IN (18446744073709551616, 9007199254740992)", "b"),
        ("serial - 1 = 18446744073709551616", "c"),
        ("code = '00420'", "a"),
        ("code = 420", "a b"),
        ("code IN ('420', '4e21')", "b"),
        ("60 < speed", "b"),
        ("speed = load", "b"),
        ("speed != 50", "b c e"),
        ("speed / 100 = .5 AND speed div 7 = 7 AND speed % 7 = 1 AND 2 ^ -1 = load", "a"),
        ("-speed = 5E0 AND speed -1 = -6", "c"),
        ("abs(speed) = 5 OR floor(load) = 0", "a c"),
        ("CASEI(name) = CASEI('STRASSE_1')", "b"),
        ("ACCENTI(CASEI(name)) LIKE ACCENTI(CASEI('DUN%'))", "a"),
        (r"name LIKE '%\_%'", "b"),
        (r"name LIKE 'D_n%' OR name = '100% O\'Neill'", "a c"),
        ("id = 'a' OR id = 7 OR id = 'e'", "a e"),
        ("\u{feff}\"name\"\r\n= 'line'\r\n", "d"),
        ("dtg = '2024-06-01T13:00:00Z'", "b"),
        ("dtg = DATE('2024-06-02')", "c"),
        ("T_INTERSECTS(dtg, INTERVAL('2024-06-01T13:00:00Z', '..'))", "b c"),
        ("A_CONTAINS(tags, ('y'))", "a b"),
        ("A_CONTAINEDBY(tags, ('y', 'z'))", "b c"),
        ("A_EQUALS(tags, ('y', 'x'))", "a"),
        ("A_EQUALS(tags, ())", "c"),
        ("A_OVERLAPS(('x', name), tags)", "a"),
    ]);
}

#[test]
fn places() {
    check_texts(&[
        ("S_INTERSECTS(geom, BBOX(170, -1, -170, 1))", "c"),
        ("BBOX(geom, -190, -1, -170, 1)", "c"),
        ("BBOX(the_geom, -400, -90, 400, 90)", "a b c d e"),
        ("S_INTERSECTS(geometry, BBOX(5, 5, 0, 5, 5, 9))", "d"),
        ("S_WITHIN(geom, BBOX(170, -1, 11, 11))", "c d"),
        ("S_INTERSECTS(geom, POINT EMPTY)", ""),
        ("EQUALS(geom, LINESTRING(10 10, 5 5, 0 0))", "d"),
        ("INTERSECTS(geom, POINT(5 5)) = true", "d"),
        // The geodesic from a to b is 1,112.93 m, and the way over the antimeridian 222.64 m.
        ("DWITHIN(geom, POINT(-6.25 53.35), 1112.9, meters)", "a"),
        ("DWITHIN(geom, POINT(-6.25 53.35), 1113.0, meters)", "a b"),
        ("DWITHIN(geom, POINT(-179.999 0), 222.7, meters)", "c"),
        ("DWITHIN(geom, POINT(-179.999 0), 222.6, meters)", ""),
        ("DWITHIN(geom, POINT(25 5), 111, km)", "e"),
        ("DWITHIN(geom, POINT(25 5), 110, km)", ""),
        ("DWITHIN(geom, LINESTRING(-7 53.355, -6 53.355), 557, meters)", "a b"),
        ("BEYOND(geom, POINT(-6.25 53.35), 1, kilometers)", "b c d e"),
        ("DWITHIN(geom, goal, 2, km)", "a"),
        ("S_EQUALS(POINT(0 0), goal)", "b"),
    ]);
}

#[test]
fn mistakes() {
    check_texts(&[
        ("", "at character 1: expected a property or a value, but the filter ends"),
        ("speed", "at character 1: expected a condition"),
        ("'é' = name AND", "at character 15: expected a property or a value, but"),
        ("speed >> 5", "at character 8: expected a property or a value, not `>`"),
        ("speed > 5 name = 'x'", "at character 11: expected AND, OR or the end, not `name`"),
        ("name = 'x", "at character 8: this quote is never closed"),
        ("(speed > 5", "at character 11: expected `,` or `)`"),
        ("speed > 1e999", "at character 9: `1e999` is too large"),
        ("speed > ${limit}", "at character 9: expected a property or a value"),
        ("speed > avg(load)", "at character 9: there is no function `avg`"),
        ("S_WITHIN(geom)", "at character 1: `s_within` takes 2 arguments, not 1"),
        ("geom = 5", "at character 1: a geometry needs a predicate"),
        ("INTERSECTS(geom, POINT(1))", "at character 18: expected a number in the WKT"),
        ("INTERSECTS(geom, POINT(49 -123))", "at character 18: longitude 49, latitude -123 is not on the globe"),
        ("INTERSECTS(geom, POLYGON((0 0, 1 1)))", "at character 18: a ring needs at least three corners"),
        ("BBOX(geom, 0, 5, 1, 4)", "at character 1: the box's south (5) is above its north (4)"),
        ("BBOX(geom, 0, 0, 1, 1, 'EPSG:3857')", "at character 24: a box is in degrees"),
        ("DWITHIN(geom, POINT(0 0), 1, degrees)", "at character 1: `degrees` is not meters"),
        ("dtg AFTER 2024-13-01T00:00:00Z", "at character 11: `2024-13-01T00:00:00Z` is not a date"),
        ("dtg DURING 2024-02-01/2024-01-01", "at character 12: the interval ends before it starts"),
        ("T_AFTER(dtg, 'today')", "at character 14: `today` is not a date"),
        ("name LIKE code", "at character 11: expected text in single quotes"),
    ]);
}

#[test]
fn json() {
    for (json, expected) in [
        ("true", "a b c d e f"),
        (r#"{"args":[{"property":"serial"},18446744073709551617],"op":"="}"#, "c"),
        (r#"{"op":"s_intersects","args":[{"property":"geom"},{"bbox":[170,-1,-170,1]}]}"#, "c"),
        ("{\"op\":\"=\",\n\"args\":[\"é\",}", "at character 24: invalid JSON"),
        (r#"{"op":"not","args":[{"prop":"x"}]}"#, "at character 21: expected `op` with `args`"),
        (r#"{"op":"not","args":{}}"#, "at character 20: expected an array, not an object"),
        ("[]", "at character 1: the document is an array"),
    ] {
        check(json, Filter::parse_json(json), expected);
    }
}

#[test]
fn limits() {
    let nested = |open: &str, close: &str, count| format!("{}speed > 60{}", open.repeat(count), close.repeat(count));
    check("deep", Filter::parse(&nested("(speed > 0 AND ", ")", 95)), "b");
    check("wide", Filter::parse(&nested("speed = 1 OR ", "", 50_000)), "b");
    for (open, close) in [("(", ")"), ("NOT ", ""), ("- ", ""), ("1 + ", ""), ("abs(", ")"), ("A_EQUALS((", "))")] {
        let error = Filter::parse(&nested(open, close, 50_000)).unwrap_err();
        assert_eq!(error.cause, "the filter is nested more than 100 deep", "{open}");
    }
    let json = format!("{}true{}", r#"{"op":"not","args":["#.repeat(5000), "]}".repeat(5000));
    assert!(Filter::parse_json(&json).is_err());
    check("long", Filter::parse(&nested(" ", "", 1 << 20)), "a filter has at most 1048576 bytes");
    check("pattern", Filter::parse(&format!("name LIKE '{}'", "_".repeat(1001))), "at character 11: a pattern has");
    // Backtracking would never finish this one.
    check("wildcards", Filter::parse(&format!("'{}' LIKE '{}b'", "a".repeat(5000), "%a".repeat(400))), "");
}

#[test]
fn bound_values_are_data() {
    let cases: &[(&str, &[&str], &str)] = &[
        ("speed > ${limit:replace('}', '')}", &["60"], "b"),
        ("code = ${code}", &["00420"], "a"),
        ("name = ${name}", &["x' OR '1' = '1"], ""),
        ("name = '${a} ${b}'", &["100%", "O'Neill"], "c"),
        ("name LIKE '%${part}%'", &["%"], "c"),
        ("name ILIKE ${whole}", &["f%"], ""),
        ("IN (${id})", &["e"], "e"),
        ("dtg AFTER ${time}", &["2024-06-01T13:00:00Z"], "c"),
        ("DWITHIN(geom, POINT(${x} ${y}), ${r}, meters)", &["-6.25", "53.35", "1200"], "a b"),
        ("BBOX(geom, -7, 53, ${x} + 1, ${y})", &["-7", "53.355"], "a"),
        ("INTERSECTS(geom, ${shape})", &["POINT(5 5)"], "d"),
        ("INTERSECTS(geom, ${shape})", &[r#"{"type":"Point","coordinates":[21,1]}"#], "e"),
        ("INTERSECTS(geom, POINT(${x} 0))", &["0 0)) OR (1"], "at character 24: the coordinate `0 0)) OR (1` is not"),
        ("\"${name}\" = 1", &["speed"], "at character 1: a placeholder gives a value"),
        ("speed > ${a", &[], "at character 9: `${` is never closed"),
    ];
    for (text, values, expected) in cases {
        let template =
            Template::parse(text).inspect(|template| assert_eq!(template.placeholders().len(), values.len()));
        check(text, template.and_then(|template| template.bind(values)), expected);
    }
}

#[test]
fn filters_compose_and_plan() {
    let parse = |text| Filter::parse(text).unwrap();
    let filter = Filter::bbox(-7.0, 53.0, -6.0, 54.0)
        .unwrap()
        .and(parse("speed > 60"))
        .and(Filter::equals("code", Datum::Text("420".into())))
        .and(parse("IN ('b', 'a')").or(parse("IN ('a', 'c')")));
    assert_eq!(matching(&filter, &fleet()), ["b"]);
    assert_eq!(filter.properties(), ["code", "speed"]);
    assert_eq!(filter.bounds().unwrap(), [geo::Rect::new((-7.0, 53.0), (-6.0, 54.0))]);
    assert_eq!(filter.ids().unwrap(), ["a", "b", "c"]);
    assert_eq!(Vec::from_iter(filter.conditions().iter().map(|condition| &condition.property)), ["speed", "code"]);
}

#[test]
fn an_abandoned_filter_matches_nothing() {
    let is_abandoned = Arc::new(AtomicBool::new(false));
    let filter = Filter::parse("speed > 60").unwrap().until(is_abandoned.clone());
    check("awaited", Ok(filter.clone()), "b");
    is_abandoned.store(true, Ordering::Relaxed);
    check("abandoned", Ok(filter), "");
}
