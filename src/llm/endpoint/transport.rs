//! Reads bodies off the wire, bounded in size, and names what broke.

use bytes::Bytes;
use reqwest::Response;

use crate::llm::backend::{Call, EmbeddingCall, Embeddings};
use crate::llm::codec::{ResponseDecoder, Route, embeddings};
use crate::llm::completion::Completion;
use crate::llm::fault::{Bill, Fault, Remedy};
use crate::offload::{is_light, off_thread};
use crate::run::{Error, ErrorKind};

pub const MAX_REPLY_BYTES: usize = 16 << 20;
/// Enough for 2,048 vectors of 3,072 numbers, the most that OpenAI returns at once.
const MAX_EMBEDDINGS_BYTES: usize = 192 << 20;

pub async fn read_capped(response: Response, max_bytes: usize) -> Result<Bytes, Fault> {
    read_body(response, max_bytes, |_| Ok(())).await
}

/// `make_room` is told how large the body is going to be, and may refuse.
async fn read_body(
    mut response: Response,
    max_bytes: usize,
    mut make_room: impl FnMut(usize) -> Result<(), Fault>,
) -> Result<Bytes, Fault> {
    let length = response.content_length().map(|length| length as usize);
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broken_body)? {
        let size = length.unwrap_or(0).max(body.len() + chunk.len());
        if size > max_bytes {
            return Err(too_long(max_bytes));
        }
        make_room(size)?;
        if Some(chunk.len()) == length {
            return Ok(chunk);
        }
        body.reserve(size - body.len());
        body.extend_from_slice(&chunk);
    }
    Ok(body.into())
}

/// Reads a reply that is not streamed.
pub async fn read_whole(
    response: Response,
    call: &Call,
    route: &Route,
) -> Result<Completion, Fault> {
    let mut lease = call.cx.lease();
    let make_room = |bytes| lease.cover_reply(bytes).map_err(no_room);
    let body = read_body(response, MAX_REPLY_BYTES, make_room).await?;
    let mut decoder = ResponseDecoder::new(route);
    decoder.push(&body)?;
    call.cx.keep(lease);
    decoder.finish()
}

pub async fn read_embeddings(
    response: Response,
    call: &EmbeddingCall,
) -> Result<Embeddings, Fault> {
    let mut lease = call.cx.lease();
    let make_room = |bytes| lease.cover_reply(bytes).map_err(no_room);
    let body = read_body(response, MAX_EMBEDDINGS_BYTES, make_room).await?;
    call.cx.keep(lease);
    if is_light(body.len()) {
        return embeddings::decode_response(&body, call);
    }
    let call = call.clone();
    off_thread(move || embeddings::decode_response(&body, &call)).await?
}

/// The fault for a request that got no response.
pub fn no_response(error: reqwest::Error, address: &str) -> Fault {
    if !error.is_connect() {
        let remedy = Remedy::Reconnect;
        return Fault {
            remedy,
            ..broken_body(error)
        };
    }
    let cause = root_cause(&error.without_url());
    if cause.starts_with("Too many open files") {
        let cause = "this server has run out of open files: raise its limit (ulimit -n)";
        tracing::warn!("{cause}");
        let remedy = Remedy::TakeTurns;
        return Fault {
            remedy,
            ..ErrorKind::Overloaded.because(cause).into()
        };
    }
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

pub(super) fn broken_body(error: reqwest::Error) -> Fault {
    cut_short(&root_cause(&error.without_url()))
}

pub(super) fn cut_short(cause: &str) -> Fault {
    let cause = format!("dropped the connection before the reply was whole: {cause}");
    Fault::upstream(cause, Remedy::Retry(None), Bill::UNKNOWN)
}

pub(super) fn too_long(max_bytes: usize) -> Fault {
    let cause = format!("sent a reply of more than {} KiB", max_bytes >> 10);
    Fault::upstream(cause, Remedy::None, Bill::UNKNOWN)
}

pub(super) fn no_room(error: Error) -> Fault {
    let bill = Bill::UNKNOWN;
    Fault {
        bill,
        ..error.into()
    }
}

#[cfg(test)]
mod tests {
    #[tokio::test]
    async fn an_empty_chunk_does_not_end_a_body_of_unknown_length() {
        // Over HTTP/2 a body may end with an empty frame.
        let chunks = ["", "one ", "two", ""].map(Ok::<_, std::io::Error>);
        let body = reqwest::Body::wrap_stream(futures_util::stream::iter(chunks));
        let read = super::read_capped(hyper::Response::new(body).into(), 100);
        assert_eq!(read.await.unwrap(), "one two");
    }
}
