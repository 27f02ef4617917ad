//! `/games/riddle`: the function `games/riddle`, always as events.

use axum::body::Body;
use axum::extract::Query;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value};

use super::invoke::events;
use super::{Problem, State, body};
use crate::plugins::RIDDLE;
use crate::run::{Caller, Error, ErrorKind, excerpt};

pub async fn post(server: State, uri: Uri, body: Body) -> Result<Response, Problem> {
    if uri.query().is_some_and(|query| !query.is_empty()) {
        return Err(Error::invalid(
            "POST takes its arguments as a JSON body; for a query, use GET",
        )
        .into());
    }
    let input = body::read_object(body, &server.settings).await?;
    events(server.admission.admit(
        Caller::Anonymous,
        server.registry.find(RIDDLE)?,
        input.into(),
    )?)
    .await
}

pub async fn get(
    server: State,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    if method == Method::HEAD {
        return Ok([(CONTENT_TYPE, "text/event-stream")].into_response());
    }
    // `EventSource` reconnects when a stream ends, and browsers prefetch. Neither should pay for a game.
    if headers.contains_key("last-event-id") || headers.contains_key("sec-purpose") {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let function = server.registry.find(RIDDLE)?;
    let Query::<Vec<(String, String)>>(pairs) = Query::try_from_uri(&uri)
        .map_err(|error| ErrorKind::MalformedRequest.because(error.body_text()))?;
    let mut input = Map::new();
    for (name, text) in pairs {
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(
                Error::invalid(format!("{}: is not encoded as UTF-8", excerpt(&name, 80))).into(),
            );
        }
        let is_integer = function.input_schema["properties"][&name]["type"] == "integer";
        let value = text
            .parse::<i64>()
            .ok()
            .filter(|_| is_integer)
            .map_or_else(|| text.into(), Value::from);
        if input.insert(name.clone(), value).is_some() {
            return Err(Error::invalid(format!("{}: is given twice", excerpt(&name, 80))).into());
        }
    }
    events(
        server
            .admission
            .admit(Caller::Anonymous, function, input.into())?,
    )
    .await
}
