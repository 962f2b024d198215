//! The positions that a processor has lately been given.

use std::{cmp::Reverse, sync::Arc};

use axum::{Extension, extract::State};
use millrace_sdk::{TimeReader, TimeSettings, plan::Secrets, prelude::*};
use millrace_spatial::Position;
use serde_json::json;

use super::{
    model::{Drafted, Fix, RecentFixes},
    setting::processor_in,
};
use crate::{
    App,
    access::Editor,
    error::{self, Json, Path},
    workbench::{bench::Bench, evaluate::uses_secret, probe, samples, trial::Trial},
};

const MOST_FIXES: usize = 500;
const LONGEST_ID: usize = 80;
/// Of the settings below, the sets to try. One that is still being typed should not hide the positions.
const READ: [&[&str]; 2] =
    [&["longitude", "latitude", "id", "time", "time_format", "time_zone"], &["longitude", "latitude"]];

/// List the positions that a processor has lately been given
///
/// Its inputs are found as samples are, and read with its own `longitude`, `latitude`, `id` and `time`.
#[utoipa::path(post, path = "/api/flows/{flow}/fixes", tag = "workbench",
    responses((status = OK, description = "The positions.", body = RecentFixes)))]
pub async fn list_fixes(
    State(app): State<App>,
    Extension(bench): Extension<Arc<Bench>>,
    _: Editor,
    Path(flow): Path<String>,
    Json(Drafted { processor, edits }): Json<Drafted>,
) -> error::Result<Json<RecentFixes>> {
    let (live, turns) = (app.flows.get(&flow)?, bench.clone());
    let work = move || {
        let trial = Trial::of(&live, &edits, &app.registry)?;
        let reader = match FixReader::of(&trial, &processor, &app.registry)? {
            Ok(reader) => reader,
            Err(problem) => return Ok(RecentFixes { problem: Some(problem), ..RecentFixes::default() }),
        };
        let mut inputs = samples::inputs(&app, &bench, &live, &processor, MOST_FIXES)?;
        inputs.sort_by_key(|input| Reverse(input.at));
        let mut recent = RecentFixes::default();
        for input in inputs.iter().take(MOST_FIXES) {
            match reader.read(&input.file, input.at, &trial.secrets) {
                Ok(fix) => recent.fixes.push(fix),
                Err(fault) => _ = recent.problem.get_or_insert_with(|| trial.secrets.mask(&fault.to_string()).into()),
            }
        }
        Ok(recent)
    };
    turns.run(work).await.map(Json)
}

/// Reads those settings as any processor does, and leaves a [`FixReader`] behind.
#[derive(Deserialize, JsonSchema)]
struct FixProbe {
    longitude: Expr,
    latitude: Expr,
    id: Option<Expr>,
    #[serde(flatten)]
    time: TimeSettings,
}

struct FixReader {
    settings: FixProbe,
    time: Option<TimeReader>,
}

impl Definition for FixProbe {
    const INFO: Info = probe::info("FixProbe");

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        build.leave(FixReader { time: self.time.reader()?, settings: self });
        Ok(probe::idle())
    }
}

impl FixReader {
    /// Or what is wrong with the settings.
    fn of(trial: &Trial, processor: &str, offered: &Registry) -> error::Result<Result<Self, String>> {
        let tree = millrace_flow::tree(&trial.document.text)?;
        let (_, settings) = processor_in(&tree, processor)?;
        if settings["longitude"].is_null() || settings["latitude"].is_null() {
            return Ok(Err("set `longitude` and `latitude` to see them".into()));
        }
        let mut registry = offered.clone();
        registry.add::<FixProbe>();
        let mut problem = String::new();
        for keys in READ {
            let mut probe = json!({"type": FixProbe::INFO.name});
            keys.iter().for_each(|key| probe[key] = settings[key].clone());
            let (text, shared) = (probe.to_string(), Shared::default());
            let (flow, tray) = (probe::flow(trial, &tree, json!({}), probe), shared.tray());
            if uses_secret(&flow, &text, &registry)? {
                problem = "the position is worked out from a secret".into();
                continue;
            }
            match flow.alone(probe::NAME, &registry, &shared) {
                Ok(_) => return Ok(tray.lock().take().ok_or(problem)),
                Err(problems) => {
                    let error = problems.0.iter().find(|problem| problem.is_error());
                    problem = error.map(|error| format!("`{}`: {}", error.field, error.message)).unwrap_or_default();
                }
            }
        }
        Ok(Err(problem))
    }

    fn read(&self, file: &FlowFile, passed_at: Option<i64>, secrets: &Secrets) -> Result<Fix, Fault> {
        let FixProbe { longitude, latitude, id, .. } = &self.settings;
        let position = Position::parse(&longitude.evaluate(file)?, &latitude.evaluate(file)?).map_err(Fault::bad)?;
        let id = id.as_ref().and_then(|id| id.evaluate(file).ok()).filter(|id| !id.is_empty());
        Ok(Fix {
            longitude: position.longitude(),
            latitude: position.latitude(),
            id: id.map(|id| secrets.mask(&id).chars().take(LONGEST_ID).collect()),
            at: self.time.as_ref().map_or(passed_at, |time| time.read(file).ok()),
        })
    }
}
