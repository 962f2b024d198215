//! What is queued, and the dead letters.

use std::{cmp::Reverse, ops::ControlFlow, sync::Arc};

use axum::extract::State;
use indexmap::IndexMap;
use millrace_engine::{Disposal, Position, QueueStatus, Role};
use millrace_sdk::attr;
use serde::Deserialize;
use utoipa::IntoParams;

use super::causes::pattern_of;
use crate::{
    App,
    access::{Caller, Editor},
    error::{Code, Json, Path, Query, Result, blocking},
    model::{Affected, Cause, DeadLetters, DeleteFiles, MoveFiles, QueuePage, Queued, Selection},
};

const MOST_LISTED: usize = 1000;
/// A page ends early at this weight, so that all of it stays among those shown.
const PAGE_WEIGHT: usize = 8 << 20;
/// One request looks at this many FlowFiles of a queue at most.
const MOST_EXAMINED: u64 = 200_000;
/// Of each processor.
const MOST_CAUSES: usize = 100;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    after: Option<String>,
    /// By default 50, and at most 1,000.
    limit: Option<usize>,
    /// Only dead letters with this `pattern`.
    cause: Option<String>,
}

/// List what a queue holds
#[utoipa::path(get, path = "/api/flows/{flow}/queues/{id}", tag = "data", params(Listing),
    responses((status = OK, description = "Oldest first.", body = QueuePage)))]
pub async fn list_queue(
    State(app): State<App>,
    _: Editor,
    Path((flow, id)): Path<(String, u64)>,
    Query(listing): Query<Listing>,
) -> Result<Json<QueuePage>> {
    let (live, after) = (app.flows.get(&flow)?, listing.after.as_deref().map(position).transpose()?);
    let limit = listing.limit.unwrap_or(50).clamp(1, MOST_LISTED);
    find(&app, &flow, id)?;
    blocking(move || {
        let mut page = QueuePage { items: Vec::new(), next: None };
        let (mut last, mut examined, mut weight) = (None::<Position>, 0, 0);
        app.engine.list(id, after, &mut |at, queued_at, file| {
            if page.items.len() == limit || weight >= PAGE_WEIGHT || examined == MOST_EXAMINED {
                page.next = last.map(|last| last.to_string());
                return ControlFlow::Break(());
            }
            if listing.cause.as_ref().is_none_or(|cause| *cause == pattern_of(file)) {
                weight += file.weight();
                page.items.push(Queued {
                    position: at.to_string(),
                    queued_at,
                    file: app.shown.view(&live.plan.secrets, file),
                });
            }
            (last, examined) = (Some(at), examined + 1);
            ControlFlow::Continue(())
        })?;
        Ok(Json(page))
    })
    .await
}

/// Move queued FlowFiles to a processor, or retry dead letters
#[utoipa::path(post, path = "/api/flows/{flow}/queues/{id}/move", tag = "data",
    responses((status = OK, description = "The move is on disk.", body = Affected)))]
pub async fn move_queued(
    State(app): State<App>,
    Editor(caller): Editor,
    Path((flow, id)): Path<(String, u64)>,
    Json(request): Json<MoveFiles>,
) -> Result<Json<Affected>> {
    let queue = find(&app, &flow, id)?;
    let to = request.to.unwrap_or_else(|| queue.name.step.to_string());
    take_out(app, caller, queue, request.files, Disposal::To(to)).await
}

/// Delete queued FlowFiles or dead letters
#[utoipa::path(post, path = "/api/flows/{flow}/queues/{id}/delete", tag = "data",
    responses((status = OK, description = "The deletion is on disk.", body = Affected)))]
pub async fn delete_queued(
    State(app): State<App>,
    Editor(caller): Editor,
    Path((flow, id)): Path<(String, u64)>,
    Json(request): Json<DeleteFiles>,
) -> Result<Json<Affected>> {
    let queue = find(&app, &flow, id)?;
    take_out(app, caller, queue, request.files, Disposal::Delete).await
}

async fn take_out(
    app: App,
    caller: Caller,
    queue: QueueStatus,
    files: Selection,
    disposal: Disposal,
) -> Result<Json<Affected>> {
    let selection = match files {
        Selection::All => millrace_engine::Selection::All,
        Selection::Positions { positions } => {
            millrace_engine::Selection::Positions(positions.iter().map(|text| position(text)).collect::<Result<_>>()?)
        }
        Selection::Cause { pattern } => {
            millrace_engine::Selection::Matching(Arc::new(move |file| pattern_of(file) == pattern))
        }
    };
    let (action, onward) = match &disposal {
        Disposal::Delete => ("delete FlowFiles", String::new()),
        Disposal::To(processor) => ("move FlowFiles", format!(", to `{processor}`")),
    };
    let count = app.engine.take_out(queue.id, selection, disposal).await?;
    app.access.audit(&caller, action, Some(&queue.name.flow), format!("{count} {}{onward}", queue.name)).await;
    Ok(Json(Affected { count }))
}

/// Group a flow's dead letters by cause
#[utoipa::path(get, path = "/api/flows/{flow}/dead-letters", tag = "data",
    responses((status = OK, description = "The causes.", body = DeadLetters)))]
pub async fn list_dead_letters(
    State(app): State<App>,
    _: Editor,
    Path(flow): Path<String>,
) -> Result<Json<DeadLetters>> {
    let live = app.flows.get(&flow)?;
    blocking(move || {
        let mut dead = DeadLetters { causes: Vec::new(), total: 0, examined: 0 };
        for queue in app.engine.status(&flow).queues.iter().filter(|queue| queue.name.role == Role::DeadLetters) {
            let (mut causes, mut examined) = (IndexMap::<String, Cause>::new(), 0);
            app.engine.list(queue.id, None, &mut |_, queued_at, file| {
                let pattern = pattern_of(file);
                if examined == MOST_EXAMINED || (causes.len() == MOST_CAUSES && !causes.contains_key(&pattern)) {
                    return ControlFlow::Break(());
                }
                let cause = causes.entry(pattern).or_insert_with_key(|pattern| Cause {
                    queue: queue.id,
                    processor: queue.name.step.to_string(),
                    pattern: pattern.clone(),
                    example: live.plan.secrets.mask(&file.get(attr::ERROR_MESSAGE).unwrap_or_default()).into_owned(),
                    count: 0,
                    last_at: 0,
                });
                (cause.count, cause.last_at, examined) = (cause.count + 1, queued_at, examined + 1);
                ControlFlow::Continue(())
            })?;
            dead.causes.extend(causes.into_values());
            (dead.total, dead.examined) = (dead.total + queue.count.max(examined), dead.examined + examined);
        }
        dead.causes.sort_by_key(|cause| Reverse(cause.count));
        Ok(Json(dead))
    })
    .await
}

fn find(app: &App, flow: &str, id: u64) -> Result<QueueStatus> {
    app.flows.get(flow)?;
    let queue = app.engine.status(flow).queues.into_iter().find(|queue| queue.id == id);
    queue.ok_or_else(|| Code::NotFound.because(format!("`{flow}` has no queue {id}")))
}

fn position(text: &str) -> Result<Position> {
    text.parse().map_err(|_| Code::BadRequest.because(format!("`{text}` is not a position in a queue")))
}
