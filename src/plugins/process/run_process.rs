//! The function `process/run`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::compile::compile;
use super::definition::{Definition, StepDefinition};
use super::dry_run::{DryRun, dry_runs};
use super::execution::{Execution, Output};
use super::graph::Graph;
use super::template::Renderer;
use crate::kernel::{Function, Info, Plugin, Registry};
use crate::offload::off_thread;
use crate::run::{Ctx, Error, Result};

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
    "input": {
        "task": "A baker has 12 muffins and bakes 8 more. How many muffins does she have now?"
    }
}"#;

pub struct RunProcess {
    registry: Arc<Registry>,
    named: BTreeMap<String, Definition>,
}

#[derive(Deserialize, ToSchema)]
pub struct Input {
    /// A process from the server's config file, or `solve_and_learn`, whose input is that of
    /// `router/solve`.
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

impl Function for RunProcess {
    const INFO: Info = Info {
        writes: true,
        ..Info::new(
            PLUGIN,
            "run",
            "Runs a graph of steps, given here or by name. Each step calls a function with \
             arguments made from the input and from earlier steps, then follows the first edge \
             that holds.",
            EXAMPLE,
        )
    };
    type Input = Input;
    type Output = Output;

    async fn call(&self, cx: &Ctx, request: Input) -> Result<Output> {
        let mut definition = self.definition(request.process, request.steps)?;
        definition.result = request.result.or(definition.result);
        definition.max_steps = request.max_steps.or(definition.max_steps);

        let registry = self.registry.clone();
        let preparing = off_thread(move || prepare(&definition, request.input, &registry));
        let on_time = cx.within_deadline(preparing).await?;
        let prepared = on_time??;
        for dry_run in prepared.dry_runs {
            dry_run.check(cx, &self.registry).await?;
        }

        let renderer = Renderer::new(cx, prepared.input);
        let execution = Execution::new(cx, &self.registry, renderer);
        execution.run(&prepared.graph).await
    }
}

impl RunProcess {
    /// Steps can call the functions in `registry`. Fails if a named process has a fault.
    pub fn new(registry: Registry, mut named: BTreeMap<String, Definition>) -> Result<Self> {
        if named.contains_key(BUILT_IN) {
            return Err(Error::invalid(format!(
                "processes.{BUILT_IN}: that process is built in: choose another name"
            )));
        }
        let built_in =
            toml::from_str(include_str!("solve_and_learn.toml")).map_err(Error::internal)?;
        named.insert(BUILT_IN.into(), built_in);
        for (name, definition) in &named {
            compile(definition, &registry)
                .map_err(|error| error.at(format_args!("processes.{name}")))?;
        }
        Ok(Self {
            registry: Arc::new(registry),
            named,
        })
    }

    /// The process that a request names or spells out.
    fn definition(
        &self,
        name: Option<String>,
        steps: Option<Vec<StepDefinition>>,
    ) -> Result<Definition> {
        match (name, steps) {
            (None, Some(steps)) => Ok(Definition {
                steps,
                result: None,
                max_steps: None,
            }),
            (Some(name), None) => self.named.get(&name).cloned().ok_or_else(|| {
                Error::not_configured("process", &name, self.named.keys()).at("process")
            }),
            _ => Err(Error::invalid(
                "give either `process` (a name) or `steps` (a graph)",
            )),
        }
    }
}

/// A process that has passed every check but its dry runs.
struct Prepared {
    graph: Graph,
    input: Map<String, Value>,
    dry_runs: Vec<DryRun>,
}

fn prepare(
    definition: &Definition,
    input: Map<String, Value>,
    registry: &Registry,
) -> Result<Prepared> {
    let graph = compile(definition, registry)?;
    graph.check_input(&input)?;
    Ok(Prepared {
        graph,
        input,
        dry_runs: dry_runs(definition, registry)?,
    })
}
