//! "Test connection".

use std::sync::Arc;

use axum::{Extension, extract::State};
use futures::future::BoxFuture;
use millrace_flow::{Edit, Problem};
use millrace_sdk::{Definition, Fault, Reached, Registry, Shared, plan::Secrets};
use serde_json::json;

use super::{
    bench::Bench,
    model::{ServiceTest, TestService},
    probe::{self, ServiceProbe},
    trial::Trial,
};
use crate::{
    App,
    access::Editor,
    error::{Code, Json, Path, Result},
    flows::Live,
};

type Attempt = BoxFuture<'static, std::result::Result<Reached, Fault>>;

/// Test a service's connection
#[utoipa::path(post, path = "/api/flows/{flow}/services/{name}/test", tag = "workbench",
    responses((status = OK, description = "What was reached, or why nothing was.", body = ServiceTest)))]
pub async fn test_service(
    State(app): State<App>,
    Extension(bench): Extension<Arc<Bench>>,
    Editor(caller): Editor,
    Path((flow, name)): Path<(String, String)>,
    Json(TestService { edits }): Json<TestService>,
) -> Result<Json<ServiceTest>> {
    let (live, registry, service) = (app.flows.get(&flow)?, app.registry.clone(), name.clone());
    let (attempt, secrets) = bench.run(move || prepare(&live, &edits, &service, &registry)).await?;
    let _turn = bench.turn_to_call().await?;
    app.access.audit(&caller, "test a service", Some(&flow), name).await;
    let (ok, Reached { message, choices }) = match attempt.await {
        Ok(reached) => (true, reached),
        Err(fault) => (false, Reached { message: fault.to_string(), choices: Vec::new() }),
    };
    let masked = |text: &String| secrets.mask(text).into_owned();
    Ok(Json(ServiceTest { ok, message: masked(&message), choices: choices.iter().map(masked).collect() }))
}

/// With a mistake in the settings, the attempt fails at once.
fn prepare(live: &Live, edits: &[Edit], name: &str, registry: &Registry) -> Result<(Attempt, Secrets)> {
    let trial = Trial::of(live, edits, registry)?;
    let tree = millrace_flow::tree(&trial.document.text)?;
    let settings =
        tree["services"].get(name).ok_or_else(|| Code::NotFound.because(format!("there is no service `{name}`")))?;
    let processor = json!({"type": ServiceProbe::INFO.name, "service": name});
    let (flow, shared) = (probe::flow(&trial, &tree, json!({name: settings}), processor), Shared::default());
    let catch = probe::catch(&shared);
    let (loaded, _) = match flow.alone(probe::NAME, &probe::registry(registry), &shared) {
        Ok(alone) => alone,
        Err(problems) => {
            let mistakes: Vec<_> = problems.0.iter().filter(|problem| problem.is_error()).map(describe).collect();
            return Ok((Box::pin(std::future::ready(Err(Fault::Bad(mistakes.join("\n"))))), trial.secrets));
        }
    };
    let test = settings["type"].as_str().and_then(|kind| registry.service(kind)?.test).zip(catch.lock().take());
    let (test, service) = test.ok_or_else(|| Code::Invalid.because(format!("`{name}` has no connection to test")))?;
    Ok((test(service.instance), loaded.plan.secrets))
}

fn describe(Problem { field, message, .. }: &Problem) -> String {
    if field.is_empty() || field == "service" { message.clone() } else { format!("`{field}`: {message}") }
}
