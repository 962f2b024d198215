use millrace_formats::Value;
use millrace_sdk::prelude::*;
use millrace_spatial::{Fences, Position};

/// Routes a position by whether it is inside any fence. A position on a boundary is inside.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GeofenceRoute {
    /// A GeoJSON file, or the GeoJSON itself: polygons, multipolygons, and circles as a Point with the property
    /// `radius` in metres. Split a polygon that crosses the antimeridian.
    fences: FenceSource,
    /// The property that names each fence, by default `name`. A feature without it goes by its `id` or its number.
    name_field: Option<String>,
    /// In degrees east, such as `${lon}`.
    longitude: Expr,
    /// In degrees north, such as `${lat}`.
    latitude: Expr,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a file name or GeoJSON")]
enum FenceSource {
    Text(String),
    Inline(serde_json::Map<String, serde_json::Value>),
}

routes! {
    /// The position is in one or more fences, which `geofence.names` lists as a JSON array.
    Inside = "inside",
    /// The position is in no fence.
    Outside = "outside",
}

const NAMES: Text = Text::new_static("geofence.names");

struct Router {
    fences: Fences,
    /// Each fence's name as a JSON array of one, which is the usual answer.
    alone: Vec<Text>,
    longitude: Expr,
    latitude: Expr,
}

impl Definition for GeofenceRoute {
    const INFO: Info = Info::new("GeofenceRoute", ROUTES)
        .listed(Category::Geo, "gps location polygon inside area zone geojson filter")
        .writes(&["geofence.names"])
        .examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        let json = match self.fences {
            FenceSource::Inline(object) => serde_json::Value::Object(object).to_string().into_bytes(),
            FenceSource::Text(json) if json.trim_start().starts_with('{') => json.into_bytes(),
            FenceSource::Text(path) => build.read("fences", path)?,
        };
        let geojson = Value::parse(&json).map_err(|error| Invalid::new("fences", error))?;
        let fences = Fences::from_geojson(&geojson, self.name_field.as_deref())
            .map_err(|error| Invalid::new("fences", error))?;
        let alone = (0..fences.names().len()).map(|fence| names(&fences, &[fence])).collect();
        Ok(Processor::transform(Router { fences, alone, longitude: self.longitude, latitude: self.latitude }))
    }
}

impl Transform for Router {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let position = Position::parse(&self.longitude.evaluate(file)?, &self.latitude.evaluate(file)?);
        let mut found = Vec::new();
        self.fences.holding(position.map_err(Fault::bad)?, &mut found);
        let route = if found.is_empty() { Route::Outside } else { Route::Inside };
        Ok(out.send_with(route, || {
            let names = match found[..] {
                [] => Text::new_static("[]"),
                [only] => self.alone[only].clone(),
                _ => names(&self.fences, &found),
            };
            file.clone().with(NAMES, names)
        }))
    }
}

fn names(fences: &Fences, found: &[usize]) -> Text {
    Value::Array(found.iter().map(|&fence| fences.names()[fence].as_str().into()).collect()).to_string().into()
}

const SQUARE: &str = "longitude: ${lon}
latitude: ${lat}
fences: {type: Polygon, coordinates: [[[0, 0], [10, 0], [10, 10], [0, 10], [0, 0]]]}";

const EXAMPLES: &[Example] = &[
    example(
        "a circle of 500 m",
        "longitude: ${lon}
latitude: ${lat}
fences:
  type: Feature
  properties: {name: Connolly, radius: 500}
  geometry: {type: Point, coordinates: [-6.2459, 53.3531]}",
        "(lon=-6.25; lat=53.352) a | (lon=-6.29; lat=53.346) b",
        r#"inside (geofence.names=["Connolly"]): a | outside (geofence.names=[]): b"#,
    ),
    example("the boundary is inside", SQUARE, "(lon=10; lat=10) a | (lon=10.01; lat=10) b", "inside: a | outside: b"),
    example("no number", SQUARE, "(lon=east; lat=1) a", "failure: the longitude `east` is not a number"),
    example("swapped axes", SQUARE, "(lon=-33.87; lat=151.21) a", "failure: the values look swapped"),
    rejected(
        "a polygon across the antimeridian",
        r#"longitude: ${lon}
latitude: ${lat}
fences: '{"type": "Polygon", "coordinates": [[[179, -1], [-179, -1], [-179, 1], [179, 1]]]}'"#,
        "split the polygon at 180",
    ),
];
