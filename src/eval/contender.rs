//! A strategy, a profile or a process with its arguments, checked and ready to be put questions.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::options::Options;
use super::question::Question;
use super::reading::Readers;
use super::spec::{PROCESS, PROFILE, StrategySpec};
use crate::answer::Kind;
use crate::app::App;
use crate::ballot::BallotReader;
use crate::config::profile_table;
use crate::plugins::{AUTO, Plan};
use crate::run::{Result, excerpt};
use crate::strategy::{SampleRequest, Task};

/// Keeps the questions' seeds under one `--seed` far from those under the next.
const SEED_STRIDE: i64 = 1_000_003;

pub struct Contender {
    /// As it was typed.
    pub name: String,
    pub spec: StrategySpec,
    /// Contenders share a model's samples when this is the same. It is empty for those that draw as
    /// the command line says.
    pub sampling_key: Arc<str>,
    /// The spec as the router reads it, with any profile applied. None for a process.
    pub plan: Option<Plan>,
    /// The command line's arguments, under the spec's own.
    common_arguments: Map<String, Value>,
    labels: Option<Vec<String>>,
    readers: Readers,
}

impl Contender {
    /// `has_verifiers` says whether the questions do, which decides what the router chooses.
    pub fn parse(app: &App, text: &str, options: &Options, has_verifiers: bool) -> Result<Self> {
        let spec = StrategySpec::parse(&app.registry, text);
        let contender = spec.and_then(|spec| Self::new(app, text, spec, options, has_verifiers));
        contender.map_err(|error| error.at(format!("strategy `{}`", excerpt(text, 80))))
    }

    /// One call to `model`. Asking for log-probabilities does not change what it writes.
    pub fn single(app: &App, model: &str, options: &Options, wants_logprobs: bool) -> Result<Self> {
        let spec = StrategySpec::single(&app.registry, model)?;
        let mut contender = Self::new(app, model, spec, options, false)?;
        if wants_logprobs {
            let arguments = &mut contender.common_arguments;
            arguments.insert("extra_body".into(), json!({"logprobs": true}));
        }
        Ok(contender)
    }

    fn new(
        app: &App,
        name: &str,
        spec: StrategySpec,
        options: &Options,
        has_verifiers: bool,
    ) -> Result<Self> {
        let mut common_arguments = options.common_arguments();
        if spec.arguments.contains_key("models") {
            common_arguments.shift_remove("model");
        }
        let (plan, sampling_key);
        if spec.strategy == PROCESS {
            let mut arguments = spec.arguments.clone().into();
            spec.function.arguments.check(&mut arguments)?;
            // Its steps may sample in any way.
            (plan, sampling_key) = (None, arguments.to_string());
        } else {
            let made = make_plan(app, &spec, common_arguments.clone(), has_verifiers)?;
            sampling_key = own_sampling(&made, options);
            plan = Some(made);
        }
        let task = plan.as_ref().map(|plan| &plan.task);
        Ok(Self {
            name: name.trim().into(),
            sampling_key: sampling_key.into(),
            labels: task
                .map_or(&options.reading.labels, |it| &it.reading.labels)
                .clone(),
            readers: match task {
                Some(task) => readers_for(task, &spec)?,
                None => options.reading.readers()?,
            },
            plan,
            common_arguments,
            spec,
        })
    }

    /// Its function's input, which is all that it learns of a question. `seed_offset` keeps the seeds
    /// of different runs apart.
    pub fn input(&self, question: &Question, seed_offset: i64) -> Value {
        let mut task = self.common_arguments.clone();
        let prompt = &question.prompt;
        task.insert(prompt.argument_name().into(), json!(prompt));
        // Left out, `auto` gives way to a profile's kind.
        if question.kind != Kind::Auto {
            task.insert("answer_kind".into(), json!(question.kind));
        }
        if !question.shown_verifiers.is_empty() && !self.is_one_call() {
            task.insert("verifiers".into(), json!(question.shown_verifiers));
        }
        let mut own = self.spec.arguments.clone();
        if self.plan.is_some() {
            task.append(&mut own);
        }
        if let Some(seed) = task.get("seed").and_then(Value::as_i64) {
            let own_seed = seed.wrapping_mul(SEED_STRIDE).wrapping_add(seed_offset);
            task.insert("seed".into(), json!(own_seed));
        }
        if self.plan.is_some() {
            return task.into();
        }
        if let Some(Value::Object(further)) = own.shift_remove("input") {
            task.extend(further);
        }
        own.insert("input".into(), task.into());
        own.into()
    }

