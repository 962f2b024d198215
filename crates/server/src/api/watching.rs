//! Figures and taps. A stream ends when its caller's token stops being good for it.

use std::{collections::HashSet, time::Duration};

use axum::{
    extract::State,
    response::{
        IntoResponse, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures::{Stream, stream};
use millrace_sdk::plan::Target;
use serde::Deserialize;
use tokio::time::timeout;
use utoipa::IntoParams;

use crate::{
    App,
    access::{Caller, Editor, Role, Viewer},
    error::{Code, Json, Path, Query, Result, blocking},
    model::{Chart, Status, Tapped},
    monitor::Subject,
};

const STATUS_STEP: Duration = Duration::from_secs(1);

/// Get a flow's rates, queues and troubles
#[utoipa::path(get, path = "/api/flows/{flow}/status", tag = "monitoring", responses((status = OK, description = "The figures.", body = Status)))]
pub async fn get_status(
    State(app): State<App>,
    Viewer(caller): Viewer,
    Path(flow): Path<String>,
) -> Result<Json<Status>> {
    status(&app, &flow, &caller).map(Json)
}

/// Follow a flow's status
#[utoipa::path(get, path = "/api/flows/{flow}/events", tag = "monitoring", responses((status = OK,
    description = "Server-sent `status` events: one at once, one after each change to the flow, and one a second while figures change.",
    body = Status, content_type = "text/event-stream")))]
pub async fn follow_status(
    State(app): State<App>,
    Viewer(caller): Viewer,
    Path(flow): Path<String>,
) -> Result<impl IntoResponse> {
    app.flows.get(&flow)?;
    let follower = (app.flows.subscribe(), None, app, flow, caller);
    Ok(event_stream(stream::unfold(follower, async |(mut changes, last, app, flow, caller)| {
        loop {
            if last.is_some() {
                _ = timeout(STATUS_STEP, changes.changed()).await;
            }
            let now = status(&app, &flow, &caller).ok().filter(|_| app.access.is_still(&caller))?;
            if last.as_ref() != Some(&now) {
                return Some((
                    Event::default().event("status").json_data(&now),
                    (changes, Some(now), app, flow, caller),
                ));
            }
        }
    })))
}

fn status(app: &App, flow: &str, caller: &Caller) -> Result<Status> {
    let live = app.flows.get(flow)?;
    Ok(live.monitor.status(&app.engine.status(flow), live.generation, caller.role >= Role::Editor))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Charted {
    processor: Option<String>,
    /// With `to`, a connection.
    from: Option<String>,
    to: Option<String>,
}

/// Get the last hour of a processor, a connection or the flow
#[utoipa::path(get, path = "/api/flows/{flow}/chart", tag = "monitoring", params(Charted),
    responses((status = OK, description = "A point every 10 seconds since the server started.", body = Chart)))]
pub async fn get_chart(
    State(app): State<App>,
    _: Viewer,
    Path(flow): Path<String>,
    Query(charted): Query<Charted>,
) -> Result<Json<Chart>> {
    let live = app.flows.get(&flow)?;
    let leads_on = |target: &Target| matches!(target, Target::Steps(connections) if !connections.is_empty());
    let last =
        live.plan.steps.iter().filter(|step| !step.routes.iter().skip(1).any(|routing| leads_on(&routing.target)));
    let last: HashSet<_> = last.map(|step| step.name.as_str()).collect();
    let subject = match (&charted.processor, &charted.from, &charted.to) {
        (Some(name), None, None) => Subject::Processor(name),
        (None, Some(from), Some(to)) => Subject::Wire { from, to, relationships: live.relationships_between(from, to) },
        (None, None, None) => {
            Subject::Flow { is_source: &|name| live.is_source(name), is_last: &|name| last.contains(name) }
        }
        _ => return Err(Code::BadRequest.because("give `processor`, or `from` and `to`, or neither")),
    };
    Ok(Json(live.monitor.chart(&subject)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wire {
    /// The processor whose output it is.
    from: String,
    /// Separated by commas. By default, all.
    relationships: Option<String>,
}

/// Watch what a processor sends
#[utoipa::path(get, path = "/api/flows/{flow}/tap", tag = "data", params(Wire), responses((status = OK,
    description = "Server-sent `file` events, about 20 a second at most. The flow never waits for them.",
    body = Tapped, content_type = "text/event-stream")))]
pub async fn tap_wire(
    State(app): State<App>,
    Editor(caller): Editor,
    Path(flow): Path<String>,
    Query(wire): Query<Wire>,
) -> Result<impl IntoResponse> {
    if app.flows.get(&flow)?.state_of(&wire.from).is_none() {
        return Err(Code::NotFound.because(format!("there is no processor named `{}`", wire.from)));
    }
    let relationships = wire.relationships.iter().flat_map(|list| list.split_terminator(',')).map(String::from);
    let tap = app.engine.tap(&flow, &wire.from, relationships.collect());
    app.access.audit(&caller, "tap", Some(&flow), wire.from).await;
    Ok(event_stream(stream::unfold((tap, app, flow, caller), async |(mut tap, app, flow, caller)| {
        let seen = tap.next().await.filter(|_| app.access.is_still(&caller))?;
        let (live, shown) = (app.flows.get(&flow).ok()?, app.shown.clone());
        let file = blocking(move || Ok(shown.view(&live.plan.secrets, &seen.file))).await.ok()?;
        let tapped = Tapped { at: seen.at, relationship: seen.relationship.into(), file, skipped: seen.skipped };
        Some((Event::default().event("file").json_data(tapped), (tap, app, flow, caller)))
    })))
}

fn event_stream(
    events: impl Stream<Item = std::result::Result<Event, axum::Error>> + Send + 'static,
) -> impl IntoResponse {
    // Without this header nginx holds events back until its buffer fills.
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default()))
}
