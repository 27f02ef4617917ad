//! Why a row is not a question.

use crate::eval::file::DuplicateColumn;
use crate::eval::sample::SampleError;
use crate::run::excerpt;

#[derive(Debug, thiserror::Error)]
pub enum RowError {
    #[error(transparent)]
    DuplicateColumn(#[from] DuplicateColumn),
    #[error("{0} is a list or an object, where text is needed")]
    NotText(String),
    #[error("{column}: not JSON ({cause})")]
    NotJson {
        column: &'static str,
        cause: serde_json::Error,
    },
    #[error("no question: give `question`")]
    NoQuestion,
    #[error("the kind {0:?} is not auto, number, math, choice, text or json")]
    UnknownKind(String),
    #[error("no gold answer: give `gold`, or `verifiers`")]
    NoGold,
    #[error("the gold answer is {0}, left by a failed formula or export: correct it")]
    GoldIsSpreadsheetError(String),
    #[error("put quotes around a gold answer this large")]
    GoldTooLarge,
    #[error(
        "the gold answer is a list: give one answer, or set `kind` to json if the list is the \
         answer"
    )]
    GoldIsList,
    #[error("{gold:?}: {cause}")]
    UnreadableGold {
        gold: String,
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    #[error("no `samples` to replay: draw some with --record")]
    NoSamples,
    #[error(transparent)]
    Sample(#[from] SampleError),
}

/// Shortens text from the file, so that a message can quote it.
pub fn shorten(text: &str) -> String {
    excerpt(text, 40).into()
}
