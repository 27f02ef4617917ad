//! The rules of the game. The server referees: only it decides a win, and no host turn is sent before it is checked.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::PLUGIN;
use super::hints::hint;
use super::script::{Cue, Language, Script};
use super::secret::{MAX_LETTERS, Secret};
use super::speech::{own_lines, praises, without_opening, without_praise};
use crate::kernel::{Function, Info};
use crate::llm::{Chat, Llm, Message, Model, Prompt, Sampling};
use crate::run::event::{Player, Turn};
use crate::run::{Ctx, Error, Event, Result, Shortage};
use crate::strategy::{Dialogue, Seat};

/// How many of its own turns an agent remembers.
const MEMORY: usize = 16;

pub struct Riddle(pub Llm);

#[derive(Deserialize, ToSchema)]
#[serde(default)]
pub struct Input {
    /// The secret word or phrase.
    #[schema(min_length = 1, max_length = 100)]
    word: String,
    /// The language of the game.
    #[schema(default = "fr")]
    language: Language,
    /// In `easy`, the server adds true hints and the guesser may ask open questions.
    #[schema(default = "normal")]
    difficulty: Difficulty,
    /// The most turns, of both agents together.
    #[schema(minimum = 1, maximum = 100)]
    max_turns: usize,
    /// The model of both agents.
    /// @model
    #[schema(min_length = 1, max_length = 256)]
    model: Option<String>,
    /// The name of the agent who knows the secret.
    #[schema(min_length = 1, max_length = 100)]
    host_name: String,
    /// Replaces the host's persona. The secret is given to it apart.
    host_system: Option<String>,
    /// The host's model, in place of `model`.
    /// @model
    #[schema(min_length = 1, max_length = 256)]
    host_model: Option<String>,
    /// The name of the agent who guesses.
    #[schema(min_length = 1, max_length = 100)]
    guesser_name: String,
    /// Replaces the guesser's persona.
    guesser_system: Option<String>,
    /// The guesser's model, in place of `model`.
    /// @model
    #[schema(min_length = 1, max_length = 256)]
    guesser_model: Option<String>,
    /// The most tokens in each turn.
    #[schema(minimum = 1, maximum = 10_000_000)]
    max_tokens: Option<u64>,
    /// Makes the game repeatable where the models allow.
    seed: Option<i64>,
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
enum Difficulty {
    Normal,
    Easy,
}

#[derive(Serialize, ToSchema)]
pub struct Output {
    won: bool,
    word: String,
    /// The turns of both agents.
    turns: usize,
    /// The guesser's turns.
    guesses: usize,
    /// 100 for a win at the first guess, 10 less for each further guess but at least 10; 0 for a loss.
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
        "Plays a guessing game between two agents: a host speaks in riddles about a secret word, and a guesser tries \
         to say it.",
        r#"{"word": "elephant", "language": "en", "difficulty": "easy", "max_turns": 6}"#,
    );
    type Input = Input;
    type Output = Output;

    async fn call(&self, cx: &Ctx, input: Input) -> Result<Output> {
        let mut game = Game::new(cx, &self.0, &input).await?;
        let stop = loop {
            let Some(seat) = game.dialogue.next_seat() else {
                break Ending::Exhausted;
            };
            match (game.play_turn(cx, seat).await, cx.shortage()) {
                (Ok(true), _) => break Ending::Won,
                (Ok(false), _) => {}
                (Err(_), Some(Shortage::Budget)) if !game.transcript.is_empty() => {
                    break Ending::Budget;
                }
                (Err(_), Some(Shortage::Deadline)) if !game.transcript.is_empty() => {
                    break Ending::Deadline;
                }
                // A provider's error may quote the host's prompt.
                (Err(error), _) => return Err(error.kind.because(game.secret.mask(&error.detail))),
            }
        };
        let (won, transcript) = (stop == Ending::Won, game.transcript);
        let (turns, guesses) = (transcript.len(), transcript.len() / 2);
        let score = if won {
            110usize.saturating_sub(10 * guesses).max(10)
        } else {
            0
        };
        Ok(Output {
            won,
            word: input.word,
            turns,
            guesses,
            score,
            stop,
            transcript,
            warnings: cx.warnings(),
        })
    }
}

struct Game<'a> {
    script: Script<'a>,
    secret: Secret,
    host: Agent,
    guesser: Agent,
    sampling: Sampling,
    dialogue: Dialogue,
    transcript: Vec<Turn>,
}

struct Agent {
    model: Model,
    opening: Vec<Message>,
}

