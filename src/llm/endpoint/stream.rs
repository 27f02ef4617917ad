//! Reads a streamed reply, and gives up on one that goes silent or never ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use sse_stream::SseByteStream;
use tokio::time::{Instant, sleep, timeout};

use super::transport::{broken_body, cut_short, no_room, root_cause, too_long};
use crate::llm::backend::Call;
use crate::llm::codec::{ResponseDecoder, Route, chat};
use crate::llm::completion::Completion;
use crate::llm::fault::{Bill, Fault, Remedy};
use crate::llm::settings::Api;

/// Each token of a stream comes in some 250 bytes of JSON, so this is about as much text as the
/// limit on a whole reply.
const MAX_STREAM_BYTES: usize = 64 << 20;
/// How long to wait for the end of a body after its last event.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(50);
/// Before its text begins a model may be reasoning, so it may be silent this many times as long.
const PATIENCE_BEFORE_TEXT: u32 = 3;
/// A run that is short of time still allows a silence this long.
const SHORTEST_SILENCE: Duration = Duration::from_secs(10);

/// How long a stream may send nothing, not even a comment.
#[derive(Clone, Copy)]
pub struct Silence {
    before_text: Option<Duration>,
    after_text: Duration,
}

impl Silence {
    pub fn new(after_text: Duration, is_limited_before_text: bool) -> Self {
        Self {
            before_text: is_limited_before_text.then_some(PATIENCE_BEFORE_TEXT * after_text),
            after_text,
        }
    }

    /// Ends with a fault once the response's head is overdue.
    pub async fn before_response(self) -> Fault {
        let Some(allowed) = self.before_text else {
            return std::future::pending().await;
        };
        Box::pin(sleep(allowed)).await;
        went_silent(allowed)
    }
}

pub fn is_event_stream(response: &Response) -> bool {
    let content_type = response.headers().get(CONTENT_TYPE);
    content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
}

/// Gathers the reply, and forwards each piece to whoever watches `call`.
pub async fn read_stream(
    response: Response,
    call: &Call,
    route: &Route,
    silence: Silence,
) -> Result<Completion, Fault> {
    let has_text = Arc::<AtomicBool>::default();
    let chunks = Chunks {
        response,
        received: 0,
        silence,
        deadline: call.cx.deadline(),
        has_text: has_text.clone(),
    };
    let mut events = std::pin::pin!(SseByteStream::new(stream::try_unfold(chunks, Chunks::next)));
    let mut decoder = ResponseDecoder::new(route);
    let mut lease = call.cx.lease();
    loop {
        let event = match events.next().await {
            Some(Ok(event)) => event,
            // Only the usage or the closing mark can be missing after a finish reason.
            Some(Err(_)) | None if decoder.has_finish_reason() => break,
            Some(Err(error)) => return Err(decoder.bill(broken_stream(error))),
            None => return Err(decoder.bill(cut_short("the stream ended early"))),
        };
        let data = event.data.as_deref().unwrap_or_default().trim();
        if !data.is_empty() && data != chat::DONE {
            decoder.push(data.as_bytes())?;
            let bytes = decoder.bytes();
            let room = lease.cover_reply(bytes);
            room.map_err(|error| decoder.bill(no_room(error)))?;
            has_text.store(bytes > 0, Relaxed);
            for delta in decoder.take_deltas() {
                call.forward(delta);
            }
        }
        // Only a chat stream may end well without saying why.
        if data == chat::DONE && route.api != Api::Chat && !decoder.has_finish_reason() {
            return Err(decoder.bill(cut_short("the stream ended early")));
        }
        if data == chat::DONE || decoder.is_closed() {
            // Reading on to the end of the body returns the connection to the pool.
            let rest = async { while let Some(Ok(_)) = events.next().await {} };
            let _ = timeout(DRAIN_TIMEOUT, rest).await;
            break;
        }
    }
    call.cx.keep(lease);
    decoder.finish()
}

/// The bytes of a stream, within the limits on its size and its silence.
struct Chunks {
    response: Response,
    received: usize,
    silence: Silence,
    deadline: Instant,
    /// Set by whoever decodes the events.
    has_text: Arc<AtomicBool>,
}

impl Chunks {
    async fn next(mut self) -> Result<Option<(Bytes, Self)>, Fault> {
        let allowed = self.silence_allowed();
        let chunk = timeout(allowed, self.response.chunk()).await;
        let Some(chunk) = chunk
            .map_err(|_| went_silent(allowed))?
            .map_err(broken_body)?
        else {
            return Ok(None);
        };
        self.received += chunk.len();
        if self.received > MAX_STREAM_BYTES {
            return Err(too_long(MAX_STREAM_BYTES));
        }
        Ok(Some((chunk, self)))
    }

    fn silence_allowed(&self) -> Duration {
        if !self.has_text.load(Relaxed) {
            return self.silence.before_text.unwrap_or(Duration::MAX);
        }
        // Another attempt needs time too.
        let half_of_rest = (self.deadline - Instant::now()) / 2;
        self.silence
            .after_text
            .min(half_of_rest.max(SHORTEST_SILENCE))
    }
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

fn went_silent(time: Duration) -> Fault {
    let cause = format!("sent nothing for {:.1} s of its stream", time.as_secs_f64());
    // The connection may be what died, and over HTTP/2 the next attempt would share it.
    Fault::upstream(cause, Remedy::Reconnect, Bill::UNKNOWN)
}
