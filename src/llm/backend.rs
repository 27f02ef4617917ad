//! The bottom of a provider's stack: whatever turns one attempt into a reply or a fault.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::chat::Chat;
use super::completion::{Completion, Delta};
use super::fault::Fault;
use super::message::Content;
use crate::run::{Ctx, ErrorKind, Price, Result};

pub trait Backend: Send + Sync + 'static {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Completion, Fault>>;

    fn embed<'a>(&'a self, _call: &'a EmbeddingCall) -> BoxFuture<'a, Result<Embedding, Fault>> {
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
    /// Set by the meter, which may tighten the chat's own limit.
    pub token_limit: Option<u64>,
}

impl Call {
    /// Whether anyone wants the reply's pieces as they are written.
    pub(super) fn is_watched(&self) -> bool {
        self.chat.relay.is_some() || (self.chat.candidate.is_some() && self.cx.wants_deltas())
    }

    /// Hands a piece of the reply to whoever watches.
    pub(super) fn forward(&self, delta: Delta) {
        if delta.is_empty() {
            return;
        }
        if let (Some(index), Content::Text(text)) = (self.chat.candidate, &delta.content)
            && !text.is_empty()
        {
            self.cx.emit_delta(index, text);
        }
        if let Some(relay) = &self.chat.relay {
            relay.send(delta);
        }
    }
}

/// One attempt at an embedding.
#[derive(Clone)]
pub struct EmbeddingCall {
    pub cx: Ctx,
    /// The provider's name for the model.
    pub model: Arc<str>,
    pub text: Arc<str>,
}

pub struct Embedding {
    pub vector: Vec<f32>,
    /// The tokens that the provider billed, if it said.
    pub tokens: Option<u64>,
}
