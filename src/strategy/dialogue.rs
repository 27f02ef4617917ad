//! Turn-taking between two agents. Each sees itself as the assistant and the other as the user, in
//! roles that strictly alternate and end on the user.

use crate::llm::Message;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seat {
    Opener,
    Responder,
}

pub struct Dialogue {
    turns: Vec<Utterance>,
    max_turns: usize,
    /// How many of its own earlier turns a speaker is shown.
    memory: usize,
}

struct Utterance {
    said: String,
    heard: String,
}

impl Dialogue {
    pub fn new(max_turns: usize, memory: usize) -> Self {
        Self {
            turns: Vec::new(),
            max_turns,
            memory,
        }
    }

    /// Who speaks next, unless the turns have run out.
    pub fn next_seat(&self) -> Option<Seat> {
        let seat = if self.turns.len().is_multiple_of(2) {
            Seat::Opener
        } else {
            Seat::Responder
        };
        (self.turns.len() < self.max_turns).then_some(seat)
    }

    /// Ends a turn: the speaker will remember `said`, and the other is told `heard`.
    pub fn add(&mut self, said: String, heard: String) {
        self.turns.push(Utterance { said, heard });
    }

    /// The latest rounds as the next speaker sees them. For the opener they start with its own
    /// turn, so that they can follow the message that set it going. For the responder they start
    /// with the opener's turn.
    pub fn view(&self) -> Vec<Message> {
        let next_speaker = self.turns.len() % 2;
        let first_shown = self
            .turns
            .len()
            .saturating_sub(2 * self.memory + next_speaker);
        let mut messages = Vec::new();
        for (index, turn) in self.turns.iter().enumerate().skip(first_shown) {
            if index % 2 == next_speaker {
                messages.push(Message::assistant(&turn.said));
            } else {
                messages.push(Message::user(&turn.heard));
            }
        }
        messages
    }
}
