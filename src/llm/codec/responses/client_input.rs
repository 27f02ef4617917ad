//! Reads the `input` of a client's request as messages.

use serde_json::{Map, Value, json};

use super::envelope::Envelope;
use super::shapes::nested;
use crate::llm::codec::fields::{list_at, take_string, text_at};
use crate::llm::codec::reasoning::{self, Block};
use crate::llm::message::{Content, Message, Part, Role};
use crate::llm::settings::Api;
use crate::llm::tool::ToolCall;
use crate::run::{Error, Result, excerpt};

pub fn decode(input: Value) -> Result<Vec<Message>> {
    let items = match input {
        Value::String(text) => return Ok(vec![Message::user(text)]),
        Value::Array(items) => items,
        _ => return Err(Error::invalid("input: must be a string or a list of items")),
    };
    let mut conversation = Conversation::default();
    for (index, item) in items.into_iter().enumerate() {
        let added = conversation.add(item);
        added.map_err(|error| error.at(format_args!("input[{index}]")))?;
    }
    conversation.end_reply();
    Ok(conversation.messages)
}

#[derive(Default)]
struct Conversation {
    messages: Vec<Message>,
    /// The items of one reply make one message.
    reply: Reply,
}

#[derive(Default)]
struct Reply {
    text: String,
    calls: Vec<ToolCall>,
    envelopes: Vec<Envelope>,
    /// Items that OpenAI itself wrote, before the client turned to this server.
    details: Vec<Value>,
    /// From a client that returns the text of reasoning, and nothing encrypted.
    reasoning: String,
}

impl Conversation {
    fn add(&mut self, mut item: Value) -> Result<()> {
        if !item.is_object() {
            return Err(Error::invalid("must be an object"));
        }
        let message = match text_at(&item, "type") {
            "" | "message" if item["role"] == "assistant" => {
                self.reply.add_text(&item["content"]);
                return Ok(());
            }
            "reasoning" => {
                self.reply.add_reasoning(item);
                return Ok(());
            }
            "function_call" => return self.reply.add_call(&item, false),
            "custom_tool_call" => return self.reply.add_call(&item, true),
            "" | "message" => Message {
                role: role(&item["role"])?,
                content: content(item["content"].take()).map_err(|error| error.at("content"))?,
                ..Message::user("")
            },
            "function_call_output" | "custom_tool_call_output" => {
                let output = content(item["output"].take());
                let (id, _) = Envelope::detach(required(&item, "call_id")?);
                Message {
                    content: output.map_err(|error| error.at("output"))?,
                    ..Message::tool_result(id, String::new())
                }
            }
            other => {
                return Err(Error::invalid(format!(
                    "an item of the type `{}` cannot be honoured: this server stores nothing and \
                     hosts no tools, so send messages, calls and their outputs whole",
                    excerpt(other, 40)
                )));
            }
        };
        self.end_reply();
        self.messages.push(message);
        Ok(())
    }

    fn end_reply(&mut self) {
        let reply = std::mem::take(&mut self.reply);
        self.messages.extend(reply.into_message());
    }
}

impl Reply {
    fn add_text(&mut self, content: &Value) {
        if !self.text.is_empty() {
            self.text.push_str("\n\n");
        }
        self.text.push_str(content.as_str().unwrap_or_default());
        for part in content.as_array().into_iter().flatten() {
            self.text
                .extend([text_at(part, "text"), text_at(part, "refusal")]);
        }
    }

    fn add_call(&mut self, item: &Value, is_custom: bool) -> Result<()> {
        let input = if is_custom { "input" } else { "arguments" };
        let (id, envelope) = Envelope::detach(required(item, "call_id")?);
        self.envelopes.extend(envelope);
        self.calls.push(ToolCall {
            id: id.into(),
            name: required(item, "name")?.into(),
            arguments: required(item, input)?.into(),
            is_custom,
            ..ToolCall::default()
        });
        Ok(())
    }

