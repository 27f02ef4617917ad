//! What the referee says to each player, in each language.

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
pub enum Section<'a> {
    HostPersona,
    GuesserPersona,
    /// Tells the host the secret, whatever its persona.
    Opening,
    /// Passes this guess to the host, with the ruling that it is wrong.
    ToHost(&'a str),
    /// Passes a turn of the host's to the guesser, and repeats the hints of earlier turns, which a
    /// small model would otherwise forget.
    ToGuesser {
        said: &'a str,
        hints: &'a [String],
    },
    /// Reminds the host of the rules after a turn that broke them.
    Reminder,
}

pub struct Prompts<'a> {
    pub language: Language,
    pub is_easy: bool,
    pub word: &'a str,
    pub host_name: &'a str,
    pub guesser_name: &'a str,
}

impl Prompts<'_> {
    pub fn render(&self, section: Section) -> Result<String> {
        let template = match self.language {
            Language::Fr => include_str!("fr.txt"),
            Language::En => include_str!("en.txt"),
        };
        // The guesser's sections are not given the word, so no edit to a prompt file can leak it.
        let word = match section {
            Section::GuesserPersona | Section::ToGuesser { .. } => "",
            _ => self.word,
        };
        let (name, said) = match section {
            Section::HostPersona => ("host_persona", ""),
            Section::GuesserPersona => ("guesser_persona", ""),
            Section::Opening => ("opening", ""),
            Section::ToHost(said) => ("to_host", said),
            Section::ToGuesser { said, .. } => ("to_guesser", said),
            Section::Reminder => ("reminder", ""),
        };
        let hints = match section {
            Section::ToGuesser { hints, .. } => hints.join(" "),
            _ => String::new(),
        };
        let variables = context! {
            section => name,
            word,
            said,
            hints,
            easy => self.is_easy,
            host => self.host_name,
            guesser => self.guesser_name,
        };
        render(template, variables)
    }
}
