//! The `json_schema` verifier. A caller's schema is untrusted: it fetches nothing, its patterns run
//! in linear time, and it gets a fixed time, since a few `$ref`s can make validation exponential.

use std::cell::Cell;
use std::io;
use std::panic::resume_unwind;
use std::thread;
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
/// The keywords that apply another schema to the same value, and so deepen the validator's recursion
/// without going deeper into the JSON.
const IN_PLACE_KEYWORDS: [&str; 12] = [
    "$ref",
    "$dynamicRef",
    "$recursiveRef",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "dependentSchemas",
    "dependencies",
];
/// Several times what one level of that recursion takes, even unoptimised.
const STACK_BYTES_PER_LEVEL: usize = 4 << 10;
const BASE_STACK_BYTES: usize = 1 << 20;
const MAX_STACK_BYTES: usize = 256 << 20;

thread_local! {
    static DEADLINE: Cell<Instant> = Cell::new(Instant::now());
}

pub struct JsonSchema {
    validator: Validator,
    /// How many of its keywords are in [`IN_PLACE_KEYWORDS`].
    in_place_keywords: usize,
}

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
        Ok(Self {
            validator: validator.map_err(|error| SchemaError::Unusable(describe(&error)))?,
            in_place_keywords: count_in_place_keywords(&schema),
        })
    }

    /// Blocks while a thread of its own does the work. Fails only when that thread cannot start.
    pub fn verify(&self, reply: &str) -> io::Result<Verdict> {
        let json = match json_in(reply) {
            Ok(json) => json,
            Err(error) => return Ok(Verdict::fail(error)),
        };
        // A stack overflow would end the whole server, so the stack is sized for the worst case: a
        // chain through every such keyword, at every level of the JSON.
        let levels = (self.in_place_keywords + 1) * depth(&json);
        let stack_bytes = BASE_STACK_BYTES + levels * STACK_BYTES_PER_LEVEL;
        if stack_bytes > MAX_STACK_BYTES {
            return Ok(Verdict::fail(
                "The JSON is nested too deeply for a schema of this size.",
            ));
        }
        let violations = thread::scope(|scope| {
            let worker = thread::Builder::new().stack_size(stack_bytes);
            io::Result::Ok(
                worker
                    .spawn_scoped(scope, || self.violations(&json))?
                    .join(),
            )
        })?;
        Ok(match violations {
            Ok(violations) if violations.is_empty() => Verdict::PASS,
            Ok(violations) => {
                let violations = violations.join("; ");
                Verdict::fail(format!("The JSON does not fit the schema: {violations}."))
            }
            Err(_) => Verdict::fail(format!(
                "Checking the JSON against the schema took over {TIME_ALLOWED:?}."
            )),
        })
    }

    fn violations(&self, json: &Value) -> Vec<String> {
        DEADLINE.set(Instant::now() + TIME_ALLOWED);
        let errors = self.validator.iter_errors(json).take(MAX_VIOLATIONS);
        errors.map(|error| describe(&error)).collect()
    }
}

fn count_in_place_keywords(schema: &Value) -> usize {
    match schema {
        Value::Array(items) => items.iter().map(count_in_place_keywords).sum(),
        Value::Object(fields) => {
            let own = IN_PLACE_KEYWORDS
                .iter()
                .filter(|keyword| fields.contains_key(**keyword));
            own.count() + fields.values().map(count_in_place_keywords).sum::<usize>()
        }
        _ => 0,
    }
}

fn depth(json: &Value) -> usize {
    let deepest_part = match json {
        Value::Array(items) => items.iter().map(depth).max(),
        Value::Object(fields) => fields.values().map(depth).max(),
        _ => None,
    };
    1 + deepest_part.unwrap_or(0)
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
