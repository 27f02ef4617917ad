//! Reads arguments that were written as text: in a list such as `n=8,early_stop=true`, or by a
//! client that quotes every value.

use serde_json::Value;

use super::walk::variant_for;
use crate::run::{Error, Result};

/// Reads each string in `value` as what its schema wants, where that is no string. One that cannot
/// be read so is left for the schema to refuse.
pub fn unquote(schema: &Value, value: &mut Value) {
    let wanted = schema["type"].as_str().unwrap_or_default();
    if let Value::String(text) = value
        && matches!(
            wanted,
            "integer" | "number" | "boolean" | "array" | "object"
        )
    {
        *value = read_value(schema, text.trim().into());
    }
    match value {
        Value::Array(items) if schema["items"].is_object() => {
            for item in items {
                unquote(&schema["items"], item);
            }
        }
        Value::Object(fields) => {
            let Some(schema) = variant_for(schema, fields) else {
                return;
            };
            for (name, field) in fields {
                unquote(&schema["properties"][name], field);
            }
        }
        _ => {}
    }
}

/// JSON, in which `True` is `true`, unless the argument is a string. A list of strings may also be
/// written `a,b`. Other text that is not JSON stays text, for the schema to refuse.
pub fn read_value(schema: &Value, text: String) -> Value {
    if schema["type"] == "string" {
        return text.into();
    }
    if schema["items"]["type"] == "string" && !text.starts_with('[') {
        return text.split(',').map(str::trim).collect();
    }
    let json = serde_json::from_str(&text).or_else(|_| serde_json::from_str(&text.to_lowercase()));
    json.unwrap_or_else(|_| text.into())
}

/// Splits `a=1,b=2`. A comma that no `name=` follows belongs to the value before it.
pub fn split_arguments(listed: &str) -> Result<Vec<(&str, String)>> {
    let mut arguments: Vec<(&str, String)> = Vec::new();
    for piece in listed.split_terminator(',') {
        if let Some((name, value)) = piece.split_once('=')
            && is_name(name.trim())
        {
            arguments.push((name.trim(), value.trim_start().into()));
        } else if let Some((_, value)) = arguments.last_mut() {
            value.extend([",", piece]);
        } else {
            return Err(Error::invalid(
                "write each argument as name=value, as in bon:n=8",
            ));
        }
    }
    Ok(arguments)
}

fn is_name(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
}
