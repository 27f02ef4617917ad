//! Why a row is not a question.

use crate::eval::file::{DuplicateColumn, quote_names};
use crate::eval::sample::SampleError;
use crate::run::excerpt;

#[derive(Debug, thiserror::Error)]
pub enum RowError {
    #[error(transparent)]
    DuplicateColumn(#[from] DuplicateColumn),
    #[error("no column `{name}`; the row has {present}")]
    NoSuchColumn { name: String, present: String },
    #[error("{0} is a list or an object, where text is needed: pick from it with --template")]
    NotText(String),
    #[error("{column}: not JSON ({cause})")]
    NotJson {
        column: String,
        cause: serde_json::Error,
    },
    #[error("`{column}` is {text}, left by a failed formula or export: correct it")]
    FailedFormula { column: String, text: String },
    #[error(
        "`{column}` is a formula with no saved result: open the workbook in a spreadsheet, \
         recalculate it and save it"
    )]
    Uncalculated { column: String },
    #[error(
        "no question: give `question`, or make one from other columns, as in --template \
         '{{{{ subject }}}}: {{{{ body }}}}'"
    )]
    NoQuestion,
    #[error("--template: {0}")]
    Template(String),
    #[error("the chat messages cannot be read: {0}")]
    InvalidMessages(serde_json::Error),
    #[error("the kind {0:?} is not auto, number, math, choice, text or json")]
    UnknownKind(String),
    #[error("no gold answer: give `gold` or `verifiers`, or name its column with --gold")]
    NoGold,
    #[error("put quotes around a gold answer this large")]
    GoldTooLarge,
    #[error(
        "the gold answer is a list: pass --answer-kind json if the list is the answer, or \
         --gold-form any if each item is one"
    )]
    GoldIsList,
    #[error("{gold:?}: {cause}")]
    UnreadableGold { gold: String, cause: String },
    #[error(
        "the gold answer is a `{0}` rule, which cannot be applied: write it as `verifiers`, or \
         name another column with --gold"
    )]
    UnsupportedRule(String),
    #[error(
        "the gold answer {gold:?} is none of the {count} options: correct it, name its column \
         with --gold, or leave the options out with --template"
    )]
    GoldIsNoOption { gold: String, count: usize },
    #[error("the gold answer {gold:?} can mean two options: pass --gold-form {first} or {second}")]
    AmbiguousOption {
        gold: String,
        first: String,
        second: String,
    },
    #[error(
        "the gold answer points to one of the options in {0}, which the model would not see: add \
         them to --template"
    )]
    OptionsNotSent(String),
    #[error("no `samples` to replay: draw some with --record")]
    NoSamples,
    #[error(transparent)]
    Sample(#[from] SampleError),
}

impl RowError {
    pub fn no_such_column(name: &str, present: &[&str]) -> Self {
        Self::NoSuchColumn {
            name: shorten(name),
            present: quote_names(present),
        }
    }
}

/// Shortens text from the file, so that a message can quote it.
pub fn shorten(text: &str) -> String {
    excerpt(text, 40).into()
}
