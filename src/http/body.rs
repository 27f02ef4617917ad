//! Reads a request's body as a JSON object, whatever its `Content-Type`, within the size and time limits.

use axum::body::{Body, HttpBody};
use futures_util::StreamExt;
use serde_json::{Map, Value};

use super::Settings;
use crate::run::{Error, ErrorKind, Result};

async fn read_bytes(body: Body, settings: &Settings) -> Result<Vec<u8>> {
    let limit = settings.max_body_bytes;
    let too_large = || {
        ErrorKind::TooLarge.because(format!(
            "the body is larger than the limit of {limit} bytes"
        ))
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let read = async {
        let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| malformed(format!("broke off: {error}")))?;
            if bytes.len() + chunk.len() > limit {
                return Err(too_large());
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    };
    let too_slow = |_| {
        malformed(format!(
            "did not arrive within {} ms",
            settings.client_timeout.as_millis()
        ))
    };
    tokio::time::timeout(settings.client_timeout, read)
        .await
        .map_err(too_slow)?
}

pub async fn read_text(body: Body, settings: &Settings) -> Result<String> {
    Ok(crate::text::decode(&read_bytes(body, settings).await?)
        .map_err(malformed)?
        .into_owned())
}

/// An empty body is an object with no fields.
pub async fn read_object(body: Body, settings: &Settings) -> Result<Map<String, Value>> {
    let text = read_text(body, settings).await?;
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    match serde_json::from_str(&text)
        .map_err(|error| malformed(format!("is not valid JSON: {error}")))?
    {
        Value::Object(fields) => Ok(fields),
        _ => Err(Error::invalid(
            r#"the body must be a JSON object, such as {"prompt": "..."}"#,
        )),
    }
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    ErrorKind::MalformedRequest.because(format!("the body {cause}"))
}
