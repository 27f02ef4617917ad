//! The `json_schema` verifier. A caller's schema is untrusted: it fetches nothing, its patterns run in linear time,
//! and it gets a fixed time, since a few `$ref`s are enough to make validation exponential.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use jsonschema::error::ValidationErrorKind as Fault;
use jsonschema::{Keyword, PatternOptions, ValidationError, Validator};
use serde_json::Value;

use crate::answer::json_in;
use crate::run::excerpt;

const MAX_SCHEMA_BYTES: usize = 256 << 10;
const MAX_FAULTS: usize = 5;
const TIME_ALLOWED: Duration = Duration::from_millis(500);
const CLOCK_KEYWORD: &str = "x-thinktwice-clock";

thread_local! {
    static DEADLINE: Cell<Instant> = Cell::new(Instant::now());
}

pub struct Schema(Validator);

impl Schema {
    pub fn new(mut schema: Value) -> Result<Self, String> {
        if schema.to_string().len() > MAX_SCHEMA_BYTES {
            return Err(format!(
                "is larger than the limit of {} KiB",
                MAX_SCHEMA_BYTES >> 10
            ));
        }
        add_clocks(&mut schema);
        let options = jsonschema::options()
            .offline()
            .with_pattern_options(PatternOptions::regex().size_limit(1 << 20))
            .with_keyword(CLOCK_KEYWORD, |_, _, _| Ok(Box::new(Clock)));
        options
            .build(&schema)
            .map(Self)
            .map_err(|error| format!("is not a usable JSON Schema: {}", describe(&error)))
    }

    pub fn check(&self, reply: &str) -> Result<(), String> {
        let json = json_in(reply).map_err(|error| error.to_string())?;
        DEADLINE.set(Instant::now() + TIME_ALLOWED);
        let find_faults = || {
            self.0
                .iter_errors(&json)
                .take(MAX_FAULTS)
                .map(|error| describe(&error))
                .collect()
        };
        match catch_unwind::<_, Vec<String>>(AssertUnwindSafe(find_faults)) {
            Ok(faults) if faults.is_empty() => Ok(()),
            Ok(faults) => Err(format!(
                "The JSON does not fit the schema: {}.",
                faults.join("; ")
            )),
            Err(_) => Err(format!(
                "Checking the JSON against the schema took over {TIME_ALLOWED:?}."
            )),
        }
    }
}

fn describe(error: &ValidationError) -> String {
    let value = error.instance().to_string();
    let value = excerpt(&value, 80);
    let cause = match error.kind() {
        // A lone allowed value is an expected answer.
        Fault::Constant { .. } => format!("{value} is not the right value"),
        Fault::Enum { options } if options.get(1).is_none() => {
            format!("{value} is not the right value")
        }
        Fault::Not { .. } => format!("{value} is not allowed"),
        _ => excerpt(&error.masked_with(value).to_string(), 300).into_owned(),
    };
    match error.instance_path().as_str() {
        "" => cause,
        path => format!("at {}, {cause}", excerpt(path, 120)),
    }
}

/// Puts a look at the clock into every subschema.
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

/// Always holds, but unwinds once the time is up: the validator has no other way to be interrupted.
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
