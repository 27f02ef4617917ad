//! `POST /invoke/{plugin}/{function}`: the envelope, or the run's events. The response owns the run, so a caller who
//! leaves cancels it.

use std::convert::Infallible;

use axum::Json;
use axum::extract::Request;
use axum::http::header::ACCEPT;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use serde_json::json;

use super::{Problem, State, body};
use crate::kernel::{AdmittedRun, Progress};
use crate::run::{Caller, Interest};

pub async fn invoke(server: State, request: Request) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let input = body::read_object(body, &server.settings).await;
    let function = server
        .registry
        .find(head.uri.path().trim_start_matches("/invoke/"))?;
    let run = server
        .admission
        .admit(Caller::Anonymous, function, input?.into())?;
    let mut accepted = head
        .headers
        .get_all(ACCEPT)
        .iter()
        .flat_map(|list| list.to_str().unwrap_or_default().split(','));
    if accepted.any(|media| {
        media
            .split(';')
            .next()
            .is_some_and(|name| name.trim().eq_ignore_ascii_case("text/event-stream"))
    }) {
        return events(run).await;
    }
    Ok(Json(run.finish().await?).into_response())
}

/// `started`, progress, then exactly one of `done` and `failed`, numbered from 1.
pub async fn events(run: AdmittedRun) -> Result<Response, Problem> {
    let progress = stream::unfold(run.stream(Interest::Deltas).await?, async |mut run| {
        Some((run.next().await?, run))
    });
    Ok(event_stream(progress.zip(stream::iter(1u64..)).map(
        |(progress, id)| {
            let (name, data) = match progress {
                Progress::Event(stamped) => (stamped.event.name(), stamped.data().to_string()),
                Progress::End(Ok(envelope)) => {
                    ("done", serde_json::to_string(&envelope).unwrap_or_default())
                }
                Progress::End(Err(failure)) => {
                    ("failed", json!(Problem::from(failure)).to_string())
                }
            };
            Event::default().id(id.to_string()).event(name).data(data)
        },
    )))
}

/// With the comments and the header that keep proxies from closing or buffering it.
pub fn event_stream(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let keep_alive = KeepAlive::new().interval(std::time::Duration::from_secs(5));
    (
        [("x-accel-buffering", "no")],
        Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(keep_alive),
    )
        .into_response()
}
