//! Follows a checked graph, one step at a time. Running out keeps whatever a model has already been paid for.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::Output;
use super::graph::{Graph, Step, function, place};
use super::scope::{Scope, Workers};
use crate::kernel::Registry;
use crate::run::{Ctx, Error, ErrorKind, Event, Result, Shortage, event};
use crate::strategy::Stop;

/// For the latest outputs of all steps together, as JSON.
const MAX_KEPT_BYTES: usize = 32 << 20;

pub struct Walk<'a> {
    cx: &'a Ctx,
    registry: &'a Registry,
    scope: Scope<'a>,
    outputs: Map<String, Value>,
    output_bytes: BTreeMap<String, usize>,
    path: Vec<String>,
    /// Whether a step that called a model has given an output.
    has_candidate: bool,
}

impl<'a> Walk<'a> {
    pub fn new(
        cx: &'a Ctx,
        registry: &'a Registry,
        workers: &'a Workers,
        input: Map<String, Value>,
    ) -> Self {
        let scope = Scope::new(cx, workers, input);
        let (outputs, output_bytes, path) = Default::default();
        Self {
            cx,
            registry,
            scope,
            outputs,
            output_bytes,
            path,
            has_candidate: false,
        }
    }

    pub async fn follow(mut self, graph: &Graph) -> Result<Output> {
        for step in graph.orphans() {
            self.cx.warn(format!(
                "No edge leads to {}, so it never runs: name it in a `next`.",
                place(&step.id)
            ));
        }
        let mut next = graph.steps.first();
        while let Some(step) = next.filter(|_| self.path.len() < graph.max_steps) {
            match self
                .take(step)
                .await
                .map_err(|error| error.at(place(&step.id)))
            {
                Ok(index) => next = index.map(|index| &graph.steps[index]),
                Err(error) => {
                    self.cx.ran_out_of(match error.kind {
                        ErrorKind::BudgetExhausted if self.has_candidate => Shortage::Budget,
                        ErrorKind::DeadlineExceeded if self.has_candidate => Shortage::Deadline,
                        _ => return Err(error),
                    });
                    self.cx.warn(format!("The process ended early, at {error}"));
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
        let stop = match (self.cx.shortage(), next) {
            (Some(Shortage::Budget), _) => Stop::Budget,
            (Some(Shortage::Deadline), _) => Stop::Deadline,
            (None, Some(_)) => Stop::Exhausted,
            (None, None) => Stop::Completed,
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

    /// Runs `step`, and gives the index of the one after it.
    async fn take(&mut self, step: &Step) -> Result<Option<usize>> {
        let (cx, registry) = (self.cx, self.registry);
        let (name, arguments) = cx.within_deadline(self.call_of(step)).await??;
        let entry = function(registry, name.as_str().unwrap_or_default())?;
        let calls_before = cx.usage().calls;
        let event = |index: usize, failure: Option<&Error>| {
            cx.emit(|| {
                Event::Step(event::Step::Process(event::ProcessStep {
                    index,
                    id: step.id.clone(),
                    call: entry.id.to_string(),
                    error: failure.map(Error::to_string),
                }))
            });
        };
        // The event follows the call, so that a first step's bad input is refused before a stream opens.
        let output = match entry.call(cx, arguments.into()).await {
            Ok(output) => {
                self.has_candidate |= cx.usage().calls > calls_before;
                event(self.path.len(), None);
                output
            }
            Err(error) if step.optional => {
                cx.warn(format!("The optional {} failed: {error}", place(&step.id)));
                event(self.path.len(), Some(&error));
                Value::Null
            }
            Err(error) => return Err(error),
        };
        self.keep(&step.id, output)?;

        for edge in &step.next {
            let Some(when) = &edge.when else {
                return Ok(Some(edge.to));
            };
            let value = self
                .scope
                .render(when)
                .await
                .map_err(|error| error.at("next: when"))?;
            if minijinja::Value::from(minijinja::value::Serde(value)).is_true() {
                return Ok(Some(edge.to));
            }
        }
        Ok(None)
    }

    /// The function's name and its arguments.
    async fn call_of(&mut self, step: &Step) -> Result<(Value, Map<String, Value>)> {
        let name = self
            .scope
            .render(&step.call)
            .await
            .map_err(|error| error.at("call"))?;
        let mut arguments = Map::new();
        for (field, template) in [
            ("args_from", step.args_from.as_ref()),
            ("args", Some(&step.args)),
        ] {
            let Some(template) = template else { continue };
            match self
                .scope
                .render(template)
                .await
                .map_err(|error| error.at(field))?
            {
                Value::Object(fields) => arguments.extend(fields),
                _ => return Err(Error::invalid("must give an object").at(field)),
            }
        }
        Ok((name, arguments))
    }

    fn keep(&mut self, id: &str, output: Value) -> Result<()> {
        self.output_bytes.insert(
            id.into(),
            serde_json::to_vec(&output).map_err(Error::internal)?.len(),
        );
        if self.output_bytes.values().sum::<usize>() > MAX_KEPT_BYTES {
            let limit = MAX_KEPT_BYTES >> 20;
            return Err(Error::invalid(format!(
                "the steps' outputs are together over the limit of {limit} MiB"
            )));
        }
        self.scope.set_step(id, &output);
        self.outputs.insert(id.into(), output);
        self.path.push(id.into());
        Ok(())
    }

    async fn result(&mut self, graph: &Graph, stop: Stop) -> Result<Value> {
        if let Some(template) = &graph.result {
            match self.scope.render(template).await {
                Ok(result) => return Ok(result),
                // What has been paid for is not thrown away.
                Err(error) if stop == Stop::Completed && self.cx.usage().calls == 0 => {
                    return Err(error.at("result"));
                }
                Err(error) => self.cx.warn(format!(
                    "The result is the last output, since `result` failed: {error}"
                )),
            }
        }
        let mut latest = self.path.iter().rev().filter_map(|id| self.outputs.get(id));
        Ok(latest
            .find(|output| !output.is_null())
            .cloned()
            .unwrap_or_default())
    }
}
