//! The kinds of answer that a caller may ask for.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What sort of final answer to look for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Whatever the reply gives as its final answer; free text has none.
    #[default]
    Auto,
    /// One number, with or without a unit.
    Number,
    /// A number, expression, equation, tuple, interval, set or matrix, in LaTeX or plain text.
    Math,
    /// The letter of a multiple-choice option.
    Choice,
    /// A short text, whatever its case and spacing.
    Text,
    /// A JSON value, whatever its key order and spacing.
    Json,
}
