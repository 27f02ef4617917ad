//! The messages of a request, measured and encoded once however many samples share them.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::message::Message;
use super::tokens;

#[derive(Debug)]
pub struct Prompt {
    messages: Vec<Message>,
    estimated_tokens: u64,
    /// The messages in the chat format, which its codec writes on first use.
    pub(super) chat_encoding: OnceLock<Bytes>,
}

impl Prompt {
    pub fn new(messages: Vec<Message>) -> Arc<Self> {
        Arc::new(Self {
            estimated_tokens: tokens::in_messages(&messages),
            messages,
            chat_encoding: OnceLock::new(),
        })
    }

    /// This prompt, continued.
    pub fn then(&self, more: impl IntoIterator<Item = Message>) -> Arc<Self> {
        Self::new(self.messages.iter().cloned().chain(more).collect())
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn estimated_tokens(&self) -> u64 {
        self.estimated_tokens
    }
}
