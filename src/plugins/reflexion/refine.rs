//! Draft, critique, revise: a writer and a critic, each with a history of its own.

use minijinja::context;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::{PLUGIN, default_k};
use crate::answer::visible;
use crate::kernel::{Function, Info};
use crate::llm::{Message, Model, Prompt, quoted, render};
use crate::run::{Ctx, Error, Result};
use crate::strategy::{Dialogue, Job, Outcome, Stop, Task, latest_best};
use crate::verify::Verifiers;

/// Each side is shown the task and this many of its own latest turns, so a long loop does not outgrow the context.
const MEMORY: usize = 2;

pub struct Refine(pub Verifiers);

#[derive(Deserialize, ToSchema)]
pub struct Input {
    #[serde(flatten)]
    task: Task,
    /// The most drafts. The last is not reviewed, since nothing could come of it.
    #[serde(default = "default_k")]
    #[schema(default = default_k, minimum = 1, maximum = 32)]
    k: usize,
    /// The critic's persona. `system` is the writer's.
    critic_system: Option<String>,
    /// The critic's model. By default, the writer's.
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

struct Critic {
    model: Model,
    system: String,
    stop_word: String,
}

impl Function for Refine {
    const INFO: Info = Info::new(
        PLUGIN,
        "refine",
        "A writer drafts, a critic reviews, and the writer revises until the critic approves. Suits work with no \
         checkable answer, such as an essay or a design.",
        r#"{"prompt": "Implement merge sort in Python.", "k": 2}"#,
    );
    type Input = Input;
    type Output = Outcome;

    async fn call(&self, cx: &Ctx, input: Input) -> Result<Outcome> {
        if input.stop_word.trim().is_empty() {
            return Err(Error::invalid("stop_word: holds only white space"));
        }
        let critic = Critic {
            model: self
                .0
                .llm
                .model(
                    cx,
                    input
                        .critic_model
                        .as_deref()
                        .or(input.task.model.as_deref()),
                )
                .await?,
            system: input
                .critic_system
                .unwrap_or_else(|| include_str!("critic.txt").trim().into()),
            stop_word: input.stop_word,
        };
        let job = Job::new(cx, &self.0, input.task).await?;
        let mut dialogue = Dialogue::new(2 * input.k - 1, MEMORY);
        let (mut drafts, mut critiques) = (Vec::new(), Vec::new());
        let mut stop = Stop::Exhausted;
        while job
            .add_wave(
                cx,
                &mut drafts,
                vec![job.prompt.then(dialogue.view())],
                critiques.len(),
            )
            .await?
        {
            let index = critiques.len();
            let draft = drafts[index].shown();
            let for_review = render(
                include_str!("review.txt"),
                context! { draft, stop_word => &critic.stop_word },
            )?;
            dialogue.add(drafts[index].shown(), for_review);
            if dialogue.next_seat().is_none() {
                break;
            }
            // A draft that fails the verifiers or is cut off cannot be approved, so the critic is not paid for it.
            let (critique, is_approved) = match drafts[index]
                .verdict
                .as_ref()
                .filter(|verdict| !verdict.passed)
            {
                Some(verdict) => (verdict.feedback.clone(), false),
                None if drafts[index].completion.cut_off => {
                    ("The draft was cut off. Be briefer.".into(), false)
                }
                None => match critic.review(cx, &job, &dialogue, index).await {
                    Ok(critique) => (critique.clone(), critic.approves(&critique)),
                    Err(error) => {
                        cx.warn(format!("A critique did not come: {error}"));
                        break;
                    }
                },
            };
            cx.emit(
                "critique",
                || json!({"index": index, "text": critique, "approved": is_approved}),
            );
            dialogue.add(
                critique.clone(),
                render(
                    include_str!("revise.txt"),
                    context! { critique => &critique },
                )?,
            );
            critiques.push(critique);
            if is_approved {
                stop = Stop::Approved;
                break;
            }
        }

        let winner = if stop == Stop::Approved {
            drafts.len() - 1
        } else {
            latest_best(&drafts)
        };
        let mut outcome = Outcome::new(cx, &job, drafts, winner, stop);
        for (candidate, critique) in outcome.candidates.iter_mut().zip(critiques) {
            candidate.feedback = Some(critique);
        }
        Ok(outcome)
    }
}

impl Critic {
    async fn review(
        &self,
        cx: &Ctx,
        job: &Job,
        dialogue: &Dialogue,
        index: usize,
    ) -> Result<String> {
        let mut messages = dialogue.view();
        // The task leads whichever round is now the oldest.
        messages[0] = Message::user(format!(
            "{}\n\n{}",
            quoted("task", job.transcript()),
            messages[0].text()
        ));
        messages.insert(0, Message::system(&self.system));
        let reply = self
            .model
            .chat(cx, job.aside(Prompt::new(messages), index))
            .await?;
        match visible(&reply.text).trim() {
            "" => Err(Error::upstream("the critic reasoned and said nothing")),
            critique => Ok(critique.into()),
        }
    }

    fn approves(&self, critique: &str) -> bool {
        // Signs such as "+" or an emoji count only where the stop word itself has them.
        let is_symbol = |sign: char| {
            sign == '+' || !(sign.is_ascii() || "’‘“”«»…".contains(sign) || sign.is_whitespace())
        };
        let counts = |sign: &char| {
            sign.is_alphanumeric() || (is_symbol(*sign) && self.stop_word.contains(*sign))
        };
        let essence = |text: &str| {
            text.to_lowercase()
                .chars()
                .filter(counts)
                .collect::<String>()
        };
        match essence(&self.stop_word) {
            word if word.is_empty() => critique == self.stop_word.trim(),
            word => essence(critique) == word,
        }
    }
}
