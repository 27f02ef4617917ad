//! Draft, critique, revise: a writer and a critic, each with a history of its own.

use minijinja::context;
use serde::Deserialize;
use utoipa::ToSchema;

use super::plugin::{PLUGIN, default_k};
use crate::judge::Judge;
use crate::kernel::Info;
use crate::llm::{Message, Prompt, render};
use crate::run::{Ctx, Error, Event, Result};
use crate::strategy::{
    Decision, Dialogue, Job, Outcome, Sample, Sampler, Stop, Strategy, latest_best,
};

/// Each side is shown the task and this many of its own latest turns, so that a long loop does not
/// outgrow the context.
const MEMORY: usize = 2;

#[derive(Deserialize, ToSchema)]
pub struct Refine {
    /// The most drafts. The last is not reviewed, since nothing could come of it.
    /// @attempts
    #[serde(default = "default_k")]
    #[schema(default = default_k, minimum = 1, maximum = 32)]
    k: usize,
    /// The critic's persona. `system` is the writer's, and is quoted to the critic with the task.
    critic_system: Option<String>,
    /// The critic's model. By default, `judge_model` or the writer's.
    /// @model
    #[schema(min_length = 1, max_length = 256)]
    critic_model: Option<String>,
    /// A critique that is this and nothing more, case and punctuation aside, approves the draft.
    #[serde(default = "default_stop_word")]
    #[schema(default = default_stop_word, min_length = 1, max_length = 100)]
    stop_word: String,
}

fn default_stop_word() -> String {
    "OK".into()
}

struct Critique {
    text: String,
    approves: bool,
}

impl Strategy for Refine {
    const NAME: &str = "refine";
    const INFO: Info = Info::new(
        PLUGIN,
        "refine",
        "A writer drafts, a critic reviews, and the writer revises until the critic approves. \
         Suits work with no checkable answer, such as an essay or a design.",
        r#"{"prompt": "Implement merge sort in Python.", "k": 2}"#,
    );
    const SUPPORTS_TOOLS: bool = false;
    type Output = Outcome;

    fn check(&self) -> Result<()> {
        if self.stop_word.trim().is_empty() {
            return Err(Error::invalid("stop_word: holds only white space"));
        }
        Ok(())
    }

    async fn run(&self, cx: &Ctx, job: &Job) -> Result<Decision> {
        let critic = job.judge_named(cx, self.critic_model.as_deref()).await?;
        let mut sampler = Sampler::new(cx, job);
        let mut dialogue = Dialogue::new(2 * self.k - 1, MEMORY);
        for index in 0..self.k {
            let Some(draft) = sampler.draw(job.prompt.then(dialogue.view())).await? else {
                break;
            };
            let values = context! { draft => draft.as_text(), stop_word => &self.stop_word };
            dialogue.add(draft.as_text(), render(include_str!("review.txt"), values)?);
            if dialogue.next_seat().is_none() {
                break;
            }

            let critic = critic.for_candidate(index);
            let Critique { text, approves } =
                match self.review(cx, job, &critic, draft, &dialogue).await {
                    Ok(critique) => critique,
                    Err(error) => {
                        cx.warn(format!("A critique did not come: {error}"));
                        break;
                    }
                };
            cx.emit(|| Event::Critique {
                index,
                text: text.clone(),
                approved: approves,
            });
            draft.critique = Some(text.clone());
            if approves {
                return Ok(Decision::new(sampler.into_samples(), index, Stop::Approved));
            }
            let revise = render(include_str!("revise.txt"), context! { critique => &text })?;
            dialogue.add(text, revise);
        }
        let drafts = sampler.into_samples();
        let winner = latest_best(&drafts);
        Ok(Decision::new(drafts, winner, Stop::Exhausted))
    }
}

impl Refine {
    /// `dialogue` ends with the request to review `draft`.
    async fn review(
        &self,
        cx: &Ctx,
        job: &Job,
        critic: &Judge,
        draft: &Sample,
        dialogue: &Dialogue,
    ) -> Result<Critique> {
        // A draft that failed or was cut off cannot be approved, so the critic is not paid for it.
        let cut_off = draft
            .is_cut_off()
            .then_some("The draft was cut off. Be briefer.");
        if let Some(fault) = draft.failure().or(cut_off) {
            return Ok(Critique {
                text: fault.into(),
                approves: false,
            });
        }
        let mut messages = dialogue.view();
        // The task leads whichever round is now the oldest.
        let task = job.task_text.quoted();
        messages[0] = Message::user(format!("{task}\n\n{}", messages[0].text()));
        let persona = self
            .critic_system
            .as_deref()
            .unwrap_or(include_str!("critic.txt").trim());
        messages.insert(0, Message::system(persona));

        let reply = critic.reply(cx, Prompt::new(messages)).await?;
        let text = reply.visible_text();
        Ok(Critique {
            text: text.into(),
            approves: self.is_stop_word(text),
        })
    }

    fn is_stop_word(&self, critique: &str) -> bool {
        let stop_word = self.normalised(&self.stop_word);
        if stop_word.is_empty() {
            return critique == self.stop_word.trim();
        }
        self.normalised(critique) == stop_word
    }

    /// The text's letters and digits in lower case, with any symbol that the stop word has too.
    fn normalised(&self, text: &str) -> String {
        let mut text = text.to_lowercase();
        text.retain(|sign| {
            sign.is_alphanumeric() || (is_symbol(sign) && self.stop_word.contains(sign))
        });
        text
    }
}

/// "+" or an emoji, as opposed to punctuation.
fn is_symbol(sign: char) -> bool {
    let is_punctuation = sign.is_ascii() || sign.is_whitespace() || "’‘“”«»…".contains(sign);
    sign == '+' || !is_punctuation
}
