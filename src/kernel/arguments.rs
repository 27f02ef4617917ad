//! The arguments that a function takes: their schema, their tags and their check.

use std::sync::OnceLock;

use jsonschema::Validator;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::tag::{self, Tag};
use super::validation::{explain, normalise};
use crate::run::{Error, Result, excerpt};

pub struct Arguments {
    /// With its tags.
    schema: Value,
    /// Compiled on first use, since most servers and commands call few of the functions.
    validator: OnceLock<Validator>,
}

impl Arguments {
    pub fn new(schema: Value) -> Self {
        Self {
            schema,
            validator: OnceLock::new(),
        }
    }

    /// The schema with its tags, which are not for publishing.
    pub fn schema(&self) -> &Value {
        &self.schema
    }

    pub fn published_schema(&self) -> Value {
        tag::without_tags(self.schema.clone())
    }

    pub fn takes(&self, name: &str) -> bool {
        self.schema["properties"].get(name).is_some()
    }

    pub fn tag(&self, name: &str) -> Option<Tag> {
        Tag::of(&self.schema["properties"][name])
    }

    /// Whether only the caller may set this argument, and not a model that calls the function.
    pub fn is_callers_choice(&self, name: &str) -> bool {
        matches!(self.tag(name), Some(Tag::Model | Tag::CallerOnly))
    }

    /// The models that the argument `name` names, at any depth.
    pub fn models_in<'a>(&self, name: &str, argument: &'a Value) -> Vec<&'a str> {
        tag::models(&self.schema["properties"][name], argument)
    }

    /// Writes `model` wherever the argument `name` holds a model's name, as a list of verifiers
    /// may.
    pub fn set_nested_models(&self, name: &str, argument: &mut Value, model: &Value) {
        tag::set_models(&self.schema["properties"][name], argument, model);
    }

    /// Fails with the name of the field at fault. Removes nulls, which stand for "not given".
    pub fn check(&self, arguments: &mut Value) -> Result<()> {
        normalise(&self.schema, arguments, "")?;
        // This is much faster than `validate`, which also gathers what is needed for a message.
        if self.validator().is_valid(arguments) {
            return Ok(());
        }
        let result = self.validator().validate(arguments);
        result.map_err(|error| Error::invalid(explain(&error)))
    }

    fn validator(&self) -> &Validator {
        self.validator.get_or_init(|| {
            let validator = jsonschema::options().offline().build(&self.schema);
            validator.expect("a derived schema is valid")
        })
    }

    pub fn typed<T: DeserializeOwned>(arguments: Value) -> Result<T> {
        serde_path_to_error::deserialize(arguments)
            .map_err(|error| Error::invalid(excerpt(&error.to_string(), 300)))
    }
}
