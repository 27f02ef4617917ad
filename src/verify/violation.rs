//! Words a schema's violation for the model, without the answer that the schema may hold.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use super::outline::outline;
use crate::run::excerpt;

/// A range no wider than this share of its ends is an expected number with a tolerance.
const TOLERANCE: f64 = 0.02;

/// The ends of a schema's ranges that are so narrow that they give the answer.
#[derive(Default)]
pub struct SecretBounds(Vec<f64>);

impl SecretBounds {
    /// `objects` are all those in the schema.
    pub fn of(objects: &[&Value]) -> Self {
        let mut bounds = Vec::new();
        for object in objects {
            let low = object["minimum"]
                .as_f64()
                .or(object["exclusiveMinimum"].as_f64());
            let high = object["maximum"]
                .as_f64()
                .or(object["exclusiveMaximum"].as_f64());
            if let (Some(low), Some(high)) = (low, high)
                && high - low <= TOLERANCE * high.abs()
            {
                bounds.extend([low, high]);
            }
        }
        Self(bounds)
    }

    fn has(&self, limit: &Value) -> bool {
        limit.as_f64().is_some_and(|limit| self.0.contains(&limit))
    }
}

pub fn describe(error: &ValidationError, secret_bounds: &SecretBounds) -> String {
    let value = error.instance().to_string();
    let value = excerpt(&value, 80);
    let wrong_value = format!("{value} is not the right value");
    let cause = match error.kind() {
        ValidationErrorKind::Constant { .. } => wrong_value,
        ValidationErrorKind::Enum { options } if !is_a_choice(options) => wrong_value,
        ValidationErrorKind::Minimum { limit }
        | ValidationErrorKind::Maximum { limit }
        | ValidationErrorKind::ExclusiveMinimum { limit }
        | ValidationErrorKind::ExclusiveMaximum { limit }
            if secret_bounds.has(limit) =>
        {
            wrong_value
        }
        ValidationErrorKind::Pattern { pattern } => match outline(pattern) {
            Some(outline) => format!("{value} does not match {}", excerpt(&outline, 300)),
            None => wrong_value,
        },
        ValidationErrorKind::PropertyNames { error } => {
            format!("the name {}", describe(error, secret_bounds))
        }
        ValidationErrorKind::Not { .. } => format!("{value} is not allowed"),
        _ => excerpt(&error.masked_with(value).to_string(), 300).into_owned(),
    };
    match error.instance_path().as_str() {
        "" => cause,
        path => format!("at {}, {cause}", excerpt(path, 120)),
    }
}

/// False when the options are null and spellings of one answer, such as `50` and `"50"`.
fn is_a_choice(options: &Value) -> bool {
    let options = options.as_array().into_iter().flatten();
    let mut spellings = options
        .filter(|option| !option.is_null())
        .map(plain_spelling);
    let first = spellings.next();
    spellings.any(|spelling| Some(spelling) != first)
}

fn plain_spelling(option: &Value) -> String {
    let text = option.to_string().to_lowercase();
    text.trim_matches(['"', ' ']).into()
}
