//! The bottom of the stack: whatever turns one attempt into a reply or a fault.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::{Chat, Completion};
use crate::run::{Ctx, Error, Price, Result, Spend};

pub trait Backend: Send + Sync + 'static {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Completion, Fault>>;

    /// Work that must end before a call can be sent, and that is not charged for.
    fn prepare<'a>(&'a self, _cx: &'a Ctx) -> Option<BoxFuture<'a, Result<()>>> {
        None
    }

    /// Refuses a call that could not be served, where that can be known without sending it.
    fn check<'a>(&'a self, _call: &'a Call) -> Option<BoxFuture<'a, Result<()>>> {
        None
    }

    fn readiness(&self) -> Readiness {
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
    pub price: Option<Price>,
    /// Set by the meter, which may tighten the chat's own limit.
    pub token_limit: Option<u64>,
    /// Once text has gone out through the relay, a second attempt would repeat it.
    pub has_relayed: Option<Arc<AtomicBool>>,
}

impl Call {
    pub(super) fn is_watched(&self) -> bool {
        self.chat.relay.is_some() || (self.chat.candidate.is_some() && self.cx.wants_deltas())
    }

    /// Passes on a streamed choice, given in OpenAI's format.
    pub(super) fn pass_on(&self, choice: Value) {
        if let (Some(index), Some(text)) =
            (self.chat.candidate, choice["delta"]["content"].as_str())
            && !text.is_empty()
        {
            self.cx.emit_delta(index, text);
        }
        let is_news =
            |(name, field): (&String, &Value)| name != "role" && !field.is_null() && field != "";
        if let (Some(relay), Some(has_relayed)) = (&self.chat.relay, &self.has_relayed)
            && choice["delta"]
                .as_object()
                .is_some_and(|delta| delta.iter().any(is_news))
        {
            has_relayed.store(true, Relaxed);
            // A receiver that has left is about to drop the run.
            let _ = relay.send(choice);
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{error}")]
pub struct Fault {
    pub error: Error,
    pub remedy: Remedy,
    pub bill: Bill,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    None,
    /// It may pass. Holds the wait that the provider asked for.
    Retry(Option<Duration>),
    /// The request has been adapted to a refusal and can go again at once.
    Resend,
}

#[derive(Clone, Copy, Debug)]
pub enum Bill {
    /// The request never left.
    Unsent,
    /// A call, with no tokens.
    Refused,
    Spent(Spend),
    /// The provider may have done the work, and did not say how much. Holds an estimate of the tokens that arrived.
    Unknown {
        written: u64,
    },
}

impl Bill {
    pub const UNKNOWN: Self = Self::Unknown { written: 0 };
}

impl Fault {
    /// A call that was sent, and failed for good without using tokens.
    pub fn refused(error: Error) -> Self {
        Self {
            error,
            remedy: Remedy::None,
            bill: Bill::Refused,
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self {
            error,
            remedy: Remedy::None,
            bill: Bill::Unsent,
        }
    }
}
