//! Published schemas, from utoipa's derive. Each stands alone: importers such as Semantic Kernel lose the arguments
//! behind a `$ref` or an `allOf`, and fail on a property with two types.

use serde_json::{Map, Value, json};
use utoipa::ToSchema;

/// Inline, flat and single-typed, and closed to unknown fields.
pub fn input_schema<T: ToSchema>() -> Value {
    let mut schema = output_schema::<T>();
    visit(&mut schema, &mut |schema| {
        drop_null(schema);
        if schema.contains_key("properties") {
            schema.entry("additionalProperties").or_insert(json!(false));
        }
    });
    schema
}

/// Inline and flat.
pub fn output_schema<T: ToSchema>() -> Value {
    let mut named = Vec::new();
    T::schemas(&mut named);
    let named: Map<String, Value> = named
        .into_iter()
        .map(|(name, schema)| (name, json!(schema)))
        .collect();
    let mut schema = json!(T::schema());
    inline(&mut schema, &named);
    visit(&mut schema, &mut merge_all_of);
    schema
}

fn inline(schema: &mut Value, named: &Map<String, Value>) {
    visit(schema, &mut |schema| {
        let Some(Value::String(reference)) = schema.remove("$ref") else {
            return;
        };
        let name = reference.rsplit('/').next().unwrap_or_default();
        let mut target = named.get(name).cloned().unwrap_or_else(|| json!({}));
        inline(&mut target, named);
        adopt(schema, target);
    });
}

/// Calls `edit` on every schema in the tree, innermost first.
fn visit(schema: &mut Value, edit: &mut dyn FnMut(&mut Map<String, Value>)) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    for (keyword, value) in keywords.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => {
                properties.values_mut().for_each(|child| visit(child, edit))
            }
            ("allOf" | "oneOf" | "anyOf", Value::Array(parts)) => {
                parts.iter_mut().for_each(|part| visit(part, edit))
            }
            ("items" | "additionalProperties", child) => visit(child, edit),
            _ => {}
        }
    }
    edit(keywords);
}

/// Takes the keywords of `other` that `schema` lacks, so a field's own description wins over its type's.
fn adopt(schema: &mut Map<String, Value>, other: Value) {
    let Value::Object(other) = other else { return };
    for (keyword, value) in other {
        match (schema.get_mut(&keyword), value) {
            (Some(Value::Object(ours)), Value::Object(theirs)) if keyword == "properties" => {
                ours.extend(theirs)
            }
            (Some(Value::Array(ours)), Value::Array(theirs)) if keyword == "required" => {
                ours.extend(theirs)
            }
            (Some(_), _) => {}
            (None, value) => drop(schema.insert(keyword, value)),
        }
    }
}

/// `#[serde(flatten)]` derives to `allOf`.
fn merge_all_of(schema: &mut Map<String, Value>) {
    if let Some(Value::Array(parts)) = schema.remove("allOf") {
        parts.into_iter().for_each(|part| adopt(schema, part));
    }
}

/// `Option` derives to a union with null; an optional argument is one that is left out.
fn drop_null(schema: &mut Map<String, Value>) {
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = types.as_slice() {
            schema["type"] = only.clone();
        }
    }
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
    if let Some(Value::Array(choices)) = schema.get_mut("oneOf") {
        choices.retain(|choice| choice["type"] != "null");
        if let [only] = choices.as_mut_slice() {
            let only = only.take();
            schema.remove("oneOf");
            adopt(schema, only);
        }
    }
}
