//! The functions that a model is offered, and its calls to them.

use serde_json::{Map, Value, json};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: Option<String>,
    /// A JSON Schema.
    pub parameters: Option<Value>,
    /// Further settings of the function, such as `strict`.
    pub options: Map<String, Value>,
    pub rest: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON as the model wrote it, so possibly broken.
    pub arguments: String,
    /// A custom tool's `arguments` are free text.
    pub is_custom: bool,
    /// Opaque data that the provider wants back with the call.
    pub signature: Option<Value>,
    pub rest: Map<String, Value>,
}

impl ToolCall {
    /// The arguments as a value, or as a string when they are not JSON. A custom tool has the one
    /// argument `input`.
    pub fn parsed_arguments(&self) -> Value {
        if self.is_custom {
            return json!({"input": self.arguments});
        }
        serde_json::from_str(&self.arguments).unwrap_or_else(|_| json!(self.arguments))
    }

    /// The name and arguments as a value, so that key order and spacing do not make two calls
    /// differ.
    pub fn by_value(&self) -> Value {
        json!({"name": self.name, "arguments": self.parsed_arguments()})
    }

    /// The call so far as one piece of a stream. `index` is its place among the reply's calls.
    pub(super) fn as_delta(&self, index: u64) -> ToolCallDelta {
        let kind = if self.is_custom { "custom" } else { "function" };
        ToolCallDelta {
            id: Some(self.id.clone()),
            name: Some(self.name.clone()),
            rest: Map::from_iter([("type".into(), kind.into())]),
            ..ToolCallDelta::of_arguments(index, &self.arguments, self.is_custom)
        }
    }

    /// As much of a call as one piece holds.
    pub(super) fn of_piece(piece: &ToolCallDelta) -> Self {
        let mut call = Self {
            id: piece.id.clone().unwrap_or_default(),
            ..Self::default()
        };
        call.add(piece);
        call
    }

    /// Takes in a piece of this call.
    pub(super) fn add(&mut self, piece: &ToolCallDelta) {
        if self.name.is_empty() {
            self.name = piece.name.clone().unwrap_or_default();
        }
        self.is_custom |= piece.is_custom;
        match &piece.arguments {
            Some(ArgumentsDelta::Text(more)) => self.arguments.push_str(more),
            Some(ArgumentsDelta::Whole(arguments)) => self.arguments = arguments.to_string(),
            None => {}
        }
        if let Some(signature) = piece.signature() {
            self.signature = Some(signature.clone());
        }
    }
}

/// A piece of a streamed tool call.
#[derive(Clone, Debug, Default)]
pub struct ToolCallDelta {
    /// Which of the reply's calls it belongs to. Not every provider says.
    pub index: Option<u64>,
    pub id: Option<String>,
    pub name: Option<String>,
    pub arguments: Option<ArgumentsDelta>,
    pub is_custom: bool,
    /// Further fields of the function.
    pub options: Map<String, Value>,
    pub rest: Map<String, Value>,
}

impl ToolCallDelta {
    /// More of the arguments of call number `index`.
    pub(super) fn of_arguments(index: u64, more: &str, is_custom: bool) -> Self {
        Self {
            index: Some(index),
            arguments: Some(ArgumentsDelta::Text(more.into())),
            is_custom,
            ..Self::default()
        }
    }

    pub(super) fn signature(&self) -> Option<&Value> {
        self.rest.get("extra_content")
    }
}

#[derive(Clone, Debug)]
pub enum ArgumentsDelta {
    /// More of the arguments' JSON text.
    Text(String),
    /// All the arguments at once.
    Whole(Value),
}
