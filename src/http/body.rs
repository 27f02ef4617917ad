//! Reads a request's body, whatever its `Content-Type`, within the size and time limits and the
//! budget of buffered bytes.

use std::borrow::Cow;
use std::fmt::Display;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use futures_util::StreamExt;
use serde_json::{Map, Value};

use super::buffering::BodyLease;
use super::settings::Settings;
use crate::run::{Error, ErrorKind, Result};

/// An empty body is an object with no fields.
pub async fn read_object(request: &mut Request, settings: &Settings) -> Result<Map<String, Value>> {
    let text = read_text(request, settings).await?;
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    match serde_json::from_str(&text) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(_) => Err(Error::invalid(
            r#"the body must be a JSON object, such as {"prompt": "..."}"#,
        )),
        Err(error) => Err(malformed(format!("is not valid JSON: {error}"))),
    }
}

pub async fn read_text(request: &mut Request, settings: &Settings) -> Result<String> {
    let lease = BodyLease::of(request)?;
    let body = std::mem::take(request.body_mut());
    let reading = read_bytes(body, settings.max_body_bytes, &lease);
    let Ok(bytes) = tokio::time::timeout(settings.client_timeout, reading).await else {
        let limit = settings.client_timeout.as_millis();
        return Err(malformed(format!("did not arrive within {limit} ms")));
    };
    let bytes = bytes?;
    lease.cover_parsed(&bytes)?;
    match crate::text::decode(&bytes).map_err(malformed)? {
        Cow::Owned(text) => Ok(text),
        Cow::Borrowed(_) => String::from_utf8(bytes).map_err(malformed),
    }
}

async fn read_bytes(body: Body, limit: usize, lease: &BodyLease) -> Result<Vec<u8>> {
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if declared > limit {
        return Err(too_large(limit));
    }
    lease.cover(declared)?;
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::with_capacity(declared);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| malformed(format!("broke off: {error}")))?;
        if bytes.len() + chunk.len() > limit {
            return Err(too_large(limit));
        }
        lease.cover(bytes.len() + chunk.len())?;
        bytes.extend_from_slice(&chunk);
    }
    lease.mark_read();
    Ok(bytes)
}

fn too_large(limit: usize) -> Error {
    let detail = format!("the body is larger than the limit of {limit} bytes");
    ErrorKind::TooLarge.because(detail)
}

fn malformed(cause: impl Display) -> Error {
    ErrorKind::MalformedRequest.because(format!("the body {cause}"))
}
