//! What is asked when settings are tried out, and what comes back.

use indexmap::IndexMap;
use millrace_flow::Edit;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::model::{FlowFileView, Outcome, Problem, RoutedFile};

/// A FlowFile to try something on.
#[derive(Deserialize, ToSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "`input` is `{handle}` or `{content, attributes}`")]
pub enum Input {
    /// One that the server has shown.
    Shown { handle: String },
    Written {
        content: String,
        #[serde(default)]
        attributes: IndexMap<String, String>,
    },
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PreviewRequest {
    /// Its full name, once the edits are made.
    pub processor: String,
    /// Made on a copy of the flow, and not saved.
    #[serde(default)]
    pub edits: Vec<Edit>,
    /// By default an empty FlowFile, as from a tick.
    pub input: Option<Input>,
    /// Really makes the call, once, to fetch a sample. Only where `can_send` is true.
    #[serde(default)]
    pub send: bool,
}

#[derive(Default, Serialize, ToSchema)]
pub struct Preview {
    /// The processor's own, and those of its service, but none about routes. With an error there are no outputs.
    pub problems: Vec<Problem>,
    /// With those that its settings add.
    pub relationships: Vec<String>,
    /// The first 50 of each relationship.
    pub outputs: Vec<RoutedFile>,
    pub output_count: u64,
    /// There are more outputs than are given.
    pub truncated: bool,
    /// What a sink or a call would send.
    pub sends: Option<FlowFileView>,
    /// The call merely reads, so it may be made with `send`.
    pub can_send: bool,
    /// Why there is no result, such as a host that does not answer.
    pub trouble: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SamplesOf {
    /// Its full name.
    pub processor: String,
}

/// A real input for a processor.
#[derive(Serialize, ToSchema)]
pub struct Sample {
    pub origin: SampleOrigin,
    /// The processor that it came from, or for `test` the case.
    pub from: Option<String>,
    pub at: Option<i64>,
    pub file: FlowFileView,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SampleOrigin {
    /// It waits for the processor now.
    Queued,
    History,
    DeadLetter,
    /// The processors before this one would make it.
    Preview,
    /// A case under `tests` sends it.
    Test,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EvaluateRequest {
    pub language: Language,
    /// `#{parameters}` are filled in.
    pub text: String,
    /// With none, the text is only checked.
    pub input: Option<Input>,
}

/// Named as the `format` of a setting is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    Expression,
    JsonPath,
    Template,
    JavaRegex,
}

#[derive(Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Evaluation {
    /// Cut at 4,000 characters. For a path it is JSON, and for a regex the attributes whose names it matches.
    pub result: Option<String>,
    /// For a path or a regex.
    pub matches: Option<u64>,
    pub error: Option<EvaluationError>,
    pub warnings: Vec<String>,
}

#[derive(Debug, PartialEq, Serialize, ToSchema)]
pub struct EvaluationError {
    pub message: String,
    /// In characters of `text`, from 0.
    pub offset: Option<usize>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TestService {
    /// Made on a copy of the flow, and not saved.
    #[serde(default)]
    pub edits: Vec<Edit>,
}

#[derive(Serialize, ToSchema)]
pub struct ServiceTest {
    pub ok: bool,
    /// What was reached, or why nothing was.
    pub message: String,
    /// Values for the `choices_field` of the processors that use it, such as Kafka's topics.
    pub choices: Vec<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCase {
    pub name: String,
    /// The processor that takes the FlowFile, or the source that gave it.
    pub processor: String,
    pub handle: String,
    /// The revision that is being looked at.
    pub base: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub struct SavedCase {
    pub outcome: Outcome,
    pub passed: bool,
    /// Why it failed. Empty when it passed.
    pub report: String,
}

#[derive(Serialize, ToSchema)]
pub struct CaseResult {
    pub name: String,
    pub passed: bool,
    /// Why it failed. Empty when it passed.
    pub report: String,
}
