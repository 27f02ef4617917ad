//! What the scheduler needs to know of a request.

use std::sync::Arc;

use tokio::time::Instant;

use crate::llm::backend::{Call, EmbeddingCall};
use crate::llm::meter::ReservedCall;
use crate::run::Ctx;

pub struct Ticket {
    pub cx: Ctx,
    pub lane: Lane,
    /// When the first attempt was asked for.
    pub asked_at: Instant,
    pub has_fallback: bool,
}

/// The calls that are throttled together. Providers limit each model apart, and a limit on tokens
/// refuses long prompts while it still has room for short ones.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Lane {
    /// The provider's name for it.
    model: Arc<str>,
    /// Up to 1,024 tokens, then up to 8 times as many, and so on.
    size_class: Option<u32>,
}

impl Lane {
    fn new(model: &Arc<str>, prompt_tokens: u64) -> Self {
        Self {
            model: model.clone(),
            size_class: (prompt_tokens / 1024).checked_ilog(8),
        }
    }
}

/// A request that can wait for its turn.
pub trait Scheduled: Send + 'static {
    fn ticket(&self) -> Ticket;

    /// The request as a chat, if it is one.
    fn chat(&mut self) -> Option<&mut Call>;
}

impl Scheduled for ReservedCall {
    fn ticket(&self) -> Ticket {
        let call = &self.call;
        Ticket {
            cx: call.cx.clone(),
            lane: Lane::new(&call.model, call.chat.prompt.prefix().estimated_tokens()),
            asked_at: call.asked_at,
            has_fallback: call.chat.has_fallback,
        }
    }

    fn chat(&mut self) -> Option<&mut Call> {
        Some(&mut self.call)
    }
}

impl Scheduled for EmbeddingCall {
    fn ticket(&self) -> Ticket {
        Ticket {
            cx: self.cx.clone(),
            lane: Lane::new(&self.model, 0),
            asked_at: self.asked_at,
            has_fallback: false,
        }
    }

    fn chat(&mut self) -> Option<&mut Call> {
        None
    }
}
