//! What the server must know of an argument beyond its type. A field declares it with a tag on the
//! last line of its doc comment, so that no code keeps a list of arguments' names:
//!
//! ```text
//! /// The critic's model.
//! /// @model
//! critic_model: Option<String>,
//! ```
//!
//! A doc comment is the one thing that utoipa carries into the schema of a field of any type. The
//! tag becomes a keyword of that schema, which is removed before the schema is published.

use serde_json::{Map, Value};

use super::walk::{Keywords, variant_for, visit};

const KEYWORD: &str = "x-tag";

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Tag {
    /// Names a model, and so who is paid. The router and eval check it before any call, and an
    /// agent's model cannot set it.
    Model,
    /// Something else that an agent's model cannot set.
    CallerOnly,
    /// Not described to an agent's model, for which it would only lengthen every prompt.
    Unlisted,
    /// A number of samples, bounded by the operator's `limits.n`.
    Samples,
    /// A number of attempts, bounded by the operator's `limits.k`.
    Attempts,
    /// A list of verifiers, bounded by the operator's `limits.verifiers`.
    Verifiers,
}

impl Tag {
    /// The tag on an argument, given that argument's schema.
    pub fn of(schema: &Value) -> Option<Self> {
        schema.get(KEYWORD)?.as_str()?.parse().ok()
    }
}

/// The operator's upper bounds on the arguments that multiply a run's work.
#[derive(Clone, Copy, Debug)]
pub struct Ceilings {
    pub n: u64,
    pub k: u64,
    pub verifiers: u64,
}

impl Default for Ceilings {
    fn default() -> Self {
        Self {
            n: 256,
            k: 32,
            verifiers: 16,
        }
    }
}

impl Ceilings {
    /// Bounds the tagged arguments of an input schema. Returns the defaults that had to be lowered.
    pub(super) fn apply(self, schema: &mut Value) -> Map<String, Value> {
        let mut lowered_defaults = Map::new();
        let arguments = schema.get_mut("properties").and_then(Value::as_object_mut);
        for (name, argument) in arguments.into_iter().flatten() {
            let (keyword, ceiling) = match Tag::of(argument) {
                Some(Tag::Samples) => ("maximum", self.n),
                Some(Tag::Attempts) => ("maximum", self.k),
                Some(Tag::Verifiers) => ("maxItems", self.verifiers),
                _ => continue,
            };
            argument[keyword] = ceiling.into();
            if argument["default"].as_u64() > Some(ceiling) {
                argument["default"] = ceiling.into();
                lowered_defaults.insert(name.clone(), ceiling.into());
            }
        }
        lowered_defaults
    }
}

/// Moves a tag from the end of a schema's description to a keyword of its own.
///
/// # Panics
/// On a tag that is unknown, or on a second tag.
pub fn extract_tag(schema: &mut Keywords) {
    let Some(Value::String(description)) = schema.get_mut("description") else {
        return;
    };
    let Some(start) = description.rfind("\n@") else {
        return;
    };
    let tag = description.split_off(start).split_off(2);
    assert!(tag.parse::<Tag>().is_ok(), "`@{tag}` is not a known tag");
    assert!(
        !description.contains("\n@"),
        "a field has room for one tag: {description}"
    );
    schema.insert(KEYWORD.into(), tag.into());
}

pub fn without_tags(mut schema: Value) -> Value {
    visit(&mut schema, &mut |keywords| {
        keywords.shift_remove(KEYWORD);
    });
    schema
}

/// The names of models in `value`, at any depth.
pub fn models<'a>(schema: &Value, value: &'a Value) -> Vec<&'a str> {
    let is_model = Tag::of(schema) == Some(Tag::Model);
    match value {
        Value::String(name) if is_model => vec![name],
        Value::Array(names) if is_model => names.iter().filter_map(Value::as_str).collect(),
        Value::Array(items) => items
            .iter()
            .flat_map(|item| models(&schema["items"], item))
            .collect(),
        Value::Object(fields) => {
            let mut found = Vec::new();
            for (name, property) in properties_for(schema, fields) {
                if let Some(field) = fields.get(name) {
                    found.extend(models(property, field));
                }
            }
            found
        }
        _ => Vec::new(),
    }
}

/// Writes `model` wherever `schema` takes a model's name inside `value`, at any depth.
pub fn set_models(schema: &Value, value: &mut Value, model: &Value) {
    match value {
        Value::Array(items) => {
            for item in items {
                set_models(&schema["items"], item, model);
            }
        }
        Value::Object(fields) => {
            for (name, property) in properties_for(schema, fields) {
                if Tag::of(property) == Some(Tag::Model) {
                    // Null stands for a list of models that is left out.
                    let is_list = property["type"] == "array";
                    fields.insert(
                        name.clone(),
                        if is_list { Value::Null } else { model.clone() },
                    );
                } else if let Some(field) = fields.get_mut(name) {
                    set_models(property, field, model);
                }
            }
        }
        _ => {}
    }
}

/// The fields that `schema` describes for `object`, each with its own schema.
fn properties_for<'a>(
    schema: &'a Value,
    object: &Map<String, Value>,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    let properties = variant_for(schema, object).and_then(|own| own["properties"].as_object());
    properties.into_iter().flatten()
}
