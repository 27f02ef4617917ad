//! The error of a run, which each front maps to its own protocol. A wrong answer is not an error.

use std::borrow::Cow;
use std::fmt::Display;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::store::StoreError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub kind: ErrorKind,
    /// The cause and, where there is one, the cure. Safe to show to the caller.
    pub detail: String,
    /// Present when a provider's refusal is the cause.
    pub upstream: Option<Box<Upstream>>,
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        ErrorKind::Unavailable.because(error)
    }
}

/// How a provider refused a call.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Upstream {
    /// The provider's HTTP status, or the one that its error stands for.
    pub status: u16,
    /// The provider's code for the error, or else its type.
    #[schema(required)]
    pub code: Option<String>,
    /// The parameter at fault.
    #[serde(skip)]
    pub param: Option<String>,
    #[serde(skip)]
    pub retry_after: Option<Duration>,
    /// None for what only the operator or the provider can mend.
    #[serde(skip)]
    pub mendable: Option<Mendable>,
}

/// A refusal that the caller can do something about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mendable {
    /// The prompt is too long, and the provider has no code of its own for that.
    LongPrompt,
    Request,
    RateLimit,
    /// The model declined, in these words, where a strategy could not go on without its text.
    Refusal(String),
}

impl Upstream {
    /// For a call that was given up while it waited for a rate limit to lift.
    pub fn rate_limit() -> Self {
        Self {
            status: 429,
            mendable: Some(Mendable::RateLimit),
            ..Self::default()
        }
    }

    pub fn refusal(words: &str) -> Self {
        Self {
            status: 200,
            code: Some("refusal".into()),
            mendable: Some(Mendable::Refusal(words.into())),
            ..Self::default()
        }
    }
}

/// The OpenAPI document publishes each kind's code, meaning and cure.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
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
    QuotaExceeded,
    UpstreamFailed,
    Overloaded,
    Unavailable,
    DeadlineExceeded,
    Interrupted,
    Internal,
}

impl ErrorKind {
    /// The published name, such as `invalid_input`.
    pub fn code(self) -> &'static str {
        self.into()
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::MalformedRequest => {
                "The body or the URL cannot be read, or the body did not arrive in time."
            }
            Self::Unauthorized => "The key is missing, or is not one of this server's.",
            Self::Forbidden => {
                "The request's `Host`, the web page that sent it, or a model that it names is not \
                 allowed."
            }
            Self::NotFound => "There is no such route, plugin, function, model or stored run.",
            Self::MethodNotAllowed => "The route does not take this method.",
            Self::TooLarge => "The body is larger than the server's limit.",
            Self::InvalidInput => "The request was read, but something in it cannot be used.",
            Self::BudgetExhausted => "The budget ran out before there was any candidate.",
            Self::QuotaExceeded => "The key's quota for this month ran out before any candidate.",
            Self::UpstreamFailed => {
                "A provider or a webhook failed or refused, even after any retries."
            }
            Self::Overloaded => "The server has no room for more work now.",
            Self::Unavailable => "A model, the store or the sandbox is not ready or not set up.",
            Self::DeadlineExceeded => "The time ran out before there was any candidate.",
            Self::Interrupted => "A stored run was stopped: its server died, or it was cancelled.",
            Self::Internal => "This server has a bug.",
        }
    }

    pub fn cure(self) -> &'static str {
        match self {
            Self::MalformedRequest => "Send one JSON object, whole, in UTF-8.",
            Self::Unauthorized => "Send a key of this server's as `Authorization: Bearer KEY`.",
            Self::Forbidden => {
                "Add it to THINKTWICE_ALLOWED_HOSTS, THINKTWICE_ALLOWED_ORIGINS or the key's `models`."
            }
            Self::NotFound => "Choose from `/docs`, `/plugins`, `/v1/models` or `/runs`.",
            Self::MethodNotAllowed => "Use a method from the `Allow` header.",
            Self::TooLarge => "Send less, or raise `limits.body_bytes` in the server's settings.",
            Self::InvalidInput => "Correct what the message names.",
            Self::BudgetExhausted => "Raise `budget`, or the server's own if that is lower.",
            Self::QuotaExceeded => "See `/usage`, and wait for next month or have it raised.",
            Self::UpstreamFailed => {
                "Try again later, or check its key and address with `thinktwice doctor`."
            }
            Self::Overloaded => {
                "Try again after `Retry-After`, or raise the limit that the message names."
            }
            Self::Unavailable => "Wait if it is loading, and otherwise run `thinktwice doctor`.",
            Self::DeadlineExceeded => {
                "Raise `budget.timeout_ms`, or the server's own if that is lower."
            }
            Self::Interrupted => "Send the request again.",
            Self::Internal => "Report it, with the response's `X-Request-Id`.",
        }
    }

    /// Whether a budget or a quota had no room for a call.
    pub fn is_lack_of_funds(self) -> bool {
        matches!(self, Self::BudgetExhausted | Self::QuotaExceeded)
    }

    pub fn because(self, detail: impl Display) -> Error {
        Error {
            kind: self,
            detail: detail.to_string(),
            upstream: None,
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
        self.reworded(format!("{place}: {}", self.detail))
    }

    /// The same error in other words.
    pub fn reworded(&self, detail: String) -> Self {
        Self {
            kind: self.kind,
            detail,
            upstream: self.upstream.clone(),
        }
    }

    pub fn caused_by(self, upstream: Upstream) -> Self {
        let upstream = Some(Box::new(upstream));
        Self { upstream, ..self }
    }
}

/// The first `max_chars` characters, for quoting text of any size in a message.
pub fn excerpt(text: &str, max_chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}
