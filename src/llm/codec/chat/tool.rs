//! Tools and tool calls in the chat format.

use std::borrow::Cow;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value, json};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::delta::decode_tool_call;
use crate::llm::message::Message;
use crate::llm::tool::{Tool, ToolCall};

const FUNCTION: &str = "function";
const CUSTOM: &str = "custom";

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

/// The message's calls, also when [`take_list`] has left them as the caller wrote them.
pub fn calls_in(message: &Message) -> Cow<'_, [ToolCall]> {
    let Some(Value::Array(written)) = message.rest.get("tool_calls") else {
        return Cow::Borrowed(&message.tool_calls);
    };
    let pieces = written.iter().cloned().filter_map(decode_tool_call);
    pieces.map(|piece| ToolCall::of_piece(&piece)).collect()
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
    /// Present unless `type` is `custom`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(inline, nullable = false)]
    function: Option<WireFunctionCall>,
    /// Present when `type` is `custom`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(inline, nullable = false)]
    custom: Option<WireCustomCall>,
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

#[derive(Serialize, Deserialize, ToSchema)]
struct WireCustomCall {
    name: String,
    /// Free text.
    input: String,
}

impl Serialize for ToolCall {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            id,
            name,
            arguments,
            is_custom,
            signature,
            rest,
        } = self.clone();
        let (kind, function, custom) = if is_custom {
            let input = arguments;
            (CUSTOM, None, Some(WireCustomCall { name, input }))
        } else {
            (FUNCTION, Some(WireFunctionCall { name, arguments }), None)
        };
        let call = WireToolCall {
            id,
            kind: kind.into(),
            function,
            custom,
            extra_content: signature,
            rest,
        };
        call.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ToolCall {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let call = WireToolCall::deserialize(deserializer)?;
        let (name, arguments, is_custom) = match (call.function, call.custom) {
            (Some(function), _) => (function.name, function.arguments, false),
            (None, Some(custom)) => (custom.name, custom.input, true),
            (None, None) => return Err(D::Error::missing_field(FUNCTION)),
        };
        Ok(Self {
            id: call.id,
            name,
            arguments,
            is_custom,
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
