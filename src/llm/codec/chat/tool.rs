//! Tools and tool calls in the chat format.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value, json};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use crate::llm::tool::{Tool, ToolCall};

const FUNCTION: &str = "function";

/// Takes the list `name` out of `fields`, provided that it would be written back exactly as it is.
/// Any other list, such as one of custom tools, is left to pass through untouched.
pub fn take_list<T>(fields: &mut Map<String, Value>, name: &str) -> Vec<T>
where
    T: Serialize + DeserializeOwned,
{
    let Some(written) = fields.get(name) else {
        return Vec::new();
    };
    match Vec::<T>::deserialize(written) {
        Ok(items) if !items.is_empty() && json!(items) == *written => {
            fields.shift_remove(name);
            items
        }
        _ => Vec::new(),
    }
}

#[derive(Serialize, Deserialize)]
struct WireTool {
    #[serde(rename = "type")]
    kind: String,
    function: WireFunction,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct WireFunction {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parameters: Option<Value>,
    #[serde(flatten)]
    options: Map<String, Value>,
}

impl Serialize for Tool {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            name,
            description,
            parameters,
            options,
            rest,
        } = self.clone();
        let function = WireFunction {
            name,
            description,
            parameters,
            options,
        };
        WireTool {
            kind: FUNCTION.into(),
            function,
            rest,
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Tool {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let WireTool { function, rest, .. } = WireTool::deserialize(deserializer)?;
        let WireFunction {
            name,
            description,
            parameters,
            options,
        } = function;
        Ok(Self {
            name,
            description,
            parameters,
            options,
            rest,
        })
    }
}

/// A tool call in OpenAI's format.
#[derive(Serialize, Deserialize, ToSchema)]
struct WireToolCall {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    #[schema(inline)]
    function: WireFunctionCall,
    /// Opaque data that Gemini wants back with the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    extra_content: Option<Value>,
    #[serde(flatten)]
    #[schema(ignore)]
    rest: Map<String, Value>,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct WireFunctionCall {
    name: String,
    /// JSON as the model wrote it, so possibly broken.
    arguments: String,
}

impl Serialize for ToolCall {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            id,
            name,
            arguments,
            signature,
            rest,
        } = self.clone();
        let call = WireToolCall {
            id,
            kind: FUNCTION.into(),
            function: WireFunctionCall { name, arguments },
            extra_content: signature,
            rest,
        };
        call.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ToolCall {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let call = WireToolCall::deserialize(deserializer)?;
        Ok(Self {
            id: call.id,
            name: call.function.name,
            arguments: call.function.arguments,
            signature: call.extra_content,
            rest: call.rest,
        })
    }
}

impl PartialSchema for ToolCall {
    fn schema() -> RefOr<Schema> {
        WireToolCall::schema()
    }
}

impl ToSchema for ToolCall {}
