//! `POST /invoke/{plugin}/{function}`: runs a function, and sends its envelope, its events or its address.

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde_json::json;
use serde_json::value::RawValue;
use utoipa_axum::routes;

use super::headers::lists;
use super::keeping::{self, Begun, Keeping};
use super::problem::{Problem, RUN_ERRORS};
use super::runs::{self, RunReport};
use super::server::{Routes, State};
use super::{body, sse};
use crate::kernel::Entry;
use crate::run::{Caller, Interest};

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
    description = "With the header `Prefer: respond-async`, the run goes on in the background. With \
                   `Idempotency-Key`, it goes on if you leave, and a repeat gets its reply for free. \
                   With `Prefer: detailed-events`, a stream also has `sampling`, `call` and `winner`.",
    responses(
        (status = 200, description = "The output and what it cost."),
        (status = 202, description = "The run has begun: follow `Location`.", body = RunReport),
    ),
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
    let input = input?;
    let in_background = keeping::wants_background(request.headers());
    let streams = lists(request.headers(), "accept", sse::MEDIA_TYPE);
    let interest = match lists(request.headers(), "prefer", "detailed-events") {
        true => Interest::Details,
        false => Interest::Deltas,
    };
    let keeping = Keeping::read(&request, &function.id, &input, in_background)?;
    let admit = || {
        server
            .admission
            .admit(caller.clone(), function, input.into())
    };

    match keeping::begin(&server, &caller, keeping, admit).await? {
        // Boxed, so that a plain request does not carry these futures.
        Begun::New(run) if in_background => Box::pin(runs::accept(&server, &caller, run)).await,
        Begun::New(run) if streams => sse::stream_run(run, interest).await,
        Begun::New(run) => Ok(Json(run.finish().await?).into_response()),
        Begun::Earlier(run) if in_background => Ok(runs::accepted(*run)),
        Begun::Earlier(run) => {
            let started = json!({"run_id": run.id, "function": run.function});
            let stored_runs = server.admission.stored_runs.clone();
            let end = Box::pin(stored_runs.wait_for::<Box<RawValue>>(caller, *run));
            match streams {
                true => Ok(sse::stream_repeat(started, end)),
                false => Ok(Json(end.await?).into_response()),
            }
        }
    }
}
