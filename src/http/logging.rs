//! What the log says of a request.
//!
//! It never holds the query, which can carry the riddle's secret, nor a key, nor an error's detail,
//! which can quote a prompt.

use std::time::Duration;

use axum::extract::Request;
use axum::http::{HeaderName, Response};
use tracing::Span;

use super::headers::header_text;
use crate::run::{ErrorKind, excerpt};

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// A response extension for an error that is routine, and would only flood the log.
#[derive(Clone)]
pub struct Unlogged;

pub fn request_span(request: &Request) -> Span {
    let id = header_text(request.headers(), REQUEST_ID.as_str()).unwrap_or_default();
    tracing::info_span!(
        "request",
        request_id = &*excerpt(id, 64),
        method = &*excerpt(request.method().as_str(), 16),
        path = &*excerpt(request.uri().path(), 100),
    )
}

/// A request that succeeds gets no line here, because its run logs one.
pub fn log_failure<B>(response: &Response<B>, _latency: Duration, _span: &Span) {
    let status = response.status().as_u16();
    if status < 400 || response.extensions().get::<Unlogged>().is_some() {
        return;
    }
    // The errors that rmcp and Swagger UI make themselves have no code.
    let kind = response.extensions().get::<ErrorKind>();
    let code = kind.map(|kind| kind.code());
    tracing::info!(status, code, "request failed");
}
