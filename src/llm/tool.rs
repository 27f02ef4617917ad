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
    /// Opaque data that the provider wants back with the call.
    pub signature: Option<Value>,
    pub rest: Map<String, Value>,
}

impl ToolCall {
    /// The arguments as a value, or as a string when they are not JSON.
    pub fn parsed_arguments(&self) -> Value {
        serde_json::from_str(&self.arguments).unwrap_or_else(|_| json!(self.arguments))
    }

    /// The name and arguments as a value, so that key order and spacing do not make two calls
    /// differ.
    pub fn by_value(&self) -> Value {
        json!({"name": self.name, "arguments": self.parsed_arguments()})
    }

    /// The whole call as one piece of a stream. `index` is its place among the reply's calls.
    #[cfg(feature = "local")]
    pub(super) fn as_delta(&self, index: u64) -> ToolCallDelta {
        ToolCallDelta {
            index: Some(index),
            id: Some(self.id.clone()),
            name: Some(self.name.clone()),
            arguments: Some(ArgumentsDelta::Text(self.arguments.clone())),
            options: Map::new(),
            rest: Map::from_iter([("type".into(), "function".into())]),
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
    /// Further fields of the function.
    pub options: Map<String, Value>,
    pub rest: Map<String, Value>,
}

#[derive(Clone, Debug)]
pub enum ArgumentsDelta {
    /// More of the arguments' JSON text.
    Text(String),
    /// All the arguments at once.
    Whole(Value),
}
