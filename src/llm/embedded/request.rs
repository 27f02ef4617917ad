//! Turns a call into a request to the embedded model. What that cannot honour is refused by name.

use serde_json::{Value, json};

use crate::llm::backend::{Call, EmbeddingInput};
use crate::llm::extra::{RESPONSES_PREFIX, format_instruction};
use crate::llm::local::{Function, FunctionCall, Generation, TextMessage};
use crate::llm::message::{Message, Role};
use crate::llm::tool::{Tool, ToolCall};
use crate::run::{Error, Result, excerpt};

const TEMPERATURE: f64 = 0.8;
/// For a call that sets no temperature either. A small model's unlikely tokens are often nonsense.
const TOP_P: f64 = 0.9;

pub fn generation(call: &Call) -> Result<Generation> {
    let (sampling, extra) = (call.chat.sampling, &call.chat.extra);
    let mut generation = Generation {
        functions: extra.tools.iter().map(function).collect(),
        temperature: sampling.temperature.unwrap_or(TEMPERATURE),
        top_p: sampling.temperature.is_none().then_some(TOP_P),
        max_tokens: call.token_limit.map_or(usize::MAX, |limit| limit as usize),
        seed: sampling.seed.map(|seed| seed as u64),
        ..Generation::default()
    };
    read_fields(call, &mut generation)?;
    generation.format_instruction = generation.schema.as_ref().map(instruction_for);
    let messages = call.chat.prompt.messages();
    generation.messages = messages.map(text_message).collect::<Result<_>>()?;
    Ok(generation)
}

/// The grammar only forbids tokens. To fill the fields well, the model has to know them.
fn instruction_for(schema: &Value) -> String {
    // Shown the schema of any object, a small model replies with the schema itself.
    format_instruction(Some(schema).filter(|schema| **schema != any_object()))
}

fn any_object() -> Value {
    json!({"type": "object"})
}

fn read_fields(call: &Call, generation: &mut Generation) -> Result<()> {
    let extra = &call.chat.extra;
    let refuses_logprobs = extra.fields.get("logprobs") == Some(&Value::Bool(false));
    for (name, value) in &extra.fields {
        match (name.as_str(), value) {
            ("top_p", Value::Number(number)) => generation.top_p = number.as_f64(),
            ("stop", Value::String(text)) => generation.stop.push(text.clone()),
            ("stop", Value::Array(texts)) => {
                let texts = texts.iter().filter_map(Value::as_str);
                generation.stop.extend(texts.map(String::from));
            }
            ("response_format", format) => generation.schema = schema_of(format)?,
            ("tool_choice", choice) => choose_tools(choice, generation)?,
            ("parallel_tool_calls", Value::Bool(many)) => {
                generation.call_choice.at_most_one = !many
            }
            ("logprobs", Value::Bool(true)) => {
                generation.top_logprobs.get_or_insert(0);
            }
            ("top_logprobs", _) if refuses_logprobs => {}
            ("top_logprobs", count) if let Some(count) = count.as_u64() => {
                generation.top_logprobs = Some(count as usize);
            }
            ("tools", Value::Array(tools)) if tools.is_empty() => {}
            ("presence_penalty" | "frequency_penalty", penalty) if *penalty == 0.0 => {}
            ("logprobs" | "store", Value::Bool(false)) | ("user" | "metadata", _) => {}
            (name, _) if let Some(name) = name.strip_prefix(RESPONSES_PREFIX) => {
                let name = excerpt(name, 80);
                let warning = format!("The embedded model has no `{name}`, so it was left out.");
                call.cx.warn(warning);
            }
            // Privacy and routing mean nothing to a prompt that stays on this machine.
            _ if extra.is_inherited => {}
            _ => return Err(unsupported(&format!("`{name}` as given"))),
        }
    }
    Ok(())
}

/// The JSON Schema that a `response_format` asks for. None for plain text.
fn schema_of(format: &Value) -> Result<Option<Value>> {
    match format["type"].as_str() {
        Some("text") => Ok(None),
        Some("json_object") => Ok(Some(any_object())),
        Some("json_schema") if let Some(details) = format["json_schema"].as_object() => Ok(Some(
            details.get("schema").map_or_else(any_object, Value::clone),
        )),
        _ => Err(unsupported("`response_format` as given")),
    }
}

fn choose_tools(choice: &Value, generation: &mut Generation) -> Result<()> {
    let functions = &mut generation.functions;
    match (choice.as_str(), choice["function"]["name"].as_str()) {
        (Some("auto"), _) => return Ok(()),
        (Some("none"), _) => {
            functions.clear();
            return Ok(());
        }
        (Some("required"), _) => {}
        (_, Some(name)) => functions.retain(|function| function.name == name),
        _ => return Err(unsupported("`tool_choice` as given")),
    }
    if functions.is_empty() {
        let choice = choice.to_string();
        let choice = excerpt(&choice, 200);
        let message = format!("tool_choice: {choice} asks for a tool that is not in `tools`");
        return Err(Error::invalid(message));
    }
    generation.call_choice.is_required = true;
    Ok(())
}

fn function(tool: &Tool) -> Function {
    let no_arguments =
        || json!({"type": "object", "properties": {}, "additionalProperties": false});
    Function {
        name: tool.name.clone(),
        description: tool.description.clone().unwrap_or_default(),
        parameters: tool.parameters.clone().unwrap_or_else(no_arguments),
    }
}

fn text_message(message: &Message) -> Result<TextMessage> {
    if message.attachments() > 0 {
        return Err(unsupported("images or other attachments in `messages`"));
    }
    let other_calls = message.rest.get("tool_calls").and_then(Value::as_array);
    let has_custom_calls = message.tool_calls.iter().any(|call| call.is_custom);
    if has_custom_calls || other_calls.is_some_and(|calls| !calls.is_empty()) {
        return Err(unsupported("these tool calls in `messages`"));
    }
    let role = if message.is_instruction() {
        Role::System
    } else {
        message.role
    };
    Ok(TextMessage {
        calls: message.tool_calls.iter().map(function_call).collect(),
        ..TextMessage::new(<&str>::from(role), message.text())
    })
}

fn function_call(call: &ToolCall) -> FunctionCall {
    FunctionCall {
        name: call.name.clone(),
        arguments: call.parsed_arguments(),
    }
}

pub fn texts_to_embed(input: &EmbeddingInput) -> Result<Vec<&str>> {
    if let Some(name) = input.fields.keys().find(|name| *name != "user") {
        return Err(unsupported(&format!("`{}`", excerpt(name, 80))));
    }
    let texts: Option<_> = input.items.iter().map(Value::as_str).collect();
    texts.ok_or_else(|| unsupported("token ids as `input`: send the texts themselves"))
}

fn unsupported(what: &str) -> Error {
    Error::invalid(format!("the embedded model does not support {what}"))
}
