//! Automatic function calling: the model picks and calls the functions itself, inside the caller's budget.

use std::sync::Arc;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::toolbox::{Toolbox, Traced};
use super::{EXAMPLE, PLUGIN, prompted};
use crate::kernel::{Function, Info, Registry};
use crate::llm::{Chat, Completion, Message, Prompt};
use crate::run::{Ctx, Error, ErrorKind, Result};
use crate::strategy::{Job, Outcome, Sample, Stop, Task, latest_best};
use crate::verify::Verifiers;

pub struct Agent {
    verifiers: Verifiers,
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
    /// The functions on offer, as `plugin/function`. By default, those that store and delete nothing.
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
    trace: Vec<Traced>,
}

impl Agent {
    /// `registry` holds what the agent may be offered, which never includes itself.
    pub fn new(verifiers: Verifiers, registry: Registry) -> Self {
        Self {
            verifiers,
            registry,
        }
    }
}

impl Function for Agent {
    // It writes only through tools that the caller names.
    const INFO: Info = Info {
        writes: true,
        ..Info::new(
            PLUGIN,
            "agent",
            "Lets the model pick and call the other functions as tools, then answer. Returns the trace of its calls.",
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
        if task
            .extra_body
            .as_ref()
            .is_some_and(|fields| fields.contains_key("tools"))
        {
            return Err(Error::invalid(
                "extra_body.tools: the agent's tools are the functions named in `tools`",
            ));
        }
        let settings = json!({"model": task.model, "temperature": task.temperature, "seed": task.seed, "max_tokens": task.max_tokens});
        let inherited = settings
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null());
        let inherited = inherited
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        let toolbox = Toolbox::new(&self.registry, tools.as_deref(), inherited)?;
        let job = Job::new(cx, &self.verifiers, task).await?;
        let is_native = job.model.calls_tools();
        let mut session = Session {
            job,
            toolbox,
            is_native,
            history: Vec::new(),
            trace: Vec::new(),
        };

        let ending = session.converse(cx, max_steps).await;
        let Session { job, trace, .. } = session;
        let mut samples = Vec::new();
        if let Ok(Some(answer)) = ending {
            samples.push(job.assess(cx, answer, 0, 1).await?);
            return Ok(Output {
                outcome: Outcome::new(cx, &job, samples, 0, Stop::Completed),
                trace,
            });
        }
        for outcome in trace
            .iter()
            .filter_map(|call| Outcome::deserialize(call.output.as_ref()?).ok())
        {
            let completion = Completion {
                text: outcome.text,
                cut_off: outcome.cut_off,
                ..Completion::default()
            };
            samples.push(job.assess(cx, completion, samples.len(), 1).await?);
        }
        match ending {
            Err(error) if samples.is_empty() => return Err(error),
            Err(error) => cx.warn(format!(
                "The model did not answer, so a tool's answer is returned: {error}"
            )),
            Ok(_) if samples.is_empty() => samples.push(without_tools(cx, &job).await?),
            Ok(_) => cx.warn("The model did not answer, so a tool's answer is returned."),
        }
        let winner = latest_best(&samples);
        Ok(Output {
            outcome: Outcome::new(cx, &job, samples, winner, Stop::Exhausted),
            trace,
        })
    }
}

async fn without_tools(cx: &Ctx, job: &Job) -> Result<Sample> {
    cx.warn("No tool gave an answer, so the model was asked once more without tools.");
    let sample = job.sample(cx, job.prompt.clone(), 0, 1).await?;
    match sample.completion.tool_calls.is_empty() {
        true => Ok(sample),
        false => Err(Error::upstream(
            "the model only ever called tools, and none of them gave an answer",
        )),
    }
}

struct Session {
    job: Job,
    toolbox: Toolbox,
    is_native: bool,
    history: Vec<Message>,
    trace: Vec<Traced>,
}

