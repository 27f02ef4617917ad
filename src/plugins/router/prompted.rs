//! Tool calling for models that lack it: the tools are described in a system message, and calls are read from text.

use std::sync::Arc;

use minijinja::context;
use minijinja::value::Serde;
use serde_json::{Map, Value, json};

use super::toolbox::Toolbox;
use crate::answer::visible;
use crate::kernel::Entry;
use crate::llm::{Message, render};
use crate::run::{Result, excerpt};

const NAME_KEYS: [&str; 3] = ["name", "tool", "function"];
const MAX_EXAMPLE_CHARS: usize = 1000;

/// `messages` with the tools described after any system messages of their own.
pub fn with_tools(messages: &[Message], toolbox: &Toolbox) -> Result<Vec<Message>> {
    let describe = |tool: &Arc<Entry>| {
        let arguments: Vec<&String> = tool
            .example
            .as_object()
            .into_iter()
            .flat_map(Map::keys)
            .collect();
        json!({"name": tool.tool_name, "description": tool.info.description, "arguments": arguments})
    };
    let tools: Vec<Value> = toolbox.entries().iter().map(describe).collect();
    // Small models copy the example call, placeholders included, so it has to be one that makes sense.
    let example = toolbox.entries().first().map(|tool| {
        let mut arguments = tool.example.clone();
        if let (Some(prompt), Some(asked)) = (arguments.get_mut("prompt"), messages.last()) {
            *prompt = excerpt(&asked.text(), MAX_EXAMPLE_CHARS).into();
        }
        json!({"name": tool.tool_name, "arguments": arguments}).to_string()
    });
    let description = render(
        include_str!("tools.txt"),
        context! { tools => Serde(&tools), example },
    )?;
    let mut messages = messages.to_vec();
    Message::add_instruction(&mut messages, description);
    Ok(messages)
}

pub fn results_message(results: Vec<String>) -> Result<Message> {
    Ok(Message::user(render(
        include_str!("results.txt"),
        context! { results },
    )?))
}

/// The name and arguments of each call in a reply. Broken JSON that names a tool is a call too, so that the model
/// is told of its mistake and the wreck is not taken for an answer.
pub fn calls_in(reply: &str, toolbox: &Toolbox) -> Vec<(String, String)> {
    let text = visible(reply);
    let mut calls = Vec::new();
    let mut rest = text;
    // Bounded, since each try may read to the end of the text.
    for _ in 0..64 {
        let Some(start) = rest.find('{') else { break };
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let length = match values.next() {
            Some(Ok(value)) => {
                calls.extend(as_call(&value, toolbox));
                values.byte_offset()
            }
            _ => 1,
        };
        rest = &rest[start + length..];
    }
    let packed = text.replace(char::is_whitespace, "");
    let is_called = |tool: &&Arc<Entry>| {
        NAME_KEYS
            .iter()
            .any(|key| packed.contains(&format!(r#"{{"{key}":"{}""#, tool.tool_name)))
    };
    let named = || toolbox.entries().iter().find(is_called);
    match calls.is_empty().then(named).flatten() {
        Some(tool) => vec![(tool.tool_name.clone(), text.into())],
        None => calls,
    }
}

fn as_call(value: &Value, toolbox: &Toolbox) -> Option<(String, String)> {
    let call = value
        .get("function")
        .filter(|inner| inner.is_object())
        .unwrap_or(value);
    let name = NAME_KEYS.iter().find_map(|key| call[key].as_str())?;
    let arguments = ["arguments", "parameters", "args"]
        .iter()
        .find_map(|key| call.get(key));
    // An answer in JSON may well have a `name`.
    if toolbox.find(name).is_none() && !call["arguments"].is_object() {
        return None;
    }
    let written = |arguments: &Value| {
        arguments
            .as_str()
            .map_or_else(|| arguments.to_string(), String::from)
    };
    Some((name.into(), arguments.map(written).unwrap_or_default()))
}
