//! Reads a strategy as `--strategy` names it, such as `bon:n=8,early_stop=true`.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::kernel::{Entry, Registry, read_value, split_arguments};
use crate::plugins::AUTO;
use crate::run::{Error, Result};

/// One call: best-of-N with one sample.
pub const SINGLE: &str = "single";
/// A process of the settings, by its name.
pub const PROCESS: &str = "process";
/// A profile of the settings, by its name.
pub const PROFILE: &str = "profile";
const BON: &str = "bon";

pub struct StrategySpec {
    /// A registered strategy's name, which for `single` is `bon`, or else [`PROCESS`].
    pub strategy: &'static str,
    pub is_single: bool,
    pub function: Arc<Entry>,
    pub arguments: Map<String, Value>,
}

impl StrategySpec {
    pub fn parse(registry: &Registry, text: &str) -> Result<Self> {
        let (name, listed) = text.split_once(':').unwrap_or((text, ""));
        let name = name.trim().to_ascii_lowercase();
        if name == PROFILE {
            let named = with_name_first(PROFILE, listed)?;
            return Self::parse(registry, &format!("{AUTO}:{named}"));
        }
        if name == PROCESS {
            let spec = Self {
                strategy: PROCESS,
                is_single: false,
                function: registry.find("process/run")?.clone(),
                arguments: Map::new(),
            };
            return spec.with_arguments(&with_name_first(PROCESS, listed)?);
        }
        let is_single = name == SINGLE;
        let wanted = if is_single { BON } else { &name };
        let found = registry
            .strategies()
            .find(|(strategy, _)| strategy.name == wanted);
        let (strategy, function) = found.ok_or_else(|| unknown_strategy(registry))?;

        let spec = Self {
            strategy: strategy.name,
            is_single,
            function: function.clone(),
            arguments: Map::new(),
        };
        let mut spec = spec.with_arguments(listed)?;
        // Spelt out, because a recommended profile would have the router's default for `n`.
        if spec.strategy == BON {
            let n = match spec.arguments.get("models").and_then(Value::as_array) {
                Some(models) => models.len().into(),
                None if is_single => 1.into(),
                None => function.input_schema["properties"]["n"]["default"].clone(),
            };
            spec.arguments.entry("n").or_insert(n);
        }
        Ok(spec)
    }

    /// One call to `model`, whose name may hold any character.
    pub fn single(registry: &Registry, model: &str) -> Result<Self> {
        let mut spec = Self::parse(registry, SINGLE)?;
        spec.arguments.insert("model".into(), model.into());
        Ok(spec)
    }

    fn with_arguments(mut self, listed: &str) -> Result<Self> {
        for (name, text) in split_arguments(listed)? {
            self.add_argument(name, text)?;
        }
        Ok(self)
    }

    fn add_argument(&mut self, name: &str, text: String) -> Result<()> {
        let refusal = match name {
            "prompt" | "messages" | "verifiers" => format!("`{name}` comes from the question file"),
            "namespace" => "`namespace` would carry lessons from one question to the next".into(),
            "n" | "early_stop" | "models" if self.is_single => {
                format!("`single` is one call: for `{name}`, use bon")
            }
            _ if self.arguments.contains_key(name) => format!("`{name}` is given twice"),
            _ => {
                let schema = &self.function.input_schema["properties"][name];
                self.arguments.insert(name.into(), read_value(schema, text));
                return Ok(());
            }
        };
        Err(Error::invalid(refusal))
    }
}

fn unknown_strategy(registry: &Registry) -> Error {
    let mut names = vec![SINGLE];
    names.extend(registry.strategies().map(|(strategy, _)| strategy.name));
    Error::invalid(format!(
        "must be one of {}, then any arguments, as in bon:n=8,early_stop=true; or profile:NAME \
         or process:NAME",
        names.join(", ")
    ))
}

/// Spells out the `NAME` of `profile:NAME,n=2` as the argument `profile=NAME`.
fn with_name_first(argument: &str, listed: &str) -> Result<String> {
    let name = listed.trim_start();
    let name = name.strip_prefix(&format!("{argument}=")).unwrap_or(name);
    if name.is_empty() {
        return Err(Error::invalid(format!(
            "give its name, as in {argument}:NAME"
        )));
    }
    Ok(format!("{argument}={name}"))
}
