//! One request to a model.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::completion::Delta;
use super::cutoff::Cutoff;
use super::extra::Extra;
use super::prompt::Prompt;
use crate::run::Lease;

/// A verdict comes last in its reply, so a limit that suits a short answer would cut it off.
const MIN_SIDE_CALL_TOKENS: u64 = 1024;
/// About what a piece of a reply takes beside its text.
const DELTA_BYTES: usize = 512;

/// Only what is set is sent to the provider.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sampling {
    pub temperature: Option<f64>,
    pub max_tokens: Option<u64>,
    pub seed: Option<i64>,
}

impl Sampling {
    /// The settings for call number `index`. Each call has its own seed, and runs with nearby seeds
    /// share none.
    pub fn nth(self, index: usize) -> Self {
        let seed = self.seed.map(|seed| derived_seed(seed, index));
        Self { seed, ..self }
    }
}

fn derived_seed(seed: i64, index: usize) -> i64 {
    // Fibonacci hashing spreads nearby seeds far apart.
    let first = (seed as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 33;
    // Some servers keep a seed in 31 bits.
    ((first + index as u64) % (1 << 31)) as i64
}

/// What the calls for one task have in common.
#[derive(Clone, Debug, Default)]
pub struct Params {
    pub sampling: Sampling,
    pub extra: Arc<Extra>,
}

impl Params {
    /// Call number `index`.
    pub fn chat(&self, prompt: Arc<Prompt>, index: usize) -> Chat {
        Chat::with_extra(prompt, self.sampling.nth(index), self.extra.clone())
    }

    /// For a side call, such as a judge's or a critic's, which is about the task and does not
    /// answer it. The caller's temperature and tools were meant for the answer.
    pub fn for_side_call(&self) -> Self {
        let Sampling {
            max_tokens, seed, ..
        } = self.sampling;
        let sampling = Sampling {
            temperature: None,
            max_tokens: max_tokens.map(|limit| limit.max(MIN_SIDE_CALL_TOKENS)),
            seed,
        };
        Self {
            sampling,
            extra: Arc::new(self.extra.for_side_call()),
        }
    }
}

#[derive(Clone)]
pub struct Chat {
    pub prompt: Arc<Prompt>,
    pub sampling: Sampling,
    pub extra: Arc<Extra>,
    /// The candidate that this call writes. Its text leaves as `delta` events when someone listens.
    pub candidate: Option<usize>,
    /// How many candidates the same invocation has asked of this model before.
    pub repeat: usize,
    pub relay: Option<Relay>,
    /// How many calls start together and share the budget, this one included.
    pub peers: usize,
    pub wanted: Wanted,
    /// Whether another model is asked if this call fails, for which time must be left.
    pub has_fallback: bool,
    /// Set on a call that may turn out not to be needed.
    pub cutoff: Option<Cutoff>,
}

/// What a reply must hold. A reply without it is a fault, which the provider's stack retries.
#[derive(Clone, Copy)]
pub enum Wanted {
    /// Text outside its reasoning.
    Text,
    TextOrToolCalls,
    /// A refusal will do too, since it counts in a vote.
    Sample,
    /// Even reasoning alone will do, for a caller that passes the reply on as it is.
    Anything,
}

impl Chat {
    pub fn new(prompt: Arc<Prompt>, sampling: Sampling) -> Self {
        Self::with_extra(prompt, sampling, Arc::default())
    }

    pub fn with_extra(prompt: Arc<Prompt>, sampling: Sampling, extra: Arc<Extra>) -> Self {
        Self {
            prompt,
            sampling,
            extra,
            candidate: None,
            repeat: 0,
            relay: None,
            peers: 1,
            wanted: Wanted::TextOrToolCalls,
            has_fallback: false,
            cutoff: None,
        }
    }

    /// Whether the prompt's prefix, with the tools that come before it, is worth caching.
    pub(super) fn has_long_prefix(&self) -> bool {
        let prefix = self.prompt.prefix();
        Prompt::is_long(prefix.estimated_tokens() + self.extra.estimated_tokens())
    }

    /// Whether other calls will read that prefix too. To write a cache costs extra.
    pub(super) fn shares_long_prefix(&self) -> bool {
        (self.peers > 1 || self.prompt.is_continuation()) && self.has_long_prefix()
    }

    /// Whether it offers tools, and is worth caching for the turn that brings their results.
    pub(super) fn is_long_tool_turn(&self) -> bool {
        self.extra.offers_tools() && Prompt::is_long(self.estimated_prompt_tokens())
    }

    pub(super) fn estimated_prompt_tokens(&self) -> u64 {
        self.prompt.estimated_tokens() + self.extra.estimated_tokens()
    }
}

/// Passes a reply's pieces to a client as they arrive.
#[derive(Clone)]
pub struct Relay {
    sender: UnboundedSender<(Delta, Lease)>,
    has_sent: Arc<AtomicBool>,
}

/// The pieces that a client has yet to read. Each counts against the server's buffers until then.
pub type Relayed = UnboundedReceiver<(Delta, Lease)>;

impl Relay {
    pub fn channel() -> (Self, Relayed) {
        let (sender, receiver) = unbounded_channel();
        let has_sent = Arc::default();
        (Self { sender, has_sent }, receiver)
    }

    pub(super) fn send(&self, delta: Delta, mut lease: Lease) {
        lease.add(DELTA_BYTES);
        self.has_sent.store(true, Relaxed);
        // Sending fails only when the client has left, and then the run is about to be dropped.
        let _ = self.sender.send((delta, lease));
    }

    pub(super) fn has_sent(&self) -> bool {
        self.has_sent.load(Relaxed)
    }
}
