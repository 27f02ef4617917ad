//! Remembers recent prompts as the model has read them, so that a prompt which starts like one of
//! them is read only from where it differs.
//!
//! How a token is rounded depends on the chunk that it is read in. So only whole chunks of a prompt
//! are reused, and never a reply's tokens: the result is then the same as with no cache, to the bit.

use std::collections::VecDeque;

use candle_core::{Result, Tensor};

use super::kv_cache::KvCache;

/// A prompt is read this many tokens at a time, with a check for cancellation in between. It
/// divides the size of a page of [`KvCache`].
pub const CHUNK_TOKENS: usize = 32;

/// The start of a prompt, read.
#[derive(Clone, Default)]
pub struct Prefix {
    pub cache: KvCache,
    /// The logits of a reply's first token. Present when the whole prompt has been read.
    pub logits: Option<Tensor>,
}

pub struct PrefixCache {
    /// The least recently used comes first.
    entries: VecDeque<Entry>,
    max_bytes: usize,
}

struct Entry {
    tokens: Vec<u32>,
    prefix: Prefix,
    bytes: usize,
}

impl PrefixCache {
    pub fn new(max_bytes: usize) -> Self {
        let entries = VecDeque::new();
        Self { entries, max_bytes }
    }

    /// As much of `prompt` as need not be read again.
    pub fn longest_for(&self, prompt: &[u32]) -> Result<Prefix> {
        let is_whole = |entry: &&Entry| entry.tokens == prompt && entry.prefix.logits.is_some();
        if let Some(entry) = self.entries.iter().find(is_whole) {
            return Ok(entry.prefix.clone());
        }
        // The last token is always read, since that is what gives the logits.
        let reusable = &prompt[..prompt.len() - 1];
        let entries = self.entries.iter();
        match entries.max_by_key(|entry| entry.shared_tokens(reusable)) {
            Some(entry) => entry.prefix.first_chunks(entry.shared_tokens(reusable)),
            None => Ok(Prefix::default()),
        }
    }

    /// Remembers `prefix`, which is of `prompt`, or as much of it as fits.
    pub fn keep(&mut self, prompt: &[u32], mut prefix: Prefix) -> Result<()> {
        if prefix.bytes() > self.max_bytes {
            let bytes_per_token = prefix.cache.bytes() / prefix.cache.tokens();
            let fitting = (self.max_bytes / bytes_per_token).min(prefix.cache.tokens());
            prefix = prefix.first_chunks(fitting)?;
        }
        let tokens = prompt[..prefix.cache.tokens()].to_vec();
        if tokens.is_empty() {
            return Ok(());
        }
        self.entries.retain(|entry| !entry.is_covered_by(&tokens));
        let bytes = prefix.bytes();
        self.entries.push_back(Entry {
            tokens,
            prefix,
            bytes,
        });
        while self.bytes() > self.max_bytes {
            self.entries.pop_front();
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.entries.iter().map(|entry| entry.bytes).sum()
    }
}

impl Prefix {
    fn bytes(&self) -> usize {
        let logits = self.logits.as_ref().map_or(0, Tensor::elem_count);
        self.cache.bytes() + logits * size_of::<f32>()
    }

    /// The whole chunks among the first `tokens`.
    fn first_chunks(&self, tokens: usize) -> Result<Self> {
        let mut cache = self.cache.clone();
        cache.truncate(tokens - tokens % CHUNK_TOKENS)?;
        Ok(Self {
            cache,
            logits: None,
        })
    }
}

impl Entry {
    fn shared_tokens(&self, prompt: &[u32]) -> usize {
        let pairs = self.tokens.iter().zip(prompt);
        pairs.take_while(|(ours, theirs)| ours == theirs).count()
    }

    /// Whether `tokens` starts with all of this entry, as a conversation's next turn does.
    fn is_covered_by(&self, tokens: &[u32]) -> bool {
        tokens.starts_with(&self.tokens)
    }
}
