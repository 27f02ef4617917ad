//! Reads bodies off the wire, bounded in size, and names what broke.

use bytes::Bytes;
use futures_util::StreamExt;
use reqwest::Response;
use sse_stream::SseByteStream;

use super::reply::Reply;
use crate::llm::backend::{Bill, Remedy};
use crate::llm::{Call, Completion, Fault};
use crate::run::Error;

/// Each token of a stream comes in some 250 bytes of envelope, so this is about as much text as the plain limit.
const MAX_STREAM_BYTES: usize = 64 << 20;

pub async fn read_capped(mut response: Response, max_bytes: usize) -> Result<Bytes, Fault> {
    let length = response.content_length();
    let mut body = Vec::new();
    while let Some(chunk) = response
        .chunk()
        .await
        .map_err(|error| cut_short(&root_cause(&error.without_url())))?
    {
        if body.len() + chunk.len() > max_bytes {
            return Err(too_long(max_bytes));
        }
        if Some(chunk.len() as u64) == length {
            return Ok(chunk);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body.into())
}

pub async fn read_events(response: Response, call: &Call) -> Result<Completion, Fault> {
    let mut received = 0;
    let bytes = response.bytes_stream().map(|chunk| {
        let chunk = chunk.map_err(|error| cut_short(&root_cause(&error.without_url())))?;
        received += chunk.len();
        if received > MAX_STREAM_BYTES {
            Err(too_long(MAX_STREAM_BYTES))
        } else {
            Ok(chunk)
        }
    });
    let mut events = std::pin::pin!(SseByteStream::new(bytes));
    let mut reply = Reply::default();
    loop {
        match events.next().await {
            Some(Ok(event)) => match event.data.as_deref().map(str::trim) {
                None | Some("") => {}
                Some("[DONE]") => break,
                Some(chunk) => reply.take(chunk.as_bytes(), Some(call))?,
            },
            // Only the usage or the closing mark can be missing after a finish reason.
            Some(Err(_)) | None if reply.has_finish_reason() => return reply.finish(call),
            None => return Err(reply.billed(cut_short("the stream ended early"))),
            Some(Err(sse_stream::Error::Body(error))) => {
                let fault = error
                    .downcast::<Fault>()
                    .map_or_else(|other| cut_short(&root_cause(&*other)), |own| *own);
                return Err(reply.billed(fault));
            }
            Some(Err(error)) => return Err(reply.billed(cut_short(&error.to_string()))),
        }
    }
    // Reading on to the end of the body returns the connection to the pool.
    let _ = tokio::time::timeout(std::time::Duration::from_millis(50), events.next()).await;
    reply.finish(call)
}

/// A request that got no response.
pub fn broken(error: reqwest::Error, address: &str) -> Fault {
    let (is_unsent, cause) = (error.is_connect(), root_cause(&error.without_url()));
    if !is_unsent {
        return cut_short(&cause);
    }
    let error = Error::upstream(format!(
        "cannot be reached at {address} (is it running, and is that its URL?): {cause}"
    ));
    Fault {
        error,
        remedy: Remedy::Retry(None),
        bill: Bill::Unsent,
    }
}

/// The innermost cause, which is the one that says what happened.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}

fn cut_short(cause: &str) -> Fault {
    let error = Error::upstream(format!(
        "dropped the connection before the reply was whole: {cause}"
    ));
    Fault {
        error,
        remedy: Remedy::Retry(None),
        bill: Bill::UNKNOWN,
    }
}

fn too_long(max_bytes: usize) -> Fault {
    let error = Error::upstream(format!("sent a reply of more than {} KiB", max_bytes >> 10));
    Fault {
        error,
        remedy: Remedy::None,
        bill: Bill::UNKNOWN,
    }
}