    fn add_reasoning(&mut self, mut item: Value) {
        let encrypted = text_at(&item, "encrypted_content");
        if let Some(envelope) = Envelope::from_content(encrypted) {
            self.envelopes.push(envelope);
        } else if encrypted.is_empty() {
            let parts = list_at(&item, "content").iter();
            self.reasoning
                .extend(parts.map(|part| text_at(part, "text")));
        } else {
            if let Some(fields) = item.as_object_mut() {
                fields.retain(|_, value| !value.is_null());
            }
            let block = Block {
                api: Api::Responses,
                provider: None,
                bytes_before: self.text.len(),
                calls_before: self.calls.len(),
                written: item,
            };
            self.details.push(block.wrap(self.details.len()));
        }
    }

    /// None for reasoning that led to nothing, which no provider would take.
    fn into_message(self) -> Option<Message> {
        let mut message = match (self.text.is_empty(), self.calls.is_empty()) {
            (true, true) => return None,
            (true, false) => Message {
                content: Content::Null,
                ..Message::assistant("")
            },
            (false, _) => Message::assistant(self.text),
        };
        message.tool_calls = self.calls;
        let fields: [(&str, Value); 2] = [
            (reasoning::TEXT, self.reasoning.into()),
            (reasoning::DETAILS, self.details.into()),
        ];
        for (name, value) in fields {
            if reasoning::is_held_in(name, &value) {
                message.rest.insert(name.into(), value);
            }
        }
        for envelope in self.envelopes {
            envelope.restore(&mut message);
        }
        Some(message)
    }
}

fn required<'a>(item: &'a Value, name: &str) -> Result<&'a str> {
    let text = item[name].as_str();
    text.ok_or_else(|| Error::invalid(format!("{name}: must be a string")))
}

fn role(name: &Value) -> Result<Role> {
    match name.as_str() {
        Some("user") => Ok(Role::User),
        Some("system") => Ok(Role::System),
        Some("developer") => Ok(Role::Developer),
        _ => Err(Error::invalid(
            "role: must be user, assistant, system or developer",
        )),
    }
}

fn content(content: Value) -> Result<Content> {
    let mut parts = match content {
        Value::String(text) => return Ok(Content::Text(text)),
        Value::Array(parts) => parts.into_iter().map(part).collect::<Result<Vec<_>>>()?,
        _ => return Err(Error::invalid("must be a string or a list of parts")),
    };
    // Not every chat provider takes a list.
    Ok(match parts.as_mut_slice() {
        [] => Content::Text(String::new()),
        [Part::Text { text, rest }] if rest.is_empty() => Content::Text(std::mem::take(text)),
        _ => Content::Parts(parts),
    })
}

fn part(part: Value) -> Result<Part> {
    let Value::Object(mut rest) = part else {
        return Err(Error::invalid("each part must be an object"));
    };
    rest.retain(|name, value| !value.is_null() && name != "annotations" && name != "logprobs");
    let kind = take_string(&mut rest, "type").unwrap_or_default();
    match kind.as_str() {
        "input_text" | "output_text" | "text" => match take_string(&mut rest, "text") {
            Some(text) => Ok(Part::Text { text, rest }),
            None => Err(Error::invalid("text: must be a string")),
        },
        "input_image" => image(rest),
        // The chat format has no files by URL, so such a part is left as it was written.
        "input_file" if !rest.contains_key("file_url") => {
            rest.insert("type".into(), "file".into());
            Ok(Part::Other(nested(&rest.into())))
        }
        _ => {
            rest.insert("type".into(), json!(kind));
            Ok(Part::Other(rest.into()))
        }
    }
}

fn image(mut rest: Map<String, Value>) -> Result<Part> {
    let Some(url) = take_string(&mut rest, "image_url") else {
        return Err(Error::invalid(
            "image_url: must be a URL or a data URL, since this server stores no files",
        ));
    };
    let options = rest.shift_remove_entry("detail").into_iter().collect();
    Ok(Part::Image { url, options, rest })
}
