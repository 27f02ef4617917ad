//! A strategy with its arguments, checked and ready to be compared with others.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::options::Options;
use super::question::Question;
use super::reading::Readers;
use super::spec::{SINGLE, StrategySpec};
use crate::answer::Kind;
use crate::app::App;
use crate::ballot::BallotReader;
use crate::plugins::{AUTO, Plan};
use crate::run::{Error, Result, excerpt};
use crate::strategy::SampleRequest;

/// The largest vote of the default set, when its samples have to be paid for.
const LIVE_VOTE: usize = 8;

pub struct Contender {
    /// As it was typed.
    pub name: String,
    pub spec: StrategySpec,
    /// Contenders share samples when this is the same. It is empty for those that draw as the
    /// command line says.
    pub sampling_key: Arc<str>,
    /// The spec as the router reads it, with any profile applied.
    plan: Plan,
    readers: Readers,
}

impl Contender {
    /// Those that the options name, or else the default set.
    pub fn all(app: &App, options: &Options, questions: &[Question]) -> Result<Vec<Self>> {
        let mut specs = options.strategies.clone();
        if specs.is_empty() {
            specs = default_specs(options, questions, app.registry.ceilings().n as usize);
        }
        let mut contenders = Vec::new();
        for spec in specs {
            let contender = Self::checked(app, &spec, options, questions);
            let place = format!("strategy `{}`", excerpt(&spec, 80));
            contenders.push(contender.map_err(|error| error.at(place))?);
        }
        Ok(contenders)
    }

    /// One call, drawn as the command line says.
    pub fn baseline(app: &App, options: &Options) -> Result<Self> {
        Self::new(app, SINGLE, options, &[])
    }

    fn checked(app: &App, text: &str, options: &Options, questions: &[Question]) -> Result<Self> {
        let contender = Self::new(app, text, options, questions)?;
        if options.is_replay
            && let Some(obstacle) = contender.obstacle_to_replay(questions)
        {
            return Err(Error::invalid(format!(
                "cannot be replayed, because {obstacle}"
            )));
        }
        Ok(contender)
    }

    /// The spec's own arguments override those of the command line.
    fn new(app: &App, text: &str, options: &Options, questions: &[Question]) -> Result<Self> {
        let spec = StrategySpec::parse(&app.registry, text)?;
        let mut arguments = options.common_arguments();
        arguments.extend(spec.arguments.clone());
        let mut arguments = Value::Object(arguments);
        spec.function.arguments.check(&mut arguments)?;
        if spec.strategy != AUTO {
            arguments["strategy"] = spec.strategy.into();
        }
        // Of a question, the router's choice depends only on whether it has verifiers.
        if have_verifiers(questions) {
            arguments["verifiers"] = json!([{"type": "regex", "pattern": ""}]);
        }
        let plan = app.router.plan_for(arguments)?;
        let readers = Readers::new(|kind| {
            let mut reading = plan.task.reading.clone();
            if kind != Kind::Auto && !spec.arguments.contains_key("answer_kind") {
                reading.answer_kind = kind;
            }
            reading
        })?;
        // Labels change a system message, but can also be applied to samples that are there.
        let sends_labels = plan.task.reading.labels.is_some() && !options.is_replay;
        Ok(Self {
            name: text.trim().into(),
            sampling_key: sampling_key(&spec.arguments, sends_labels),
            plan,
            readers,
            spec,
        })
    }

    /// Whether this is `single` with no arguments: the baseline.
    pub fn is_plain(&self) -> bool {
        self.is_one_call() && self.spec.arguments.len() == 1
    }

    pub fn is_one_call(&self) -> bool {
        self.spec.is_single
    }

    /// The models that its arguments name.
    pub fn models(&self) -> impl Iterator<Item = &str> {
        self.plan.models().into_iter().map(|(_, model)| model)
    }

