//! The `webhook` verifier. Only endpoints that the operator has named are ever called.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Body, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use super::verdict::{Subject, Verdict};
use crate::ballot::Ballot;
use crate::llm::{Fault, body_from_pieces, read_capped, root_cause};
use crate::run::{Error, Result, excerpt};
use crate::telemetry;
use crate::turns::Turns;

const MAX_RESPONSE_BYTES: usize = 1 << 20;

/// A webhook as the operator sets it up.
#[derive(Clone)]
pub struct Webhook {
    pub url: Url,
    /// Sent as a bearer token.
    pub key: Option<SecretString>,
    /// For one request, not counting its wait for a slot.
    pub timeout: Duration,
    /// One for each request that may be in flight.
    pub slots: Turns,
}

#[derive(Clone)]
pub struct WebhookClient {
    pub name: String,
    pub webhook: Webhook,
    pub http: reqwest::Client,
}

#[derive(Deserialize)]
struct WebhookResponse {
    passed: bool,
    score: Option<f64>,
    feedback: Option<String>,
    /// What the reply does, such as the rows that its query returns. Samples vote on that.
    answer: Option<Value>,
}

/// Never holds the URL or the endpoint's own words, as either may carry a secret.
#[derive(Debug, thiserror::Error)]
enum WebhookError {
    #[error("failed: {}", root_cause(.0))]
    Request(reqwest::Error),
    #[error("answered {0}")]
    Status(StatusCode),
    #[error(transparent)]
    Body(#[from] Fault),
    #[error(r#"did not answer with JSON such as {{"passed": true}}"#)]
    NotAVerdict,
}

impl Webhook {
    pub const CONCURRENCY: usize = 256;
}

impl WebhookClient {
    pub async fn verify(&self, subject: &mut Subject<'_>) -> Result<Verdict> {
        let response = self.post(subject).await;
        let WebhookResponse {
            passed,
            score,
            feedback,
            answer,
        } = response
            .map_err(|cause| Error::upstream(format!("the webhook `{}` {cause}", self.name)))?;
        if let Some(answer) = answer {
            subject.ballot = Ballot::reported(&answer);
        }
        let feedback = feedback
            .as_deref()
            .unwrap_or("An external check failed the reply.");
        Ok(Verdict {
            passed,
            score: score.unwrap_or(passed.into()).clamp(0.0, 1.0),
            feedback: excerpt(feedback, 4000).into(),
        })
    }

    async fn post(&self, subject: &Subject<'_>) -> Result<WebhookResponse, WebhookError> {
        let Webhook {
            url,
            key,
            timeout,
            slots,
        } = &self.webhook;
        let _slot = slots.take().await;
        let mut headers = HeaderMap::new();
        telemetry::pass_on(&mut headers);
        let mut request = self
            .http
            .post(url.clone())
            .timeout(*timeout)
            .headers(headers)
            .header(CONTENT_TYPE, "application/json")
            .body(request_body(subject));
        if let Some(key) = key {
            request = request.bearer_auth(key.expose_secret());
        }
        let response = request.send().await;
        let response = response.map_err(|error| WebhookError::Request(error.without_url()))?;
        if !response.status().is_success() {
            return Err(WebhookError::Status(response.status()));
        }
        let body = read_capped(response, MAX_RESPONSE_BYTES).await?;
        serde_json::from_slice(&body).map_err(|_| WebhookError::NotAVerdict)
    }
}

/// In pieces, so that the requests about all the samples share one copy of the prompt.
fn request_body(subject: &Subject) -> Body {
    let (text, answer) = (json!(subject.text), json!(subject.ballot.answer()));
    body_from_pieces(vec![
        r#"{"prompt":"#.into(),
        subject.task.conversation_json(),
        format!(r#","text":{text},"answer":{answer}}}"#).into(),
    ])
}
