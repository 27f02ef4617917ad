//! Tool calling for models that lack it: the tools are described in the system message, and calls
//! are read from the reply's text.

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::toolbox::Toolbox;
use crate::kernel::Entry;
use crate::llm::{Message, Prompt, ToolCall, render};
use crate::run::{Result, excerpt};

/// The keys under which models write a tool's name, and its arguments.
const NAME_KEYS: [&str; 3] = ["name", "tool", "function"];
const ARGUMENT_KEYS: [&str; 3] = ["arguments", "parameters", "args"];
const MAX_EXAMPLE_CHARS: usize = 1000;
/// Each try may read to the end of the text, so their number is bounded.
const MAX_PARSE_TRIES: usize = 64;

#[derive(Serialize)]
struct ToolSummary<'a> {
    name: &'a str,
    description: &'a str,
    /// Those of its example.
    arguments: Vec<&'a String>,
}

/// The messages of `prompt`, with the tools described after their own instructions.
pub fn with_tools(prompt: &Prompt, toolbox: &Toolbox) -> Result<Vec<Message>> {
    let mut messages: Vec<Message> = prompt.messages().cloned().collect();
    let summaries = toolbox.entries().iter().map(|tool| ToolSummary {
        name: &tool.tool_name,
        description: tool.info.description,
        arguments: tool
            .example
            .as_object()
            .into_iter()
            .flat_map(Map::keys)
            .collect(),
    });
    let tools: Vec<ToolSummary> = summaries.collect();
    let example = toolbox
        .entries()
        .first()
        .map(|tool| example_call(tool, &messages));
    let values = context! { tools => Serde(&tools), example };
    Message::append_instruction(&mut messages, render(include_str!("tools.txt"), values)?);
    Ok(messages)
}

/// Small models copy the example, placeholders included, so it has to be a call that makes sense.
fn example_call(tool: &Entry, messages: &[Message]) -> String {
    let mut arguments = tool.example.clone();
    if let (Some(prompt), Some(asked)) = (arguments.get_mut("prompt"), messages.last()) {
        *prompt = excerpt(&asked.text(), MAX_EXAMPLE_CHARS).into();
    }
    json!({"name": tool.tool_name, "arguments": arguments}).to_string()
}

pub fn results_message(results: Vec<String>) -> Result<Message> {
    Ok(Message::user(render(
        include_str!("results.txt"),
        context! { results },
    )?))
}

/// The calls that are written in `text`. They have no ids.
pub fn calls_in(text: &str, toolbox: &Toolbox) -> Vec<ToolCall> {
    let objects = json_objects_in(text);
    let calls: Vec<ToolCall> = objects
        .iter()
        .filter_map(|object| as_call(object, toolbox))
        .collect();
    if calls.is_empty() {
        return broken_call(text, toolbox).into_iter().collect();
    }
    calls
}

fn json_objects_in(mut text: &str) -> Vec<Value> {
    let mut objects = Vec::new();
    for _ in 0..MAX_PARSE_TRIES {
        let Some(start) = text.find('{') else { break };
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let mut length = 1;
        if let Some(Ok(object)) = values.next() {
            objects.push(object);
            length = values.byte_offset();
        }
        text = &text[start + length..];
    }
    objects
}

fn as_call(object: &Value, toolbox: &Toolbox) -> Option<ToolCall> {
    let call = object
        .get("function")
        .filter(|inner| inner.is_object())
        .unwrap_or(object);
    let name = NAME_KEYS.iter().find_map(|key| call[key].as_str())?;
    // An answer in JSON may well have a `name`.
    if toolbox.find(name).is_none() && !call["arguments"].is_object() {
        return None;
    }
    let arguments = match ARGUMENT_KEYS.iter().find_map(|key| call.get(key)) {
        Some(Value::String(text)) => text.clone(),
        Some(value) => value.to_string(),
        None => String::new(),
    };
    Some(ToolCall {
        name: name.into(),
        arguments,
        ..ToolCall::default()
    })
}

/// Broken JSON that names a tool is a call too. That way the model is told of its mistake, and the
/// text is not taken for an answer.
fn broken_call(text: &str, toolbox: &Toolbox) -> Option<ToolCall> {
    let packed = text.replace(char::is_whitespace, "");
    let mut names = toolbox.entries().iter().map(|tool| &tool.tool_name);
    let name = names.find(|name| {
        NAME_KEYS
            .iter()
            .any(|key| packed.contains(&format!(r#"{{"{key}":"{name}""#)))
    })?;
    Some(ToolCall {
        name: name.clone(),
        arguments: text.into(),
        ..ToolCall::default()
    })
}
