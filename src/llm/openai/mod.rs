//! The OpenAI-compatible dialect over HTTP. No error that leaves this module holds the provider's key.

mod quirks;
mod refusal;
mod reply;
mod request;
#[cfg(test)]
mod tests;
mod transport;

use std::time::Duration;

use futures_util::future::BoxFuture;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response, Url};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use self::quirks::Quirks;
use self::refusal::Refusal;
use self::reply::Reply;
pub use self::request::check_extra_body;
pub use self::transport::{read_capped, root_cause};
use super::backend::{Bill, Remedy};
use super::{Auth, Backend, Call, Completion, Fault, ProviderSettings};
use crate::run::{Ctx, Error, Result, excerpt};

/// Names the sending server, so that it can tell when a base URL leads back to itself.
pub const VIA_HEADER: HeaderName = HeaderName::from_static("x-thinktwice-via");
const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_REFUSAL_BYTES: usize = 1 << 20;
const LISTING_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Endpoint {
    name: String,
    settings: ProviderSettings,
    http: reqwest::Client,
    headers: HeaderMap,
    chat_url: Url,
    quirks: Quirks,
}

impl Endpoint {
    pub fn new(
        name: &str,
        settings: ProviderSettings,
        http: reqwest::Client,
        instance: &str,
    ) -> Result<Self> {
        let mut headers = settings.headers.clone();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(
            VIA_HEADER,
            HeaderValue::from_str(instance).map_err(Error::internal)?,
        );
        if let Some(key) = settings.key.as_ref().map(ExposeSecret::expose_secret) {
            let (header, value) = match settings.auth {
                Auth::Bearer => (AUTHORIZATION, format!("Bearer {key}")),
                Auth::ApiKeyHeader => (HeaderName::from_static("api-key"), key.to_owned()),
            };
            let mut value = HeaderValue::from_str(&value).map_err(Error::internal)?;
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        let chat_url = joined(&settings.base_url, &["chat", "completions"]);
        Ok(Self {
            name: name.into(),
            settings,
            http,
            headers,
            chat_url,
            quirks: Quirks::default(),
        })
    }

    /// Empty when the server is there but has no such listing.
    pub async fn list_models(&self) -> Result<Vec<String>> {
        let listing = self.timed(Some(LISTING_TIMEOUT), async {
            let response = self
                .execute(
                    Method::GET,
                    joined(&self.settings.base_url, &["models"]),
                    None,
                )
                .await?;
            match response.status().as_u16() {
                404 | 405 | 501 => Ok(Value::Null),
                _ => self.json_of(response).await,
            }
        });
        let listing = listing.await.map_err(|fault| self.signed(fault).error)?;
        let models = listing["data"].as_array().into_iter().flatten();
        Ok(models
            .filter_map(|model| model["id"].as_str())
            .map(String::from)
            .collect())
    }

    pub async fn embed(&self, cx: &Ctx, model: &str, text: &str) -> Result<Vec<f32>> {
        let body = json!({"model": model, "input": text, "encoding_format": "float"}).to_string();
        let mut retried = 0;
        let reply = loop {
            let attempt = self.timed(self.settings.timeout, async {
                let url = self.url(model, &["embeddings"]);
                self.json_of(
                    self.execute(Method::POST, url, Some(body.clone().into()))
                        .await?,
                )
                .await
            });
            let fault = match attempt.await {
                Ok(reply) => break reply,
                Err(fault) => self.signed(fault),
            };
            match fault.remedy {
                Remedy::Retry(asked) if retried < self.settings.retries => {
                    let wait =
                        super::retry::backoff(cx, retried, asked).map_err(|_| fault.error)?;
                    tokio::time::sleep(wait).await;
                    retried += 1;
                }
                _ => return Err(fault.error),
            }
        };
        if let Some(tokens) = reply["usage"]["prompt_tokens"].as_u64() {
            cx.add_embedding_tokens(tokens);
        }
        let vector = reply["data"][0]["embedding"]
            .as_array()
            .into_iter()
            .flatten();
        let vector: Option<Vec<f32>> = vector
            .map(|number| number.as_f64().map(|number| number as f32))
            .collect();
        let name = &self.name;
        vector.filter(|vector| !vector.is_empty()).ok_or_else(|| {
            Error::upstream(format!(
                "provider `{name}` gave no vector: is `{model}` an embedding model?"
            ))
        })
    }

    async fn chat(&self, call: &Call) -> Result<Completion, Fault> {
        let mut fields = request::fields(call, &self.settings);
        self.quirks.apply(call, &mut fields);
        let url = match self.settings.has_deployments {
            true => self.url(&call.model, &["chat", "completions"]),
            false => self.chat_url.clone(),
        };
        let response = self
            .execute(Method::POST, url, Some(request::body(call, &fields)))
            .await?;
        if !response.status().is_success() {
            let refusal = self.refusal_of(response).await;
            return Err(match self.quirks.learn(&call.model, &refusal, &fields) {
                true => Fault {
                    remedy: Remedy::Resend,
                    ..refusal.into_fault()
                },
                false => refusal.into_fault(),
            });
        }
        // What came back decides how it is read: some servers ignore `stream`.
        let content_type = response
            .headers()
            .get(CONTENT_TYPE)
            .map(HeaderValue::as_bytes);
        if content_type.is_some_and(|content_type| content_type.starts_with(b"text/event-stream")) {
            return transport::read_events(response, call).await;
        }
        let mut reply = Reply::default();
        reply.take(&read_capped(response, MAX_REPLY_BYTES).await?, None)?;
        reply.finish(call)
    }

    fn url(&self, model: &str, path: &[&str]) -> Url {
        match self.settings.has_deployments {
            true => joined(
                &joined(&self.settings.base_url, &["deployments", model]),
                path,
            ),
            false => joined(&self.settings.base_url, path),
        }
    }

    async fn execute(
        &self,
        method: Method,
        url: Url,
        body: Option<reqwest::Body>,
    ) -> Result<Response, Fault> {
        let mut request = reqwest::Request::new(method, url);
        *request.headers_mut() = self.headers.clone();
        *request.body_mut() = body;
        self.http
            .execute(request)
            .await
            .map_err(|error| transport::broken(error, &self.settings.address()))
    }

    async fn json_of(&self, response: Response) -> Result<Value, Fault> {
        if !response.status().is_success() {
            return Err(self.refusal_of(response).await.into_fault());
        }
        let body = read_capped(response, MAX_REPLY_BYTES).await?;
        let reply: Value = serde_json::from_slice(&body).map_err(|_| reply::unreadable(&body))?;
        match reply["error"].is_null() {
            true => Ok(reply),
            false => Err(Refusal::inside_success(&reply["error"]).into_fault()),
        }
    }

    async fn refusal_of(&self, response: Response) -> Refusal {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        tracing::warn!(provider = self.name, status, "the provider refused a call");
        Refusal::new(
            status,
            &headers,
            &read_capped(response, MAX_REFUSAL_BYTES)
                .await
                .unwrap_or_default(),
        )
    }

    async fn timed<T>(
        &self,
        limit: Option<Duration>,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let Some(limit) = limit else {
            return work.await;
        };
        tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
            let error = Error::upstream(format!(
                "gave no whole reply within {} ms",
                limit.as_millis()
            ));
            Err(Fault {
                error,
                remedy: Remedy::Retry(None),
                bill: Bill::UNKNOWN,
            })
        })
    }

    /// Names the provider in the error, and removes its secrets: providers quote a key that they reject.
    fn signed(&self, mut fault: Fault) -> Fault {
        let key = self
            .settings
            .key
            .iter()
            .map(|key| key.expose_secret().to_owned());
        let headers = self
            .settings
            .headers
            .values()
            .filter_map(|value| value.to_str().ok())
            .map(String::from);
        let query = self
            .settings
            .base_url
            .query_pairs()
            .filter(|(name, _)| name != "api-version");
        let secrets = key
            .chain(headers)
            .chain(query.map(|(_, value)| value.into_owned()));
        // Replacing a placeholder key such as "x" would only garble the message.
        let detail = secrets
            .filter(|secret| secret.len() >= 4)
            .fold(fault.error.detail, |detail, secret| {
                detail.replace(&secret, "[redacted]")
            });
        fault.error.detail = format!("provider `{}` {}", self.name, excerpt(&detail, 800));
        fault
    }
}

impl Backend for Endpoint {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Completion, Fault>> {
        Box::pin(async move {
            let result = match self.settings.timeout {
                None => self.chat(call).await,
                limit => Box::pin(self.timed(limit, self.chat(call))).await,
            };
            result.map_err(|fault| self.signed(fault))
        })
    }
}

/// Appends path segments, escaped, and keeps the base's own path and query.
fn joined(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}
