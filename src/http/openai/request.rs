//! Turns a client's request into a function and its arguments.

use serde_json::{Map, Value};

use crate::kernel::{Entry, Registry, StrategyInfo};
use crate::llm::codec::chat::ClientRequest;
use crate::run::{Error, Result};

/// `STRATEGY@MODEL`, `STRATEGY` or `MODEL`. An `@` may also be part of a model's own name.
pub struct ModelName<'a, 'r> {
    strategy: Option<&'r Entry>,
    pub model: Option<&'a str>,
}

impl<'a, 'r> ModelName<'a, 'r> {
    pub fn parse(name: &'a str, registry: &'r Registry) -> Self {
        let (prefix, model) = match name.split_once('@') {
            Some((prefix, model)) => (prefix, Some(model)),
            None => (name, None),
        };
        match find_strategy(registry, prefix) {
            None => Self {
                strategy: None,
                model: Some(name),
            },
            strategy => Self { strategy, model },
        }
    }
}

fn find_strategy<'r>(registry: &'r Registry, name: &str) -> Option<&'r Entry> {
    let (_, function) = registry
        .strategies()
        .find(|(strategy, _)| strategy.name == name)?;
    Some(function)
}

pub struct Target<'r> {
    /// None for one plain call.
    pub strategy: Option<&'r Entry>,
    /// With `budget`.
    pub arguments: Map<String, Value>,
}

impl<'r> Target<'r> {
    pub fn new(request: ClientRequest, registry: &'r Registry) -> Result<Self> {
        let ModelName { strategy, model } = ModelName::parse(&request.model, registry);
        refuse_misplaced(&request, registry)?;
        // The router may be told which strategy to run.
        let routed_to = request.extension.get("strategy").and_then(Value::as_str);
        let routed_to = routed_to.and_then(|name| find_strategy(registry, name));
        let to_run = strategy.and_then(|named| routed_to.unwrap_or(named).info.strategy);
        refuse_unreturnable(&request, to_run)?;

        let extra_body = (!request.rest.is_empty()).then_some(request.rest.into());
        let from_request = [
            ("messages", Some(request.messages)),
            ("model", model.map(Value::from)),
            ("temperature", request.temperature),
            ("seed", request.seed),
            ("max_tokens", request.max_tokens),
            ("extra_body", extra_body),
        ];
        let mut arguments = request.extension;
        for (name, value) in from_request {
            let Some(value) = value else { continue };
            if arguments.insert(name.into(), value).is_some() {
                return Err(Error::invalid(format!(
                    "thinktwice.{name}: is also set by the request itself: give it once"
                )));
            }
        }
        Ok(Self {
            strategy,
            arguments,
        })
    }
}

/// Many providers ignore a field that they do not know. If one of our arguments were forwarded, the
/// run would go on without its budget or its verifiers.
fn refuse_misplaced(request: &ClientRequest, registry: &Registry) -> Result<()> {
    for (name, value) in &request.rest {
        // Vertex AI has a field of this name, an object of tags for billing. Ours is a list.
        if name == "labels" && value.is_object() {
            continue;
        }
        let mut functions = registry.strategies().map(|(_, function)| function);
        if name == "budget" || functions.any(|function| function.arguments.takes(name)) {
            return Err(Error::invalid(format!(
                r#"{name}: belongs inside the field "thinktwice""#
            )));
        }
    }
    if request.extension.contains_key("extra_body") {
        return Err(Error::invalid(
            "thinktwice.extra_body: put these fields at the top of the request",
        ));
    }
    Ok(())
}

/// Refuses a field whose effect would not reach the client.
fn refuse_unreturnable(request: &ClientRequest, strategy: Option<StrategyInfo>) -> Result<()> {
    let mut field = request.unsupported_field();
    if let Some(strategy) = strategy {
        let loses_tools = request.offers_tools() && !strategy.supports_tools;
        field = field
            .or(request.logprobs_field())
            .or(loses_tools.then_some("tools"));
    }
    let Some(field) = field else { return Ok(()) };
    let by = strategy.map_or("this server", |strategy| strategy.name);
    Err(Error::invalid(format!(
        "{field}: cannot be honoured by `{by}`"
    )))
}
