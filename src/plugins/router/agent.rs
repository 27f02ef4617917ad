//! Automatic function calling: the model picks and calls the functions itself, inside the caller's
//! budget.

use std::sync::Arc;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::plugin::{EXAMPLE, PLUGIN};
use super::prompted;
use super::toolbox::{Toolbox, result_for_model};
use crate::kernel::{Function, Info, Registry};
use crate::llm::{Completion, Extra, Message, Params, Prompt, ToolCall};
use crate::run::event::AgentStep;
use crate::run::{Ctx, Error, ErrorKind, Result};
use crate::services::Services;
use crate::strategy::{Decision, Job, Outcome, Sample, Sampler, Stop, Task, latest_best};

/// No tool is described in fewer tokens than this.
const MIN_TOKENS_PER_TOOL: u64 = 20;

pub struct Agent {
    services: Services,
    registry: Registry,
}

#[derive(Deserialize, ToSchema)]
pub struct Input {
    #[serde(flatten)]
    task: Task,
    /// The most turns that the model gets. In each it calls tools or answers.
    #[serde(default = "default_max_steps")]
    #[schema(default = default_max_steps, minimum = 1, maximum = 32)]
    max_steps: usize,
    /// The functions on offer, as `plugin/function`. By default, those that store and delete
    /// nothing.
    #[schema(min_items = 1, max_items = 128)]
    tools: Option<Vec<String>>,
}

fn default_max_steps() -> usize {
    5
}

#[derive(Serialize, ToSchema)]
pub struct Output {
    #[serde(flatten)]
    outcome: Outcome,
    /// The calls that the model made, in order.
    trace: Vec<AgentStep>,
}

impl Agent {
    /// `registry` holds what the agent may be offered, which never includes itself.
    pub fn new(services: Services, registry: Registry) -> Self {
        Self { services, registry }
    }
}

impl Function for Agent {
    const INFO: Info = Info {
        // It writes only through tools that the caller names.
        writes: true,
        ..Info::new(
            PLUGIN,
            "agent",
            "Lets the model pick and call the other functions as tools, then answer. Returns the \
             trace of its calls.",
            EXAMPLE,
        )
    };
    type Input = Input;
    type Output = Output;

    async fn call(
        &self,
        cx: &Ctx,
        Input {
            task,
            max_steps,
            tools,
        }: Input,
    ) -> Result<Output> {
        let extra_body = task.request.extra_body.as_ref();
        if extra_body.is_some_and(|fields| fields.contains_key("tools")) {
            return Err(Error::invalid(
                "extra_body.tools: the agent's tools are the functions named in `tools`",
            ));
        }
        let toolbox = Toolbox::new(&self.registry, tools.as_deref(), &task.request)?;
        let job = Job::new(cx, &self.services, task).await?;
        let mut conversation = Conversation {
            cx,
            job: &job,
            toolbox,
            has_native_tools: job.model.calls_tools(cx).await?,
            history: Vec::new(),
            trace: Vec::new(),
        };
        let ending = conversation.run(max_steps).await;
        let trace = conversation.trace;
        let outputs = trace.iter().filter_map(|step| step.output.as_ref());
        let tool_outcomes: Vec<Outcome> = outputs
            .filter_map(|output| Outcome::deserialize(output).ok())
            .collect();
        let mut decision = decide(cx, &job, ending, &tool_outcomes).await?;
        decision.backing.support = support_of(&decision.samples[decision.winner], &tool_outcomes);
        Ok(Output {
            outcome: decision.into_outcome(cx, &job).into(),
            trace,
        })
    }
}

/// The model's own answer, or else the best that a tool gave, or else that of one plain call.
async fn decide(
    cx: &Ctx,
    job: &Job,
    ending: Result<Option<Completion>>,
    tool_outcomes: &[Outcome],
) -> Result<Decision> {
    const FROM_TOOL: &str = "The model did not answer, so a tool's answer is returned";
    let mut sampler = Sampler::new(cx, job);
    if let Ok(Some(answer)) = ending {
        sampler.add(answer).await?;
        return Ok(Decision::new(sampler.into_samples(), 0, Stop::Completed));
    }
    for outcome in tool_outcomes {
        sampler.add(outcome.reply.clone().into()).await?;
    }
    let has_answers = !sampler.samples().is_empty();
    match ending {
        Err(error) if has_answers => cx.warn(format!("{FROM_TOOL}: {error}")),
        Err(error) => return Err(error),
        Ok(_) if has_answers => cx.warn(format!("{FROM_TOOL}.")),
        Ok(_) => ask_without_tools(cx, job, &mut sampler).await?,
    }
    let samples = sampler.into_samples();
    let winner = latest_best(&samples);
    Ok(Decision::new(samples, winner, Stop::Exhausted))
}

