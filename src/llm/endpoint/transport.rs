//! Reads bodies off the wire, bounded in size, and names what broke.

use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use reqwest::Response;
use sse_stream::SseByteStream;

use crate::llm::backend::Call;
use crate::llm::codec::chat::ResponseEncoder;
use crate::llm::codec::chat::response::ResponseDecoder;
use crate::llm::completion::Completion;
use crate::llm::fault::{Bill, Fault, Remedy};

/// Each token of a stream comes in some 250 bytes of JSON, so this is about as much text as the
/// limit on a whole reply.
const MAX_STREAM_BYTES: usize = 64 << 20;
/// How long to wait for the end of a body after its last event.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(50);

pub async fn read_capped(mut response: Response, max_bytes: usize) -> Result<Bytes, Fault> {
    let length = response.content_length();
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broken_body)? {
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

/// Gathers a streamed reply, and forwards each piece to whoever watches `call`.
pub async fn read_stream(response: Response, call: &Call) -> Result<Completion, Fault> {
    let mut received = 0;
    let bytes = response.bytes_stream().map(|chunk| {
        let chunk = chunk.map_err(broken_body)?;
        received += chunk.len();
        if received > MAX_STREAM_BYTES {
            return Err(too_long(MAX_STREAM_BYTES));
        }
        Ok(chunk)
    });
    let mut events = std::pin::pin!(SseByteStream::new(bytes));
    let mut decoder = ResponseDecoder::default();
    loop {
        let event = match events.next().await {
            Some(Ok(event)) => event,
            // Only the usage or the closing mark can be missing after a finish reason.
            Some(Err(_)) | None if decoder.has_finish_reason() => return decoder.finish(),
            Some(Err(error)) => return Err(decoder.bill(broken_stream(error))),
            None => return Err(decoder.bill(cut_short("the stream ended early"))),
        };
        match event.data.as_deref().unwrap_or_default().trim() {
            "" => {}
            ResponseEncoder::DONE => break,
            chunk => {
                if let Some(delta) = decoder.push(chunk.as_bytes())? {
                    call.forward(delta);
                }
            }
        }
    }
    // Reading on to the end of the body returns the connection to the pool.
    let _ = tokio::time::timeout(DRAIN_TIMEOUT, events.next()).await;
    decoder.finish()
}

/// The fault for a request that got no response.
pub fn no_response(error: reqwest::Error, address: &str) -> Fault {
    if !error.is_connect() {
        return broken_body(error);
    }
    let cause = root_cause(&error.without_url());
    let cause =
        format!("cannot be reached at {address} (is it running, and is that its URL?): {cause}");
    Fault::upstream(cause, Remedy::Retry(None), Bill::Unsent)
}

/// The innermost cause, which is the one that says what happened.
pub fn root_cause(mut error: &(dyn std::error::Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

fn broken_body(error: reqwest::Error) -> Fault {
    cut_short(&root_cause(&error.without_url()))
}

fn broken_stream(error: sse_stream::Error) -> Fault {
    let sse_stream::Error::Body(error) = error else {
        return cut_short(&error.to_string());
    };
    match error.downcast::<Fault>() {
        Ok(fault) => *fault,
        Err(other) => cut_short(&root_cause(&*other)),
    }
}

fn cut_short(cause: &str) -> Fault {
    let cause = format!("dropped the connection before the reply was whole: {cause}");
    Fault::upstream(cause, Remedy::Retry(None), Bill::UNKNOWN)
}

fn too_long(max_bytes: usize) -> Fault {
    let cause = format!("sent a reply of more than {} KiB", max_bytes >> 10);
    Fault::upstream(cause, Remedy::None, Bill::UNKNOWN)
}
