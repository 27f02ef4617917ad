//! The error that callers of an embedded model see, and the untyped one that is used inside.

use std::fmt::Display;
use std::path::Path;

/// Why an embedded model gave no result.
#[derive(Debug, Clone, thiserror::Error)]
pub enum LocalError {
    /// The request is at fault, such as a prompt longer than the context.
    #[error("{0}")]
    Invalid(String),
    /// The queue is full.
    #[error(
        "the embedded model's queue is full: try again later, or use a provider for this much work"
    )]
    Busy,
    /// The model could not be fetched, loaded or run.
    #[error("{0}")]
    Unavailable(String),
}

/// A failure to fetch, load or run a model. No code tells these apart: each becomes the text of a
/// [`LocalError::Unavailable`].
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
pub type Fallible<T> = Result<T, BoxError>;

/// An error's message, without the backtrace that candle appends when `RUST_BACKTRACE` is set.
pub fn first_line(error: impl Display) -> String {
    let message = error.to_string();
    message.lines().next().unwrap_or_default().to_owned()
}

/// Names the real file and not the hub cache's link to it, since deleting the link cures nothing.
pub fn damaged_file(path: &Path, cause: impl Display) -> BoxError {
    let file = std::fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let message = format!(
        "cannot read {} ({}): replace it or, if it is in the hub's cache, delete it to fetch it \
         again",
        file.display(),
        first_line(cause)
    );
    message.into()
}