impl Session {
    /// The model's own answer, or None if it ran out of steps or went in circles.
    async fn converse(&mut self, cx: &Ctx, max_steps: usize) -> Result<Option<Completion>> {
        let mut made: Vec<(String, Value)> = Vec::new();
        for step in 0..max_steps {
            let reply = self.ask(cx, step).await?;
            let native = reply
                .tool_calls
                .iter()
                .map(|call| (call.function.name.clone(), call.function.arguments.clone()));
            let calls: Vec<(String, String)> = match reply.tool_calls.is_empty() {
                true => prompted::calls_in(&reply.text, &self.toolbox),
                false => native.collect(),
            };
            if calls.is_empty() {
                return Ok(Some(reply));
            }
            let by_value = |(name, arguments): &(String, String)| {
                (
                    name.clone(),
                    serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments)),
                )
            };
            if calls.iter().all(|call| made.contains(&by_value(call))) {
                cx.warn("The model repeated a call that it had already made, so it was stopped.");
                return Ok(None);
            }
            made.extend(calls.iter().map(by_value));

            let traced = join_all(
                calls
                    .iter()
                    .map(|(name, arguments)| self.toolbox.call(cx, name, arguments)),
            )
            .await;
            self.remember(reply, traced.iter().map(Traced::for_model).collect())?;
            self.trace.extend(traced);
        }
        Ok(None)
    }

    async fn ask(&mut self, cx: &Ctx, step: usize) -> Result<Completion> {
        if self.is_native {
            let mut chat = self.chat(self.job.prompt.then(self.history.clone()), step);
            let mut fields = chat.extra_body.as_deref().cloned().unwrap_or_else(Map::new);
            fields.insert("tools".into(), self.toolbox.definitions().into());
            chat.extra_body = Some(Arc::new(fields));
            match self.job.model.chat(cx, chat).await {
                Err(error) if step == 0 && is_about_tools(&error) => {
                    cx.warn(format!(
                        "Tools were refused, so they were described in the prompt instead: {error}"
                    ));
                    self.is_native = false;
                }
                result => {
                    return result.inspect(|reply| self.warn_if_tools_were_dropped(cx, reply));
                }
            }
        }
        let messages = [
            prompted::with_tools(self.job.prompt.messages(), &self.toolbox)?,
            self.history.clone(),
        ];
        self.job
            .model
            .chat(cx, self.chat(Prompt::new(messages.concat()), step))
            .await
    }

    /// A server whose chat template knows no tools drops them without a word. Only its token count tells.
    fn warn_if_tools_were_dropped(&self, cx: &Ctx, reply: &Completion) {
        // No tool is described in fewer tokens than this.
        let fewest = 20 * self.toolbox.entries().len() as u64;
        if self.trace.is_empty()
            && reply.tool_calls.is_empty()
            && reply
                .spend
                .is_some_and(|spend| spend.prompt_tokens < fewest)
        {
            cx.warn("The provider seems not to have shown the tools to the model. Set `tools = false` for it under [models].");
        }
    }

    /// A turn may be a tool call, so its text is not streamed as a candidate's.
    fn chat(&self, prompt: Arc<Prompt>, step: usize) -> Chat {
        Chat {
            candidate: None,
            ..self.job.chat(prompt, step)
        }
    }

    fn remember(&mut self, mut reply: Completion, results: Vec<String>) -> Result<()> {
        // Servers that parse the history refuse broken arguments in it; the result says what was wrong with them.
        for call in &mut reply.tool_calls {
            if !serde_json::from_str::<Value>(&call.function.arguments)
                .is_ok_and(|value| value.is_object())
            {
                call.function.arguments = "{}".into();
            }
        }
        self.history.push(reply.to_message());
        if reply.tool_calls.is_empty() {
            self.history.push(prompted::results_message(results)?);
        } else {
            let answered = reply.tool_calls.iter().zip(results);
            self.history
                .extend(answered.map(|(call, result)| Message::tool_result(&call.id, result)));
        }
        Ok(())
    }
}

fn is_about_tools(error: &Error) -> bool {
    let detail = error.detail.to_lowercase();
    error.kind == ErrorKind::UpstreamFailed
        && ["tool", "function"]
            .iter()
            .any(|word| detail.contains(word))
}
