//! Reads each format into the same records.

mod archive;
mod csv;
mod dbf;
pub(crate) mod geojson;
mod geopackage;
mod kml;
mod shapefile;
pub(crate) mod wkt;

use std::{borrow::Cow, fmt::Display};

use millrace_formats::{Map, Value};

use crate::{Error, Options, geometry::Geometry, refuse};

/// The most that a file may hold, or an archive unpack to.
pub const MAX_BYTES: u64 = 256_000_000;
/// Of geometry collections within each other.
const MAX_NESTING: usize = 32;

/// The bytes of a file of fences.
#[derive(Default, Hash)]
pub struct Source {
    /// Of its name, in lower case. Empty for text that was given in place of a file.
    pub extension: String,
    pub bytes: Vec<u8>,
    /// Those of [`Self::sidecar_extensions`] that exist.
    pub sidecars: Vec<(&'static str, Vec<u8>)>,
}

pub(crate) struct Layer {
    pub records: Vec<Record>,
    /// An EPSG code or WKT. `None` is WGS 84.
    pub crs: Option<String>,
}

pub(crate) struct Record {
    /// How a message points to it, such as `feature 3` or `line 7`.
    pub place: (&'static str, usize),
    pub id: Option<Value>,
    pub properties: Map,
    /// A fault waits here until the record's name is known.
    pub geometry: Result<Geometry, Error>,
}

impl Source {
    /// Of the files beside this one that belong to it.
    pub fn sidecar_extensions(&self) -> &'static [&'static str] {
        if self.extension == "shp" { &["dbf", "shx", "prj", "cpg"] } else { &[] }
    }

    pub(crate) fn layer(&self, options: &Options) -> Result<Layer, Error> {
        match self.extension.as_str() {
            "zip" | "kmz" => archive::unpack(&self.bytes, options),
            _ => self.unpacked_layer(options.layer.as_deref(), options),
        }
    }

    fn unpacked_layer(&self, layer: Option<&str>, options: &Options) -> Result<Layer, Error> {
        match self.extension.as_str() {
            "gpkg" => geopackage::read(&self.bytes, layer),
            _ if layer.is_some() => refuse!("`layer` is for GeoPackages and zip archives, and this file is neither"),
            "shp" => shapefile::read(self),
            "dbf" | "shx" | "prj" | "cpg" => refuse!("this is a part of a Shapefile; name its `.shp` file"),
            "kml" => kml::read(&self.bytes),
            "csv" | "tsv" => csv::read(&text(&self.bytes)?, options),
            _ => match text(&self.bytes)? {
                text if text.trim_start().starts_with(['{', '[']) => geojson::read(text.as_bytes()),
                text if text.trim_start().starts_with('<') => kml::read(&self.bytes),
                text if self.extension.ends_with("json") => geojson::read(text.as_bytes()),
                text if self.extension.ends_with("wkt") || wkt::starts(&text) => wkt::read(&text),
                text => csv::read(&text, options),
            },
        }
    }

    fn sidecar(&self, extension: &str) -> Option<&[u8]> {
        self.sidecars.iter().find(|(own, _)| *own == extension).map(|(_, bytes)| bytes.as_slice())
    }
}

/// UTF-8, or what a byte-order mark says.
fn text(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (text, ..) => {
            let line = text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
            refuse!("line {line} is not UTF-8 text; save the file as UTF-8")
        }
    }
}

/// For a library's error.
fn unreadable<E: Display>(what: &str) -> impl Fn(E) -> Error {
    move |error| Error(format!("cannot read the {what}: {error}"))
}

/// The index of the layer that is wanted, or of the only one.
fn choose(layers: &[&str], wanted: Option<&str>) -> Result<usize, Error> {
    let all = || format!("`{}`", layers.join("`, `"));
    match (wanted, layers) {
        (_, []) => refuse!("it holds no layer of features"),
        (None, [_]) => Ok(0),
        (None, _) => refuse!("it holds several layers; set `layer` to one of {}", all()),
        (Some(wanted), _) => (layers.iter().position(|layer| *layer == wanted))
            .or_else(|| layers.iter().position(|layer| layer.eq_ignore_ascii_case(wanted)))
            .ok_or_else(|| Error(format!("it has no layer `{wanted}`, only {}", all()))),
    }
}
