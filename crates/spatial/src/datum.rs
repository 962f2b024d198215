//! Which datums can be converted to WGS 84 without a grid of corrections.

/// What a reference system measures from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Datum {
    /// WGS 84, or one that is fixed to a continent and within a few metres of it, such as NAD 83 or ETRS 89.
    /// Like PROJ, we leave such coordinates as they are.
    Modern,
    /// One formula serves the whole country. This is the datum's definition for PROJ.
    Shifted(&'static str),
    /// With the parameters that tell it from others, if it has any.
    Other(Option<String>),
}

/// What marks a datum in its WKT or its definition for PROJ, and EPSG's shift for it.
const SHIFTED: &[(&[&str], &str)] = &[
    (
        &["towgs84=482.5,", "datum=ire65", "tm65", "tm75", "geodetic_datum_of_1965"],
        "+ellps=mod_airy +towgs84=482.5,-130.6,564.6,-1.042,-0.214,-0.631,8.15",
    ),
    (&["towgs84=674.374,", "ch1903"], "+ellps=bessel +towgs84=674.374,15.056,405.346"),
    (
        &["towgs84=565.2369,", "amersfoort"],
        "+ellps=bessel +towgs84=565.4171,50.3319,465.5524,-0.398957,0.343988,-1.8774,4.0725",
    ),
    (&["towgs84=-199.87,", "ggrs", "greek_geodetic"], "+ellps=GRS80 +towgs84=-199.87,74.79,246.62"),
];

/// Datums on the modern ellipsoid that are far from WGS 84 all the same, which only their names or codes show.
const DISPLACED: &[&str] = &[
    "israel",
    "ig05",
    "epsg:6983",
    "epsg:6984",
    "epsg:6990",
    "epsg:6991",
    "kuwait",
    "kudams",
    "d_ngn",
    "national_geodetic_network",
    "vietnam_2000",
    "vn-2000",
    "ouvea",
    "cyprus",
];

impl Datum {
    /// `definition` is for PROJ, and `origin` is the WKT or the code that it came from.
    pub fn of(definition: &str, origin: &str) -> Self {
        let text = format!("{definition} {}", origin.replace(' ', "_")).to_ascii_lowercase();
        let is_marked = |marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
        if let Some((_, shift)) = SHIFTED.iter().find(|(marks, _)| is_marked(marks)) {
            return Self::Shifted(shift);
        }
        let parameter = |name: &str| definition.split(' ').find_map(|part| part.strip_prefix(name));
        let shift = parameter("+towgs84=");
        let modern_ellipsoid =
            matches!(parameter("+ellps=").or(parameter("+datum=")), Some("WGS84" | "GRS80" | "NAD83"))
                || parameter("+a=").or(parameter("+R=")).and_then(|metres| metres.parse().ok()) == Some(6_378_137.0);
        let barely_shifted = shift.is_none_or(|shift| shift.split(',').all(|part| part.parse() == Ok(0.0)));
        if modern_ellipsoid && barely_shifted && !is_marked(DISPLACED) {
            return Self::Modern;
        }
        Self::Other(parameter("+datum=").or(shift).map(String::from))
    }
}
