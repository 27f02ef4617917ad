//! Reflexion (Shinn et al., 2023): attempt, verify, reflect, and try again with everything learnt so far.

use minijinja::context;
use minijinja::value::Serde;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{PLUGIN, default_k};
use crate::answer::visible;
use crate::kernel::{Function, Info};
use crate::llm::{Message, render};
use crate::run::{Ctx, Result, excerpt};
use crate::strategy::{Job, Outcome, Sample, Stop, Task, latest_best};
use crate::verify::{Spec, Verifiers};

const STAND_IN_RUBRIC: &str = "The reply is correct, complete, and does what the task asks.";
/// Every note stays in the prompt, so each must be short.
const MAX_NOTE_CHARS: usize = 2000;

pub struct Reflexion(pub Verifiers);

#[derive(Deserialize, ToSchema)]
pub struct Input {
    #[serde(flatten)]
    task: Task,
    /// The most attempts.
    #[serde(default = "default_k")]
    #[schema(default = default_k, minimum = 1, maximum = 32)]
    k: usize,
    /// Spend one call after each failure on working out what went wrong. If false, only the feedback is passed on.
    #[serde(default = "default_reflect")]
    #[schema(default = default_reflect)]
    reflect: bool,
}

fn default_reflect() -> bool {
    true
}

#[derive(Serialize, ToSchema)]
pub struct Output {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The reflection that led to a pass.
    #[schema(required)]
    pub lesson: Option<String>,
}

/// What one failure taught.
#[derive(Serialize)]
struct Note {
    feedback: String,
    reflection: Option<String>,
}

impl Function for Reflexion {
    const INFO: Info = Info::new(
        PLUGIN,
        "reflexion",
        "Attempts the task, verifies the reply, reflects on a failure and tries again, until a pass. Suits tasks \
         that can be checked, such as code with tests.",
        r#"{"prompt": "A baker has 12 muffins and bakes 8 more. How many muffins does she have now?",
            "verifiers": [{"type": "answer", "expected": 20}]}"#,
    );
    type Input = Input;
    type Output = Output;

    async fn call(
        &self,
        cx: &Ctx,
        Input {
            mut task,
            k,
            reflect,
        }: Input,
    ) -> Result<Output> {
        let has_verifiers = !task.verifiers().is_empty();
        if !has_verifiers {
            cx.warn("No verifiers were given, so the model judged its own replies, which it does unreliably.");
            task.verifiers = Some(vec![Spec::Judge {
                rubric: STAND_IN_RUBRIC.into(),
                model: None,
            }]);
        }
        let job = Job::new(cx, &self.0, task).await?;
        let (mut attempts, mut notes) = (Vec::new(), Vec::new());
        let mut prompt = job.prompt.clone();
        while job
            .add_wave(cx, &mut attempts, vec![prompt], notes.len())
            .await?
        {
            let attempt = &attempts[notes.len()];
            // With no verdict there is nothing to learn from.
            let Some(verdict) = attempt
                .verdict
                .as_ref()
                .filter(|verdict| !verdict.passed && attempts.len() < k)
            else {
                break;
            };
            let feedback = excerpt(&verdict.feedback, MAX_NOTE_CHARS).into_owned();
            let reflection = if reflect {
                reflect_on(cx, &job, attempt, &feedback, notes.len()).await?
            } else {
                None
            };
            notes.push(Note {
                feedback,
                reflection,
            });
            let retry = render(
                include_str!("retry.txt"),
                context! { notes => Serde(&notes) },
            )?;
            prompt = job
                .prompt
                .then([Message::assistant(attempt.shown()), Message::user(retry)]);
        }

        let winner = latest_best(&attempts);
        let has_passed = attempts[winner].has_passed();
        let stop = match (has_passed, has_verifiers) {
            (true, true) => Stop::Verified,
            (true, false) => Stop::Approved,
            (false, _) => Stop::Exhausted,
        };
        let mut outcome = Outcome::new(cx, &job, attempts, winner, stop);
        outcome.verified = outcome.verified.filter(|_| has_verifiers);
        Ok(Output {
            outcome,
            lesson: notes
                .pop()
                .and_then(|note| note.reflection)
                .filter(|_| has_passed),
        })
    }
}

async fn reflect_on(
    cx: &Ctx,
    job: &Job,
    attempt: &Sample,
    feedback: &str,
    index: usize,
) -> Result<Option<String>> {
    if cx.calls_left() < 2 {
        cx.warn("A reflection was skipped, because the budget had no call left to use it.");
        return Ok(None);
    }
    let request = render(include_str!("reflect.txt"), context! { feedback })?;
    let prompt = job
        .prompt
        .then([Message::assistant(attempt.shown()), Message::user(request)]);
    let reply = job.model.chat(cx, job.aside(prompt, index)).await;
    let reply = reply
        .inspect_err(|error| cx.warn(format!("A reflection did not come: {error}")))
        .ok();
    let reflection = reply.map(|reply| {
        let text = visible(&reply.text).trim();
        // A broken last sentence must not be kept as a lesson.
        let whole = if reply.cut_off {
            text.rfind(['.', '!', '?']).map_or("", |end| &text[..=end])
        } else {
            text
        };
        excerpt(whole, MAX_NOTE_CHARS).into_owned()
    });
    Ok(reflection
        .filter(|text| !text.is_empty())
        .inspect(|text| cx.emit("reflection", || json!({"index": index, "text": text}))))
}
