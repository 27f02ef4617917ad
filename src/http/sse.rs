//! Sends server-sent events. The response owns the run, so a caller who leaves cancels it.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};

use super::problem::Problem;
use crate::kernel::{AdmittedRun, Envelope, Failure, Progress};
use crate::run::Interest;

pub const MEDIA_TYPE: &str = "text/event-stream";
/// The name of the last event of a run that succeeds.
pub const DONE: &str = "done";
/// The name of the last event of a run that fails.
pub const FAILED: &str = "failed";

const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(5);

/// Sends `started`, the run's progress, then exactly one of `done` and `failed`, numbered from 1.
pub async fn stream_run(run: AdmittedRun, interest: Interest) -> Result<Response, Problem> {
    let run = run.stream(interest).await?;
    let progress = stream::unfold(run, async |mut run| Some((run.next().await?, run)));
    let events = progress
        .enumerate()
        .map(|(index, progress)| to_event(index + 1, progress));
    Ok(response(events))
}

/// The same for a request that repeats an earlier one, whose progress is not kept.
pub fn stream_repeat(
    started: Value,
    end: impl Future<Output = Result<Envelope, Failure>> + Send + 'static,
) -> Response {
    let started = Event::default()
        .id("1")
        .event("started")
        .data(started.to_string());
    let last = async { to_event(2, Progress::End(end.await)) };
    response(stream::iter([started]).chain(stream::once(last)))
}

fn to_event(id: usize, progress: Progress) -> Event {
    let (name, data) = match progress {
        Progress::Event(stamped) => (stamped.event.name(), stamped.data().to_string()),
        Progress::End(Ok(envelope)) => (DONE, serde_json::to_string(&envelope).unwrap_or_default()),
        Progress::End(Err(failure)) => (FAILED, json!(Problem::from(failure)).to_string()),
    };
    Event::default().id(id.to_string()).event(name).data(data)
}

/// Adds the comments and the header that keep proxies from closing or buffering the stream.
pub fn response(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let keep_alive = KeepAlive::new().interval(KEEP_ALIVE_INTERVAL);
    let body = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(keep_alive);
    ([("x-accel-buffering", "no")], body).into_response()
}
