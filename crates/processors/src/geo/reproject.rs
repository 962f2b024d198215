use millrace_sdk::prelude::*;
use millrace_spatial::{Reprojection, number};

use super::fence_settings::CrsName;
use crate::document;

/// Converts a point, or GeoJSON content, from one coordinate reference system to another. With `x` and `y` it writes
/// `geo.longitude` and `geo.latitude`, or `geo.easting` and `geo.northing`. Without them it converts the content.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reproject {
    /// The input's system, such as `EPSG:4326`, which is GPS's.
    from: CrsName,
    /// The output's system, such as `EPSG:3857`.
    to: CrsName,
    /// The point's longitude or easting, whatever order EPSG gives the axes.
    x: Option<Expr>,
    /// The point's latitude or northing.
    y: Option<Expr>,
    /// Larger GeoJSON goes to `failure`, because the document is held in memory.
    #[serde(default = "limits::in_memory")]
    max_input: ByteSize,
}

routes! {
    /// The FlowFile, with the point's attributes or the converted content.
    Success = "success",
}

const DEGREES: [&str; 2] = ["geo.longitude", "geo.latitude"];
const PROJECTED: [&str; 2] = ["geo.easting", "geo.northing"];

struct Converter {
    reprojection: Reprojection,
    point: Option<[Expr; 2]>,
    max_input: ByteSize,
}

impl Definition for Reproject {
    const INFO: Info = Info::new("Reproject", ROUTES)
        .listed(Category::Geo, "projection epsg crs srs utm mercator coordinates transform convert")
        .writes(&[DEGREES[0], DEGREES[1], PROJECTED[0], PROJECTED[1]])
        .examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        let reprojection = Reprojection::new(self.from.parse("from")?, self.to.parse("to")?);
        let reprojection = reprojection.map_err(|error| Invalid::new("to", error))?;
        let point = match (self.x, self.y) {
            (Some(x), Some(y)) => Some([x, y]),
            (None, None) => None,
            _ => return Err(Invalid::new("", "give both `x` and `y` for a point, or neither for GeoJSON content")),
        };
        Ok(Processor::transform(Converter { reprojection, point, max_input: self.max_input }))
    }
}

impl Transform for Converter {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let Some(point) = &self.point else {
            let mut geojson = document::parse(file, self.max_input)?;
            self.reprojection.geojson(&mut geojson).map_err(Fault::bad)?;
            let content = document::store(geojson.to_string(), out)?;
            return Ok(out.send(Route::Success, file.with_content(content)));
        };
        let Reprojection { from, to, .. } = &self.reprojection;
        let read = |axis: usize| number(from.axes()[axis], &point[axis].evaluate(file)?).map_err(Fault::bad);
        let [x, y] = self.reprojection.rounded_point([read(0)?, read(1)?]).map_err(Fault::bad)?;
        let names = if to.is_in_degrees() { DEGREES } else { PROJECTED };
        Ok(out.send(Route::Success, file.clone().with(names[0], x.to_string()).with(names[1], y.to_string())))
    }
}

const EXAMPLES: &[Example] = &[
    example(
        "GPS to UTM",
        "{from: 'EPSG:4326', to: 'EPSG:32610', x: '${lon}', y: '${lat}'}",
        "(lon=-123; lat=49) a | (lon=49; lat=-12) b",
        "success (geo.easting=500000; geo.northing=5427455.7812): a | failure: too far outside the area of EPSG:32610",
    ),
    example(
        "GeoJSON in Irish Transverse Mercator to GPS",
        "{from: 2157, to: 4326}",
        r#"{"type":"Point","bbox":[0,0,0,0],"coordinates":[600000,750000,12.50],"fare":2.10}"#,
        r#"success: {"type":"Point","bbox":[-8.0,53.5,-8.0,53.5],"coordinates":[-8.0,53.5,12.50],"fare":2.10}"#,
    ),
    example(
        "projected GeoJSON names its system",
        "{from: 4326, to: 2157}",
        r#"{"type":"Point","coordinates":[-8,53.5]} | {"type":"Point","crs":{"properties":{"name":"EPSG:3857"}}}"#,
        concat!(
            r#"success: {"type":"Point","coordinates":[600000.0,750000.0],"#,
            r#""crs":{"type":"name","properties":{"name":"urn:ogc:def:crs:EPSG::2157"}}}"#,
            " | failure: the GeoJSON's `crs` is EPSG:3857, not EPSG:4326"
        ),
    ),
    rejected("the British National Grid", "{from: 27700, to: 4326}", "a datum shift that Millrace cannot do properly"),
    rejected("an unknown code", "{from: 4326, to: 'EPSG:1'}", "is not an EPSG code"),
];
