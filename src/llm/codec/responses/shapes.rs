//! Tools, choices of a tool and formats of a reply. The chat format nests their fields under their
//! type, as in `{"type": "function", "function": {"name": "f"}}`, and this format does not.

use serde_json::{Map, Value, json};

use crate::llm::codec::fields::text_at;

/// From the chat format. A value that is not nested, such as a hosted tool, stays as it is.
pub fn flattened(value: &Value) -> Value {
    let mut value = value.clone();
    let kind = text_at(&value, "type").to_owned();
    let Some(fields) = value.as_object_mut() else {
        return value;
    };
    if let Some(Value::Object(nested)) = fields.shift_remove(&kind) {
        fields.extend(nested);
    }
    convert_inner_shapes(fields, flattened);
    value
}

/// Into the chat format.
pub fn nested(value: &Value) -> Value {
    let Some(mut fields) = value.as_object().cloned() else {
        return value.clone();
    };
    let kind = text_at(value, "type");
    fields.retain(|name, field| name != "type" && !field.is_null());
    convert_inner_shapes(&mut fields, nested);
    if fields.is_empty() {
        return json!({"type": kind});
    }
    json!({"type": kind, kind: fields})
}

/// A custom tool's grammar and a list of allowed tools differ in the same way.
fn convert_inner_shapes(fields: &mut Map<String, Value>, convert: fn(&Value) -> Value) {
    if let Some(format) = fields.get_mut("format") {
        *format = convert(format);
    }
    if let Some(Value::Array(tools)) = fields.get_mut("tools") {
        *tools = tools.iter().map(convert).collect();
    }
}
