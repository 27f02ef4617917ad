//! The `webhook` verifier. Only endpoints that the operator has named are ever called.

use std::time::Duration;

use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;

use super::{Subject, Verdict};
use crate::answer::Answer;
use crate::llm::{read_capped, root_cause};
use crate::run::excerpt;

const MAX_REPLY_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct Webhook {
    pub url: Url,
    /// Sent as a bearer token.
    pub key: Option<SecretString>,
    pub timeout: Duration,
}

#[derive(Deserialize)]
struct Reply {
    passed: bool,
    score: Option<f64>,
    feedback: Option<String>,
}

impl Webhook {
    /// The error never holds the URL or the endpoint's own words, as either may carry a secret.
    pub(super) async fn ask(
        &self,
        http: &reqwest::Client,
        subject: &Subject<'_>,
    ) -> Result<Verdict, String> {
        let answer = subject.answer.as_ref().map(Answer::canonical);
        let body = json!({"prompt": subject.prompt, "text": subject.text, "answer": answer});
        let mut request = http
            .post(self.url.clone())
            .timeout(self.timeout)
            .json(&body);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key.expose_secret());
        }
        let response = request
            .send()
            .await
            .map_err(|error| format!("failed: {}", root_cause(&error.without_url())))?;
        if !response.status().is_success() {
            return Err(format!("answered {}", response.status()));
        }
        let body = read_capped(response, MAX_REPLY_BYTES)
            .await
            .map_err(|fault| fault.error.detail)?;
        let Reply {
            passed,
            score,
            feedback,
        } = serde_json::from_slice(&body)
            .map_err(|_| r#"did not answer with JSON such as {"passed": true}"#)?;
        let feedback = excerpt(
            feedback
                .as_deref()
                .unwrap_or("An external check failed the reply."),
            4000,
        )
        .into();
        Ok(Verdict {
            passed,
            score: score.unwrap_or(passed.into()).clamp(0.0, 1.0),
            feedback,
        })
    }
}
