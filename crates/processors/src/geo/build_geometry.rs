use millrace_formats::{Map, Value};
use millrace_sdk::prelude::*;
use millrace_spatial::{point_geometry, wkt_geometry};

use crate::document::{self, MIME_TYPE};

/// Replaces the content with a GeoJSON Feature, made from a longitude and a latitude, or from WKT.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BuildGeometry {
    /// In degrees east, such as `${lon}`.
    longitude: Option<Expr>,
    /// In degrees north, such as `${lat}`.
    latitude: Option<Expr>,
    /// In place of those, a geometry as WKT. EWKT with an `SRID` is converted to WGS 84.
    wkt: Option<Expr>,
    /// The feature's `id`. An empty one is left out.
    id: Option<Expr>,
    /// What the feature's properties start from.
    #[serde(default)]
    properties: Properties,
    /// Attributes to add to the properties, as strings. An absent one is `null`.
    #[serde(default)]
    attributes: Vec<String>,
    /// Larger inputs go to `failure`, because the document is held in memory.
    #[serde(default = "limits::in_memory")]
    max_input: ByteSize,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Properties {
    /// The content, which must be a JSON object or empty.
    #[default]
    Content,
    /// Nothing.
    Empty,
}

routes! {
    /// The Feature.
    Success = "success",
}

impl Definition for BuildGeometry {
    const INFO: Info = Info::new("BuildGeometry", ROUTES)
        .listed(Category::Geo, "geojson feature point wkt coordinates vertex creator map")
        .writes(&[MIME_TYPE])
        .examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        match (&self.longitude, &self.latitude, &self.wkt) {
            (Some(_), Some(_), None) | (None, None, Some(_)) => Ok(Processor::transform(self)),
            _ => Err(Invalid::new("", "give either `longitude` and `latitude`, or `wkt`")),
        }
    }
}

impl Transform for BuildGeometry {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let [longitude, latitude, wkt, id] = [&self.longitude, &self.latitude, &self.wkt, &self.id]
            .map(|setting| setting.as_ref().map_or(Ok("".into()), |expression| expression.evaluate(file)));
        let geometry = if self.wkt.is_some() { wkt_geometry(&wkt?) } else { point_geometry(&longitude?, &latitude?) };
        let (geometry, properties) = (geometry.map_err(Fault::bad)?, Value::Object(self.properties(file)?));
        let id = Some(id?).filter(|id| !id.is_empty()).map(|id| format!(r#""id":{},"#, Value::from(&*id)));
        let id = id.unwrap_or_default();
        let feature = format!(r#"{{"type":"Feature",{id}"geometry":{geometry},"properties":{properties}}}"#);
        let feature = file.with_content(document::store(feature, out)?).with(MIME_TYPE, "application/geo+json");
        Ok(out.send(Route::Success, feature))
    }
}

impl BuildGeometry {
    fn properties(&self, file: &FlowFile) -> Result<Map, Fault> {
        let mut properties = Map::default();
        if self.properties == Properties::Content && !file.content.is_empty() {
            let Ok(Value::Object(fields)) = Value::parse(&document::load(file, self.max_input)?) else {
                return Err(Fault::bad("the content is not a JSON object; `properties: empty` leaves it out"));
            };
            properties = fields;
        }
        for name in &self.attributes {
            properties.insert(name.into(), file.get(name).map_or(Value::Null, |text| Value::from(&*text)));
        }
        Ok(properties)
    }
}

const EXAMPLES: &[Example] = &[
    example(
        "a point, with the content as its properties",
        "{longitude: '${lon}', latitude: '${lat}', id: '${bus}'}",
        r#"(lon=-6.2500; lat=53.35; bus=00420) {"fare":2.10} | (lon=-33.87; lat=151.21) {} | (lon=1; lat=1) text"#,
        concat!(
            r#"success: {"type":"Feature","id":"00420","geometry":{"type":"Point","coordinates":[-6.2500,53.35]},"#,
            r#""properties":{"fare":2.10}} | failure: the values look swapped | failure: not a JSON object"#
        ),
    ),
    example(
        "WKT, with an attribute as a property",
        "{wkt: '${shape}', properties: empty, attributes: [zone]}",
        "(shape=POLYGON ((0 0, 1.50 0, 1 1)); zone=A) a | (shape=POINT (1)) b",
        concat!(
            r#"success: {"type":"Feature","geometry":{"type":"Polygon","coordinates":[[[0,0],[1.50,0],[1,1],[0,0]]]},"#,
            r#""properties":{"zone":"A"}} | failure: expected a number in the WKT"#
        ),
    ),
    rejected("half a point", "longitude: ${lon}", "give either `longitude` and `latitude`, or `wkt`"),
];
