//! Odd files. Those that GDAL writes are tested from `tests/reference`.

use std::io::{Cursor, Write};

use zip::{ZipWriter, write::SimpleFileOptions};

use super::*;

#[track_caller]
fn check_refused(result: Result<Fences, Error>, expected: &str) {
    let error = result.err().expect(expected).to_string();
    assert!(error.contains(expected), "{error}");
}

fn zipped(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, content) in files {
        archive.start_file(*path, SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

const KML: &str = r#"<k:kml xmlns:k="http://www.opengis.net/kml/2.2"><k:Folder><k:Folder><k:Placemark>
    <k:name> depot </k:name>
    <k:ExtendedData>
        <k:Data name="radius"><k:value>250.5</k:value></k:Data>
        <k:SchemaData><k:SimpleData name="code">00420</k:SimpleData></k:SchemaData>
    </k:ExtendedData>
    <k:MultiGeometry><k:Point><k:coordinates>1.5, 0, 9</k:coordinates></k:Point></k:MultiGeometry>
    </k:Placemark></k:Folder></k:Folder></k:kml>"#;

#[test]
fn a_circle_is_the_same_however_it_is_saved() {
    let plain = "name,lon,lat,radius,code\ndepot,1.5,0,250.5,00420";
    for (extension, bytes) in [
        ("csv", plain.into()),
        (
            "csv",
            "\u{feff}Our depots\r\n;;\r\nNAME;Latitude;LNG;Radius (m);code\r\n\r\ndepot;0;1,5;250,5;00420\r\n;;;;"
                .into(),
        ),
        (
            "txt",
            "\u{feff}name\tX\tY\tradius_m\tcode\ndepot\t1.5\t0\t250.5\t00420"
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
        ),
        ("csv", "WKT,name,radius,code\n\"MULTIPOINT M (1.5 0 7, (1.5 0 8))\",depot,250.5,00420\n,unplaced,,".into()),
        ("kml", KML.into()),
        ("kmz", zipped(&[("doc.kml", KML), ("files/notes.csv", "")])),
        ("zip", zipped(&[("__MACOSX/a/._b.csv", "litter"), ("a/b.CSV", plain)])),
    ] {
        let fences = read(extension, bytes, &Options::default()).unwrap();
        check_places(&fences, &[(1.50225, 0., "depot"), (1.50226, 0., "")]);
        assert_eq!(fences.properties(fences.index_of("depot").unwrap())["code"].text(), "00420");
    }
}

#[test]
fn wkt_may_hold_several_geometries() {
    let wkt = "polygon z((0 0 1, 10 0 1,\r\n 10 10 1))\nPOLYGON EMPTY;\nGEOMETRYCOLLECTION(POINTM(20 0 5), LINESTRING(30 0, 31 0))";
    let fences = read("wkt", wkt, &Options { distance: Some(200.0), ..Options::default() }).unwrap();
    check_places(&fences, &[(9., 1., "1"), (10.001, 1., ""), (20., 0.001, "3"), (30.5, 0.001, "3"), (30.5, 0.002, "")]);
}

#[test]
fn doubtful_files_are_refused() {
    let two_layers = zipped(&[("a.wkt", ""), ("b.wkt", "")]);
    let mut bomb = zipped(&[("a.wkt", "")]);
    let directory = bomb.windows(4).position(|mark| mark == b"PK\x01\x02").unwrap();
    bomb[directory + 24..][..4].copy_from_slice(&300_000_000u32.to_le_bytes());
    for (extension, bytes, expected) in [
        ("csv", "lon;lat;radius\n1,5;0;1.500".into(), "line 2: the `radius` 1.500 could be 1500 or 1,500"),
        ("csv", "name,lon,lat,radius\r\n\r\na,1,5,0,5,9".into(), "line 3 (`a`): it has more cells than the header"),
        ("csv", "lon,lat,radius\n1,,5".into(), "line 2: the latitude is empty"),
        ("csv", "1,2,3".into(), "no row names the columns"),
        ("csv", b"name,lon,lat\ncaf\xe9,1,1".to_vec(), "line 2 is not UTF-8"),
        ("wkt", "POLYGON((0 0, 1 0, 1 1)) and more".into(), "geometry 2: expected a type"),
        ("wkt", "POLYGON((0 0, 1 0, 1 1)".into(), "ends too soon"),
        ("wkt", "SRID=3857;POINT EMPTY POINT EMPTY".into(), "geometry 2: its SRID"),
        ("wkt", "SRID=4267;POINT(0 0)".into(), "needs a datum shift"),
        ("wkt", "SRID=6991;POINT(0 0)".into(), "needs a datum shift"),
        ("wkt", "SRID=32610;POINT(9e7 0)".into(), "too far outside the area of EPSG:32610"),
        ("wkt", "GEOMETRYCOLLECTION(".repeat(100_000).into(), "nested more than 32 deep"),
        ("kml", "<kml><NetworkLink/></kml>".into(), "links to other files"),
        ("kml", "<Folder>".repeat(100_000).into(), "cannot read the KML"),
        ("kml", KML.replace("1.5, 0, 9", "1,5,0,9").into(), "placemark 1 (`depot`): `1,5,0,9` is not"),
        ("shp", Vec::new(), "`.dbf` file is missing"),
        ("gpkg", Vec::new(), "not a GeoPackage"),
        ("zip", two_layers, "set `layer` to one of `a`, `b`"),
        ("zip", bomb, "unpacks to more than 256 MB"),
        ("zip", Vec::new(), "cannot read the zip archive"),
    ] {
        check_refused(read(extension, bytes, &Options::default()), expected);
    }
}

#[test]
fn esri_names_tell_datums_on_one_ellipsoid_apart() {
    let prj = |datum| {
        format!(r#"GEOGCS["g",DATUM["{datum}",SPHEROID["GRS_1980",6378137,298.257222101]],PRIMEM["Greenwich",0]]"#)
    };
    let in_system =
        |datum| read("wkt", "POLYGON((0 0, 1 0, 1 1))", &Options { crs: Some(prj(datum)), ..Options::default() });
    check_places(&in_system("D_ETRS_1989").unwrap(), &[(1., 1., "1")]);
    check_refused(in_system("D_Israel"), "needs a datum shift");
}

/// A table of one row, and a shape at 0, 0.
fn shapefile(name: &[u8], code_page: Option<&str>) -> Source {
    let mut table = vec![3, 0, 0, 0, 1, 0, 0, 0, 97, 0, 31, 0];
    table.resize(32, 0);
    for (column, kind, width) in [(b"NAME", b'C', 6), (b"CODE", b'N', 24)] {
        table.extend([&column[..], &[0; 7], &[kind, 0, 0, 0, 0, width], &[0; 15]].concat());
    }
    table.extend([b"\r ", name, b" 12345678901234567890.10"].concat());
    let mut bytes = Cursor::new(Vec::new());
    shapefile::ShapeWriter::new(&mut bytes).write_shapes(&[shapefile::Point::new(0.0, 0.0)]).unwrap();
    let sidecars = [("dbf", table)].into_iter().chain(code_page.map(|name| ("cpg", name.into()))).collect();
    Source { extension: "shp".into(), bytes: bytes.into_inner(), sidecars }
}

#[test]
fn a_shapefiles_table_keeps_its_letters_and_digits() {
    let options = Options { bare: true, ..Options::default() };
    for (name, code_page) in
        [(&b"caf\xc3\xa9 "[..], None), (b"caf\xe9  ", Some("ANSI 1252\r\n")), (b"caf\xe9  ", Some("88591"))]
    {
        let fences = Fences::read(&shapefile(name, code_page), &options).unwrap();
        assert_eq!(
            Value::Object(fences.properties(0).clone()).to_string(),
            r#"{"NAME":"café","CODE":12345678901234567890.10}"#
        );
    }
    check_refused(Fences::read(&shapefile(b"caf\xe9  ", None), &options), "name its encoding in a `.cpg` file");
    let mut cut_short = shapefile(b"depot ", None);
    while cut_short.sidecars[0].1.pop().is_some() {
        check_refused(Fences::read(&cut_short, &options), "cut short");
    }
}
