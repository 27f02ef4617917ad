//! `/runs`: the caller's stored runs.

use std::time::Duration;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::time::timeout;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::keeping::RESPOND_ASYNC;
use super::problem::Problem;
use super::server::{Routes, Server, State};
use crate::kernel::{AdmittedRun, Progress, RunState, StoredRun};
use crate::run::{Caller, Error, ErrorKind, Interest, Usage};

/// How long a background run has to refuse its input, which it nearly always does at once.
const TIME_TO_REFUSE: Duration = Duration::from_millis(500);
const DEFAULT_PAGE: u32 = 50;
const MAX_PAGE: u32 = 500;

/// A stored run.
#[derive(Serialize, ToSchema)]
pub struct RunReport {
    run_id: String,
    /// As `plugin/function`, or `chat` or `embeddings` for a plain call under `/v1`.
    function: String,
    status: RunStatus,
    /// In RFC 3339.
    created_at: String,
    /// While it is running, up to a few seconds old.
    usage: Usage,
    /// When it is done, and not in a list: its envelope.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>, nullable = false)]
    result: Option<Box<RawValue>>,
    /// When it has failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    problem: Option<Problem>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum RunStatus {
    Running,
    Done,
    Failed,
}

#[derive(Serialize, ToSchema)]
struct RunPage {
    runs: Vec<RunReport>,
    /// The `cursor` of the next page. Null on the last.
    #[schema(required)]
    next: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PageQuery {
    /// The most runs to return.
    #[param(default = 50, minimum = 1, maximum = 500, nullable = false)]
    limit: Option<u32>,
    /// The `next` of the page before.
    #[param(nullable = false)]
    cursor: Option<String>,
}

impl From<StoredRun> for RunReport {
    fn from(mut run: StoredRun) -> Self {
        let (status, result, problem) = match std::mem::replace(&mut run.state, RunState::Running) {
            RunState::Running => (RunStatus::Running, None, None),
            RunState::Done(json) => (RunStatus::Done, RawValue::from_string(json).ok(), None),
            RunState::Failed(error) => (RunStatus::Failed, None, Some(run.failure(error).into())),
        };
        let created_at = jiff::Timestamp::from_millisecond(run.created_at);
        Self {
            run_id: run.id,
            function: run.function,
            status,
            created_at: created_at.unwrap_or_default().to_string(),
            usage: run.usage,
            result,
            problem,
        }
    }
}

pub fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_runs))
        .routes(routes!(get_run, delete_run))
}

/// Starts a run that has been stored, and answers with its address. One that fails before it has
/// begun its work is refused as any request is, and is not kept.
pub async fn accept(
    server: &Server,
    caller: &Caller,
    run: AdmittedRun,
) -> Result<Response, Problem> {
    let stored = StoredRun {
        id: run.id().into(),
        function: run.function().to_string(),
        created_at: run.stored_at().unwrap_or_default(),
        usage: Usage::default(),
        state: RunState::Running,
    };
    let mut progress = run.start(Interest::Progress);
    if let Ok(Some(Progress::End(Err(failure)))) = timeout(TIME_TO_REFUSE, progress.next()).await {
        // If it cannot be deleted, it stays as a run that failed.
        let _ = server
            .admission
            .stored_runs
            .delete(caller, &stored.id)
            .await;
        return Err(failure.into());
    }
    Ok(accepted(stored))
}

pub fn accepted(run: StoredRun) -> Response {
    let location = [(header::LOCATION, format!("/runs/{}", run.id))];
    let applied = [("preference-applied", RESPOND_ASYNC)];
    let report = Json(RunReport::from(run));
    (StatusCode::ACCEPTED, location, applied, report).into_response()
}

/// Your stored runs, newest first
#[utoipa::path(
    get,
    path = "/runs",
    tag = "runs",
    params(PageQuery),
    responses((status = 200, description = "A page of runs", body = RunPage)),
    extensions(("x-errors" = json!([ErrorKind::Unavailable]))),
)]
async fn list_runs(
    server: State,
    Extension(caller): Extension<Caller>,
    query: Result<Query<PageQuery>, QueryRejection>,
) -> Result<Json<RunPage>, Problem> {
    let Query(query) = query.map_err(|rejection| Error::invalid(rejection.body_text()))?;
    let limit = query.limit.unwrap_or(DEFAULT_PAGE);
    if !(1..=MAX_PAGE).contains(&limit) {
        return Err(Error::invalid(format!("limit: must be from 1 to {MAX_PAGE}")).into());
    }
    let stored_runs = &server.admission.stored_runs;
    let page = stored_runs.list(&caller, query.cursor.as_deref(), limit);
    let (runs, next) = page.await?;
    let runs = runs.into_iter().map(RunReport::from).collect();
    Ok(Json(RunPage { runs, next }))
}

/// A stored run, with its result once it is done
#[utoipa::path(
    get,
    path = "/runs/{run_id}",
    tag = "runs",
    params(("run_id" = String, Path)),
    responses((status = 200, description = "The run", body = RunReport)),
    extensions(("x-errors" = json!([ErrorKind::NotFound, ErrorKind::Unavailable]))),
)]
async fn get_run(
    server: State,
    Extension(caller): Extension<Caller>,
    id: Result<Path<String>, PathRejection>,
) -> Result<Json<RunReport>, Problem> {
    let stored_runs = &server.admission.stored_runs;
    let run = stored_runs.find(&caller, &read_id(id)?).await?;
    Ok(Json(run.into()))
}

/// Cancels a stored run if it is running, and forgets it
#[utoipa::path(
    delete,
    path = "/runs/{run_id}",
    tag = "runs",
    params(("run_id" = String, Path)),
    responses((status = 204, description = "It is forgotten, and stops within 5 seconds")),
    extensions(("x-errors" = json!([ErrorKind::NotFound, ErrorKind::Unavailable]))),
)]
async fn delete_run(
    server: State,
    Extension(caller): Extension<Caller>,
    id: Result<Path<String>, PathRejection>,
) -> Result<StatusCode, Problem> {
    let stored_runs = &server.admission.stored_runs;
    stored_runs.delete(&caller, &read_id(id)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn read_id(id: Result<Path<String>, PathRejection>) -> Result<String, Error> {
    let Path(id) = id.map_err(|rejection| ErrorKind::NotFound.because(rejection.body_text()))?;
    Ok(id)
}
