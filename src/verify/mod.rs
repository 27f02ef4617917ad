//! Verifiers: each says whether a reply passes and why not. Feedback never reveals an expected answer.

mod checks;
mod json_schema;
mod judge;
mod pattern;
mod spec;
#[cfg(test)]
mod tests;
mod webhook;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

pub use self::checks::{Checks, Subject};
pub use self::spec::Spec;
pub use self::webhook::Webhook;
use crate::llm::Llm;
use crate::run::{Error, Result};
use crate::sandbox::Sandbox;

/// Text up to this size is examined in microseconds, which is less than a change of thread would cost.
const LIGHT_BYTES: usize = 16 << 10;

/// What the operator has provided for verifiers to use.
#[derive(Clone)]
pub struct Verifiers {
    pub llm: Llm,
    /// Or why code may not run here.
    pub sandbox: Result<Arc<Sandbox>, String>,
    pub webhooks: Arc<BTreeMap<String, Webhook>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Verdict {
    /// Whether the text passed every verifier.
    pub passed: bool,
    /// From 0 to 1: the mean of the verifiers' scores.
    pub score: f64,
    /// Why the text failed; empty when it passed.
    pub feedback: String,
}

impl Verdict {
    pub fn fail(feedback: impl Into<String>) -> Self {
        Self {
            passed: false,
            score: 0.0,
            feedback: feedback.into(),
        }
    }

    fn of(result: Result<(), String>) -> Self {
        result.map_or_else(Self::fail, |()| Self {
            passed: true,
            score: 1.0,
            feedback: String::new(),
        })
    }
}

/// Runs `examine` on `text`, off the async threads when the text is long.
pub async fn examine<T: Send + 'static>(
    text: &str,
    examine: impl FnOnce(&str) -> T + Send + 'static,
) -> Result<T> {
    if text.len() <= LIGHT_BYTES {
        return Ok(examine(text));
    }
    let text = text.to_owned();
    off_thread(move || examine(&text)).await
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(Error::internal)
}
