//! A process as it is written, and as it is once checked. Whatever can be known without a call is refused here.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::dialect::{Rewritten, has_tags, known};
use super::template::{Template, is_literal};
use crate::kernel::{Entry, Registry};
use crate::llm::LOCAL;
use crate::run::{Error, Result, excerpt};
use crate::strategy::Task;

const MAX_DECLARED_STEPS: usize = 64;
const MAX_BYTES: usize = 1 << 20;
const DEFAULT_STEP_LIMIT: usize = 64;
const MAX_STEP_LIMIT: usize = 1000;

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    pub(super) steps: Vec<StepDefinition>,
    pub(super) result: Option<String>,
    pub(super) max_steps: Option<usize>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StepDefinition {
    /// The name under which edges and templates know this step.
    #[schema(min_length = 1, max_length = 64)]
    id: String,
    /// The function, as `plugin/function`, or a template that gives one.
    call: String,
    /// Its arguments. A string that is exactly `{{ expression }}` gives that value; any other is a template.
    #[serde(default)]
    #[schema(value_type = Object)]
    args: Map<String, Value>,
    /// An expression that gives an object of arguments. Those in `args` win over them.
    args_from: Option<String>,
    /// Whether a failure of the function is only a warning, and the step's output null.
    #[serde(default)]
    optional: bool,
    /// The first edge that holds is taken. With none, the process ends.
    #[serde(default)]
    next: Vec<EdgeDefinition>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EdgeDefinition {
    /// An expression over `input` and `steps`. Without one the edge always holds.
    when: Option<String>,
    /// The id of the step to run next.
    to: String,
}

pub struct Graph {
    /// Never empty.
    pub steps: Vec<Step>,
    pub result: Option<Arc<Template>>,
    pub max_steps: usize,
}

pub struct Step {
    pub id: String,
    pub call: Arc<Template>,
    pub args: Arc<Template>,
    pub args_from: Option<Arc<Template>>,
    pub optional: bool,
    pub next: Vec<Edge>,
}

pub struct Edge {
    pub when: Option<Arc<Template>>,
    /// An index into the graph's steps.
    pub to: usize,
}

impl Definition {
    /// For each step that has any, the literal arguments whose faults no schema can see, as a request to
    /// `router/choose`, which finds them at no cost.
    pub fn rehearsals(&self, choose: &Entry) -> Vec<(String, Value)> {
        let rehearsal = |step: &StepDefinition| {
            let is_rehearsed = |(name, value): &(&String, &Value)| {
                is_rehearsable(choose, name) && is_literal(value)
            };
            let mut arguments: Map<String, Value> = step
                .args
                .iter()
                .filter(is_rehearsed)
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect();
            if arguments.is_empty() || step.optional {
                return None;
            }
            arguments.insert("prompt".into(), "?".into());
            // The step's model may not be known yet, and this one is never refused.
            arguments.entry("model").or_insert(LOCAL.into());
            Some((place(&step.id), arguments.into()))
        };
        self.steps.iter().skip(1).filter_map(rehearsal).collect()
    }
}

impl Graph {
    pub fn new(definition: &Definition, registry: &Registry) -> Result<Self> {
        let Definition {
            steps,
            result,
            max_steps,
        } = definition;
        let bytes = serde_json::to_vec(definition)
            .map_err(Error::internal)?
            .len();
        if !(1..=MAX_DECLARED_STEPS).contains(&steps.len()) || bytes > MAX_BYTES {
            return Err(Error::invalid(format!(
                "steps: a graph has 1 to {MAX_DECLARED_STEPS} steps in at most {} MiB; long text goes in `input`",
                MAX_BYTES >> 20
            )));
        }
        let max_steps = max_steps.unwrap_or(DEFAULT_STEP_LIMIT);
        if !(1..=MAX_STEP_LIMIT).contains(&max_steps) {
            return Err(Error::invalid(format!(
                "max_steps: must be from 1 to {MAX_STEP_LIMIT}, not {max_steps}"
            )));
        }
        let checker = Checker { steps, registry };
        let step = |(index, step): (usize, &StepDefinition)| {
            checker
                .step(index, step)
                .map_err(|error| error.at(place(&step.id)))
        };
        let steps = steps.iter().enumerate().map(step).collect::<Result<_>>()?;
        let result = result
            .as_ref()
            .map(|result| checker.result(result).map_err(|error| error.at("result")));
        Ok(Self {
            steps,
            result: result.transpose()?,
            max_steps,
        })
    }

    /// Fails on a name that `input` lacks and that the graph is sure to read.
    pub fn check_input(&self, input: &Map<String, Value>) -> Result<()> {
        let always_next = |step: &&Step| {
            step.next
                .first()
                .filter(|edge| edge.when.is_none())
                .map(|edge| &self.steps[edge.to])
        };
        for step in std::iter::successors(self.steps.first(), always_next).take(self.steps.len()) {
            let first_condition = step.next.first().and_then(|edge| edge.when.as_ref());
            let mut templates = [&step.call, &step.args]
                .into_iter()
                .chain(&step.args_from)
                .chain(first_condition);
            templates
                .try_for_each(|template| template.check_input(input))
                .map_err(|error| error.at(place(&step.id)))?;
        }
        self.result
            .iter()
            .try_for_each(|result| result.check_input(input))
            .map_err(|error| error.at("result"))
    }

    /// The steps, other than the first, that no edge leads to.
    pub fn orphans(&self) -> impl Iterator<Item = &Step> {
        let is_reached = |index| {
            self.steps
                .iter()
                .flat_map(|step| &step.next)
                .any(|edge| edge.to == index)
        };
        self.steps
            .iter()
            .enumerate()
            .skip(1)
            .filter(move |(index, _)| !is_reached(*index))
            .map(|(_, step)| step)
    }
}

/// Whether `choose` can check this argument without knowing the rest of the step.
fn is_rehearsable(choose: &Entry, name: &str) -> bool {
    let is_the_question = name == "prompt" || name == "messages";
    (Task::has_argument(name) && !is_the_question) || choose.arguments.is_callers_choice(name)
}

/// How an error names a step.
pub fn place(id: &str) -> String {
    format!("step `{}`", excerpt(id, 64))
}

/// An unknown function is a fault in the graph, where the registry would call it a missing page.
pub fn function<'a>(registry: &'a Registry, name: &str) -> Result<&'a Arc<Entry>> {
    registry
        .find(name)
        .map_err(|error| Error::invalid(error.detail).at("call"))
}

