//! The arguments of `games/riddle`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::prompts::Language;

#[derive(Deserialize, ToSchema)]
#[serde(default)]
pub struct Input {
    /// The secret word or phrase.
    #[schema(min_length = 1, max_length = 100)]
    pub word: String,
    /// The language of the game.
    #[schema(default = "fr")]
    pub language: Language,
    /// In `easy`, the server adds true hints and the guesser may ask open questions.
    #[schema(default = "normal")]
    pub difficulty: Difficulty,
    /// The most turns, of both agents together.
    #[schema(minimum = 1, maximum = 100)]
    pub max_turns: usize,
    /// The model of both agents.
    /// @model
    #[schema(min_length = 1, max_length = 256)]
    pub model: Option<String>,
    /// The name of the agent who knows the secret.
    #[schema(min_length = 1, max_length = 100)]
    pub host_name: String,
    /// Replaces the host's persona. The secret is given to it apart.
    pub host_system: Option<String>,
    /// The host's model, in place of `model`.
    /// @model
    #[schema(min_length = 1, max_length = 256)]
    pub host_model: Option<String>,
    /// The name of the agent who guesses.
    #[schema(min_length = 1, max_length = 100)]
    pub guesser_name: String,
    /// Replaces the guesser's persona.
    pub guesser_system: Option<String>,
    /// The guesser's model, in place of `model`.
    /// @model
    #[schema(min_length = 1, max_length = 256)]
    pub guesser_model: Option<String>,
    /// The most tokens in each turn.
    #[schema(minimum = 1, maximum = 10_000_000)]
    pub max_tokens: Option<u64>,
    /// Makes the game repeatable where the models allow.
    pub seed: Option<i64>,
}

impl Default for Input {
    fn default() -> Self {
        Self {
            word: "Anticonstitutionnellement".into(),
            language: Language::Fr,
            difficulty: Difficulty::Normal,
            max_turns: 10,
            model: None,
            host_name: "Père Fouras".into(),
            host_system: None,
            host_model: None,
            guesser_name: "Laurent Jalabert".into(),
            guesser_system: None,
            guesser_model: None,
            max_tokens: None,
            seed: None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Difficulty {
    Normal,
    Easy,
}