    /// Reads replies as the strategy itself does, on a question of this kind.
    pub fn reader(&self, kind: Kind) -> &BallotReader {
        self.readers.of(kind)
    }

    pub fn labels(&self) -> Option<&[String]> {
        self.plan.task.reading.labels.as_deref()
    }

    /// A table for the settings file that makes `router/solve` do the same, on top of the `common`
    /// arguments. None for a contender that is a profile already.
    pub fn profile(&self, common: &Map<String, Value>) -> Option<String> {
        if self.spec.arguments.contains_key("profile") {
            return None;
        }
        let mut profile = Map::new();
        profile.insert("strategy".into(), self.spec.strategy.into());
        profile.extend(common.clone());
        profile.extend(self.spec.arguments.clone());
        let mut table = String::from("[profiles.recommended]\n");
        for (name, value) in profile {
            // TOML has no null, which stands for an argument that is left out.
            if let Ok(value) = toml::Value::try_from(value) {
                table += &format!("{name} = {value}\n");
            }
        }
        Some(table)
    }

    fn obstacle_to_replay(&self, questions: &[Question]) -> Option<String> {
        let needed = self.plan.strategy.samples_for_replay();
        let Some(needed) = needed.filter(|_| self.plan.escalate_to.is_none()) else {
            return Some(
                "it needs fresh calls that depend on earlier replies: run it without --replay"
                    .into(),
            );
        };
        if !self.sampling_key.is_empty() {
            let arguments = &self.sampling_key;
            return Some(format!(
                "{arguments} needs fresh samples: run it without --replay"
            ));
        }
        let most = questions
            .iter()
            .map(|question| question.samples.len())
            .max()
            .unwrap_or(0);
        // The router may choose more samples than the user asked for, and then makes do.
        if needed > most && self.spec.strategy != AUTO {
            return Some(format!(
                "it needs {needed} samples and no question has more than {most}: lower n, or \
                 record more"
            ));
        }
        None
    }
}

/// The arguments that change what the model writes, so that samples drawn without them cannot stand
/// in. A profile may hold any of those.
fn sampling_key(arguments: &Map<String, Value>, sends_labels: bool) -> Arc<str> {
    let mut pairs = Vec::new();
    for (name, value) in arguments {
        // The message that lists the labels also names the field that they go in.
        let words_the_labels = sends_labels && (name == "labels" || name == "answer_path");
        if SampleRequest::has_argument(name) || name == "profile" || words_the_labels {
            pairs.push(format!("{name}={value}"));
        }
    }
    pairs.sort();
    pairs.join(",").into()
}

fn have_verifiers(questions: &[Question]) -> bool {
    questions
        .iter()
        .any(|question| !question.shown_verifiers.is_empty())
}

/// One call, votes of rising size, and the largest stopped early. They all share the largest one's
/// samples.
fn default_specs(options: &Options, questions: &[Question], max_n: usize) -> Vec<String> {
    let available = if options.is_replay {
        median_sample_count(questions)
    } else {
        LIVE_VOTE
    };
    let largest = available.min(max_n);
    let mut specs = vec![SINGLE.to_owned()];
    if largest > 1 {
        for n in [3, 8].into_iter().filter(|n| *n < largest).chain([largest]) {
            specs.push(format!("bon:n={n}"));
        }
        let early_stop = format!("bon:n={largest},early_stop=true");
        // With verifiers a pass stops the sampling, whatever the confidence.
        if !have_verifiers(questions) {
            specs.push(format!("{early_stop},confidence=0.8"));
            specs.push(format!("{early_stop},confidence=0.9"));
        }
        specs.push(early_stop);
    }
    if have_verifiers(questions) && !options.is_replay {
        specs.push("reflexion".into());
    }
    specs
}

fn median_sample_count(questions: &[Question]) -> usize {
    let mut counts: Vec<usize> = questions
        .iter()
        .map(|question| question.samples.len())
        .collect();
    counts.sort_unstable();
    counts[counts.len() / 2]
}