    /// Whether this is `single` with no arguments: the baseline.
    pub fn is_plain(&self) -> bool {
        self.is_one_call() && self.spec.arguments.len() == 1
    }

    pub fn is_one_call(&self) -> bool {
        self.spec.is_single
    }

    /// Whether the strategy that runs takes this argument.
    pub fn takes(&self, argument: &str) -> bool {
        let function = self.plan.as_ref().map(|plan| &plan.strategy.kind.function);
        function.is_some_and(|function| function.arguments.takes(argument))
    }

    /// The models that it may call, as far as its arguments tell. None stands for the default one.
    pub fn models(&self) -> Vec<Option<&str>> {
        let Some(plan) = &self.plan else {
            return Vec::new();
        };
        let named = plan.models().into_iter().map(|(_, model)| Some(model));
        let mut models: Vec<_> = named.collect();
        let counts = plan.strategy.samples_for_replay().unwrap_or_default();
        let names_its_own = !counts.is_empty() && !counts.contains_key(&None);
        if plan.task.request.model.is_none() && !names_its_own {
            models.push(None);
        }
        models
    }

    /// Reads replies as the strategy itself does, on a question of this kind.
    pub fn reader(&self, kind: Kind) -> &BallotReader {
        self.readers.of(kind)
    }

    pub fn labels(&self) -> Option<&[String]> {
        self.labels.as_deref()
    }

    /// A table for the settings file that makes `router/solve` do the same, on top of the `common`
    /// arguments. None for a process, and for a contender that is a profile already.
    pub fn profile(&self, common: &Map<String, Value>) -> Option<String> {
        if self.plan.is_none() || self.spec.arguments.contains_key(PROFILE) {
            return None;
        }
        let mut profile = Map::new();
        profile.insert("strategy".into(), self.spec.strategy.into());
        profile.extend(common.clone());
        if !self.common_arguments.contains_key("model") && !self.models().contains(&None) {
            profile.shift_remove("model");
        }
        profile.extend(self.spec.arguments.clone());
        Some(profile_table("recommended", &profile))
    }
}

/// The spec's own arguments override the `common` ones.
fn make_plan(
    app: &App,
    spec: &StrategySpec,
    mut common: Map<String, Value>,
    has_verifiers: bool,
) -> Result<Plan> {
    common.extend(spec.arguments.clone());
    let mut arguments = Value::Object(common);
    spec.function.arguments.check(&mut arguments)?;
    if spec.strategy != AUTO {
        arguments["strategy"] = spec.strategy.into();
    }
    if has_verifiers {
        arguments["verifiers"] = json!([{"type": "regex", "pattern": ""}]);
    }
    app.router.plan_for(arguments)
}

fn readers_for(task: &Task, spec: &StrategySpec) -> Result<Readers> {
    Readers::new(|kind| {
        let mut reading = task.reading.clone();
        if kind != Kind::Auto && !spec.arguments.contains_key("answer_kind") {
            reading.answer_kind = kind;
        }
        reading
    })
}

/// The plan's arguments that are not the command line's and that change what a model writes, so that
/// samples drawn without them cannot stand in.
fn own_sampling(plan: &Plan, options: &Options) -> String {
    let common = options.common_arguments();
    // Labels change a system message, but can also be applied to samples that are there.
    let sends_labels = plan.task.reading.labels.is_some() && !options.is_replay;
    let mut pairs = Vec::new();
    for (name, value) in &plan.arguments {
        // The message that lists the labels also names the field that they go in.
        let words_the_labels = sends_labels && (name == "labels" || name == "answer_path");
        let is_sampling = SampleRequest::has_argument(name) && name != "model";
        if (is_sampling || words_the_labels) && common.get(name) != Some(value) {
            pairs.push(format!("{name}={value}"));
        }
    }
    pairs.sort();
    pairs.join(",")
}
