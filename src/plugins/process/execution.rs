//! Runs a checked graph, one step at a time.
//!
//! When the budget or the time runs out, whatever a model has already been paid for is returned.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::graph::{Graph, Step, find_function, step_label};
use super::template::{Renderer, Template};
use crate::kernel::{Entry, Registry};
use crate::run::{Ctx, Error, ErrorKind, Event, Result, Shortage, event};
use crate::strategy::Stop;

/// The most that the latest outputs of all steps may take together, as JSON.
const MAX_OUTPUT_BYTES: usize = 32 << 20;

#[derive(Serialize, ToSchema)]
pub struct Output {
    /// The last step's output, unless the graph names another result.
    result: Value,
    /// Each step's latest output, by id; null for an optional step that failed.
    #[schema(value_type = Object)]
    steps: Map<String, Value>,
    /// The ids in the order run.
    path: Vec<String>,
    /// `completed`, `exhausted` at the step limit, `budget` or `deadline`.
    stop: Stop,
    /// Every degradation, in plain words.
    warnings: Vec<String>,
}

pub struct Execution<'a> {
    cx: &'a Ctx,
    registry: &'a Registry,
    renderer: Renderer<'a>,
    outputs: Map<String, Value>,
    output_bytes: BTreeMap<String, usize>,
    path: Vec<String>,
    /// Whether a step that called a model has given an output.
    has_candidate: bool,
}

/// A step's `call` and arguments, with their templates rendered.
struct RenderedCall {
    function: Value,
    arguments: Map<String, Value>,
}

impl<'a> Execution<'a> {
    pub fn new(cx: &'a Ctx, registry: &'a Registry, renderer: Renderer<'a>) -> Self {
        Self {
            cx,
            registry,
            renderer,
            outputs: Map::new(),
            output_bytes: BTreeMap::new(),
            path: Vec::new(),
            has_candidate: false,
        }
    }

    pub async fn run(mut self, graph: &Graph) -> Result<Output> {
        for step in graph.orphans() {
            self.cx.warn(format!(
                "No edge leads to {}, so it never runs: name it in a `next`.",
                step_label(&step.id)
            ));
        }
        let mut next = graph.steps.first();
        while let Some(step) = next
            && self.path.len() < graph.max_steps
        {
            match self.run_step(step).await {
                Ok(index) => next = index.map(|index| &graph.steps[index]),
                Err(error) => {
                    self.end_early(error.at(step_label(&step.id)))?;
                    break;
                }
            }
        }
        if next.is_some() && self.path.len() == graph.max_steps {
            self.cx.warn(format!(
                "The process ended at its limit of {} steps (`max_steps`).",
                graph.max_steps
            ));
        }
        let stop = match self.cx.shortage() {
            Some(Shortage::Budget) => Stop::Budget,
            Some(Shortage::Deadline) => Stop::Deadline,
            None if next.is_some() => Stop::Exhausted,
            None => Stop::Completed,
        };
        let result = self.result(graph, stop).await?;
        Ok(Output {
            result,
            steps: self.outputs,
            path: self.path,
            stop,
            warnings: self.cx.warnings(),
        })
    }

    /// Running out is only a warning once there is a candidate. Any other error is passed on.
    fn end_early(&self, error: Error) -> Result<()> {
        let shortage = match error.kind {
            kind if kind.is_lack_of_funds() && self.has_candidate => Shortage::Budget,
            ErrorKind::DeadlineExceeded if self.has_candidate => Shortage::Deadline,
            _ => return Err(error),
        };
        self.cx.ran_out_of(shortage);
        self.cx.warn(format!("The process ended early, at {error}"));
        Ok(())
    }

