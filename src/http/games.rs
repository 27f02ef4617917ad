//! `/games/riddle`: the function `games/riddle`, always as events.

use axum::Extension;
use axum::extract::{Query, Request};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value};
use utoipa_axum::routes;

use super::problem::{Problem, RUN_ERRORS};
use super::server::{Routes, State};
use super::{body, sse};
use crate::kernel::Entry;
use crate::plugins::RIDDLE;
use crate::run::{Caller, Error, ErrorKind, Interest, Result, excerpt};

/// The document takes the arguments of this path's operations from the registry.
pub const PATH: &str = "/games/riddle";

const EVENTS: &str = "`started`, then a `turn` (see the schema Turn) for each turn, the host \
    first, then exactly one of `done` (the envelope of `games__riddle`) or `failed` (the problem). \
    Every event has an `id`.";

pub fn routes() -> Routes {
    Routes::default().routes(routes!(stream_riddle, watch_riddle))
}

/// Plays the riddle game, and streams each turn.
#[utoipa::path(
    post,
    path = PATH,
    request_body = Object,
    tag = "games",
    responses((status = 200, description = EVENTS)),
    extensions(("x-errors" = json!(RUN_ERRORS))),
)]
async fn stream_riddle(
    server: State,
    Extension(caller): Extension<Caller>,
    mut request: Request,
) -> Result<Response, Problem> {
    if request.uri().query().is_some_and(|query| !query.is_empty()) {
        let detail = "POST takes its arguments as a JSON body; for a query, use GET";
        return Err(Error::invalid(detail).into());
    }
    let input = body::read_object(&mut request, &server.settings).await?;
    let function = server.registry.find(RIDDLE)?;
    let run = server.admission.admit(caller, function, input.into())?;
    sse::stream_run(run, Interest::Deltas).await
}

/// Plays the riddle game for a browser's EventSource.
#[utoipa::path(
    get,
    path = PATH,
    tag = "games",
    responses(
        (status = 200, description = EVENTS),
        (status = 204, description = "The request carried `Last-Event-ID`, so no game is played."),
    ),
    extensions(("x-errors" = json!(RUN_ERRORS))),
)]
async fn watch_riddle(
    server: State,
    Extension(caller): Extension<Caller>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    if method == Method::HEAD {
        return Ok([(CONTENT_TYPE, sse::MEDIA_TYPE)].into_response());
    }
    // `EventSource` reconnects when a stream ends, and browsers prefetch. Neither should pay for a
    // game.
    if headers.contains_key("last-event-id") || headers.contains_key("sec-purpose") {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let function = server.registry.find(RIDDLE)?;
    let input = read_query(&uri, function)?;
    let run = server.admission.admit(caller, function, input.into())?;
    sse::stream_run(run, Interest::Deltas).await
}

/// A query holds only text, so the function's schema says which values are numbers.
fn read_query(uri: &Uri, function: &Entry) -> Result<Map<String, Value>> {
    let Query::<Vec<(String, String)>>(pairs) = Query::try_from_uri(uri)
        .map_err(|error| ErrorKind::MalformedRequest.because(error.body_text()))?;
    let mut input = Map::new();
    for (name, text) in pairs {
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Error::invalid("is not encoded as UTF-8").at(excerpt(&name, 80)));
        }
        if input.contains_key(&name) {
            return Err(Error::invalid("is given twice").at(excerpt(&name, 80)));
        }
        let is_integer = function.input_schema["properties"][&name]["type"] == "integer";
        let value = match text.parse::<i64>() {
            Ok(number) if is_integer => Value::from(number),
            _ => Value::from(text),
        };
        input.insert(name, value);
    }
    Ok(input)
}
