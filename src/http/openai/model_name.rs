//! Reads what a client gives as its model, which may be all that an app lets its user set.

use serde_json::{Map, Value};

use crate::kernel::{Entry, Registry, read_value, split_arguments};
use crate::plugins::AUTO;
use crate::run::{Error, Result};

pub const PROFILE: &str = "profile";
/// Only the request itself can give these.
const NOT_IN_A_NAME: [&str; 3] = ["prompt", "messages", "extra_body"];

/// `STRATEGY@MODEL`, `STRATEGY`, `profile@NAME` or `MODEL`, with any arguments before the `@`, as in
/// `bon:n=5@MODEL`. A model's own name may hold an `@` or a `:` too.
pub struct ModelName<'r> {
    /// None for one plain call.
    pub strategy: Option<&'r Entry>,
    /// With `model` or `profile`, if the name gives one.
    pub arguments: Map<String, Value>,
}

impl<'r> ModelName<'r> {
    pub fn parse(name: &str, registry: &'r Registry) -> Result<Self> {
        let (spec, target) = match name.split_once('@') {
            Some((spec, target)) => (spec, Some(target)),
            None => (name, None),
        };
        let (head, listed) = match spec.split_once(':') {
            // Without an `=` it is a tag, as in Ollama's `tree:latest`.
            Some((head, listed)) if listed.contains('=') => (head, listed),
            _ => (spec, ""),
        };
        let (strategy, targets_role) = match (head, target) {
            (PROFILE, Some(_)) => (find_strategy(registry, AUTO), PROFILE),
            _ => (find_strategy(registry, head), "model"),
        };
        let Some(function) = strategy else {
            let arguments = Map::from_iter([("model".into(), name.into())]);
            return Ok(Self {
                strategy,
                arguments,
            });
        };
        let mut arguments = Map::new();
        arguments.extend(target.map(|target| (targets_role.into(), target.into())));
        add_listed(&mut arguments, function, listed).map_err(|error| error.at("model"))?;
        Ok(Self {
            strategy,
            arguments,
        })
    }

    pub fn text(&self, argument: &str) -> Option<&str> {
        self.arguments.get(argument)?.as_str()
    }
}

fn add_listed(arguments: &mut Map<String, Value>, function: &Entry, listed: &str) -> Result<()> {
    for (name, text) in split_arguments(listed)? {
        if NOT_IN_A_NAME.contains(&name) {
            return Err(Error::invalid(format!("`{name}` comes from the request")));
        }
        let value = read_value(&function.input_schema["properties"][name], text);
        if arguments.insert(name.into(), value).is_some() {
            return Err(Error::invalid(format!("`{name}` is given twice")));
        }
    }
    Ok(())
}

pub fn find_strategy<'r>(registry: &'r Registry, name: &str) -> Option<&'r Entry> {
    let (_, function) = registry
        .strategies()
        .find(|(strategy, _)| strategy.name == name)?;
    Some(function)
}
