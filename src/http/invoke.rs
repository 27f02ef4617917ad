//! `POST /invoke/{plugin}/{function}`: runs a function, and sends its envelope or its events.

use axum::extract::Request;
use axum::http::HeaderMap;
use axum::http::header::ACCEPT;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use utoipa_axum::routes;

use super::problem::{Problem, RUN_ERRORS};
use super::server::{Routes, State};
use super::{body, sse};
use crate::kernel::Entry;
use crate::run::Caller;

/// The document replaces this path with a concrete one for each function.
pub const PATH: &str = "/invoke/{plugin}/{function}";

pub fn routes() -> Routes {
    Routes::default().routes(routes!(invoke))
}

/// Where to POST a function's arguments.
pub fn path_of(function: &Entry) -> String {
    format!("/invoke/{}", function.id)
}

#[utoipa::path(
    post,
    path = PATH,
    request_body = Object,
    responses((status = 200, description = "The output and what it cost.")),
    extensions(("x-errors" = json!(RUN_ERRORS))),
)]
async fn invoke(
    server: State,
    Extension(caller): Extension<Caller>,
    mut request: Request,
) -> Result<Response, Problem> {
    // An unknown function is reported before a fault in the body.
    let input = body::read_object(&mut request, &server.settings).await;
    let name = request.uri().path().trim_start_matches("/invoke/");
    let function = server.registry.find(name)?;
    let run = server.admission.admit(caller, function, input?.into())?;
    if accepts_events(request.headers()) {
        return sse::stream_run(run).await;
    }
    Ok(Json(run.finish().await?).into_response())
}

fn accepts_events(headers: &HeaderMap) -> bool {
    for list in headers.get_all(ACCEPT) {
        for entry in list.to_str().unwrap_or_default().split(',') {
            let media_type = entry.split(';').next().unwrap_or_default();
            if media_type.trim().eq_ignore_ascii_case(sse::MEDIA_TYPE) {
                return true;
            }
        }
    }
    false
}
