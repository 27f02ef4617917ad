//! Checks arguments against the schema that is published for them, and says which field is at fault.

use jsonschema::error::ValidationErrorKind as Fault;
use jsonschema::{ValidationError, Validator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::run::{Error, Result, excerpt};

pub struct Arguments {
    schema: Value,
    validator: Validator,
}

impl Arguments {
    /// # Panics
    /// When `schema` is not a schema; those derived from types always are.
    pub fn new(schema: Value) -> Self {
        let validator = jsonschema::options()
            .offline()
            .build(&schema)
            .expect("a derived schema is valid");
        Self { schema, validator }
    }

    pub fn schema(&self) -> &Value {
        &self.schema
    }

    pub fn takes(&self, name: &str) -> bool {
        self.schema["properties"].get(name).is_some()
    }

    pub fn check(&self, arguments: &mut Value) -> Result<()> {
        tidy(&self.schema, arguments, "")?;
        if self.validator.is_valid(arguments) {
            return Ok(());
        }
        self.validator
            .validate(arguments)
            .map_err(|error| Error::invalid(explain(&error)))
    }

    pub fn typed<T: DeserializeOwned>(arguments: Value) -> Result<T> {
        serde_path_to_error::deserialize(arguments)
            .map_err(|error| Error::invalid(excerpt(&error.to_string(), 300)))
    }
}

/// Reads what typed clients send (null for "not given", 3.0 for 3), and refuses unknown names with the known ones.
fn tidy(schema: &Value, value: &mut Value, path: &str) -> Result<()> {
    match value {
        Value::Number(number) if number.is_f64() && schema["type"] == "integer" => {
            if let Some(whole) = number
                .as_f64()
                .filter(|float| float.fract() == 0.0 && float.abs() < 9e15)
            {
                *value = (whole as i64).into();
            }
        }
        Value::Array(items) if schema["items"].is_object() => {
            if let Some(max) = schema["maxItems"]
                .as_u64()
                .filter(|max| items.len() as u64 > *max)
            {
                return Err(Error::invalid(format!(
                    "{path}: {} items are more than the limit of {max}",
                    items.len()
                )));
            }
            for (index, item) in items
                .iter_mut()
                .enumerate()
                .filter(|(_, item)| item.is_object())
            {
                tidy(&schema["items"], item, &format!("{path}[{index}]"))?;
            }
        }
        Value::Object(fields) => {
            let schema = variant(schema, fields.get("type"), path)?;
            let Some(known) = schema["properties"]
                .as_object()
                .filter(|_| schema["additionalProperties"] == false)
            else {
                return Ok(());
            };
            fields.retain(|name, field| !(field.is_null() && known.contains_key(name)));
            for (name, field) in fields {
                let place = || {
                    if path.is_empty() {
                        name.clone()
                    } else {
                        format!("{path}.{name}")
                    }
                };
                match known.get(name) {
                    Some(_) if field.is_string() => {}
                    Some(schema) => tidy(schema, field, &place())?,
                    None => {
                        let known = known
                            .keys()
                            .map(String::as_str)
                            .collect::<Vec<_>>()
                            .join(", ");
                        let place = place();
                        let name = excerpt(&place, 80);
                        return Err(Error::invalid(format!(
                            "unknown field `{name}`; the fields are {known}"
                        )));
                    }
                }
            }
        }
        _ => {}
    }
    Ok(())
}

/// The branch of a tagged union that `tag` names; any other schema is its own.
fn variant<'a>(schema: &'a Value, tag: Option<&Value>, path: &str) -> Result<&'a Value> {
    let tag_of = |branch: &'a Value| branch["properties"]["type"]["enum"][0].as_str();
    let branches = schema["oneOf"].as_array().map_or(&[][..], Vec::as_slice);
    if branches.first().and_then(tag_of).is_none() {
        return Ok(schema);
    }
    let tag = tag.and_then(Value::as_str);
    branches
        .iter()
        .find(|branch| tag_of(branch) == tag)
        .ok_or_else(|| {
            let known = branches
                .iter()
                .filter_map(tag_of)
                .collect::<Vec<_>>()
                .join(", ");
            let given = tag
                .map(|tag| format!(", not `{}`", excerpt(tag, 40)))
                .unwrap_or_default();
            Error::invalid(format!("{path}.type: must be one of {known}{given}"))
        })
}

fn explain(error: &ValidationError) -> String {
    let shown = error.instance().to_string();
    let shown = excerpt(&shown, 60);
    let cause = match error.kind() {
        Fault::OneOfNotValid { context } => {
            let is_other_tag =
                |error: &ValidationError| error.instance_path().as_str().ends_with("/type");
            let mut meant = context
                .iter()
                .filter(|errors| !errors.iter().any(is_other_tag));
            match (meant.next().and_then(|errors| errors.first()), meant.next()) {
                (Some(error), None) => return explain(error),
                _ => format!("{shown} is not of a type that this field takes"),
            }
        }
        Fault::AnyOf { .. } => format!("{shown} is not of a type that this field takes"),
        Fault::Enum { options } => format!("{shown} is not one of {options}"),
        _ => error.masked_with(shown).to_string(),
    };
    let path =
        error
            .instance_path()
            .as_str()
            .split('/')
            .skip(1)
            .fold(String::new(), |path, step| {
                match (step.parse::<usize>(), path.is_empty()) {
                    (Ok(index), _) => format!("{path}[{index}]"),
                    (_, true) => step.into(),
                    (_, false) => format!("{path}.{step}"),
                }
            });
    if path.is_empty() {
        cause
    } else {
        format!("{path}: {cause}")
    }
}
