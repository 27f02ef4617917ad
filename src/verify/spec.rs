//! Verifiers as a caller writes them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{AnyOfBuilder, ObjectBuilder, Schema, Type};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum VerifierSpec {
    /// The final answer is equivalent to the expected one.
    #[schema(title = "answer")]
    Answer {
        /// The right answer. No model ever sees it.
        expected: Literal,
    },
    /// The reply matches a regular expression.
    #[schema(title = "regex")]
    Regex {
        /// Matched anywhere in the reply. There is no look-around and no back-reference.
        #[schema(max_length = 1000)]
        pattern: String,
    },
    /// The reply's JSON, fenced or not, is valid.
    #[schema(title = "json_schema")]
    JsonSchema {
        /// A JSON Schema. References to other documents are not followed.
        #[schema(value_type = Object)]
        schema: Map<String, Value>,
    },
    /// The reply's final arithmetic expression has an exact value.
    #[schema(title = "expression")]
    Expression {
        /// The value to reach.
        equals: Literal,
        /// When given, the expression must use each of these exactly once.
        #[schema(max_items = 64)]
        #[serde(skip_serializing_if = "Option::is_none")]
        numbers: Option<Vec<Literal>>,
    },
    /// A model judges the reply, at the cost of one call.
    #[schema(title = "judge")]
    Judge {
        /// What a passing reply is like.
        #[schema(min_length = 1)]
        rubric: String,
        /// The judge's model. By default, `judge_model` or the one that answers.
        /// @model
        #[serde(skip_serializing_if = "Option::is_none")]
        model: Option<String>,
    },
    /// The reply's code, then these tests, run to their end in a sandbox.
    #[schema(title = "tests")]
    Tests {
        #[serde(default)]
        #[schema(default = "python")]
        language: Language,
        /// The tests: assertions, `test_` functions or `unittest` cases.
        #[schema(min_length = 1)]
        code: String,
        /// The start of the program, as the question gave it. It runs first, and a reply may be
        /// only the body of its last function.
        #[serde(skip_serializing_if = "Option::is_none")]
        starter: Option<String>,
    },
    /// An endpoint of the operator's decides.
    #[schema(title = "webhook")]
    Webhook {
        /// Its name in the server's config file.
        name: String,
    },
}

/// The language of the code.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    Python,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Literal {
    Text(String),
    Number(serde_json::Number),
}

impl utoipa::PartialSchema for Literal {
    fn schema() -> RefOr<Schema> {
        let either = AnyOfBuilder::new()
            .item(ObjectBuilder::new().schema_type(Type::String))
            .item(ObjectBuilder::new().schema_type(Type::Number));
        Schema::AnyOf(either.build()).into()
    }
}

impl ToSchema for Literal {}

/// Digits of a number this large may have been lost when its JSON was read.
#[derive(Debug, thiserror::Error)]
#[error("send a number this large as a string")]
pub struct ImpreciseNumber;

impl Literal {
    pub(super) fn to_text(&self) -> Result<String, ImpreciseNumber> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
                Some(float) if float.abs() >= 2f64.powi(53) => Err(ImpreciseNumber),
                Some(float) => Ok(float.to_string()),
                None => Ok(number.to_string()),
            },
        }
    }
}
