//! Turn-taking between two agents. Each sees itself as the assistant and the other as the user, in roles that
//! strictly alternate and end on the user. It knows nothing of what they talk about.

use crate::llm::Message;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seat {
    Opener,
    Responder,
}

pub struct Dialogue {
    turns: Vec<Turn>,
    max_turns: usize,
    /// How many of its own earlier turns a speaker is shown.
    memory: usize,
}

struct Turn {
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
        self.turns.push(Turn { said, heard });
    }

    /// The latest rounds as the next speaker sees them. The opener's start with its own turn, so they follow the
    /// message that set it going; the responder's start with the other's.
    pub fn view(&self) -> Vec<Message> {
        let shown = 2 * self.memory + self.turns.len() % 2;
        let turns = self
            .turns
            .iter()
            .enumerate()
            .skip(self.turns.len().saturating_sub(shown));
        let as_message = |(index, turn): (usize, &Turn)| match index % 2 == self.turns.len() % 2 {
            true => Message::assistant(&turn.said),
            false => Message::user(&turn.heard),
        };
        turns.map(as_message).collect()
    }
}