impl<'a> Game<'a> {
    async fn new(cx: &Ctx, llm: &Llm, input: &'a Input) -> Result<Self> {
        let secret = Secret::new(&input.word).ok_or_else(|| {
            Error::invalid(format!(
                "word: needs from 1 to {MAX_LETTERS} letters or digits"
            ))
        })?;
        let script = Script {
            language: input.language,
            is_easy: input.difficulty == Difficulty::Easy,
            word: input.word.trim(),
            host: &input.host_name,
            guesser: &input.guesser_name,
        };
        let persona = |own: &Option<String>, cue| {
            own.clone()
                .map_or_else(|| script.say(cue, ""), Ok)
                .map(Message::system)
        };
        let host = Agent {
            opening: vec![
                persona(&input.host_system, Cue::HostPersona)?,
                Message::user(script.say(Cue::Opening, "")?),
            ],
            model: llm
                .model(cx, input.host_model.as_deref().or(input.model.as_deref()))
                .await?,
        };
        let guesser = Agent {
            opening: vec![persona(&input.guesser_system, Cue::GuesserPersona)?],
            model: llm
                .model(
                    cx,
                    input.guesser_model.as_deref().or(input.model.as_deref()),
                )
                .await?,
        };
        let sampling = Sampling {
            temperature: None,
            max_tokens: input.max_tokens,
            seed: input.seed,
        };
        let dialogue = Dialogue::new(input.max_turns, MEMORY);
        Ok(Self {
            script,
            secret,
            host,
            guesser,
            sampling,
            dialogue,
            transcript: Vec::new(),
        })
    }

    /// Says whether the turn won the game.
    async fn play_turn(&mut self, cx: &Ctx, seat: Seat) -> Result<bool> {
        let (role, name, cue, said) = match seat {
            Seat::Opener => (
                Player::Host,
                self.script.host,
                Cue::ToGuesser,
                self.host_turn(cx).await?,
            ),
            Seat::Responder => (
                Player::Guesser,
                self.script.guesser,
                Cue::ToHost,
                self.draw(cx, seat, None).await?,
            ),
        };
        let has_won = role == Player::Guesser && self.secret.is_guessed_in(without_opening(&said));
        let text = match role {
            Player::Host => self
                .hint()
                .map_or_else(|| said.clone(), |hint| format!("{said} {hint}")),
            Player::Guesser if has_won => said.clone(),
            // A near miss, such as a plural, would give the secret to the audience.
            Player::Guesser => self.secret.mask(&said),
        };
        // The host does not remember the hints as its own words, or it would start to invent them.
        let heard = self
            .script
            .say(cue, if role == Player::Host { &text } else { &said })?;
        self.dialogue.add(said, heard);
        let turn = Turn {
            index: self.transcript.len() + 1,
            role,
            name: name.into(),
            text,
        };
        cx.emit(|| Event::Turn(turn.clone()));
        self.transcript.push(turn);
        Ok(has_won)
    }

    /// None as well when its own wording would say the secret, as for the word "letter".
    fn hint(&self) -> Option<String> {
        let hint = hint(
            self.script.word,
            &self.secret,
            self.transcript.len() / 2,
            self.script.language,
        );
        hint.filter(|hint| self.script.is_easy && !self.secret.is_leaked_in(hint))
    }

    /// A turn that leaks or praises is drawn again, once; what is still wrong with it is removed.
    async fn host_turn(&self, cx: &Ctx) -> Result<String> {
        let mut text = self.draw(cx, Seat::Opener, None).await?;
        if self.secret.is_leaked_in(&text) || praises(&text) {
            cx.warn("The host gave the secret away or praised a wrong guess, so its turn was drawn again or masked.");
            text = self
                .draw(cx, Seat::Opener, Some(Cue::Foul))
                .await
                .unwrap_or(text);
        }
        Ok(self.secret.mask(&without_praise(&text)))
    }

    /// A `reminder` is added to the last thing that the agent was told, for this call only.
    async fn draw(&self, cx: &Ctx, seat: Seat, reminder: Option<Cue>) -> Result<String> {
        let (agent, own_name, other_name) = match seat {
            Seat::Opener => (&self.host, self.script.host, self.script.guesser),
            Seat::Responder => (&self.guesser, self.script.guesser, self.script.host),
        };
        let mut messages = [agent.opening.clone(), self.dialogue.view()].concat();
        if let (Some(cue), Some(last)) = (reminder, messages.last_mut()) {
            *last = Message::user(format!("{}\n\n{}", last.text(), self.script.say(cue, "")?));
        }
        let sampling = self
            .sampling
            .nth(2 * self.transcript.len() + usize::from(reminder.is_some()));
        let reply = agent
            .model
            .chat(cx, Chat::new(Prompt::new(messages), sampling))
            .await?;
        Ok(own_lines(&reply, own_name, other_name))
    }
}
