//! A task written out as text, for whoever checks a reply to it.

use std::borrow::Cow;

use crate::llm::{Message, Role};

#[derive(Default)]
pub struct TaskText {
    /// The text of its system messages.
    pub instructions: String,
    /// Its other messages: a lone one as it is, and several each after its role.
    pub conversation: String,
}

impl TaskText {
    pub fn instructions_in(messages: &[Message]) -> String {
        let instructions = messages.iter().filter(|message| message.is_instruction());
        instructions
            .map(Message::text)
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    pub fn conversation_in(messages: &[Message]) -> String {
        let turns: Vec<&Message> = messages
            .iter()
            .filter(|turn| !turn.is_instruction())
            .collect();
        if let [only] = turns.as_slice() {
            return only.text().into();
        }
        let labelled = turns
            .iter()
            .map(|turn| format!("{}: {}", turn.role, turn.text()));
        labelled.collect::<Vec<_>>().join("\n\n")
    }

    /// The whole task. A judge needs the instructions too: they often say what is to be done.
    pub fn whole(&self) -> Cow<'_, str> {
        if self.instructions.is_empty() {
            return self.conversation.as_str().into();
        }
        format!(
            "{}: {}\n\n{}",
            Role::System,
            self.instructions,
            self.conversation
        )
        .into()
    }
}
