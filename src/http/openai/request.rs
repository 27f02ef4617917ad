//! Turns a client's request into a function and its arguments.

use serde_json::{Map, Value};

use super::model_name::{ModelName, PROFILE, find_strategy};
use crate::http::server::Server;
use crate::kernel::{Entry, Registry, StrategyInfo};
use crate::llm::codec::ClientRequest;
use crate::run::{Error, Result};

pub struct Target<'r> {
    /// None for one plain call.
    pub strategy: Option<&'r Entry>,
    /// With `budget`.
    pub arguments: Map<String, Value>,
}

impl<'r> Target<'r> {
    pub fn new(mut request: ClientRequest, server: &'r Server) -> Result<Self> {
        let name = ModelName::parse(&request.model, &server.registry)?;
        refuse_misplaced(&request, &server.registry)?;
        let mut arguments = std::mem::take(&mut request.extension);
        for (argument, value) in &name.arguments {
            add_once(&mut arguments, argument, value.clone())?;
        }
        let to_run = name.strategy.map(|named| routed(named, &arguments, server));
        refuse_unreturnable(&request, to_run.and_then(|function| function.info.strategy))?;

        let extra_body = (!request.rest.is_empty()).then_some(request.rest.into());
        let from_request = [
            ("messages", Some(request.messages)),
            ("temperature", request.temperature),
            ("seed", request.seed),
            ("max_tokens", request.max_tokens),
            ("extra_body", extra_body),
        ];
        for (argument, value) in from_request {
            // The name wins, since an app may send settings that its user cannot change.
            if let Some(value) = value.filter(|_| !name.arguments.contains_key(argument)) {
                add_once(&mut arguments, argument, value)?;
            }
        }
        Ok(Self {
            strategy: name.strategy,
            arguments,
        })
    }
}

fn add_once(arguments: &mut Map<String, Value>, name: &str, value: Value) -> Result<()> {
    match arguments.insert(name.into(), value) {
        None => Ok(()),
        Some(_) => Err(Error::invalid(format!(
            "thinktwice.{name}: is also set by the request itself: give it once"
        ))),
    }
}

/// The router may be told which strategy to run, by the request or by a profile.
fn routed<'r>(named: &'r Entry, arguments: &Map<String, Value>, server: &'r Server) -> &'r Entry {
    let profile = arguments.get(PROFILE).and_then(Value::as_str);
    let of_profile = profile.and_then(|name| server.router.profiles().get(name)?.strategy());
    let asked = arguments.get("strategy").and_then(Value::as_str);
    let chosen = asked.or(of_profile);
    let chosen = chosen.and_then(|name| find_strategy(&server.registry, name));
    chosen.unwrap_or(named)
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
