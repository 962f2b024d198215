//! What the map of fences asks, and what it is told.

use indexmap::IndexMap;
use millrace_flow::Edit;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

/// A processor as its form has it.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Drafted {
    /// Its full name.
    pub processor: String,
    /// Made on a copy of the flow, and not saved.
    #[serde(default)]
    pub edits: Vec<Edit>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Detail {
    /// Leaves out the features.
    #[serde(default)]
    pub brief: bool,
}

#[derive(Serialize, ToSchema)]
pub struct FenceMap {
    /// The file that the setting names, with parameters filled in.
    pub file: Option<String>,
    /// Changes when the fences do. A save must give it.
    pub version: String,
    /// Why the fences cannot be read.
    pub problem: Option<String>,
    /// Features that share a name are one fence.
    pub count: usize,
    pub features: Vec<FenceFeature>,
    /// Why the file cannot be written over.
    pub read_only: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct FenceFeature {
    /// Stands for it in a save.
    pub key: usize,
    pub name: String,
    /// A circle's radius, or a corridor's reach to each side.
    pub metres: Option<f64>,
    /// GeoJSON, in WGS 84.
    #[schema(value_type = Value)]
    pub geometry: Box<RawValue>,
    /// But for the name and the distance.
    pub properties: IndexMap<String, String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SaveFences {
    pub of: Drafted,
    /// As it was read.
    pub version: String,
    #[serde(default)]
    pub changes: Vec<FenceChange>,
    /// Keys of features.
    #[serde(default)]
    pub deleted: Vec<usize>,
    pub to: FenceHome,
    /// Checks everything, and writes nothing.
    #[serde(default)]
    pub rehearse: bool,
}

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FenceChange {
    /// None adds a feature.
    pub key: Option<usize>,
    pub name: Option<String>,
    pub metres: Option<f64>,
    /// GeoJSON, in WGS 84. Positions that the feature did not have are rounded to 7 decimals.
    #[schema(value_type = Option<Value>)]
    pub geometry: Option<Box<RawValue>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum FenceHome {
    /// Nothing is written: the answer has the text for the setting.
    Inline,
    /// The GeoJSON file that the setting names.
    File,
    /// Beside that file, or else beside the flow. The name ends in `.geojson`.
    NewFile { name: String },
}

#[derive(Serialize, ToSchema)]
pub struct SavedFences {
    /// The settings that must change for the processor to use these fences. Those that are null are to be removed.
    pub settings: IndexMap<String, Option<String>>,
    /// What is not carried over.
    pub losses: Vec<String>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct RecentFixes {
    /// Up to 500, newest first.
    pub fixes: Vec<Fix>,
    /// Why some inputs, or all of them, give no position.
    pub problem: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Fix {
    pub longitude: f64,
    pub latitude: f64,
    pub id: Option<String>,
    /// By the processor's `time`, or else when it passed.
    pub at: Option<i64>,
}
