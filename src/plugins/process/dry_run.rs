//! Finds the faults in a step's arguments that no schema can see, such as a bad regex.
//!
//! The step's literal arguments are given to `router/choose`, which checks them at no cost.

use serde_json::{Map, Value};

use super::definition::{Definition, StepDefinition};
use super::graph::step_label;
use super::template::is_literal;
use crate::kernel::{Entry, Registry};
use crate::llm::LOCAL;
use crate::run::{Ctx, Result};
use crate::strategy::Task;

const CHOOSE: &str = "router/choose";

/// A call of `router/choose` that stands in for one step.
pub struct DryRun {
    step_id: String,
    arguments: Map<String, Value>,
}

impl DryRun {
    pub async fn check(self, cx: &Ctx, registry: &Registry) -> Result<()> {
        let choose = registry.find(CHOOSE)?;
        match choose.call(&cx.detached(), self.arguments.into()).await {
            Ok(_) => Ok(()),
            Err(error) => Err(error.at(step_label(&self.step_id))),
        }
    }
}

/// The first step needs no dry run, since nothing is spent before it. An optional step may fail.
pub fn dry_runs(definition: &Definition, registry: &Registry) -> Result<Vec<DryRun>> {
    let choose = registry.find(CHOOSE)?;
    let mut dry_runs = Vec::new();
    for step in definition.steps.iter().skip(1) {
        let mut arguments = checkable_arguments(step, choose);
        if arguments.is_empty() || step.optional {
            continue;
        }
        arguments.insert("prompt".into(), "?".into());
        // The step's model may not be known yet, and this one is never refused.
        arguments.entry("model").or_insert(LOCAL.into());
        dry_runs.push(DryRun {
            step_id: step.id.clone(),
            arguments,
        });
    }
    Ok(dry_runs)
}

/// The literal arguments that `choose` can check without knowing the rest of the step.
fn checkable_arguments(step: &StepDefinition, choose: &Entry) -> Map<String, Value> {
    let mut arguments = Map::new();
    for (name, value) in &step.args {
        let is_question = name == "prompt" || name == "messages";
        let is_checkable =
            (Task::has_argument(name) && !is_question) || choose.arguments.is_callers_choice(name);
        if is_checkable && is_literal(value) {
            arguments.insert(name.clone(), value.clone());
        }
    }
    arguments
}
