//! Runs a declared graph of functions inside one budget and one event stream.
//!
//! A graph is checked whole before its first step, and its templates never run on an async thread.

mod dialect;
mod engine;
mod graph;
mod scope;
mod template;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

pub use self::graph::Definition;
use self::graph::{Graph, StepDefinition};
use self::scope::Workers;
use self::walk::Walk;
use crate::kernel::{Function, Info, Plugin, Registry};
use crate::run::{Ctx, Error, Result};
use crate::strategy::Stop;

const PLUGIN: Plugin = Plugin {
    name: "process",
    description: "Runs a declared graph of functions.",
};
const BUILT_IN: &str = "solve_and_learn";
const EXAMPLE: &str = r#"{
    "steps": [
        {"id": "first", "call": "bon/best_of_n", "args": {"prompt": "{{ input.task }}"},
         "next": [{"when": "steps.first.agreement < 0.6", "to": "second"}]},
        {"id": "second", "call": "reflexion/refine", "args": {"prompt": "{{ input.task }}", "k": 2}}
    ],
    "input": {"task": "A baker has 12 muffins and bakes 8 more. How many muffins does she have now?"}
}"#;

pub struct Run {
    registry: Arc<Registry>,
    named: BTreeMap<String, Definition>,
    workers: Workers,
}

#[derive(Deserialize, ToSchema)]
pub struct Input {
    /// A process from the server's config file, or `solve_and_learn`, whose input is that of `router/solve`.
    process: Option<String>,
    /// A graph, in place of `process`. It starts at the first step.
    #[schema(min_items = 1, max_items = 64)]
    steps: Option<Vec<StepDefinition>>,
    /// What templates read as `input`.
    #[serde(default)]
    #[schema(value_type = Object)]
    input: Map<String, Value>,
    /// A step's id, or a template. By default the result is the last step's output.
    result: Option<String>,
    /// The most steps to run, counting each turn of a loop.
    #[schema(default = 64, minimum = 1, maximum = 1000)]
    max_steps: Option<usize>,
}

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

impl Run {
    /// Steps can call the functions in `registry`. Fails on a named process that is at fault.
    pub fn new(registry: Registry, mut named: BTreeMap<String, Definition>) -> Result<Self> {
        let built_in =
            toml::from_str(include_str!("solve_and_learn.toml")).map_err(Error::internal)?;
        if named.insert(BUILT_IN.into(), built_in).is_some() {
            return Err(Error::invalid(format!(
                "processes.{BUILT_IN}: that process is built in: choose another name"
            )));
        }
        for (name, definition) in &named {
            Graph::new(definition, &registry)
                .map_err(|error| error.at(format_args!("processes.{name}")))?;
        }
        Ok(Self {
            registry: Arc::new(registry),
            named,
            workers: Workers::new(),
        })
    }
}

impl Function for Run {
    const INFO: Info = Info {
        writes: true,
        ..Info::new(
            PLUGIN,
            "run",
            "Runs a graph of steps, given here or by name. Each step calls a function with arguments made from the \
             input and from earlier steps, then follows the first edge that holds.",
            EXAMPLE,
        )
    };
    type Input = Input;
    type Output = Output;

    async fn call(
        &self,
        cx: &Ctx,
        Input {
            process,
            steps,
            input,
            result,
            max_steps,
        }: Input,
    ) -> Result<Output> {
        let mut definition = match (process, steps) {
            (None, Some(steps)) => Definition {
                steps,
                result: None,
                max_steps: None,
            },
            (Some(name), None) => (self.named.get(&name).cloned()).ok_or_else(|| {
                Error::not_configured("process", &name, self.named.keys()).at("process")
            })?,
            _ => {
                return Err(Error::invalid(
                    "give either `process` (a name) or `steps` (a graph)",
                ));
            }
        };
        definition.result = result.or(definition.result);
        definition.max_steps = max_steps.or(definition.max_steps);

        let registry = self.registry.clone();
        let checked = self.workers.run(move || {
            let graph = Graph::new(&definition, &registry)?;
            graph.check_input(&input)?;
            Ok((
                graph,
                input,
                definition.rehearsals(registry.find("router/choose")?),
            ))
        });
        let (graph, input, rehearsals) = cx.within_deadline(checked).await??;
        for (place, arguments) in rehearsals {
            self.registry
                .find("router/choose")?
                .call(&cx.detached(), arguments)
                .await
                .map_err(|error| error.at(place))?;
        }
        Walk::new(cx, &self.registry, &self.workers, input)
            .follow(&graph)
            .await
    }
}
