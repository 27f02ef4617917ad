//! What the log says of a request.
//!
//! It never holds the query, which can carry the riddle's secret, nor a key, nor an error's detail,
//! which can quote a prompt.

use std::time::Duration;

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderName, Response};
use tracing::Span;
use tracing::field::Empty;

use super::headers::header_text;
use crate::run::{Caller, ErrorKind, excerpt};
use crate::telemetry;

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// These come every few seconds, and would bury the traces that matter.
const PROBES: [&str; 3] = ["/healthz", "/readyz", "/metrics"];

/// A response extension for an error that is routine, and would only flood the log.
#[derive(Clone)]
pub struct Unlogged;

pub fn request_span(request: &Request) -> Span {
    let id = header_text(request.headers(), REQUEST_ID.as_str()).unwrap_or_default();
    let (method, path) = (excerpt(request.method().as_str(), 16), request.uri().path());
    // A span's target must be a constant.
    macro_rules! span_with_target {
        ($target:expr) => {
            tracing::info_span!(
                target: $target,
                "request",
                request_id = &*excerpt(id, 64),
                method = &*method,
                path = &*excerpt(path, 100),
                key = Empty,
                otel.kind = Empty,
            )
        };
    }
    if PROBES.contains(&path) {
        return span_with_target!(telemetry::UNTRACED);
    }
    let span = span_with_target!(module_path!());
    telemetry::describe_request(&span, &method, request.headers());
    span
}

/// Adds to the current request's span what is known once it has been routed and let in.
pub fn describe_caller(request: &Request, caller: &Caller) {
    if let Some(key) = caller.key() {
        Span::current().record("key", &*key.name);
    }
    if telemetry::is_on()
        && let Some(route) = request.extensions().get::<MatchedPath>()
    {
        telemetry::name_request(&Span::current(), request.method().as_str(), route.as_str());
    }
}

/// A request that succeeds gets no line here, because its run logs one.
pub fn log_failure<B>(response: &Response<B>, _latency: Duration, span: &Span) {
    let status = response.status().as_u16();
    telemetry::record_status(span, status);
    if status < 400 || response.extensions().get::<Unlogged>().is_some() {
        return;
    }
    // The errors that rmcp makes itself have no code.
    let kind = response.extensions().get::<ErrorKind>();
    let code = kind.map(|kind| kind.code());
    tracing::info!(status, code, "request failed");
}
