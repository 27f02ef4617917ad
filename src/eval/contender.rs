//! A strategy with its arguments, as `--strategy` names it: a function of the registry and what to call it with.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::options::Options;
use super::question::Question;
use crate::answer::{Kind, Reader};
use crate::kernel::{Entry, Registry};
use crate::run::{Error, Result, excerpt};

pub const SINGLE: &str = "single";
const STRATEGIES: [(&str, &str); 6] = [
    (SINGLE, "bon/best_of_n"),
    ("bon", "bon/best_of_n"),
    ("reflexion", "reflexion/reflexion"),
    ("refine", "reflexion/refine"),
    ("tree", "tree/search"),
    ("auto", "router/solve"),
];
/// Arguments that change what the model writes, so that samples drawn without them cannot stand in.
const SAMPLING_ARGUMENTS: [&str; 8] = [
    "model",
    "system",
    "temperature",
    "max_tokens",
    "seed",
    "extra_body",
    "lessons",
    "profile",
];
/// The largest vote of the default set, when its samples have to be paid for.
const LIVE_VOTE: usize = 8;

pub struct Contender {
    /// As it was typed.
    pub name: String,
    strategy: &'static str,
    pub function: Arc<Entry>,
    pub arguments: Map<String, Value>,
    /// Contenders share samples when this is the same. It is empty for those that draw as the command line says.
    pub sampling_key: Arc<str>,
}

impl Contender {
    /// Those that the options name, or else the default set.
    pub fn all(
        registry: &Registry,
        options: &Options,
        questions: &[Question],
        max_n: u64,
    ) -> Result<Vec<Self>> {
        let defaults = options
            .strategies
            .is_empty()
            .then(|| default_set(options, questions, max_n as usize));
        let checked = |spec: &String| {
            let contender = Self::parse(registry, spec)?;
            let mut arguments = options.sampling.arguments();
            arguments.extend(contender.arguments.clone());
            contender.function.arguments.check(&mut arguments.into())?;
            contender.reader(Kind::Auto)?;
            match options
                .is_replay
                .then(|| contender.obstacle_to_replay(questions))
                .flatten()
            {
                Some(obstacle) => Err(Error::invalid(format!(
                    "cannot be replayed, because {obstacle}"
                ))),
                None => Ok(contender),
            }
        };
        let specs = defaults.as_ref().unwrap_or(&options.strategies).iter();
        specs
            .map(|spec| {
                checked(spec)
                    .map_err(|error| error.at(format_args!("strategy `{}`", excerpt(spec, 80))))
            })
            .collect()
    }

    pub fn parse(registry: &Registry, spec: &str) -> Result<Self> {
        let (name, listed) = spec.split_once(':').unwrap_or((spec, ""));
        let known = STRATEGIES
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
        let &(strategy, function) = known.ok_or_else(|| {
            let names = STRATEGIES.map(|(name, _)| name).join(", ");
            Error::invalid(format!(
                "must be one of {names}, then any arguments, as in bon:n=8,early_stop=true"
            ))
        })?;
        let function = registry.find(function)?.clone();
        let properties = &function.arguments.schema()["properties"];
        let mut arguments = Map::new();
        for (name, text) in pairs(listed)? {
            match name {
                "prompt" | "messages" | "verifiers" => {
                    Err(format!("`{name}` comes from the question file"))
                }
                "namespace" => {
                    Err("`namespace` would carry lessons from one question to the next".into())
                }
                "n" | "early_stop" if strategy == SINGLE => {
                    Err(format!("`single` is one call: for `{name}`, use bon"))
                }
                _ if arguments.contains_key(name) => Err(format!("`{name}` is given twice")),
                _ => Ok(()),
            }
            .map_err(Error::invalid)?;
            let typed = || {
                serde_json::from_str(&text)
                    .or_else(|_| serde_json::from_str(&text.to_lowercase()))
                    .ok()
            };
            let value = (properties[name]["type"] != "string").then(typed).flatten();
            arguments.insert(name.into(), value.unwrap_or_else(|| json!(text)));
        }
        // Spelt out, because a profile's default for `n` is not the function's.
        match strategy {
            SINGLE => drop(arguments.insert("n".into(), json!(1))),
            "bon" => drop(
                arguments
                    .entry("n")
                    .or_insert(properties["n"]["default"].clone()),
            ),
            _ => {}
        }
        let sampling_key = SAMPLING_ARGUMENTS
            .iter()
            .filter_map(|name| Some(format!("{name}={}", arguments.get(*name)?)));
        let sampling_key = sampling_key.collect::<Vec<_>>().join(",").into();
        Ok(Self {
            name: spec.trim().into(),
            strategy,
            function,
            arguments,
            sampling_key,
        })
    }

    /// Whether this is `single` with no arguments: the baseline.
    pub fn is_plain(&self) -> bool {
        self.is_one_call() && self.arguments.len() == 1
    }

