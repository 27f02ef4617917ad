//! What the referee says to each agent, in each language.

use minijinja::context;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::llm::render;
use crate::run::Result;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Fr,
    En,
}

/// A section of the language's prompt file.
#[derive(Clone, Copy)]
pub enum Cue {
    HostPersona,
    GuesserPersona,
    /// Tells the host the secret, whatever its persona.
    Opening,
    /// Brings a guess to the host, with the ruling that it is wrong.
    ToHost,
    ToGuesser,
    /// Asks the host again after a turn that was not allowed.
    Foul,
}

pub struct Script<'a> {
    pub language: Language,
    pub is_easy: bool,
    pub word: &'a str,
    pub host: &'a str,
    pub guesser: &'a str,
}

impl Script<'_> {
    /// `said` is the turn that the cue passes on, if any.
    pub fn say(&self, cue: Cue, said: &str) -> Result<String> {
        let template = match self.language {
            Language::Fr => include_str!("fr.txt"),
            Language::En => include_str!("en.txt"),
        };
        // The guesser's sections are not even given the word.
        let (cue, word) = match cue {
            Cue::HostPersona => ("host_persona", self.word),
            Cue::Opening => ("opening", self.word),
            Cue::ToHost => ("to_host", self.word),
            Cue::Foul => ("foul", self.word),
            Cue::GuesserPersona => ("guesser_persona", ""),
            Cue::ToGuesser => ("to_guesser", ""),
        };
        render(
            template,
            context! { cue, word, said, easy => self.is_easy, host => self.host, guesser => self.guesser },
        )
    }
}
