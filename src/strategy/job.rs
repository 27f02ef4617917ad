//! A task made ready to run: checked, with its model found and its verifiers compiled, before anything is spent.

use std::sync::{Arc, OnceLock};

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use serde_json::{Map, Value, json};

use super::{Candidate, Task};
use crate::answer::{Answer, Kind, Reader, visible};
use crate::llm::{Chat, Completion, Message, Model, Prompt, Sampling, ToolCall, check_extra_body};
use crate::run::{Ctx, Error, ErrorKind, Result};
use crate::verify::{Checks, Subject, Verdict, Verifiers, examine};

pub struct Job {
    pub model: Model,
    pub prompt: Arc<Prompt>,
    pub sampling: Sampling,
    pub kind: Kind,
    pub checks: Checks,
    extra_body: Option<Arc<Map<String, Value>>>,
    reader: Reader,
    transcript: OnceLock<String>,
}

/// A reply that has been read and verified.
#[derive(Clone, Debug)]
pub struct Sample {
    pub completion: Completion,
    /// None when the sample abstains.
    pub answer: Option<Answer>,
    /// None without verifiers, or when one could not do its work.
    pub verdict: Option<Verdict>,
}

impl Job {
    pub async fn new(cx: &Ctx, verifiers: &Verifiers, mut task: Task) -> Result<Self> {
        let reader = Reader::new(task.answer_kind, task.answer_pattern.as_deref());
        let reader =
            reader.map_err(|cause| Error::invalid(cause.to_string()).at("answer_pattern"))?;
        let extra_body = task.extra_body.take().filter(|fields| !fields.is_empty());
        extra_body
            .iter()
            .try_for_each(check_extra_body)
            .map_err(|error| error.at("extra_body"))?;
        let sampling = task.sampling();
        let (kind, name, specs) = (
            task.answer_kind,
            task.model.take(),
            task.verifiers.take().unwrap_or_default(),
        );
        Ok(Self {
            prompt: Prompt::new(task.into_messages()?),
            checks: verifiers.compile(cx, &specs, kind, name.as_deref()).await?,
            model: verifiers.llm.model(cx, name.as_deref()).await?,
            sampling,
            kind,
            extra_body: extra_body.map(Arc::new),
            reader,
            transcript: OnceLock::new(),
        })
    }

    /// The conversation as text, for a judge or critic. System messages are left out: they are the writer's own.
    pub fn transcript(&self) -> &str {
        self.transcript.get_or_init(|| {
            let turns: Vec<&Message> = self
                .prompt
                .messages()
                .iter()
                .filter(|turn| !turn.is_instruction())
                .collect();
            match turns.as_slice() {
                [only] => only.text().into(),
                _ => turns
                    .iter()
                    .map(|turn| format!("{}: {}", turn.role, turn.text()))
                    .collect::<Vec<_>>()
                    .join("\n\n"),
            }
        })
    }

    /// The chat that writes candidate `index`.
    pub fn chat(&self, prompt: Arc<Prompt>, index: usize) -> Chat {
        let chat = Chat::new(prompt, self.sampling.nth(index));
        Chat {
            extra_body: self.extra_body.clone(),
            candidate: Some(index),
            ..chat
        }
    }

    /// A chat about the task, such as a reflection, whose reply is not a candidate.
    pub fn aside(&self, prompt: Arc<Prompt>, index: usize) -> Chat {
        Chat::new(prompt, self.sampling.for_aside().nth(index))
    }

    /// Draws, reads and verifies candidate `index`, one of `peers` that start together.
    pub async fn sample(
        &self,
        cx: &Ctx,
        prompt: Arc<Prompt>,
        index: usize,
        peers: usize,
    ) -> Result<Sample> {
        let completion = self
            .model
            .chat(
                cx,
                Chat {
                    peers,
                    ..self.chat(prompt, index)
                },
            )
            .await?;
        if visible(&completion.text).trim().is_empty() && completion.tool_calls.is_empty() {
            let cure = if completion.cut_off {
                ": raise max_tokens"
            } else {
                ""
            };
            return Err(Error::upstream(format!(
                "the model reasoned and gave no reply{cure}"
            )));
        }
        self.assess(cx, completion, index, peers).await
    }