    pub fn is_one_call(&self) -> bool {
        self.strategy == SINGLE
    }

    /// The models that its arguments name.
    pub fn models(&self) -> impl Iterator<Item = &str> {
        ["model", "critic_model", "escalate_to"]
            .into_iter()
            .filter_map(|name| self.arguments.get(name)?.as_str())
    }

    /// Reads replies as the strategy itself does, on a question of this kind.
    pub fn reader(&self, kind: Kind) -> Result<Reader> {
        let own = self
            .arguments
            .get("answer_kind")
            .and_then(|kind| serde_json::from_value(kind.clone()).ok());
        let reader = Reader::new(
            own.unwrap_or(kind),
            self.arguments.get("answer_pattern").and_then(Value::as_str),
        );
        reader.map_err(|cause| Error::invalid(cause).at("answer_pattern"))
    }

    /// A table for the settings file that makes `router/solve` do the same, on top of the `common` arguments. None
    /// for a contender that is a profile already.
    pub fn profile(&self, common: &Map<String, Value>) -> Option<String> {
        let mut profile = Map::new();
        profile.insert(
            "strategy".into(),
            json!(if self.is_one_call() {
                "bon"
            } else {
                self.strategy
            }),
        );
        profile.extend(common.clone().into_iter().chain(self.arguments.clone()));
        let line = |(name, value): (&String, &Value)| {
            Some(format!("{name} = {}\n", toml::Value::try_from(value).ok()?))
        };
        let lines: String = profile.iter().filter_map(line).collect();
        (!profile.contains_key("profile")).then(|| format!("[profiles.recommended]\n{lines}"))
    }

    fn obstacle_to_replay(&self, questions: &[Question]) -> Option<String> {
        let argument = |name: &str| self.arguments.get(name).unwrap_or(&Value::Null);
        let has_verifiers = questions
            .iter()
            .any(|question| !question.shown_verifiers.is_empty());
        let only_samples = match argument("strategy").as_str().unwrap_or(self.strategy) {
            SINGLE | "bon" => argument("select") != "judge" && argument("escalate_to").is_null(),
            "auto" => !has_verifiers && argument("escalate_to").is_null(),
            _ => false,
        };
        let most = questions
            .iter()
            .map(|question| question.samples.len())
            .max()
            .unwrap_or(0);
        let n = argument("n")
            .as_u64()
            .filter(|_| self.strategy == "bon" && argument("early_stop") != true);
        if !only_samples {
            Some(
                "it needs fresh calls that depend on earlier replies: run it without --replay"
                    .into(),
            )
        } else if !self.sampling_key.is_empty() {
            Some(format!(
                "{} needs fresh samples: run it without --replay",
                self.sampling_key
            ))
        } else {
            n.filter(|n| *n > most as u64)
                .map(|n| format!("it needs {n} samples and no question has more than {most}: lower n, or record more"))
        }
    }
}

/// Splits `a=1,b=2`. A comma that no `name=` follows belongs to the value before it.
fn pairs(listed: &str) -> Result<Vec<(&str, String)>> {
    let is_name = |name: &str| {
        !name.is_empty()
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
    };
    let mut pairs: Vec<(&str, String)> = Vec::new();
    for piece in listed.split_terminator(',') {
        match (
            piece
                .split_once('=')
                .filter(|(name, _)| is_name(name.trim())),
            pairs.last_mut(),
        ) {
            (Some((name, value)), _) => pairs.push((name.trim(), value.trim_start().into())),
            (None, Some((_, value))) => value.extend([",", piece]),
            (None, None) => {
                return Err(Error::invalid(
                    "write each argument as name=value, as in bon:n=8",
                ));
            }
        }
    }
    Ok(pairs)
}

/// One call, votes of rising size, and the largest stopped early. They all share the largest one's samples.
fn default_set(options: &Options, questions: &[Question], max_n: usize) -> Vec<String> {
    let mut counts: Vec<usize> = questions
        .iter()
        .map(|question| question.samples.len())
        .collect();
    counts.sort_unstable();
    let most = if options.is_replay {
        counts[counts.len() / 2]
    } else {
        LIVE_VOTE
    }
    .min(max_n);
    let has_verifiers = questions
        .iter()
        .any(|question| !question.shown_verifiers.is_empty());
    let mut set = vec![SINGLE.to_owned()];
    if most > 1 {
        set.extend(
            [3, 8]
                .into_iter()
                .filter(|n| *n < most)
                .chain([most])
                .map(|n| format!("bon:n={n}")),
        );
        let thresholds = if has_verifiers {
            &[""][..]
        } else {
            &[",confidence=0.8", ",confidence=0.9", ""]
        };
        set.extend(
            thresholds
                .iter()
                .map(|threshold| format!("bon:n={most},early_stop=true{threshold}")),
        );
    }
    set.extend((has_verifiers && !options.is_replay).then(|| "reflexion".into()));
    set
}
