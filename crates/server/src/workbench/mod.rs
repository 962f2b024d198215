//! The server's side of the settings form: the catalogue of types, and trying settings out before they are applied.
//!
//! Whatever is tried is built afresh from a copy of the flow's text, so it shares nothing with what runs.

mod bench;
mod cases;
mod catalog;
mod evaluate;
mod fences;
mod model;
mod preview;
mod probe;
mod samples;
mod services;
mod trial;
mod types;

use std::sync::Arc;

use axum::Extension;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(catalog::list_types))
        .routes(routes!(preview::preview))
        .routes(routes!(samples::list_samples))
        .routes(routes!(evaluate::evaluate))
        .routes(routes!(services::test_service))
        .routes(routes!(cases::save_case))
        .routes(routes!(cases::run_tests))
        .merge(fences::routes())
        .layer(Extension(Arc::new(bench::Bench::default())))
}
