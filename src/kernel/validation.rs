//! Prepares arguments for their schema's check, and puts its failures in words that name the field.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::{Map, Value};

use super::walk::{variant_for, variants};
use crate::run::{Error, Result, excerpt};

/// Whole numbers up to about this size are exact in a float.
const MAX_EXACT_FLOAT: f64 = 9e15;

/// Reads what typed clients send: null for "not given", and 3.0 for 3. Refuses an unknown field
/// with the names of the known ones.
pub fn normalise(schema: &Value, value: &mut Value, path: &str) -> Result<()> {
    match value {
        Value::Number(number) if number.is_f64() && schema["type"] == "integer" => {
            if let Some(float) = number.as_f64()
                && float.fract() == 0.0
                && float.abs() < MAX_EXACT_FLOAT
            {
                *value = (float as i64).into();
            }
            Ok(())
        }
        Value::Array(items) if schema["items"].is_object() => normalise_list(schema, items, path),
        Value::Object(fields) => normalise_object(schema, fields, path),
        _ => Ok(()),
    }
}

fn normalise_list(schema: &Value, items: &mut [Value], path: &str) -> Result<()> {
    let count = items.len() as u64;
    if let Some(max) = schema["maxItems"].as_u64()
        && count > max
    {
        let detail = format!("{count} items are more than the limit of {max}");
        return Err(Error::invalid(detail).at(path));
    }
    for (index, item) in items.iter_mut().enumerate() {
        if item.is_object() {
            normalise(&schema["items"], item, &format!("{path}[{index}]"))?;
        }
    }
    Ok(())
}

fn normalise_object(schema: &Value, fields: &mut Map<String, Value>, path: &str) -> Result<()> {
    let Some(schema) = variant_for(schema, fields) else {
        return Err(unknown_variant(schema, fields).at(format_args!("{path}.type")));
    };
    let is_closed = schema["additionalProperties"] == false;
    let Some(known) = schema["properties"].as_object().filter(|_| is_closed) else {
        return Ok(());
    };
    fields.retain(|name, field| !(field.is_null() && known.contains_key(name)));
    for (name, field) in fields {
        match known.get(name) {
            Some(_) if field.is_string() => {}
            Some(schema) => normalise(schema, field, &field_path(path, name))?,
            None => return Err(unknown_field(&field_path(path, name), known)),
        }
    }
    Ok(())
}

fn unknown_field(path: &str, known: &Map<String, Value>) -> Error {
    let known: Vec<&str> = known.keys().map(String::as_str).collect();
    let (path, known) = (excerpt(path, 80), known.join(", "));
    Error::invalid(format!("unknown field `{path}`; the fields are {known}"))
}

fn unknown_variant(union: &Value, fields: &Map<String, Value>) -> Error {
    let known: Vec<&str> = variants(union).map(|(tag, _)| tag).collect();
    let mut detail = format!("must be one of {}", known.join(", "));
    if let Some(Value::String(given)) = fields.get("type") {
        detail += &format!(", not `{}`", excerpt(given, 40));
    }
    Error::invalid(detail)
}

fn field_path(parent: &str, name: &str) -> String {
    if parent.is_empty() {
        name.into()
    } else {
        format!("{parent}.{name}")
    }
}

/// The failure as `verifiers[0].pattern: cause`.
pub fn explain(error: &ValidationError) -> String {
    if let ValidationErrorKind::OneOfNotValid { context } = error.kind()
        && let Some(error) = error_of_named_variant(context)
    {
        return explain(error);
    }
    let value = error.instance().to_string();
    let value = excerpt(&value, 60);
    let cause = match error.kind() {
        ValidationErrorKind::OneOfNotValid { .. } | ValidationErrorKind::AnyOf { .. } => {
            format!("{value} is not of a type that this field takes")
        }
        ValidationErrorKind::Enum { options } => format!("{value} is not one of {options}"),
        _ => error.masked_with(value).to_string(),
    };
    match readable_path(error.instance_path().as_str()) {
        path if path.is_empty() => cause,
        path => format!("{path}: {cause}"),
    }
}

/// Every variant of a tagged union has errors. Only those of the variant whose tag fits matter.
fn error_of_named_variant<'a>(
    errors_by_variant: &'a [Vec<ValidationError<'static>>],
) -> Option<&'a ValidationError<'static>> {
    let mut named = errors_by_variant
        .iter()
        .filter(|errors| !errors.iter().any(is_about_tag));
    match (named.next(), named.next()) {
        (Some(errors), None) => errors.first(),
        _ => None,
    }
}

fn is_about_tag(error: &ValidationError) -> bool {
    error.instance_path().as_str().ends_with("/type")
}

/// `/verifiers/0/pattern` as `verifiers[0].pattern`.
fn readable_path(pointer: &str) -> String {
    let mut path = String::new();
    for step in pointer.split('/').skip(1) {
        path = match step.parse::<usize>() {
            Ok(index) => format!("{path}[{index}]"),
            Err(_) => field_path(&path, step),
        };
    }
    path
}
