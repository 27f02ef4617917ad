//! Puts a client's request in the words of the chat format.

use serde_json::{Map, Value, json};

use super::client_input;
use super::request::{LOGPROBS, STATEFUL};
use super::shapes::nested;
use crate::llm::codec::fields::text_at;
use crate::llm::extra::RESPONSES_PREFIX;
use crate::llm::message::Message;
use crate::run::{Error, Result, excerpt};

type Fields = Map<String, Value>;

pub fn translate(mut fields: Fields) -> Result<Fields> {
    fields.retain(|_, value| !value.is_null());
    refuse_state(&mut fields)?;
    let messages = take_messages(&mut fields)?;
    fields.insert("messages".into(), json!(messages));
    if let Some(limit) = fields.shift_remove("max_output_tokens") {
        fields.insert("max_completion_tokens".into(), limit);
    }
    translate_tools(&mut fields)?;
    for (name, value) in take_object(&mut fields, "text")? {
        match name.as_str() {
            "format" if value["type"] == "text" => None,
            "format" => fields.insert("response_format".into(), nested(&value)),
            "verbosity" => fields.insert(name, value),
            _ => return Err(unhonoured(&format!("text.{name}"), "it is not known here")),
        };
    }
    for (name, value) in take_object(&mut fields, "reasoning")? {
        match name.as_str() {
            "effort" => fields.insert("reasoning_effort".into(), value),
            _ => fields.insert(format!("{RESPONSES_PREFIX}reasoning.{name}"), value),
        };
    }
    let truncation = fields.shift_remove("truncation");
    if let Some(truncation) = truncation.filter(|truncation| truncation != "disabled") {
        fields.insert(format!("{RESPONSES_PREFIX}truncation"), truncation);
    }
    // Encrypted reasoning always comes, and all else that can be included is about hosted tools.
    let included = fields.shift_remove("include").unwrap_or_default();
    let mut included = included.as_array().into_iter().flatten();
    if included.any(|name| name == LOGPROBS) {
        fields.insert("logprobs".into(), true.into());
    } else {
        fields.shift_remove("top_logprobs");
    }
    Ok(fields)
}

fn refuse_state(fields: &mut Fields) -> Result<()> {
    for name in STATEFUL {
        let value = fields.shift_remove(name);
        if value.is_some_and(|value| value != false && value != json!([])) {
            return Err(unhonoured(
                name,
                "this server stores no responses, so send the whole conversation as `input` and \
                 wait for the reply",
            ));
        }
    }
    Ok(())
}

fn take_messages(fields: &mut Fields) -> Result<Vec<Message>> {
    if fields.contains_key("messages") {
        return Err(Error::invalid("messages: is called `input` on this route"));
    }
    let input = fields.shift_remove("input");
    let input = input.ok_or_else(|| Error::invalid("input: is required"))?;
    let mut messages = client_input::decode(input)?;
    match fields.shift_remove("instructions") {
        None => {}
        Some(Value::String(text)) if text.is_empty() => {}
        Some(Value::String(text)) => Message::prepend_instruction(&mut messages, text),
        Some(_) => return Err(Error::invalid("instructions: must be a string")),
    }
    if messages.is_empty() {
        return Err(Error::invalid("input: holds no message"));
    }
    Ok(messages)
}

fn translate_tools(fields: &mut Fields) -> Result<()> {
    // This limits only hosted tools.
    fields.shift_remove("max_tool_calls");
    let tools = match fields.shift_remove("tools") {
        None => Vec::new(),
        Some(Value::Array(tools)) => tools,
        Some(_) => return Err(Error::invalid("tools: must be a list")),
    };
    for (index, tool) in tools.iter().enumerate() {
        check_tool(tool).map_err(|error| error.at(format_args!("tools[{index}]")))?;
    }
    let choice = fields.shift_remove("tool_choice");
    if tools.is_empty() {
        // Chat providers refuse these without tools, and clients of this format send them anyway.
        fields.shift_remove("parallel_tool_calls");
        return match choice {
            Some(choice) if choice != "auto" && choice != "none" => {
                Err(Error::invalid("tool_choice: needs `tools`"))
            }
            _ => Ok(()),
        };
    }
    fields.insert("tools".into(), tools.iter().map(nested).collect());
    if let Some(choice) = choice {
        fields.insert("tool_choice".into(), nested(&choice));
    }
    Ok(())
}

fn check_tool(tool: &Value) -> Result<()> {
    match text_at(tool, "type") {
        "function" | "custom" if tool["name"].is_string() => Ok(()),
        "function" | "custom" => Err(Error::invalid("name: must be a string")),
        "" => Err(Error::invalid("type: must be function or custom")),
        hosted => Err(unhonoured(
            hosted,
            "this server hosts no tools, and passes on only those of the types function and custom",
        )),
    }
}

/// Its fields that are set.
fn take_object(fields: &mut Fields, name: &str) -> Result<Fields> {
    match fields.shift_remove(name) {
        None => Ok(Map::new()),
        Some(Value::Object(mut object)) => {
            object.retain(|_, value| !value.is_null());
            Ok(object)
        }
        Some(_) => Err(Error::invalid(format!("{name}: must be an object"))),
    }
}

fn unhonoured(name: &str, reason: &str) -> Error {
    let name = excerpt(name, 80);
    Error::invalid(format!("{name}: cannot be honoured: {reason}"))
}
