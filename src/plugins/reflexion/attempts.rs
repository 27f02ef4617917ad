//! Reflexion (Shinn et al., 2023): attempt, verify, reflect, and try again with everything learnt
//! so far.

use minijinja::context;
use minijinja::value::Serde;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::plugin::{PLUGIN, default_k};
use crate::kernel::Info;
use crate::llm::{Message, render, whole_sentences};
use crate::run::{Ctx, Event, Result, excerpt};
use crate::strategy::{Decision, Job, OutcomeWithLesson, Sampler, Stop, Strategy, latest_best};
use crate::verify::Verifiers;

/// What the model judges its own replies by when the caller gave no verifiers.
const DEFAULT_RUBRIC: &str = "The reply is correct, complete, and does what the task asks.";
/// Every note stays in the prompt, so each must be short.
const MAX_NOTE_CHARS: usize = 2000;

#[derive(Deserialize, ToSchema)]
pub struct Reflexion {
    /// The most attempts.
    /// @attempts
    #[serde(default = "default_k")]
    #[schema(default = default_k, minimum = 1, maximum = 32)]
    k: usize,
    /// Spend one call after each failure on working out what went wrong. If false, only the
    /// feedback is passed on.
    #[serde(default = "default_reflect")]
    #[schema(default = default_reflect)]
    reflect: bool,
}

fn default_reflect() -> bool {
    true
}

/// What one failure taught.
#[derive(Serialize)]
struct Note {
    feedback: String,
    reflection: Option<String>,
}

impl Strategy for Reflexion {
    const NAME: &str = "reflexion";
    const INFO: Info = Info::new(
        PLUGIN,
        "reflexion",
        "Attempts the task, verifies the reply, reflects on a failure and tries again, until a \
         pass. Suits tasks that can be checked, such as code with tests.",
        r#"{"prompt": "A baker has 12 muffins and bakes 8 more. How many muffins does she have now?",
            "verifiers": [{"type": "answer", "expected": 20}]}"#,
    );
    type Output = OutcomeWithLesson;

    async fn run(&self, cx: &Ctx, job: &Job) -> Result<Decision> {
        if job.has_verifiers() {
            return self.attempt(cx, job, Stop::Verified).await;
        }
        cx.warn(
            "No verifiers were given, so the model judged its own replies, which it does \
             unreliably.",
        );
        let mut self_judged = job.clone();
        self_judged.verifiers = Verifiers::judged_by(job.judge(), DEFAULT_RUBRIC);
        self.attempt(cx, &self_judged, Stop::Approved).await
    }
}

impl Reflexion {
    /// `on_pass` is the reason for stopping when an attempt passes.
    async fn attempt(&self, cx: &Ctx, job: &Job, on_pass: Stop) -> Result<Decision> {
        let mut sampler = Sampler::new(cx, job);
        let mut notes: Vec<Note> = Vec::new();
        let mut prompt = job.prompt.clone();
        while let Some(attempt) = sampler.draw(prompt).await? {
            let index = notes.len();
            // A pass ends the loop, and so does a verifier's outage, which teaches nothing.
            let Some(feedback) = attempt.failure().filter(|_| index + 1 < self.k) else {
                break;
            };
            let feedback = excerpt(feedback, MAX_NOTE_CHARS).into_owned();
            let reply = Message::assistant(attempt.as_text());
            let mut reflection = None;
            if self.reflect {
                reflection = reflect(cx, job, &reply, &feedback, index).await?;
            }
            notes.push(Note {
                feedback,
                reflection,
            });
            let retry = render(
                include_str!("retry.txt"),
                context! { notes => Serde(&notes) },
            )?;
            prompt = job.prompt.then([reply, Message::user(retry)]);
        }

        let attempts = sampler.into_samples();
        let winner = latest_best(&attempts);
        if !attempts[winner].has_passed() {
            return Ok(Decision::new(attempts, winner, Stop::Exhausted));
        }
        let lesson = notes.pop().and_then(|note| note.reflection);
        Ok(Decision {
            lesson,
            ..Decision::new(attempts, winner, on_pass)
        })
    }
}

/// Asks the model why attempt `index` failed. None when it did not say.
async fn reflect(
    cx: &Ctx,
    job: &Job,
    attempt: &Message,
    feedback: &str,
    index: usize,
) -> Result<Option<String>> {
    if cx.calls_left() < 2 {
        cx.warn("A reflection was skipped, because the budget had no call left to use it.");
        return Ok(None);
    }
    let request = render(include_str!("reflect.txt"), context! { feedback })?;
    let prompt = job.prompt.then([attempt.clone(), Message::user(request)]);
    let reply = match job.own_judge().for_candidate(index).reply(cx, prompt).await {
        Ok(reply) => reply,
        Err(error) => {
            cx.warn(format!("A reflection did not come: {error}"));
            return Ok(None);
        }
    };
    let mut text = reply.visible_text();
    // A broken last sentence must not be kept as a lesson.
    if reply.is_cut_off() {
        text = whole_sentences(text).unwrap_or_default();
    }
    if text.is_empty() {
        return Ok(None);
    }
    let text = excerpt(text, MAX_NOTE_CHARS).into_owned();
    cx.emit(|| Event::Reflection {
        index,
        text: text.clone(),
    });
    Ok(Some(text))
}
