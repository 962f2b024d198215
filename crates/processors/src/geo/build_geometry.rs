use std::borrow::Cow;

use indexmap::IndexMap;
use millrace_formats::{each_field, write_compact, write_string};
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
        let (geometry, id) = (geometry.map_err(Fault::bad)?, id?);
        let mut feature = String::from(r#"{"type":"Feature","#);
        if !id.is_empty() {
            feature.push_str(r#""id":"#);
            write_string(&mut feature, &id);
            feature.push(',');
        }
        feature.extend([r#""geometry":"#, &geometry.to_string(), r#","properties":{"#]);
        self.write_properties(file, &mut feature)?;
        feature.push_str("}}");
        let feature = file.with_content(document::store(feature, out)?).with(MIME_TYPE, "application/geo+json");
        Ok(out.send(Route::Success, feature))
    }
}

enum Property<'a> {
    Json(&'a str),
    Text(Cow<'a, str>),
}

impl BuildGeometry {
    /// The content's values are copied, not read into a tree.
    fn write_properties(&self, file: &FlowFile, feature: &mut String) -> Result<(), Fault> {
        let has_fields = self.properties == Properties::Content && !file.content.is_empty();
        let content = has_fields.then(|| document::load(file, self.max_input)).transpose()?;
        let mut properties = IndexMap::<Text, Property, foldhash::fast::RandomState>::default();
        if let Some(content) = &content {
            each_field(content, |name, value| _ = properties.insert(name.into(), Property::Json(value.json())))
                .map_err(|_| Fault::bad("the content is not a JSON object; `properties: empty` leaves it out"))?;
            feature.reserve(content.len());
        }
        for name in &self.attributes {
            properties.insert(name.into(), file.get(name).map_or(Property::Json("null"), Property::Text));
        }
        for (index, (name, property)) in properties.iter().enumerate() {
            feature.push_str(if index == 0 { "" } else { "," });
            write_string(feature, name);
            feature.push(':');
            match property {
                Property::Json(json) => write_compact(feature, json),
                Property::Text(text) => write_string(feature, text),
            }
        }
        Ok(())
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
    example(
        "an attribute takes the place of a field",
        "{wkt: POINT (1 2), attributes: [zone, depot]}",
        r#"(zone=B "2") {"zone": "A", "stops": [1, {"at": "Bray Daly"}]}"#,
        concat!(
            r#"success: {"type":"Feature","geometry":{"type":"Point","coordinates":[1,2]},"#,
            r#""properties":{"zone":"B \"2\"","stops":[1,{"at":"Bray Daly"}],"depot":null}}"#
        ),
    ),
    rejected("half a point", "longitude: ${lon}", "give either `longitude` and `latitude`, or `wkt`"),
];
