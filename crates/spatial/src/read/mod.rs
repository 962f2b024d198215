//! Reads each format into the same records.

mod geojson;

use millrace_formats::{Map, Value};

use crate::{Error, Options, geometry::Geometry};

/// The most that a file may hold, or an archive unpack to.
pub const MAX_BYTES: u64 = 256_000_000;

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

    pub(crate) fn layer(&self, _: &Options) -> Result<Layer, Error> {
        geojson::read(&self.bytes)
    }
}
