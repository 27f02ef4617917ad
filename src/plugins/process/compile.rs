//! Turns a definition into a graph. Every fault that can be found without a call is refused here.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::definition::{Definition, EdgeDefinition, StepDefinition};
use super::graph::{Edge, Graph, Step, find_function, step_label};
use super::names::check_known;
use super::template::{Reference, Template, has_tags, is_literal};
use crate::kernel::{Entry, Registry};
use crate::run::{Error, Result};

const MAX_DECLARED_STEPS: usize = 64;
const MAX_BYTES: usize = 1 << 20;
const DEFAULT_STEP_LIMIT: usize = 64;
const MAX_STEP_LIMIT: usize = 1000;

pub fn compile(definition: &Definition, registry: &Registry) -> Result<Graph> {
    check_size(definition)?;
    let max_steps = definition.max_steps.unwrap_or(DEFAULT_STEP_LIMIT);
    if !(1..=MAX_STEP_LIMIT).contains(&max_steps) {
        return Err(Error::invalid(format!(
            "max_steps: must be from 1 to {MAX_STEP_LIMIT}, not {max_steps}"
        )));
    }

    let compiler = Compiler {
        steps: &definition.steps,
        registry,
    };
    let mut steps = Vec::new();
    for (index, step) in definition.steps.iter().enumerate() {
        let compiled = compiler.step(index, step);
        steps.push(compiled.map_err(|error| error.at(step_label(&step.id)))?);
    }
    let result = match &definition.result {
        Some(text) => Some(compiler.result(text).map_err(|error| error.at("result"))?),
        None => None,
    };
    Ok(Graph {
        steps,
        result,
        max_steps,
    })
}

fn check_size(definition: &Definition) -> Result<()> {
    let json = serde_json::to_vec(definition).map_err(Error::internal)?;
    if !(1..=MAX_DECLARED_STEPS).contains(&definition.steps.len()) || json.len() > MAX_BYTES {
        return Err(Error::invalid(format!(
            "steps: a graph has 1 to {MAX_DECLARED_STEPS} steps in at most {} MiB; long text goes \
             in `input`",
            MAX_BYTES >> 20
        )));
    }
    Ok(())
}

struct Compiler<'a> {
    steps: &'a [StepDefinition],
    registry: &'a Registry,
}

impl Compiler<'_> {
    fn step(&self, index: usize, step: &StepDefinition) -> Result<Step> {
        if self.index_of(&step.id)? != index {
            return Err(Error::invalid("two steps have this id: rename one"));
        }
        if !has_tags(&step.call) {
            let function = find_function(self.registry, &step.call)?;
            check_arguments(step, function).map_err(|error| error.at("args"))?;
        }
        let call = self
            .template(json!(step.call))
            .map_err(|error| error.at("call"))?;
        let args = self
            .template(json!(step.args))
            .map_err(|error| error.at("args"))?;
        let args_from = self
            .expression(step.args_from.as_deref())
            .map_err(|error| error.at("args_from"))?;
        let mut next = Vec::new();
        for edge in &step.next {
            next.push(self.edge(edge).map_err(|error| error.at("next"))?);
        }
        Ok(Step {
            id: step.id.clone(),
            call,
            args,
            args_from,
            optional: step.optional,
            next,
        })
    }

    fn edge(&self, edge: &EdgeDefinition) -> Result<Edge> {
        let to = self.index_of(&edge.to).map_err(|error| error.at("to"))?;
        let when = self
            .expression(edge.when.as_deref())
            .map_err(|error| error.at("when"))?;
        Ok(Edge { when, to })
    }

    /// `text` is a template, or the id of the step whose output is the result.
    fn result(&self, text: &str) -> Result<Arc<Template>> {
        if has_tags(text) {
            return self.template(json!(text));
        }
        self.index_of(text)?;
        let quoted_id = json!(text);
        self.template(format!("{{{{ steps[{quoted_id}] }}}}").into())
    }

    fn template(&self, value: Value) -> Result<Arc<Template>> {
        let template = Template::new(&value, &|reference| self.check_reference(reference))?;
        Ok(Arc::new(template))
    }

    fn expression(&self, text: Option<&str>) -> Result<Option<Arc<Template>>> {
        let Some(text) = text else {
            return Ok(None);
        };
        let template = Template::expression(text, &|reference| self.check_reference(reference))?;
        Ok(Some(Arc::new(template)))
    }

    /// The index of the first step with this id.
    fn index_of(&self, id: &str) -> Result<usize> {
        let ids = self.steps.iter().map(|step| step.id.as_str());
        check_known("step", id, ids.clone())?;
        Ok(ids.take_while(|other| *other != id).count())
    }

    /// `steps.ID.FIELD` must name a step, and a field of its function's output.
    fn check_reference(&self, reference: &Reference) -> Result<()> {
        let Some(id) = reference.field_of("steps") else {
            return Ok(());
        };
        let step = &self.steps[self.index_of(id)?];
        // A function that is named by a template is not known until the step runs.
        if let Ok(function) = self.registry.find(&step.call)
            && let Some(field) = reference.names.get(2)
            && let Some(outputs) = function.output_schema["properties"].as_object()
        {
            check_known("output", field, outputs.keys().map(String::as_str))
                .map_err(|error| error.at(&function.id))?;
        }
        Ok(())
    }
}

/// Checks the name of every argument, and every literal value, against the function's schema.
fn check_arguments(step: &StepDefinition, function: &Entry) -> Result<()> {
    let mut arguments = Map::new();
    for (name, value) in &step.args {
        arguments.insert(resolve_alias(function, name).into(), literal_part(value));
    }
    // `args_from` may give any argument.
    let may_give_any = step.args_from.is_some();
    let may_give_question =
        may_give_any || arguments.contains_key("prompt") || arguments.contains_key("messages");

    // The function's example stands in for a required value that is known only when the step runs.
    for name in required_arguments(function) {
        let may_be_given = may_give_any || arguments.contains_key(name);
        if may_be_given && arguments.get(name).is_none_or(Value::is_null) {
            arguments.insert(name.into(), function.example[name].clone());
        }
    }
    function.arguments.check(&mut arguments.into())?;

    let gives_both = gives(step, "prompt") && gives(step, "messages");
    if function.arguments.takes("messages") && (gives_both || !may_give_question) {
        return Err(Error::invalid("give `prompt` or `messages`, and only one"));
    }
    Ok(())
}

fn gives(step: &StepDefinition, name: &str) -> bool {
    step.args.get(name).is_some_and(|value| !value.is_null())
}

fn resolve_alias<'a>(function: &Entry, name: &'a str) -> &'a str {
    for (alias, full_name) in function.info.argument_aliases {
        if *alias == name {
            return full_name;
        }
    }
    name
}

fn required_arguments(function: &Entry) -> impl Iterator<Item = &str> {
    let required = function.arguments.schema()["required"].as_array();
    required.into_iter().flatten().filter_map(Value::as_str)
}

/// What is known of `value` before it is rendered, or null if nothing is. The schema reads null as
/// "not given", and still refuses it under an unknown name.
fn literal_part(value: &Value) -> Value {
    if is_literal(value) {
        return value.clone();
    }
    match value {
        Value::Array(items) if items.iter().any(is_literal) => {
            let literals = items.iter().filter(|item| is_literal(item));
            literals.cloned().collect()
        }
        _ => Value::Null,
    }
}
