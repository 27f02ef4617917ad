//! The `json_schema` verifier. A caller's schema is untrusted: it fetches nothing, its patterns run
//! in linear time, and it gets a fixed time, since a few `$ref`s can make validation exponential.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Keyword, PatternOptions, ValidationError, Validator};
use serde_json::Value;

use super::outline::outline;
use super::verdict::Verdict;
use crate::answer::json_in;
use crate::run::excerpt;

const MAX_SCHEMA_BYTES: usize = 256 << 10;
const MAX_VIOLATIONS: usize = 5;
const TIME_ALLOWED: Duration = Duration::from_millis(500);
const CLOCK_KEYWORD: &str = "x-thinktwice-clock";

thread_local! {
    static DEADLINE: Cell<Instant> = Cell::new(Instant::now());
}

pub struct JsonSchema(Validator);

#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error("is larger than the limit of {} KiB", MAX_SCHEMA_BYTES >> 10)]
    TooLarge,
    #[error("is not a usable JSON Schema: {0}")]
    Unusable(String),
}

impl JsonSchema {
    pub fn new(mut schema: Value) -> Result<Self, SchemaError> {
        if schema.to_string().len() > MAX_SCHEMA_BYTES {
            return Err(SchemaError::TooLarge);
        }
        add_clocks(&mut schema);
        let validator = jsonschema::options()
            .offline()
            .with_pattern_options(PatternOptions::regex().size_limit(1 << 20))
            .with_keyword(CLOCK_KEYWORD, |_, _, _| Ok(Box::new(Clock)))
            .build(&schema);
        validator
            .map(Self)
            .map_err(|error| SchemaError::Unusable(describe(&error)))
    }

    pub fn verify(&self, reply: &str) -> Verdict {
        let json = match json_in(reply) {
            Ok(json) => json,
            Err(error) => return Verdict::fail(error),
        };
        DEADLINE.set(Instant::now() + TIME_ALLOWED);
        match catch_unwind(AssertUnwindSafe(|| self.violations(&json))) {
            Ok(violations) if violations.is_empty() => Verdict::PASS,
            Ok(violations) => {
                let violations = violations.join("; ");
                Verdict::fail(format!("The JSON does not fit the schema: {violations}."))
            }
            Err(_) => Verdict::fail(format!(
                "Checking the JSON against the schema took over {TIME_ALLOWED:?}."
            )),
        }
    }

    fn violations(&self, json: &Value) -> Vec<String> {
        let errors = self.0.iter_errors(json).take(MAX_VIOLATIONS);
        errors.map(|error| describe(&error)).collect()
    }
}

fn describe(error: &ValidationError) -> String {
    let value = error.instance().to_string();
    let value = excerpt(&value, 80);
    let wrong_value = format!("{value} is not the right value");
    let cause = match error.kind() {
        // A lone allowed value is an expected answer, and a pattern may spell one out.
        ValidationErrorKind::Constant { .. } => wrong_value,
        ValidationErrorKind::Enum { options } if options.get(1).is_none() => wrong_value,
        ValidationErrorKind::Pattern { pattern } => match outline(pattern) {
            Some(outline) => format!("{value} does not match {}", excerpt(&outline, 300)),
            None => wrong_value,
        },
        ValidationErrorKind::PropertyNames { error } => format!("the name {}", describe(error)),
        ValidationErrorKind::Not { .. } => format!("{value} is not allowed"),
        _ => excerpt(&error.masked_with(value).to_string(), 300).into_owned(),
    };
    match error.instance_path().as_str() {
        "" => cause,
        path => format!("at {}, {cause}", excerpt(path, 120)),
    }
}

/// Adds the [`Clock`] keyword to every subschema.
fn add_clocks(schema: &mut Value) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(add_clocks),
        Value::Object(keywords) => {
            for (keyword, value) in keywords.iter_mut() {
                match (keyword.as_str(), value) {
                    (
                        "const" | "enum" | "default" | "examples" | "dependentRequired"
                        | "$vocabulary",
                        _,
                    ) => {}
                    (
                        "properties" | "patternProperties" | "$defs" | "definitions"
                        | "dependentSchemas" | "dependencies",
                        Value::Object(named),
                    ) => named.values_mut().for_each(add_clocks),
                    (_, value) => add_clocks(value),
                }
            }
            keywords.insert(CLOCK_KEYWORD.into(), true.into());
        }
        _ => {}
    }
}

/// A keyword that always holds, but unwinds once the time is up. The validator has no other way to
/// be interrupted.
struct Clock;

impl<'i> Keyword<'i> for Clock {
    fn validate(&self, instance: &'i Value) -> Result<(), ValidationError<'i>> {
        self.is_valid(instance);
        Ok(())
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        if Instant::now() > DEADLINE.get() {
            resume_unwind(Box::new(()));
        }
        true
    }
}
