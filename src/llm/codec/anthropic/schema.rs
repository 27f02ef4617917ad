//! Brings a JSON Schema within what Anthropic can enforce. It refuses any other keyword, so those
//! are moved into the description, where the model can still read them.

use serde_json::{Map, Value};

use crate::llm::codec::request::Request;

const ENFORCED: [&str; 7] = [
    "type",
    "enum",
    "const",
    "required",
    "$ref",
    "title",
    "description",
];
const STRING_FORMATS: [&str; 10] = [
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "uri",
    "ipv4",
    "ipv6",
    "uuid",
];
/// These constrain nothing, so nothing is lost with them.
const REMARKS: [&str; 6] = [
    "$schema",
    "$id",
    "$comment",
    "default",
    "examples",
    "discriminator",
];

/// None for a schema that allows fields or values which it does not list. To enforce it would
/// forbid them.
pub fn enforceable(request: &Request, schema: &Value) -> Option<Value> {
    let mut described = Vec::new();
    let schema = convert(schema, &mut described)?;
    if let Some(keyword) = described.first() {
        request.warn(format_args!(
            "cannot enforce such keywords as `{}`, so they were only described to the model",
            crate::run::excerpt(keyword, 40)
        ));
    }
    Some(schema)
}

/// Adds to `described` the constraints that will not be enforced.
fn convert(schema: &Value, described: &mut Vec<String>) -> Option<Value> {
    let keywords = schema.as_object().filter(|keywords| is_closed(keywords))?;
    let mut kept = Map::new();
    let mut notes = Vec::new();
    for (keyword, value) in keywords {
        let (keyword, value) = match keyword.as_str() {
            "properties" | "$defs" | "definitions" => (&**keyword, convert_map(value, described)?),
            "anyOf" | "oneOf" => ("anyOf", convert_list(value, described)?),
            "allOf" => ("allOf", convert_list(value, described)?),
            "items" => ("items", convert(value, described)?),
            "additionalProperties" => continue,
            keyword if is_enforced(keyword, value) => (keyword, value.clone()),
            keyword => {
                if !REMARKS.contains(&keyword) {
                    described.push(keyword.into());
                }
                if !keyword.starts_with('$') {
                    notes.push(format!("{keyword}: {value}"));
                }
                continue;
            }
        };
        kept.insert(keyword.into(), value);
    }
    if is_of_objects(keywords) {
        kept.entry("properties").or_insert(Map::new().into());
        kept.insert("additionalProperties".into(), false.into());
    }
    if !notes.is_empty() {
        let own = schema["description"].as_str().unwrap_or_default();
        let description = format!("{own} ({})", notes.join(", "));
        kept.insert("description".into(), description.trim_start().into());
    }
    Some(kept.into())
}

fn convert_map(schemas: &Value, described: &mut Vec<String>) -> Option<Value> {
    let mut converted = Map::new();
    for (name, schema) in schemas.as_object()? {
        converted.insert(name.clone(), convert(schema, described)?);
    }
    Some(converted.into())
}

fn convert_list(schemas: &Value, described: &mut Vec<String>) -> Option<Value> {
    let schemas = schemas.as_array()?.iter();
    schemas.map(|schema| convert(schema, described)).collect()
}

fn is_enforced(keyword: &str, value: &Value) -> bool {
    match keyword {
        "format" => STRING_FORMATS.iter().any(|format| value == format),
        "minItems" => value == 0 || value == 1,
        _ => ENFORCED.contains(&keyword),
    }
}

fn is_of_objects(keywords: &Map<String, Value>) -> bool {
    match keywords.get("type") {
        Some(Value::Array(types)) => types.contains(&"object".into()),
        kind => kind.is_some_and(|kind| kind == "object"),
    }
}

/// Whether it says what a value is and, of an object, which fields it has.
fn is_closed(keywords: &Map<String, Value>) -> bool {
    if is_of_objects(keywords) {
        return match keywords.get("additionalProperties") {
            Some(further) => further == false,
            None => keywords.contains_key("properties"),
        };
    }
    ["type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf"]
        .iter()
        .any(|keyword| keywords.contains_key(*keyword))
}
