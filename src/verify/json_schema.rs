//! The `json_schema` verifier. A caller's schema is untrusted: it fetches nothing, its patterns run
//! in linear time, and it gets a fixed time, since a few `$ref`s can make validation exponential.

use std::cell::Cell;
use std::io;
use std::panic::resume_unwind;
use std::time::{Duration, Instant};

use jsonschema::{Keyword, PatternOptions, ValidationError, Validator};
use serde_json::Value;

use super::verdict::Verdict;
use super::violation::{SecretBounds, describe};
use crate::answer::json_in;
use crate::offload::with_stack;

const MAX_SCHEMA_BYTES: usize = 256 << 10;
const MAX_VIOLATIONS: usize = 5;
const TIME_ALLOWED: Duration = Duration::from_millis(500);
const TIME_TO_COMPILE: Duration = Duration::from_secs(5);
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
/// For these keywords the compiler follows every reference at once, which takes stack for each
/// subschema on the way, and time for each pair of them.
const UNEVALUATED_KEYWORDS: [&str; 2] = ["unevaluatedProperties", "unevaluatedItems"];
const MAX_SUBSCHEMAS_WITH_UNEVALUATED: usize = 4000;
const COMPILER_STACK_BYTES: usize = 128 << 20;

thread_local! {
    static DEADLINE: Cell<Instant> = Cell::new(Instant::now());
}

pub struct JsonSchema {
    validator: Validator,
    /// How many of its keywords are in [`IN_PLACE_KEYWORDS`].
    in_place_keywords: usize,
    secret_bounds: SecretBounds,
}

#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error("is larger than the limit of {} KiB", MAX_SCHEMA_BYTES >> 10)]
    TooLarge,
    #[error(
        "has more than {MAX_SUBSCHEMAS_WITH_UNEVALUATED} subschemas, the limit for a schema that \
         uses `unevaluatedProperties` or `unevaluatedItems`"
    )]
    TooManySubschemas,
    #[error("took over {TIME_TO_COMPILE:?} to compile")]
    TooSlow,
    #[error("is not a usable JSON Schema: {0}")]
    Unusable(String),
    #[error("could not be compiled: {0}")]
    NoThread(#[from] io::Error),
}

impl JsonSchema {
    /// Blocks while a thread of its own does the work.
    pub fn new(mut schema: Value) -> Result<Self, SchemaError> {
        if schema.to_string().len() > MAX_SCHEMA_BYTES {
            return Err(SchemaError::TooLarge);
        }
        add_clocks(&mut schema);
        let objects = objects_in(&schema);
        let subschemas = count_keywords(&objects, &[CLOCK_KEYWORD]);
        if subschemas > MAX_SUBSCHEMAS_WITH_UNEVALUATED
            && count_keywords(&objects, &UNEVALUATED_KEYWORDS) > 0
        {
            return Err(SchemaError::TooManySubschemas);
        }
        let validator = with_stack(COMPILER_STACK_BYTES, || compile(&schema))?;
        Ok(Self {
            validator: validator.map_err(|_| SchemaError::TooSlow)??,
            in_place_keywords: count_keywords(&objects, &IN_PLACE_KEYWORDS),
            secret_bounds: SecretBounds::of(&objects),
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
        Ok(match with_stack(stack_bytes, || self.violations(&json))? {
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
        errors
            .map(|error| describe(&error, &self.secret_bounds))
            .collect()
    }
}

fn compile(schema: &Value) -> Result<Validator, SchemaError> {
    DEADLINE.set(Instant::now() + TIME_TO_COMPILE);
    jsonschema::options()
        .offline()
        .with_pattern_options(PatternOptions::regex().size_limit(1 << 20))
        .with_keyword(CLOCK_KEYWORD, |_, _, _| {
            unwind_if_late();
            Ok(Box::new(Clock))
        })
        .build(schema)
        .map_err(|error| SchemaError::Unusable(describe(&error, &SecretBounds::default())))
}

/// Every object in `json`, at any depth.
fn objects_in(json: &Value) -> Vec<&Value> {
    let mut objects = Vec::new();
    let mut unvisited = vec![json];
    while let Some(value) = unvisited.pop() {
        match value {
            Value::Array(items) => unvisited.extend(items),
            Value::Object(fields) => {
                objects.push(value);
                unvisited.extend(fields.values());
            }
            _ => {}
        }
    }
    objects
}

/// How often any of `keywords` stands in those objects.
fn count_keywords(objects: &[&Value], keywords: &[&str]) -> usize {
    let mut count = 0;
    for keyword in keywords {
        count += objects
            .iter()
            .filter_map(|object| object.get(keyword))
            .count();
    }
    count
}

fn depth(json: &Value) -> usize {
    let deepest_part = match json {
        Value::Array(items) => items.iter().map(depth).max(),
        Value::Object(fields) => fields.values().map(depth).max(),
        _ => None,
    };
    1 + deepest_part.unwrap_or(0)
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
        unwind_if_late();
        true
    }
}

fn unwind_if_late() {
    if Instant::now() > DEADLINE.get() {
        resume_unwind(Box::new(()));
    }
}