    /// Returns the index of the step to run next, if there is one.
    async fn run_step(&mut self, step: &Step) -> Result<Option<usize>> {
        let cx = self.cx;
        let call = cx.within_deadline(self.render_call(step)).await??;
        let function = find_function(self.registry, call.function.as_str().unwrap_or_default())?;
        let calls_before = cx.usage().calls;
        // The event follows the call, so that a first step's bad input is refused before a stream
        // opens.
        let output = match function.call(cx, call.arguments.into()).await {
            Ok(output) => {
                self.has_candidate |= cx.usage().calls > calls_before;
                self.emit_step(step, function, None);
                output
            }
            Err(error) if step.optional => {
                let label = step_label(&step.id);
                cx.warn(format!("The optional {label} failed: {error}"));
                self.emit_step(step, function, Some(&error));
                Value::Null
            }
            Err(error) => return Err(error),
        };
        self.record_output(&step.id, output)?;
        self.follow_edges(step)
            .await
            .map_err(|error| error.at("next: when"))
    }

    async fn render_call(&mut self, step: &Step) -> Result<RenderedCall> {
        let function = self.renderer.render(&step.call).await;
        let function = function.map_err(|error| error.at("call"))?;
        let mut arguments = match &step.args_from {
            Some(args_from) => self.render_object("args_from", args_from).await?,
            None => Map::new(),
        };
        arguments.extend(self.render_object("args", &step.args).await?);
        Ok(RenderedCall {
            function,
            arguments,
        })
    }

    async fn render_object(
        &mut self,
        field: &str,
        template: &Arc<Template>,
    ) -> Result<Map<String, Value>> {
        match self.renderer.render(template).await {
            Ok(Value::Object(object)) => Ok(object),
            Ok(_) => Err(Error::invalid("must give an object").at(field)),
            Err(error) => Err(error.at(field)),
        }
    }

    fn emit_step(&self, step: &Step, function: &Entry, error: Option<&Error>) {
        self.cx.emit(|| {
            Event::Step(event::Step::Process(event::ProcessStep {
                index: self.path.len(),
                id: step.id.clone(),
                call: function.id.to_string(),
                error: error.map(Error::to_string),
            }))
        });
    }

    fn record_output(&mut self, id: &str, output: Value) -> Result<()> {
        let bytes = serde_json::to_vec(&output).map_err(Error::internal)?.len();
        self.output_bytes.insert(id.into(), bytes);
        if self.output_bytes.values().sum::<usize>() > MAX_OUTPUT_BYTES {
            let limit = MAX_OUTPUT_BYTES >> 20;
            return Err(Error::invalid(format!(
                "the steps' outputs are together over the limit of {limit} MiB"
            )));
        }
        self.renderer.set_step_output(id, &output);
        self.outputs.insert(id.into(), output);
        self.path.push(id.into());
        Ok(())
    }

    /// Where the first edge that holds leads.
    async fn follow_edges(&mut self, step: &Step) -> Result<Option<usize>> {
        for edge in &step.next {
            let holds = match &edge.when {
                Some(condition) => self.renderer.is_true(condition).await?,
                None => true,
            };
            if holds {
                return Ok(Some(edge.to));
            }
        }
        Ok(None)
    }

    async fn result(&mut self, graph: &Graph, stop: Stop) -> Result<Value> {
        let Some(template) = &graph.result else {
            return Ok(self.last_output());
        };
        match self.renderer.render(template).await {
            Ok(result) => Ok(result),
            // A bad `result` fails the run only if no paid work would be lost with it.
            Err(error) if stop == Stop::Completed && self.cx.usage().calls == 0 => {
                Err(error.at("result"))
            }
            Err(error) => {
                self.cx.warn(format!(
                    "The result is the last output, since `result` failed: {error}"
                ));
                Ok(self.last_output())
            }
        }
    }

    /// Passes over the optional steps that failed, whose outputs are null.
    fn last_output(&self) -> Value {
        let mut latest_first = self.path.iter().rev().filter_map(|id| self.outputs.get(id));
        let output = latest_first.find(|output| !output.is_null());
        output.cloned().unwrap_or_default()
    }
}
