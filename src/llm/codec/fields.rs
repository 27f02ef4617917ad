//! Helpers for JSON objects whose unknown fields must pass through.

use serde_json::{Map, Value};

/// Takes the field `name` out of `fields` if it is a string, and leaves any other value there.
pub fn take_string(fields: &mut Map<String, Value>, name: &str) -> Option<String> {
    let Value::String(text) = fields.get_mut(name)? else {
        return None;
    };
    let text = std::mem::take(text);
    fields.shift_remove(name);
    Some(text)
}

/// `object` with `more` fields after its own.
pub fn with_fields(mut object: Value, more: &Map<String, Value>) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.extend(more.clone());
    }
    object
}

/// Sets the field `name` of the object `parent`. Whatever else stood in that place is replaced.
pub fn set_nested(fields: &mut Map<String, Value>, parent: &str, name: &str, value: Value) {
    let parent = fields.entry(parent).or_insert(Value::Null);
    if !parent.is_object() {
        *parent = Map::new().into();
    }
    parent[name] = value;
}

/// The text of a field, which is empty when the field is missing or is no string.
pub fn text_at<'a>(object: &'a Value, name: &str) -> &'a str {
    object[name].as_str().unwrap_or_default()
}

/// The items of a field, of which there are none when it is missing or is no list.
pub fn list_at<'a>(object: &'a Value, name: &str) -> &'a [Value] {
    object[name].as_array().map_or(&[], Vec::as_slice)
}
