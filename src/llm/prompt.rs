//! The messages of a request, held, measured and encoded once however many calls share them.

use std::sync::{Arc, OnceLock};

use super::codec::Encodings;
use super::message::Message;
use super::scheduler::CacheGates;
use super::tokens;

/// Providers cache from about 1,024 tokens on, and estimates run a quarter high or more.
const LONG_TOKENS: u64 = 1280;
/// No context is smaller. A lower count is a server that counts only what it had not cached.
const SMALLEST_CONTEXT: u64 = 500;

#[derive(Debug)]
pub struct Prompt {
    /// The prompt that this one continues, which is shared and not copied.
    pub(super) earlier: Option<Arc<Prompt>>,
    pub(super) own_messages: Vec<Message>,
    estimated_tokens: u64,
    /// Counted on first use, since few providers' counts raise a doubt.
    least_own_tokens: OnceLock<u64>,
    /// Its own messages as the codecs have written them.
    pub(super) encodings: Encodings,
    pub(super) cache_gates: CacheGates,
}

impl Prompt {
    pub fn new(messages: Vec<Message>) -> Arc<Self> {
        Self::after(None, messages)
    }

    /// This prompt, continued.
    pub fn then(self: &Arc<Self>, more: impl IntoIterator<Item = Message>) -> Arc<Self> {
        let more: Vec<Message> = more.into_iter().collect();
        if more.is_empty() {
            return self.clone();
        }
        Self::after(Some(self.clone()), more)
    }

    fn after(earlier: Option<Arc<Self>>, own_messages: Vec<Message>) -> Arc<Self> {
        let so_far = earlier
            .as_deref()
            .map_or(tokens::PROMPT_OVERHEAD, Self::estimated_tokens);
        Arc::new(Self {
            estimated_tokens: so_far + own_messages.iter().map(tokens::in_message).sum::<u64>(),
            earlier,
            own_messages,
            least_own_tokens: OnceLock::new(),
            encodings: Encodings::default(),
            cache_gates: CacheGates::default(),
        })
    }

    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.parts().into_iter().flat_map(|part| &part.own_messages)
    }

    pub fn estimated_tokens(&self) -> u64 {
        self.estimated_tokens
    }

    /// Whether a prompt of so many tokens, by our estimate, is one that providers cache.
    pub fn is_long(estimated_tokens: u64) -> bool {
        estimated_tokens >= LONG_TOKENS
    }

    /// The prompts that it continues, the earliest first, and then itself.
    pub(super) fn parts(&self) -> Vec<&Self> {
        let latest_first = std::iter::successors(Some(self), |part| part.earlier.as_deref());
        let mut parts: Vec<&Self> = latest_first.collect();
        parts.reverse();
        parts
    }

    /// The earliest part, which is the one that calls have in common.
    pub(super) fn prefix(&self) -> &Self {
        self.earlier.as_deref().map_or(self, Self::prefix)
    }

    pub(super) fn is_continuation(&self) -> bool {
        self.earlier.is_some()
    }

    /// Whether a provider that `counted` so many tokens, of which `cached` were in its cache, cannot
    /// have read all of it.
    pub(super) fn seems_cut_to(&self, counted: u64, cached: u64) -> bool {
        if counted < SMALLEST_CONTEXT || self.estimated_tokens < counted.saturating_add(counted / 2)
        {
            return false;
        }
        // A context's size is nearly always a power of two, and a server may keep one token free.
        let is_a_context =
            counted > 2000 && (counted.is_power_of_two() || (counted + 1).is_power_of_two());
        // Some gateways leave the cached tokens out of their count.
        is_a_context || counted.saturating_add(cached) < self.least_tokens()
    }

    fn least_tokens(&self) -> u64 {
        let own = self.least_own_tokens.get_or_init(|| {
            let texts = self.own_messages.iter().map(Message::text);
            texts.map(|text| tokens::at_least(&text)).sum()
        });
        own + self.earlier.as_deref().map_or(0, Self::least_tokens)
    }
}