struct Checker<'a> {
    steps: &'a [StepDefinition],
    registry: &'a Registry,
}

impl Checker<'_> {
    fn step(&self, index: usize, step: &StepDefinition) -> Result<Step> {
        if self.index_of(&step.id)? != index {
            return Err(Error::invalid("two steps have this id: rename one"));
        }
        if !has_tags(&step.call) {
            check_arguments(step, function(self.registry, &step.call)?)
                .map_err(|error| error.at("args"))?;
        }
        let edge = |edge: &EdgeDefinition| {
            let to = self.index_of(&edge.to).map_err(|error| error.at("to"))?;
            Ok(Edge {
                when: self.expression("when", &edge.when)?,
                to,
            })
        };
        Ok(Step {
            id: step.id.clone(),
            call: self
                .template(json!(step.call))
                .map_err(|error| error.at("call"))?,
            args: self
                .template(json!(step.args))
                .map_err(|error| error.at("args"))?,
            args_from: self.expression("args_from", &step.args_from)?,
            optional: step.optional,
            next: step
                .next
                .iter()
                .map(edge)
                .collect::<Result<_>>()
                .map_err(|error| error.at("next"))?,
        })
    }

    fn result(&self, result: &str) -> Result<Arc<Template>> {
        if has_tags(result) {
            return self.template(json!(result));
        }
        self.index_of(result)?;
        self.template(format!("{{{{ steps[{}] }}}}", json!(result)).into())
    }

    fn template(&self, value: Value) -> Result<Arc<Template>> {
        Template::new(&value, &|text| self.check_references(text)).map(Arc::new)
    }

    fn expression(&self, field: &str, text: &Option<String>) -> Result<Option<Arc<Template>>> {
        let compile =
            |text| Template::expression(text, &|text| self.check_references(text)).map(Arc::new);
        text.as_deref()
            .map(compile)
            .transpose()
            .map_err(|error| error.at(field))
    }

    fn index_of(&self, id: &str) -> Result<usize> {
        let ids = || self.steps.iter().map(|step| step.id.as_str());
        known("step", id, ids()).map(|()| ids().take_while(|other| *other != id).count())
    }

    /// `steps.ID.FIELD` must name a step, and a field of its function's output.
    fn check_references(&self, text: &Rewritten) -> Result<()> {
        for path in &text.paths {
            if let [root, id, fields @ ..] = path.as_slice()
                && root == "steps"
                && let Ok(entry) = self.registry.find(&self.steps[self.index_of(id)?].call)
                && let (Some(field), Some(outputs)) = (
                    fields.first(),
                    entry.output_schema["properties"].as_object(),
                )
            {
                known("output", field, outputs.keys().map(String::as_str))
                    .map_err(|error| error.at(&entry.id))?;
            }
        }
        Ok(())
    }
}

/// Checks every name and every literal value. The function's example stands in for what is required and comes later.
fn check_arguments(step: &StepDefinition, entry: &Entry) -> Result<()> {
    let mut literal = Map::new();
    let mut given = Vec::new();
    for (name, value) in &step.args {
        let alias = entry
            .info
            .argument_aliases
            .iter()
            .find(|(alias, _)| alias == name);
        let name = alias.map_or(name.as_str(), |(_, name)| name);
        given.push(name);
        // Null is "not given" under a known name, and refused under any other.
        let known_part = match value {
            _ if is_literal(value) => value.clone(),
            Value::Array(items) if items.iter().any(is_literal) => items
                .iter()
                .filter(|item| is_literal(item))
                .cloned()
                .collect(),
            _ => Value::Null,
        };
        literal.insert(name.into(), known_part);
    }
    let may_be_given = |name: &str| step.args_from.is_some() || given.contains(&name);
    for name in entry.arguments.schema()["required"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
    {
        if may_be_given(name) && literal.get(name).is_none_or(Value::is_null) {
            literal.insert(name.into(), entry.example[name].clone());
        }
    }
    let has_both = ["prompt", "messages"]
        .iter()
        .all(|name| step.args.get(*name).is_some_and(|value| !value.is_null()));
    entry.arguments.check(&mut literal.into())?;
    if entry.arguments.takes("messages")
        && (has_both || !(may_be_given("prompt") || may_be_given("messages")))
    {
        return Err(Error::invalid("give `prompt` or `messages`, and only one"));
    }
    Ok(())
}
