//! Finds the parts of a JSON Schema.

use serde_json::{Map, Value};

/// One schema, as its keywords and their values.
pub type Keywords = Map<String, Value>;

/// Calls `edit` on every schema in the tree, innermost first.
pub fn visit(schema: &mut Value, edit: &mut dyn FnMut(&mut Keywords)) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    for (keyword, value) in keywords.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => {
                properties.values_mut().for_each(|child| visit(child, edit));
            }
            ("allOf" | "oneOf" | "anyOf", Value::Array(parts)) => {
                parts.iter_mut().for_each(|part| visit(part, edit));
            }
            ("items" | "additionalProperties", child) => visit(child, edit),
            _ => {}
        }
    }
    edit(keywords);
}

/// The variants of a union that is tagged by `type`, each after its tag. Any other schema has none.
pub fn variants(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let choices = schema["oneOf"].as_array().into_iter().flatten();
    choices.filter_map(|choice| Some((choice["properties"]["type"]["enum"][0].as_str()?, choice)))
}

/// The schema that `object` must fit: `schema` itself or, of a tagged union, the variant that the
/// object names. None when it names no variant.
pub fn variant_for<'a>(schema: &'a Value, object: &Map<String, Value>) -> Option<&'a Value> {
    if variants(schema).next().is_none() {
        return Some(schema);
    }
    let named = object.get("type")?;
    let (_, variant) = variants(schema).find(|(tag, _)| named == tag)?;
    Some(variant)
}
