//! The items of a response to a client, and the events that stream each.

use serde_json::{Value, json};

use super::input::call_item;
use crate::llm::tool::ToolCall;

/// An event's name, and its fields but `type` and `sequence_number`.
pub type Event = (&'static str, Value);

/// Which part of a reply an item holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Reasoning,
    /// The same, for a client that asked for a summary and so looks for it there.
    Summary,
    Text,
    Refusal,
    /// By its place among the reply's calls.
    Call(usize),
}

pub struct Item {
    pub kind: Kind,
    id: String,
    /// Its place in the output.
    index: usize,
    /// As much as has been sent.
    pub text: String,
    /// For a call: all but its arguments.
    pub call: ToolCall,
    pub encrypted_content: Option<String>,
    pub logprobs: Vec<Value>,
}

/// The names by which the format streams one kind of text.
struct Names {
    delta: &'static str,
    done: &'static str,
    /// The field that holds all the text.
    field: &'static str,
    part: Option<PartNames>,
}

struct PartNames {
    kind: &'static str,
    /// The item's list of parts, and an event's index into it.
    list: &'static str,
    index: &'static str,
    added: &'static str,
    done: &'static str,
}

impl PartNames {
    fn of_content(kind: &'static str) -> Option<Self> {
        Some(Self {
            kind,
            list: "content",
            index: "content_index",
            added: "response.content_part.added",
            done: "response.content_part.done",
        })
    }
}

impl Item {
    pub fn new(kind: Kind, run_id: &str, index: usize) -> Self {
        let prefix = match kind {
            Kind::Reasoning | Kind::Summary => "rs",
            Kind::Text | Kind::Refusal => "msg",
            Kind::Call(_) => "fc",
        };
        Self {
            kind,
            id: format!("{prefix}_{run_id}_{index}"),
            index,
            text: String::new(),
            call: ToolCall::default(),
            encrypted_content: None,
            logprobs: Vec::new(),
        }
    }

    fn names(&self) -> Names {
        match self.kind {
            Kind::Reasoning => Names {
                delta: "response.reasoning_text.delta",
                done: "response.reasoning_text.done",
                field: "text",
                part: PartNames::of_content("reasoning_text"),
            },
            Kind::Summary => Names {
                delta: "response.reasoning_summary_text.delta",
                done: "response.reasoning_summary_text.done",
                field: "text",
                part: Some(PartNames {
                    kind: "summary_text",
                    list: "summary",
                    index: "summary_index",
                    added: "response.reasoning_summary_part.added",
                    done: "response.reasoning_summary_part.done",
                }),
            },
            Kind::Text => Names {
                delta: "response.output_text.delta",
                done: "response.output_text.done",
                field: "text",
                part: PartNames::of_content("output_text"),
            },
            Kind::Refusal => Names {
                delta: "response.refusal.delta",
                done: "response.refusal.done",
                field: "refusal",
                part: PartNames::of_content("refusal"),
            },
            Kind::Call(_) if self.call.is_custom => Names {
                delta: "response.custom_tool_call_input.delta",
                done: "response.custom_tool_call_input.done",
                field: "input",
                part: None,
            },
            Kind::Call(_) => Names {
                delta: "response.function_call_arguments.delta",
                done: "response.function_call_arguments.done",
                field: "arguments",
                part: None,
            },
        }
    }

    /// The item as it now stands.
    pub fn encode(&self, status: &str) -> Value {
        let mut item = match self.kind {
            Kind::Reasoning | Kind::Summary => json!({"type": "reasoning", "summary": []}),
            Kind::Text | Kind::Refusal => {
                json!({"type": "message", "role": "assistant", "status": status, "content": []})
            }
            Kind::Call(_) => {
                let mut call = call_item(&self.call);
                call[self.names().field] = json!(self.text);
                call["status"] = status.into();
                call
            }
        };
        item["id"] = json!(self.id);
        if let Some(part) = self.names().part.filter(|_| !self.text.is_empty()) {
            item[part.list] = vec![self.part(&part)].into();
        }
        if let Some(content) = &self.encrypted_content {
            item["encrypted_content"] = json!(content);
        }
        item
    }

    fn part(&self, names: &PartNames) -> Value {
        let mut part = json!({"type": names.kind, self.names().field: self.text});
        if self.kind == Kind::Text {
            part["annotations"] = json!([]);
            part["logprobs"] = json!(self.logprobs);
        }
        part
    }

    pub fn added(&self) -> Event {
        let fields = json!({"output_index": self.index, "item": self.encode("in_progress")});
        ("response.output_item.added", fields)
    }

    /// Adds `more` to its text.
    pub fn append(&mut self, more: &str, logprobs: &[Value]) -> Vec<Event> {
        let mut events = Vec::new();
        if more.is_empty() {
            return events;
        }
        let names = self.names();
        if let Some(part) = names.part.filter(|_| self.text.is_empty()) {
            events.push((part.added, self.placed(json!({"part": self.part(&part)}))));
        }
        self.text.push_str(more);
        let mut delta = self.placed(json!({"delta": more}));
        if self.kind == Kind::Text {
            delta["logprobs"] = json!(logprobs);
        }
        events.push((names.delta, delta));
        events
    }

    pub fn done(&self, status: &str) -> Vec<Event> {
        let names = self.names();
        let mut events = Vec::new();
        if !self.text.is_empty() || names.part.is_none() {
            let mut whole = self.placed(json!({names.field: self.text}));
            match self.kind {
                Kind::Text => whole["logprobs"] = json!(self.logprobs),
                Kind::Call(_) => whole["name"] = json!(self.call.name),
                _ => {}
            }
            events.push((names.done, whole));
            if let Some(part) = names.part {
                events.push((part.done, self.placed(json!({"part": self.part(&part)}))));
            }
        }
        let fields = json!({"output_index": self.index, "item": self.encode(status)});
        events.push(("response.output_item.done", fields));
        events
    }

    /// An event's `fields`, with those that say what it is about.
    fn placed(&self, mut fields: Value) -> Value {
        fields["item_id"] = json!(self.id);
        fields["output_index"] = self.index.into();
        if let Some(part) = self.names().part {
            fields[part.index] = 0.into();
        }
        fields
    }
}
