//! An OpenAI-compatible provider on loopback.
//!
//! The model that a request names chooses how it behaves.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use axum::body::{Body, Bytes};
use axum::http::{StatusCode, header::CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::net::TcpSocket;
use tokio::time::sleep;

use crate::Result;

/// How long `Drip` and `Flood` keep a stream open.
pub const STREAM_SECONDS: usize = 60;

pub const CALLS_A_SECOND: usize = 20;

#[derive(Clone, Copy, Deserialize, Serialize)]
pub enum Model {
    Instant,
    /// Replies after 200 ms.
    Slow,
    /// Streams a word a second.
    Drip,
    /// Streams 50 words a second.
    Flood,
    /// Replies within 100 ms, but one call in ten fails, in one of five ways.
    Faulty,
    /// Takes [`CALLS_A_SECOND`] calls in each second, and replies to those after 200 ms.
    Limited,
    /// Reads a prompt in 300 ms and then has it in its cache. It writes for a further 700 ms.
    Caching,
}

/// Worked answers of about 400 characters, no two alike. Six reach 42 and two do not.
pub static SAMPLES: LazyLock<[String; 8]> = LazyLock::new(|| {
    let answers = [42, 42, 40, 42, 42, 48, 42, 42];
    std::array::from_fn(|index| worked_answer(6 + index, answers[index]))
});
static REPLIES: LazyLock<[Bytes; 8]> =
    LazyLock::new(|| SAMPLES.each_ref().map(|text| completion(text)));
/// In the form that TensorZero asks its judge for.
static VERDICT: LazyLock<Bytes> =
    LazyLock::new(|| completion(r#"{"thinking": "It adds up.", "answer_choice": 1}"#));

pub struct Mock {
    pub base_url: String,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    calls: AtomicU64,
    /// The current second, and the calls to `Limited` in it.
    window: Mutex<(u64, usize)>,
    is_prompt_cached: AtomicBool,
    cache_misses: AtomicU64,
}

#[derive(Deserialize)]
struct Chat {
    model: Model,
    #[serde(default)]
    stream: bool,
}

impl Mock {
    pub fn start() -> Result<Self> {
        let state = Arc::<State>::default();
        let (samples, verdicts) = (state.clone(), state.clone());
        let sample = move |Json(chat)| reply(samples, chat);
        let judge = move |Json(chat): Json<Chat>| async move {
            verdicts.calls.fetch_add(1, Relaxed);
            think(chat.model).await;
            json_reply(VERDICT.clone())
        };
        let routes = Router::new()
            .route("/chat/completions", post(sample))
            .route("/judge/chat/completions", post(judge));
        let socket = TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        let base_url = format!("http://{}", socket.local_addr()?);
        let listener = socket
            .listen(4096)?
            .tap_io(|stream| drop(stream.set_nodelay(true)));
        tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(Self { base_url, state })
    }

    pub fn calls(&self) -> u64 {
        self.state.calls.load(Relaxed)
    }

    /// Returns how many calls have missed the cache since it was last emptied.
    pub fn empty_cache(&self) -> u64 {
        self.state.is_prompt_cached.store(false, Relaxed);
        self.state.cache_misses.swap(0, Relaxed)
    }
}

impl State {
    fn is_over_limit(&self) -> bool {
        let second = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let (current, calls) = &mut *self.window.lock().unwrap_or_else(PoisonError::into_inner);
        *calls = if *current == second { *calls + 1 } else { 1 };
        *current = second;
        *calls > CALLS_A_SECOND
    }

    async fn read_prompt(&self) {
        if !self.is_prompt_cached.load(Relaxed) {
            self.cache_misses.fetch_add(1, Relaxed);
        }
        sleep(Duration::from_millis(300)).await;
        self.is_prompt_cached.store(true, Relaxed);
    }
}

fn worked_answer(hour: usize, left: usize) -> String {
    let sold = 60 - left;
    format!(
        "Let's work through this step by step.\n\n\
         1. At {hour} o'clock the baker has 5 trays with 12 muffins on each, which makes \
         5 * 12 = 60 muffins.\n\
         2. She then sells {sold} of them before noon, so we take these away from the total: \
         60 - {sold} = {left}.\n\
         3. Nothing else is baked or sold that day, so no other change is needed. As a check, \
         {left} + {sold} = 60, which is what she started with.\n\n\
         The answer is {left}."
    )
}

async fn think(model: Model) {
    match model {
        Model::Slow | Model::Limited => sleep(Duration::from_millis(200)).await,
        Model::Caching => sleep(Duration::from_millis(700)).await,
        Model::Faulty => sleep(Duration::from_millis(fastrand::u64(..100))).await,
        Model::Instant | Model::Drip | Model::Flood => {}
    }
}

async fn reply(state: Arc<State>, chat: Chat) -> Response {
    let sample = state.calls.fetch_add(1, Relaxed) as usize % SAMPLES.len();
    match chat.model {
        Model::Limited if state.is_over_limit() => {
            return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")]).into_response();
        }
        Model::Caching => state.read_prompt().await,
        _ => {}
    }
    if let (Model::Caching, true) = (chat.model, chat.stream) {
        return streamed_after_thought(chat.model, sample);
    }
    think(chat.model).await;
    match chat.model {
        Model::Faulty if fastrand::u8(..10) == 0 => fault().await,
        Model::Drip => streamed(sample, 1),
        Model::Flood => streamed(sample, 50),
        _ if chat.stream => streamed(sample, 0),
        _ => json_reply(REPLIES[sample].clone()),
    }
}

async fn fault() -> Response {
    match fastrand::u8(..20) {
        0..5 => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        5..10 => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "0")]).into_response(),
        10..15 => json_reply(REPLIES[0].slice(..100)),
        15..19 => json_reply(Body::from_stream(stream::iter([Err::<Bytes, _>(
            io::Error::other("dropped"),
        )]))),
        _ => std::future::pending().await,
    }
}

