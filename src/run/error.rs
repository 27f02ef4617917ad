//! The error of a run, which each front maps to its own protocol. A wrong answer is never an error.

use std::borrow::Cow;
use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub kind: ErrorKind,
    /// The cause and, where there is one, the cure. Safe to show to the caller.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ErrorKind {
    MalformedRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    TooLarge,
    InvalidInput,
    BudgetExhausted,
    UpstreamFailed,
    Overloaded,
    Unavailable,
    DeadlineExceeded,
    Internal,
}

impl ErrorKind {
    /// The published name, such as `invalid_input`.
    pub fn code(self) -> &'static str {
        self.into()
    }

    pub fn because(self, detail: impl Display) -> Error {
        Error {
            kind: self,
            detail: detail.to_string(),
        }
    }
}

impl Error {
    pub fn invalid(detail: impl Display) -> Self {
        ErrorKind::InvalidInput.because(detail)
    }

    pub fn upstream(detail: impl Display) -> Self {
        ErrorKind::UpstreamFailed.because(detail)
    }

    /// A request named something that only the operator can define.
    pub fn not_configured<'a>(
        what: &str,
        name: &str,
        known: impl Iterator<Item = &'a String>,
    ) -> Self {
        let known = known.map(String::as_str).collect::<Vec<_>>().join(", ");
        let known = if known.is_empty() { "none" } else { &known };
        Self::invalid(format!(
            "there is no {what} `{}` in the server's settings, which name {known}",
            excerpt(name, 80)
        ))
    }

    /// A fault of this program, not of the caller or the provider.
    pub fn internal(cause: impl Display) -> Self {
        ErrorKind::Internal.because(format!("internal error: {cause}"))
    }

    /// Says where the error arose, such as the field or the step.
    pub fn at(self, place: impl Display) -> Self {
        self.kind.because(format!("{place}: {}", self.detail))
    }
}

/// The first `max_chars` characters, for quoting text of any size in a message.
pub fn excerpt(text: &str, max_chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}
