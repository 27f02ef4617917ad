//! The function `games/riddle`: plays a game to its end, and scores it.

use serde::Serialize;
use utoipa::ToSchema;

use super::game::Game;
use super::input::Input;
use crate::kernel::{Function, Info, Plugin};
use crate::llm::Llm;
use crate::run::event::Turn;
use crate::run::{Ctx, Result, Shortage};

const PLUGIN: Plugin = Plugin {
    name: "games",
    description: "Agents in conversation.",
};
/// The game's name in the registry.
pub const RIDDLE: &str = "games/riddle";

pub struct Riddle(pub Llm);

#[derive(Serialize, ToSchema)]
pub struct Output {
    won: bool,
    word: String,
    /// The turns of both agents.
    turns: usize,
    /// The guesser's turns.
    guesses: usize,
    /// 100 for a win at the first guess, 10 less for each further guess but at least 10; 0 for a
    /// loss.
    score: usize,
    stop: Ending,
    transcript: Vec<Turn>,
    /// Every degradation, in plain words.
    warnings: Vec<String>,
}

/// Why the game ended.
#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Ending {
    Won,
    Exhausted,
    Budget,
    Deadline,
}

impl Function for Riddle {
    const INFO: Info = Info::new(
        PLUGIN,
        "riddle",
        "Plays a guessing game between two agents: a host speaks in riddles about a secret word, \
         and a guesser tries to say it.",
        r#"{"word": "elephant", "language": "en", "difficulty": "easy", "max_turns": 6}"#,
    );
    type Input = Input;
    type Output = Output;

    async fn call(&self, cx: &Ctx, input: Input) -> Result<Output> {
        let mut game = Game::new(cx, &self.0, &input).await?;
        let stop = play(cx, &mut game).await?;
        let won = stop == Ending::Won;
        let transcript = game.transcript;
        let guesses = transcript.len() / 2;
        Ok(Output {
            won,
            word: input.word,
            turns: transcript.len(),
            guesses,
            score: if won { winning_score(guesses) } else { 0 },
            stop,
            transcript,
            warnings: cx.warnings(),
        })
    }
}

/// Running out of budget or time is an ending, and not an error, once a turn has been played.
async fn play(cx: &Ctx, game: &mut Game<'_>) -> Result<Ending> {
    while let Some(player) = game.next_player() {
        if let Err(error) = game.play_turn(cx, player).await {
            let has_started = !game.transcript.is_empty();
            return match cx.shortage() {
                Some(Shortage::Budget) if has_started => Ok(Ending::Budget),
                Some(Shortage::Deadline) if has_started => Ok(Ending::Deadline),
                // A provider's error may quote the host's prompt, which holds the secret.
                _ => Err(error.reworded(game.secret.mask(&error.detail))),
            };
        }
        if game.is_won {
            return Ok(Ending::Won);
        }
    }
    Ok(Ending::Exhausted)
}

fn winning_score(guesses: usize) -> usize {
    let wrong_guesses = guesses.saturating_sub(1);
    100usize.saturating_sub(10 * wrong_guesses).max(10)
}
