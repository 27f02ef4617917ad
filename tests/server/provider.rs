//! An OpenAI-compatible provider on loopback. It answers from a script and keeps what it was sent.

use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Received {
    pub index: usize,
    pub uri: String,
    pub headers: HeaderMap,
    pub body: Value,
    /// The body as it came.
    pub bytes: Bytes,
}

pub struct Provider {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Provider {
    pub async fn start(script: impl Fn(&Received) -> Response + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (received, script) = (Arc::new(Mutex::new(Vec::new())), Arc::new(script));
        let log = received.clone();
        let answer = async move |uri: Uri, headers: HeaderMap, bytes: Bytes| {
            let mut log = log.lock().unwrap();
            let body = serde_json::from_slice(&bytes).unwrap_or_default();
            let request = Received {
                index: log.len(),
                uri: uri.to_string(),
                headers,
                body,
                bytes,
            };
            log.push(request.clone());
            script(&request)
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        Self { url, received }
    }

    pub async fn saying(text: &'static str) -> Self {
        Self::start(move |_| completion(text)).await
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

/// Billed 10 prompt and 5 completion tokens.
pub fn completion(text: &str) -> Response {
    let choice =
        json!({"message": {"role": "assistant", "content": text}, "finish_reason": "stop"});
    Json(json!({"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}))
        .into_response()
}

/// Billed 3 tokens.
pub fn embedding() -> Response {
    Json(json!({"data": [{"embedding": [1, 0]}], "usage": {"prompt_tokens": 3}})).into_response()
}

pub fn refusal(status: u16, message: &str) -> Response {
    (
        StatusCode::from_u16(status).unwrap(),
        [("retry-after-ms", "1")],
        Json(json!({"error": {"message": message}})),
    )
        .into_response()
}

pub fn events(text: &'static str) -> Response {
    ([("content-type", "text/event-stream")], text).into_response()
}

/// Counts the replies that are still being waited for.
#[derive(Clone, Default)]
pub struct Stalls(Arc<AtomicUsize>);

struct Stall(Stalls);

impl Stalls {
    /// A reply that starts and never ends.
    pub fn stall(&self) -> Response {
        self.stall_after("\n")
    }

    /// A stream that goes silent once its text has begun.
    pub fn stall_stream(&self) -> Response {
        let stream =
            self.stall_after("data: {\"choices\":[{\"delta\":{\"content\":\"It is\"}}]}\n\n");
        ([("content-type", "text/event-stream")], stream).into_response()
    }

    fn stall_after(&self, start: &'static str) -> Response {
        self.0.fetch_add(1, SeqCst);
        let stall = Stall(self.clone());
        let silence = stream::pending().inspect(move |_| _ = &stall);
        Body::from_stream(stream::iter([Ok::<_, Infallible>(start)]).chain(silence)).into_response()
    }

    pub fn open(&self) -> usize {
        self.0.load(SeqCst)
    }
}

impl Drop for Stall {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, SeqCst);
    }
}
