//! Reads a strategy as `--strategy` names it, such as `bon:n=8,early_stop=true`.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::kernel::{Entry, Registry};
use crate::run::{Error, Result};

/// One call: best-of-N with one sample.
pub const SINGLE: &str = "single";
const BON: &str = "bon";

pub struct StrategySpec {
    /// A registered strategy's name, which for `single` is `bon`.
    pub strategy: &'static str,
    pub is_single: bool,
    pub function: Arc<Entry>,
    pub arguments: Map<String, Value>,
}

impl StrategySpec {
    pub fn parse(registry: &Registry, text: &str) -> Result<Self> {
        let (name, listed) = text.split_once(':').unwrap_or((text, ""));
        let name = name.trim().to_ascii_lowercase();
        let is_single = name == SINGLE;
        let wanted = if is_single { BON } else { &name };
        let found = registry
            .strategies()
            .find(|(strategy, _)| strategy.name == wanted);
        let (strategy, function) = found.ok_or_else(|| unknown_strategy(registry))?;

        let mut spec = Self {
            strategy: strategy.name,
            is_single,
            function: function.clone(),
            arguments: Map::new(),
        };
        for (name, text) in split_arguments(listed)? {
            spec.add_argument(name, text)?;
        }
        // Spelt out, because a recommended profile would have the router's default for `n`.
        if spec.strategy == BON {
            let default = function.input_schema["properties"]["n"]["default"].clone();
            spec.arguments
                .entry("n")
                .or_insert(if is_single { 1.into() } else { default });
        }
        Ok(spec)
    }

    fn add_argument(&mut self, name: &str, text: String) -> Result<()> {
        let refusal = match name {
            "prompt" | "messages" | "verifiers" => format!("`{name}` comes from the question file"),
            "namespace" => "`namespace` would carry lessons from one question to the next".into(),
            "n" | "early_stop" if self.is_single => {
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
        "must be one of {}, then any arguments, as in bon:n=8,early_stop=true",
        names.join(", ")
    ))
}

/// JSON, in which `True` is `true`, unless the argument is a string. Text that is not JSON stays
/// text, for the schema to refuse.
fn read_value(schema: &Value, text: String) -> Value {
    if schema["type"] == "string" {
        return text.into();
    }
    let json = serde_json::from_str(&text).or_else(|_| serde_json::from_str(&text.to_lowercase()));
    json.unwrap_or_else(|_| text.into())
}

/// Splits `a=1,b=2`. A comma that no `name=` follows belongs to the value before it.
fn split_arguments(listed: &str) -> Result<Vec<(&str, String)>> {
    let mut arguments: Vec<(&str, String)> = Vec::new();
    for piece in listed.split_terminator(',') {
        if let Some((name, value)) = piece.split_once('=')
            && is_name(name.trim())
        {
            arguments.push((name.trim(), value.trim_start().into()));
        } else if let Some((_, value)) = arguments.last_mut() {
            value.extend([",", piece]);
        } else {
            return Err(Error::invalid(
                "write each argument as name=value, as in bon:n=8",
            ));
        }
    }
    Ok(arguments)
}

fn is_name(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
}
