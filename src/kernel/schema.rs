//! Published schemas, from utoipa's derive.
//!
//! Each stands alone: importers such as Semantic Kernel lose the arguments behind a `$ref` or an
//! `allOf`, and fail on a property with two types.

use serde_json::{Map, Value, json};
use utoipa::ToSchema;
use utoipa::openapi::{RefOr, Schema};

use super::tag::extract_tag;
use super::walk::{Keywords, visit};

/// Inline, flat and single-typed, and closed to unknown fields. It still has its tags.
pub fn input_schema<T: ToSchema>() -> Value {
    let mut schema = output_schema::<T>();
    visit(&mut schema, &mut tighten_for_input);
    schema
}

/// Inline and flat.
pub fn output_schema<T: ToSchema>() -> Value {
    let mut named = Vec::new();
    T::schemas(&mut named);
    standalone(T::schema(), named)
}

fn standalone(schema: RefOr<Schema>, named: Vec<(String, RefOr<Schema>)>) -> Value {
    let named = named
        .into_iter()
        .map(|(name, schema)| (name, json!(schema)))
        .collect();
    let mut schema = json!(schema);
    inline_references(&mut schema, &named);
    visit(&mut schema, &mut merge_all_of);
    visit(&mut schema, &mut extract_tag);
    visit(&mut schema, &mut unwrap_description);
    schema
}

/// Joins the lines that a doc comment was wrapped into. Paragraphs and list items keep their
/// breaks.
fn unwrap_description(schema: &mut Keywords) {
    let Some(Value::String(description)) = schema.get_mut("description") else {
        return;
    };
    let mut unwrapped = String::new();
    for line in description.lines().map(str::trim) {
        if line.is_empty() {
            unwrapped.push_str("\n\n");
        } else if !unwrapped.is_empty() && !unwrapped.ends_with('\n') {
            unwrapped.push(if line.starts_with("- ") { '\n' } else { ' ' });
        }
        unwrapped.push_str(line);
    }
    *description = unwrapped;
}

fn inline_references(schema: &mut Value, named: &Map<String, Value>) {
    visit(schema, &mut |schema| {
        let Some(Value::String(reference)) = schema.remove("$ref") else {
            return;
        };
        let name = reference.rsplit('/').next().unwrap_or_default();
        let mut target = named.get(name).cloned().unwrap_or_else(|| json!({}));
        inline_references(&mut target, named);
        merge(schema, target);
    });
}

/// Takes the keywords of `other` that `schema` lacks, so a field's own description wins over its
/// type's.
fn merge(schema: &mut Keywords, other: Value) {
    let Value::Object(other) = other else { return };
    for (keyword, value) in other {
        match (keyword.as_str(), schema.get_mut(&keyword), value) {
            ("properties", Some(Value::Object(ours)), Value::Object(theirs)) => ours.extend(theirs),
            ("required", Some(Value::Array(ours)), Value::Array(theirs)) => ours.extend(theirs),
            (_, Some(_), _) => {}
            (_, None, value) => {
                schema.insert(keyword, value);
            }
        }
    }
}

/// `#[serde(flatten)]` derives to `allOf`.
fn merge_all_of(schema: &mut Keywords) {
    if let Some(Value::Array(parts)) = schema.remove("allOf") {
        for part in parts {
            merge(schema, part);
        }
    }
}

fn tighten_for_input(schema: &mut Keywords) {
    drop_null(schema);
    if schema.contains_key("properties") {
        schema.entry("additionalProperties").or_insert(json!(false));
    }
}

/// `Option` derives to a union with null, whereas an optional argument is one that is left out.
fn drop_null(schema: &mut Keywords) {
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
            merge(schema, only);
        }
    }
}
