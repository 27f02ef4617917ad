//! Reads a question that is a list of chat messages.

use serde::Deserialize;
use serde_json::{Value, json};

use super::error::RowError;
use super::list::structured;
use crate::llm::{Message, Role};

pub struct Chat {
    pub messages: Vec<Message>,
    /// A closing message of the assistant's, which is the answer and so is never sent.
    pub reply: Option<Value>,
}

impl Chat {
    /// None if the cell is no list of messages.
    pub fn parse(cell: &Value) -> Result<Option<Self>, RowError> {
        let list = structured(cell);
        if list[0].get("role").is_none() {
            return Ok(None);
        }
        let mut messages =
            Vec::<Message>::deserialize(&*list).map_err(RowError::InvalidMessages)?;
        let reply = messages.pop_if(|last| last.role == Role::Assistant);
        if messages.is_empty() {
            return Err(RowError::NoQuestion);
        }
        Ok(Some(Self {
            messages,
            reply: reply.map(|reply| json!(reply.text())),
        }))
    }

    /// Rewrites what the user asked last. Fails if that is more than text, which would be lost.
    pub fn rewrite_question(
        &mut self,
        rewrite: impl FnOnce(&str) -> String,
    ) -> Result<(), RowError> {
        let is_asked = |message: &&mut Message| message.role == Role::User;
        let Some(last) = self.messages.iter_mut().rfind(is_asked) else {
            return Ok(());
        };
        let text = rewrite(&last.text());
        if text == last.text() {
            return Ok(());
        }
        if last.attachments() > 0 {
            return Err(RowError::NotText("a message with attachments".into()));
        }
        *last = Message::user(text);
        Ok(())
    }
}