/// Streams filler for [`STREAM_SECONDS`] at the given pace, if any, then the sample word by word.
fn streamed(sample: usize, words_a_second: usize) -> Response {
    let seconds = if words_a_second == 0 {
        0
    } else {
        STREAM_SECONDS
    };
    let filler = stream::repeat(word("hmm ").repeat(words_a_second))
        .take(seconds)
        .then(async |words| {
            sleep(Duration::from_secs(1)).await;
            words
        });
    let mut ending: String = SAMPLES[sample].split_inclusive(' ').map(word).collect();
    ending += &event(json!({"index": 0, "delta": {}, "finish_reason": "stop"}));
    ending += "data: [DONE]\n\n";
    let body = Body::from_stream(filler.chain(stream::iter([ending])).map(Ok::<_, io::Error>));
    ([(CONTENT_TYPE, "text/event-stream")], body).into_response()
}

/// Begins at once with an empty piece, as providers do once they have read the prompt.
fn streamed_after_thought(model: Model, sample: usize) -> Response {
    let opening = stream::iter([Ok(word("").into())]);
    let rest = stream::once(async move {
        think(model).await;
        streamed(sample, 0).into_body().into_data_stream()
    });
    let body = Body::from_stream(opening.chain(rest.flatten()));
    ([(CONTENT_TYPE, "text/event-stream")], body).into_response()
}

fn event(choice: Value) -> String {
    format!("data: {}\n\n", json!({"choices": [choice]}))
}

fn word(text: &str) -> String {
    event(json!({"index": 0, "delta": {"content": text}}))
}

fn json_reply(body: impl Into<Body>) -> Response {
    ([(CONTENT_TYPE, "application/json")], body.into()).into_response()
}

fn completion(text: &str) -> Bytes {
    let reply = json!({
        "id": "chatcmpl-0", "object": "chat.completion", "created": 0, "model": "mock",
        "choices": [{
            "index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop",
        }],
        "usage": {"prompt_tokens": 40, "completion_tokens": 120, "total_tokens": 160},
    });
    reply.to_string().into()
}