/// The lowest support among the votes that gave this answer. A doubtful answer stays doubtful when
/// the model repeats it, or has one more sample confirm it.
fn support_of(winner: &Sample, tool_outcomes: &[Outcome]) -> Option<f64> {
    let answer = winner.canonical_answer();
    let gave_it = |outcome: &&Outcome| {
        outcome.reply.text == winner.completion.text
            || (answer.is_some() && outcome.answer == answer)
    };
    let sources = tool_outcomes.iter().filter(gave_it);
    sources
        .filter_map(|outcome| outcome.support)
        .reduce(f64::min)
}

async fn ask_without_tools(cx: &Ctx, job: &Job, sampler: &mut Sampler<'_>) -> Result<()> {
    cx.warn("No tool gave an answer, so the model was asked once more without tools.");
    let sample = sampler.draw(job.prompt.clone()).await?;
    if sample.is_some_and(|sample| !sample.completion.tool_calls.is_empty()) {
        return Err(Error::upstream(
            "the model only ever called tools, and none of them gave an answer",
        ));
    }
    Ok(())
}

/// The model's turns, and the results of the tools that it calls.
struct Conversation<'a> {
    cx: &'a Ctx,
    job: &'a Job,
    toolbox: Toolbox,
    /// False when the tools have to be described in the prompt.
    has_native_tools: bool,
    /// What follows the task's own messages.
    history: Vec<Message>,
    trace: Vec<AgentStep>,
}

impl Conversation<'_> {
    /// The model's own answer, or None if it ran out of steps or went in circles.
    async fn run(&mut self, max_steps: usize) -> Result<Option<Completion>> {
        let mut calls_made: Vec<Value> = Vec::new();
        for step in 0..max_steps {
            let reply = self.ask(step).await?;
            let mut calls = reply.tool_calls.clone();
            if calls.is_empty() {
                calls = prompted::calls_in(reply.visible_text(), &self.toolbox);
            }
            if calls.is_empty() {
                return Ok(Some(reply));
            }
            if calls
                .iter()
                .all(|call| calls_made.contains(&call.by_value()))
            {
                self.cx
                    .warn("The model repeated a call that it had already made, so it was stopped.");
                return Ok(None);
            }
            calls_made.extend(calls.iter().map(ToolCall::by_value));

            let steps = join_all(calls.iter().map(|call| self.toolbox.call(self.cx, call))).await;
            self.add_turn(reply, steps.iter().map(result_for_model).collect())?;
            self.trace.extend(steps);
        }
        Ok(None)
    }

    async fn ask(&mut self, step: usize) -> Result<Completion> {
        if self.has_native_tools {
            match self.ask_with_native_tools(step).await {
                Err(error) if step == 0 && is_about_tools(&error) => {
                    self.cx.warn(format!(
                        "Tools were refused, so they were described in the prompt instead: {error}"
                    ));
                    self.has_native_tools = false;
                }
                result => return result,
            }
        }
        let mut messages = prompted::with_tools(&self.job.prompt, &self.toolbox)?;
        messages.extend_from_slice(&self.history);
        let chat = self.job.params.chat(Prompt::new(messages), step);
        self.job.model.chat(self.cx, chat).await
    }

    async fn ask_with_native_tools(&self, step: usize) -> Result<Completion> {
        let Params { sampling, extra } = &self.job.params;
        let extra = Extra {
            tools: self.toolbox.definitions(),
            ..Extra::clone(extra)
        };
        let params = Params {
            sampling: *sampling,
            extra: Arc::new(extra),
        };
        let chat = params.chat(self.job.prompt.then(self.history.clone()), step);
        let reply = self.job.model.chat(self.cx, chat).await?;

        // A server whose chat template knows no tools drops them silently. Only its count tells.
        let min_tokens = MIN_TOKENS_PER_TOOL * self.toolbox.entries().len() as u64;
        let is_prompt_short = reply
            .spend
            .is_some_and(|spend| spend.prompt_tokens < min_tokens);
        if self.trace.is_empty() && reply.tool_calls.is_empty() && is_prompt_short {
            self.cx.warn(
                "The provider seems not to have shown the tools to the model. Set `tools = false` \
                 for it under [models].",
            );
        }
        Ok(reply)
    }

    fn add_turn(&mut self, mut reply: Completion, results: Vec<String>) -> Result<()> {
        // Servers that parse the history refuse broken arguments in it. The tool's result already
        // tells the model what was wrong with them.
        for call in &mut reply.tool_calls {
            if !call.parsed_arguments().is_object() {
                call.arguments = "{}".into();
            }
        }
        self.history.push(reply.to_message());
        if reply.tool_calls.is_empty() {
            self.history.push(prompted::results_message(results)?);
            return Ok(());
        }
        for (call, result) in reply.tool_calls.iter().zip(results) {
            self.history.push(Message::tool_result(&call.id, result));
        }
        Ok(())
    }
}

fn is_about_tools(error: &Error) -> bool {
    let detail = error.detail.to_lowercase();
    error.kind == ErrorKind::UpstreamFailed
        && (detail.contains("tool") || detail.contains("function"))
}
