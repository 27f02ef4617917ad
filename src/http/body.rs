//! Reads a request's body, whatever its `Content-Type`, within the size and time limits.

use std::fmt::Display;

use axum::body::{Body, HttpBody};
use futures_util::StreamExt;
use serde_json::{Map, Value};

use super::settings::Settings;
use crate::run::{Error, ErrorKind, Result};

/// An empty body is an object with no fields.
pub async fn read_object(body: Body, settings: &Settings) -> Result<Map<String, Value>> {
    let text = read_text(body, settings).await?;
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

pub async fn read_text(body: Body, settings: &Settings) -> Result<String> {
    let reading = read_bytes(body, settings.max_body_bytes);
    let Ok(bytes) = tokio::time::timeout(settings.client_timeout, reading).await else {
        let limit = settings.client_timeout.as_millis();
        return Err(malformed(format!("did not arrive within {limit} ms")));
    };
    let bytes = bytes?;
    let text = crate::text::decode(&bytes).map_err(malformed)?;
    Ok(text.into_owned())
}

async fn read_bytes(body: Body, limit: usize) -> Result<Vec<u8>> {
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large(limit));
    }
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| malformed(format!("broke off: {error}")))?;
        if bytes.len() + chunk.len() > limit {
            return Err(too_large(limit));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

fn too_large(limit: usize) -> Error {
    let detail = format!("the body is larger than the limit of {limit} bytes");
    ErrorKind::TooLarge.because(detail)
}

fn malformed(cause: impl Display) -> Error {
    ErrorKind::MalformedRequest.because(format!("the body {cause}"))
}
