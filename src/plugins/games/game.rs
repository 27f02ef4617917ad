//! The rules of the game. The server referees: only it decides a win, and no turn of the host's is
//! sent before it is checked.

use super::hints::hint;
use super::input::{Difficulty, Input};
use super::prompts::{Prompts, Section};
use super::reply::{has_praise, own_lines, without_guess_prefix, without_praise};
use super::secret::{MAX_LETTERS, Secret};
use crate::llm::{Chat, Llm, Message, Model, Prompt, Sampling, Wanted};
use crate::run::event::{Player, Turn};
use crate::run::{Ctx, Error, Event, Result};
use crate::strategy::{Dialogue, Seat};

/// How many of its own turns a player remembers.
const REMEMBERED_TURNS: usize = 16;

pub struct Game<'a> {
    pub secret: Secret,
    /// The turns as the audience sees them.
    pub transcript: Vec<Turn>,
    pub is_won: bool,
    prompts: Prompts<'a>,
    host: PlayerSetup,
    guesser: PlayerSetup,
    sampling: Sampling,
    /// The turns as the players see them.
    dialogue: Dialogue,
    /// Those that have been given so far.
    hints: Vec<String>,
}

struct PlayerSetup {
    /// What comes before the dialogue in each of the player's prompts.
    instructions: Vec<Message>,
    model: Model,
}

impl<'a> Game<'a> {
    pub async fn new(cx: &Ctx, llm: &Llm, input: &'a Input) -> Result<Self> {
        let Some(secret) = Secret::new(&input.word) else {
            return Err(Error::invalid(format!(
                "word: needs from 1 to {MAX_LETTERS} letters or digits"
            )));
        };
        let prompts = Prompts {
            language: input.language,
            is_easy: input.difficulty == Difficulty::Easy,
            word: input.word.trim(),
            host_name: &input.host_name,
            guesser_name: &input.guesser_name,
        };

        let host_persona = match &input.host_system {
            Some(persona) => persona.clone(),
            None => prompts.render(Section::HostPersona)?,
        };
        let opening = prompts.render(Section::Opening)?;
        let host_model = input.host_model.as_deref().or(input.model.as_deref());
        let host = PlayerSetup {
            instructions: vec![Message::system(host_persona), Message::user(opening)],
            model: llm.model(cx, host_model).await?,
        };

        let guesser_persona = match &input.guesser_system {
            Some(persona) => persona.clone(),
            None => prompts.render(Section::GuesserPersona)?,
        };
        let guesser_model = input.guesser_model.as_deref().or(input.model.as_deref());
        let guesser = PlayerSetup {
            instructions: vec![Message::system(guesser_persona)],
            model: llm.model(cx, guesser_model).await?,
        };

        Ok(Self {
            secret,
            transcript: Vec::new(),
            is_won: false,
            prompts,
            host,
            guesser,
            sampling: Sampling {
                temperature: None,
                max_tokens: input.max_tokens,
                seed: input.seed,
            },
            dialogue: Dialogue::new(input.max_turns, REMEMBERED_TURNS),
            hints: Vec::new(),
        })
    }

    /// Who speaks next, unless the turns have run out.
    pub fn next_player(&self) -> Option<Player> {
        match self.dialogue.next_seat()? {
            Seat::Opener => Some(Player::Host),
            Seat::Responder => Some(Player::Guesser),
        }
    }

    pub async fn play_turn(&mut self, cx: &Ctx, player: Player) -> Result<()> {
        let (name, text) = match player {
            Player::Host => (self.prompts.host_name, self.host_turn(cx).await?),
            Player::Guesser => (self.prompts.guesser_name, self.guesser_turn(cx).await?),
        };
        let turn = Turn {
            index: self.transcript.len() + 1,
            role: player,
            name: name.into(),
            text,
        };
        cx.emit(|| Event::Turn(turn.clone()));
        self.transcript.push(turn);
        Ok(())
    }

    /// Returns the turn as the audience sees it.
    async fn host_turn(&mut self, cx: &Ctx) -> Result<String> {
        let clue = self.draw_clue(cx).await?;
        let hint = self.hint();
        let with_hint = match &hint {
            Some(hint) => format!("{clue} {hint}"),
            None => clue.clone(),
        };
        let heard = self.prompts.render(Section::ToGuesser {
            said: &with_hint,
            hints: &self.hints,
        })?;
        self.hints.extend(hint);
        // The host does not remember the hints as its own words, or it would start to invent them.
        self.dialogue.add(clue, heard);
        Ok(with_hint)
    }

    /// Returns the turn as the audience sees it.
    async fn guesser_turn(&mut self, cx: &Ctx) -> Result<String> {
        let guess = self.draw(cx, Player::Guesser, None).await?;
        self.is_won = self.secret.is_guessed_in(without_guess_prefix(&guess));
        let shown = if self.is_won {
            guess.clone()
        } else {
            // A near miss, such as a plural, would give the secret to the audience.
            self.secret.mask(&guess)
        };
        let heard = self.prompts.render(Section::ToHost(&guess))?;
        self.dialogue.add(guess, heard);
        Ok(shown)
    }

    /// A hint is withheld when its own wording would say the secret, as for the word "letter".
    fn hint(&self) -> Option<String> {
        let prompts = &self.prompts;
        if !prompts.is_easy {
            return None;
        }
        let round = self.transcript.len() / 2;
        hint(prompts.word, &self.secret, round, prompts.language)
            .filter(|hint| !self.secret.is_leaked_in(hint))
    }

    /// A clue that leaks or praises is drawn again, once. What is still wrong with it is removed.
    async fn draw_clue(&self, cx: &Ctx) -> Result<String> {
        let mut clue = self.draw(cx, Player::Host, None).await?;
        if self.secret.is_leaked_in(&clue) || has_praise(&clue) {
            cx.warn(
                "The host gave the secret away or praised a wrong guess, so its turn was drawn \
                 again or masked.",
            );
            let reminder = self.prompts.render(Section::Reminder)?;
            if let Ok(second_clue) = self.draw(cx, Player::Host, Some(&reminder)).await {
                clue = second_clue;
            }
        }
        Ok(self.secret.mask(&without_praise(&clue)))
    }

    /// A `reminder` is added to the last thing that the player was told, for this call only.
    async fn draw(&self, cx: &Ctx, player: Player, reminder: Option<&str>) -> Result<String> {
        let prompts = &self.prompts;
        let (setup, own_name, other_name) = match player {
            Player::Host => (&self.host, prompts.host_name, prompts.guesser_name),
            Player::Guesser => (&self.guesser, prompts.guesser_name, prompts.host_name),
        };
        let mut messages = setup.instructions.clone();
        messages.extend(self.dialogue.view());
        if let Some(reminder) = reminder
            && let Some(last) = messages.last_mut()
        {
            *last = Message::user(format!("{}\n\n{reminder}", last.text()));
        }
        // Each turn has two seeds of its own, so that a second try differs from the first.
        let sample_index = 2 * self.transcript.len() + usize::from(reminder.is_some());
        let chat = Chat {
            wanted: Wanted::Text,
            ..Chat::new(Prompt::new(messages), self.sampling.nth(sample_index))
        };
        let reply = setup.model.chat(cx, chat).await?;
        Ok(own_lines(&reply, own_name, other_name))
    }
}
