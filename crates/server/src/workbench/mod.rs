//! The server's side of the settings form: the catalogue of types, and trying settings out before they are applied.
#![allow(unused_variables)]

mod model;
mod types;

use utoipa_axum::{router::OpenApiRouter, routes};

use self::{model::*, types::Catalog};
use crate::{
    App,
    error::{Error, Json, Path, Query, Result},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_types))
        .routes(routes!(preview))
        .routes(routes!(list_samples))
        .routes(routes!(evaluate))
        .routes(routes!(test_service))
        .routes(routes!(save_case))
        .routes(routes!(run_tests))
}

/// The processor types, service types and functions that this server offers.
#[utoipa::path(get, path = "/api/types", tag = "workbench", responses((status = OK, body = Catalog), (status = "default", body = Error)))]
async fn list_types() -> Result<Json<Catalog>> { todo!() }

/// What a processor would do with a FlowFile.
#[utoipa::path(post, path = "/api/flows/{flow}/preview", tag = "workbench", params(("flow" = String, Path)), request_body = PreviewRequest, responses((status = OK, body = Preview), (status = "default", body = Error)))]
async fn preview(Path(flow): Path<String>, Json(request): Json<PreviewRequest>) -> Result<Json<Preview>> { todo!() }

/// Real inputs for a processor, best first.
#[utoipa::path(get, path = "/api/flows/{flow}/samples", tag = "workbench", params(("flow" = String, Path), SamplesOf), responses((status = OK, body = Vec<Sample>), (status = "default", body = Error)))]
async fn list_samples(Path(flow): Path<String>, Query(of): Query<SamplesOf>) -> Result<Json<Vec<Sample>>> { todo!() }

/// Checks an expression, path, template or regex, and gives its result on a FlowFile.
#[utoipa::path(post, path = "/api/flows/{flow}/evaluate", tag = "workbench", params(("flow" = String, Path)), request_body = EvaluateRequest, responses((status = OK, body = Evaluation), (status = "default", body = Error)))]
async fn evaluate(Path(flow): Path<String>, Json(request): Json<EvaluateRequest>) -> Result<Json<Evaluation>> { todo!() }

/// Connects to a service.
#[utoipa::path(post, path = "/api/flows/{flow}/services/{name}/test", tag = "workbench", params(("flow" = String, Path), ("name" = String, Path)), request_body = TestService, responses((status = OK, body = ServiceTest), (status = "default", body = Error)))]
async fn test_service(Path((flow, name)): Path<(String, String)>, Json(request): Json<TestService>) -> Result<Json<ServiceTest>> { todo!() }

/// Adds a case for a real FlowFile to the flow's `tests`, and runs it.
#[utoipa::path(post, path = "/api/flows/{flow}/cases", tag = "workbench", params(("flow" = String, Path)), request_body = NewCase, responses((status = OK, body = SavedCase), (status = "default", body = Error)))]
async fn save_case(Path(flow): Path<String>, Json(request): Json<NewCase>) -> Result<Json<SavedCase>> { todo!() }

/// Runs the flow's `tests`.
#[utoipa::path(post, path = "/api/flows/{flow}/tests", tag = "workbench", params(("flow" = String, Path)), responses((status = OK, body = Vec<CaseResult>), (status = "default", body = Error)))]
async fn run_tests(Path(flow): Path<String>) -> Result<Json<Vec<CaseResult>>> { todo!() }
