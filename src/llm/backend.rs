//! The bottom of a provider's stack: whatever turns one attempt into a reply or a fault.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::time::Instant;

use super::chat::Chat;
use super::completion::{Completion, Delta};
use super::fault::Fault;
use super::message::Content;
use super::scheduler::CacheGate;
use super::settings::Api;
use crate::run::{Ctx, ErrorKind, Interest, Price, Result};

pub trait Backend: Send + Sync + 'static {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Completion, Fault>>;

    fn embed<'a>(&'a self, _call: &'a EmbeddingCall) -> BoxFuture<'a, Result<Embeddings, Fault>> {
        let error = ErrorKind::Unavailable.because("no embedding model is available here");
        Box::pin(async { Err(error.into()) })
    }

    /// Work that must end before a chat can be sent, and that is not charged for.
    fn prepare<'a>(&'a self, _cx: &'a Ctx, _model: &str) -> Option<BoxFuture<'a, Result<()>>> {
        None
    }

    /// Refuses a chat that could not be served, where that can be known without sending it.
    fn check<'a>(&'a self, _call: &'a Call) -> Option<BoxFuture<'a, Result<()>>> {
        None
    }

    /// False for a prepared model that is known to have no way of calling tools.
    fn calls_tools(&self, _model: &str) -> bool {
        true
    }

    fn readiness(&self, _model: &str) -> Readiness {
        Readiness::Ready
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Readiness {
    Ready,
    #[cfg_attr(
        not(feature = "local"),
        expect(dead_code, reason = "only an embedded model loads")
    )]
    Loading(String),
    Failed(String),
}

/// One attempt at a chat.
#[derive(Clone)]
pub struct Call {
    pub cx: Ctx,
    pub chat: Chat,
    /// The provider's name for the model.
    pub model: Arc<str>,
    /// Our name for it, under which it is billed.
    pub model_name: Arc<str>,
    pub price: Option<Price>,
    /// The format that the settings give the model.
    pub(super) api: Api,
    /// Set with the reservation, which may tighten the chat's own limit.
    pub token_limit: Option<u64>,
    /// Whether the request asks for the prompt's prefix to be cached.
    pub(super) marks_prefix: bool,
    /// Whether it asks for all of the prompt to be, since the next turn of a tool loop repeats it.
    pub(super) marks_end: bool,
    /// Set by the scheduler on a call that goes ahead of others, which follow once its reply begins.
    pub(super) warms: Option<CacheGate>,
    /// When the first attempt was asked for.
    pub(super) asked_at: Instant,
    pub(super) needs_new_connection: bool,
}

impl Call {
    pub(super) fn new(cx: &Ctx, chat: Chat, model: Arc<str>, model_name: Arc<str>) -> Self {
        Self {
            cx: cx.clone(),
            chat,
            model,
            model_name,
            price: None,
            api: Api::Chat,
            token_limit: None,
            marks_prefix: false,
            marks_end: false,
            warms: None,
            asked_at: Instant::now(),
            needs_new_connection: false,
        }
    }

    /// Whether other calls are waiting for this one's reply to begin.
    pub(super) fn is_followed(&self) -> bool {
        self.warms.is_some() && self.chat.peers > 1
    }

    /// Whether anyone wants the reply's pieces as they are written.
    pub(super) fn is_watched(&self) -> bool {
        self.chat.relay.is_some()
            || (self.chat.candidate.is_some() && self.cx.has_listener_for(Interest::Deltas))
    }

    /// Hands a piece of the reply to whoever watches.
    pub(super) fn forward(&self, delta: Delta) {
        // Even an empty piece shows that the prompt has been read.
        if let Some(gate) = &self.warms {
            gate.open();
        }
        if delta.is_empty() {
            return;
        }
        if let (Some(index), Content::Text(text)) = (self.chat.candidate, &delta.content)
            && !text.is_empty()
        {
            self.cx.emit_delta(index, text);
        }
        if let Some(relay) = &self.chat.relay {
            relay.send(delta, self.cx.lease());
        }
    }
}

/// One attempt at an embedding.
#[derive(Clone)]
pub struct EmbeddingCall {
    pub cx: Ctx,
    /// The provider's name for the model.
    pub model: Arc<str>,
    pub input: Arc<EmbeddingInput>,
    /// When the first attempt was asked for.
    pub(super) asked_at: Instant,
    pub(super) needs_new_connection: bool,
}

pub struct EmbeddingInput {
    /// Each is a text, or a list of the model's token ids.
    pub items: Vec<Value>,
    /// Sent as they are, such as `dimensions`.
    pub fields: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
pub struct Embeddings {
    /// One for each item of the input.
    pub vectors: Vec<Vec<f32>>,
    /// The tokens that the provider billed, if it said.
    pub tokens: Option<u64>,
}