    /// Draws a candidate for each prompt at once, numbered from `first`, and appends them in launch order. Says whether
    /// any came. A failed call is a warning, unless it leaves no sample at all.
    pub async fn add_wave(
        &self,
        cx: &Ctx,
        samples: &mut Vec<Sample>,
        prompts: Vec<Arc<Prompt>>,
        first: usize,
    ) -> Result<bool> {
        let peers = prompts.len();
        let draws = prompts
            .into_iter()
            .zip(first..)
            .map(|(prompt, index)| self.sample(cx, prompt, index, peers));
        let mut errors = Vec::new();
        for result in draws
            .collect::<FuturesOrdered<_>>()
            .collect::<Vec<_>>()
            .await
        {
            match result {
                Ok(sample) => samples.push(sample),
                Err(error) => errors.push(error),
            }
        }
        // A provider's fault explains more than the budget that its retries used up.
        let Some(cause) = errors
            .iter()
            .min_by_key(|error| error.kind == ErrorKind::BudgetExhausted)
        else {
            return Ok(true);
        };
        if samples.is_empty() {
            return Err(cause.clone());
        }
        cx.warn(match peers {
            1 => format!("A sample did not come: {cause}"),
            _ => format!("{} of {peers} samples did not come: {cause}", errors.len()),
        });
        Ok(errors.len() < peers)
    }

    pub async fn assess(
        &self,
        cx: &Ctx,
        completion: Completion,
        index: usize,
        peers: usize,
    ) -> Result<Sample> {
        let mut sample = Sample {
            answer: self.read(&completion).await?,
            verdict: None,
            completion,
        };
        if sample.completion.cut_off {
            cx.warn("A sample was cut off by the token limit, so it gives no answer. A higher max_tokens may help.");
            sample.verdict = (!self.checks.is_empty())
                .then(|| Verdict::fail("The reply was cut off. Be briefer."));
        } else if !self.checks.is_empty() {
            let calls = sample.tool_calls_as_json();
            let mut subject = Subject {
                prompt: self.transcript(),
                text: calls.as_deref().unwrap_or(&sample.completion.text),
                reader: &self.reader,
                answer: sample.answer.take(),
                sampling: self.sampling.for_aside().nth(index),
                peers,
            };
            let verdict = Box::pin(self.checks.verify(cx, &mut subject)).await;
            sample.answer = subject.answer;
            sample.verdict = verdict
                .inspect_err(|error| cx.warn(format!("A sample was not verified: {error}")))
                .ok();
        }
        cx.emit("candidate", || {
            let mut event = json!(Candidate::from(sample.clone()));
            event["index"] = index.into();
            event
        });
        Ok(sample)
    }

    async fn read(&self, completion: &Completion) -> Result<Option<Answer>> {
        if completion.cut_off {
            return Ok(None);
        }
        if !completion.tool_calls.is_empty() {
            let mut calls: Vec<Value> = completion
                .tool_calls
                .iter()
                .map(ToolCall::by_value)
                .collect();
            // Parallel calls are the same in any order.
            calls.sort_by_cached_key(|call| Answer::from_json(call).canonical().to_owned());
            return Ok(Some(Answer::from_json(&calls.into())));
        }
        let reader = self.reader.clone();
        examine(&completion.text, move |text| reader.read(text)).await
    }
}

impl Sample {
    pub fn has_passed(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| verdict.passed)
    }

    /// The reply as text alone: no reasoning, and tool calls written out, since a real one would need its result.
    pub fn shown(&self) -> String {
        let calls = self
            .completion
            .tool_calls
            .iter()
            .map(|call| format!("\nTool call: {}", call.by_value()));
        visible(&self.completion.text).to_owned() + &calls.collect::<String>()
    }

    /// What verifiers see of a reply that calls tools: one call's name and arguments, or a list of several.
    fn tool_calls_as_json(&self) -> Option<String> {
        match self.completion.tool_calls.as_slice() {
            [] => None,
            [only] => Some(only.by_value().to_string()),
            several => Some(
                several
                    .iter()
                    .map(ToolCall::by_value)
                    .collect::<Value>()
                    .to_string(),
            ),
        }
    }

    /// Higher is better: passed, then the verifiers' score, then not known to have failed, then whole.
    pub(super) fn rank(&self) -> impl PartialOrd + use<> {
        let score = self.verdict.as_ref().map_or(0.0, |verdict| verdict.score);
        (
            self.has_passed(),
            score,
            self.verdict.is_none(),
            !self.completion.cut_off,
        )
    }
}
