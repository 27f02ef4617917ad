//! Sends calls to one provider's URLs, with its key and headers.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::BoxFuture;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Body, Method, Response, Url};
use secrecy::ExposeSecret;
use serde_json::Value;

use super::body::body_from_pieces;
use super::connections::Connections;
use super::quirks::Quirks;
use super::stream::{Silence, is_event_stream, read_stream};
use super::transport::{self, MAX_REPLY_BYTES, read_capped};
use crate::llm::backend::{Backend, Call, Embedding, EmbeddingCall};
use crate::llm::codec::chat::request::Request;
use crate::llm::codec::embeddings;
use crate::llm::codec::provider_error::{ProviderError, unreadable};
use crate::llm::completion::Completion;
use crate::llm::fault::{Bill, Fault, Remedy};
use crate::llm::settings::{Auth, ProviderSettings};
use crate::run::{Error, ErrorKind, Result, excerpt};

/// Names the sending server, so that it can tell when a base URL leads back to itself.
pub const VIA_HEADER: HeaderName = HeaderName::from_static("x-thinktwice-via");
/// xAI sends calls with the same value to the same server, and only that one has their cache.
const GROK_CONVERSATION: HeaderName = HeaderName::from_static("x-grok-conv-id");
const CHAT_PATH: &[&str] = &["chat", "completions"];
const MAX_ERROR_BYTES: usize = 1 << 20;
const LISTING_TIMEOUT: Duration = Duration::from_secs(10);
/// Redacting a shorter secret, such as the placeholder key "x", would only garble a message.
const SHORTEST_SECRET: usize = 4;

pub struct Endpoint {
    name: String,
    settings: ProviderSettings,
    connections: Connections,
    headers: HeaderMap,
    /// Built once, since most calls go there.
    chat_url: Url,
    quirks: Quirks,
    /// Set once it has refused a stream that nobody needed, or left its usage out.
    streams_badly: AtomicBool,
}

impl Endpoint {
    pub fn new(
        name: &str,
        settings: ProviderSettings,
        http: reqwest::Client,
        instance: &str,
    ) -> Result<Self> {
        Ok(Self {
            name: name.into(),
            headers: request_headers(&settings, instance)?,
            chat_url: with_path(&settings.base_url, CHAT_PATH),
            settings,
            connections: Connections::new(http),
            quirks: Quirks::default(),
            streams_badly: AtomicBool::new(false),
        })
    }

    /// Empty when the server is there but has no such listing.
    pub async fn list_models(&self) -> Result<Vec<String>> {
        let listing = self
            .attempt(Some(LISTING_TIMEOUT), self.fetch_listing())
            .await;
        let listing = listing.map_err(|fault| fault.error)?;
        let models = listing["data"].as_array().into_iter().flatten();
        Ok(models
            .filter_map(|model| model["id"].as_str())
            .map(String::from)
            .collect())
    }

    async fn fetch_listing(&self) -> Result<Value, Fault> {
        let url = with_path(&self.settings.base_url, &["models"]);
        let response = self
            .execute(self.request(Method::GET, url, None), false)
            .await?;
        match response.status().as_u16() {
            404 | 405 | 501 => Ok(Value::Null),
            _ => self.read_json(response).await,
        }
    }

    async fn fetch_embedding(&self, call: &EmbeddingCall) -> Result<Embedding, Fault> {
        let url = self.model_url(&call.model, &["embeddings"]);
        let body = embeddings::encode_request(call);
        let request = self.request(Method::POST, url, Some(body.into()));
        let response = self.execute(request, call.needs_new_connection).await?;
        embeddings::decode_response(&self.read_json(response).await?).ok_or_else(|| {
            let cause = format!("gave no vector: is `{}` an embedding model?", call.model);
            Fault::refused(Error::upstream(cause))
        })
    }

    async fn fetch_completion(&self, call: &Call) -> Result<Completion, Fault> {
        let must_stream = self.settings.always_streams || call.is_watched();
        // Only a stream shows when a reply begins.
        let would_stream = !must_stream && call.is_followed() && !self.streams_badly.load(Relaxed);
        let mut request = Request::new(call, &self.settings, must_stream || would_stream);
        self.quirks.adapt(call, &mut request);
        // A model may reason in silence, so a stream that nobody asked for is given all the time it
        // needs to begin. So is one that has been given up on before.
        let silence = Silence::new(
            self.settings.silence,
            must_stream && !call.needs_new_connection,
        );
        let sending = self.execute(self.chat_request(call, &request), call.needs_new_connection);
        let response = tokio::select! {
            biased;
            response = sending => response?,
            fault = silence.before_response() => return Err(fault),
        };
        if !response.status().is_success() {
            let error = Box::pin(self.read_error(response)).await;
            let refuses_stream = would_stream && error.blames_streaming();
            self.streams_badly.fetch_or(refuses_stream, Relaxed);
            let can_adapt = refuses_stream || self.quirks.learn(call, &request, &error);
            let mut fault = error.into_fault();
            if can_adapt {
                fault.remedy = Remedy::Resend;
            }
            return Err(fault);
        }
        // What came back decides how it is read, because some servers ignore `stream`.
        if !is_event_stream(&response) {
            return Box::pin(transport::read_whole(response, call)).await;
        }
        let completion = Box::pin(read_stream(response, call, silence)).await?;
        self.streams_badly
            .fetch_or(would_stream && completion.spend.is_none(), Relaxed);
        Ok(completion)
    }

    fn chat_request(&self, call: &Call, body: &Request) -> reqwest::Request {
        let url = if self.settings.has_deployments {
            self.model_url(&call.model, CHAT_PATH)
        } else {
            self.chat_url.clone()
        };
        let mut request = self.request(Method::POST, url, Some(body_from_pieces(body.encode())));
        if call.model.starts_with("grok")
            && let Ok(run_id) = HeaderValue::from_str(call.cx.run_id())
        {
            request
                .headers_mut()
                .entry(GROK_CONVERSATION)
                .or_insert(run_id);
        }
        request
    }

    fn model_url(&self, model: &str, path: &[&str]) -> Url {
        let base = &self.settings.base_url;
        if self.settings.has_deployments {
            with_path(&with_path(base, &["deployments", model]), path)
        } else {
            with_path(base, path)
        }
    }

    fn request(&self, method: Method, url: Url, body: Option<Body>) -> reqwest::Request {
        let mut request = reqwest::Request::new(method, url);
        *request.headers_mut() = self.headers.clone();
        *request.body_mut() = body;
        request
    }

    // Not an async function, which would keep room for the request until the response came.
    fn execute(
        &self,
        request: reqwest::Request,
        needs_new_connection: bool,
    ) -> impl Future<Output = Result<Response, Fault>> {
        let client = self.connections.client(needs_new_connection);
        let sending = client.map(|client| client.execute(request));
        async move {
            sending?.await.map_err(|error| {
                let fault = transport::no_response(error, &self.settings.address());
                if fault.remedy == Remedy::Reconnect {
                    self.connections.renew();
                }
                fault
            })
        }
    }

    async fn read_json(&self, response: Response) -> Result<Value, Fault> {
        if !response.status().is_success() {
            return Err(self.read_error(response).await.into_fault());
        }
        let body = read_capped(response, MAX_REPLY_BYTES).await?;
        let json: Value = serde_json::from_slice(&body).map_err(|_| unreadable(&body))?;
        if !json["error"].is_null() {
            return Err(ProviderError::inside_success(&json["error"]).into_fault());
        }
        Ok(json)
    }

    async fn read_error(&self, response: Response) -> ProviderError {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        // The scheduler meets a rate limit all the time, and logs it once.
        if status != 429 {
            tracing::warn!(provider = self.name, status, "the provider refused a call");
        }
        let body = read_capped(response, MAX_ERROR_BYTES).await;
        ProviderError::new(status, &headers, &body.unwrap_or_default())
    }

    /// Runs `work` within `timeout`, and makes its fault fit to show.
    async fn attempt<T>(
        &self,
        timeout: Option<Duration>,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let result = tokio::select! {
            biased;
            result = work => result,
            fault = timed_out(timeout) => Err(fault),
        };
        result.map_err(|mut fault| {
            // Any other fault is this server's own.
            if fault.error.kind == ErrorKind::UpstreamFailed {
                let detail = self.redact(fault.error.detail);
                fault.error.detail = format!("provider `{}` {}", self.name, excerpt(&detail, 800));
            }
            fault
        })
    }

    /// Providers quote a key that they reject, and a header or the query may hold one too.
    fn redact(&self, mut message: String) -> String {
        let ProviderSettings {
            key,
            headers,
            base_url,
            ..
        } = &self.settings;
        let query: Vec<_> = base_url
            .query_pairs()
            .filter(|(name, _)| name != "api-version")
            .collect();
        let secrets = key
            .iter()
            .map(ExposeSecret::expose_secret)
            .chain(headers.values().filter_map(|value| value.to_str().ok()))
            .chain(query.iter().map(|(_, value)| &**value));
        for secret in secrets.filter(|secret| secret.len() >= SHORTEST_SECRET) {
            message = message.replace(secret, "[redacted]");
        }
        message
    }
}

impl Backend for Endpoint {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Completion, Fault>> {
        // Boxed first, since a future that is passed to an async function is stored in it twice.
        let work = Box::pin(self.fetch_completion(call));
        Box::pin(self.attempt(self.settings.timeout, work))
    }

    fn embed<'a>(&'a self, call: &'a EmbeddingCall) -> BoxFuture<'a, Result<Embedding, Fault>> {
        Box::pin(self.attempt(self.settings.timeout, self.fetch_embedding(call)))
    }
}

/// Ends with a fault once `timeout` has passed, and never without one.
async fn timed_out(timeout: Option<Duration>) -> Fault {
    let Some(timeout) = timeout else {
        return std::future::pending().await;
    };
    tokio::time::sleep(timeout).await;
    let cause = format!("gave no whole reply within {} ms", timeout.as_millis());
    Fault::upstream(cause, Remedy::Retry(None), Bill::UNKNOWN)
}

fn request_headers(settings: &ProviderSettings, instance: &str) -> Result<HeaderMap> {
    let mut headers = settings.headers.clone();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(VIA_HEADER, instance.parse().map_err(Error::internal)?);
    if let Some(key) = settings.key.as_ref().map(ExposeSecret::expose_secret) {
        let (name, value) = match settings.auth {
            Auth::Bearer => (AUTHORIZATION, format!("Bearer {key}")),
            Auth::ApiKeyHeader => (HeaderName::from_static("api-key"), key.to_owned()),
        };
        let mut value = HeaderValue::from_str(&value).map_err(Error::internal)?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

/// Appends path segments, escaped, and keeps the base's own path and query.
fn with_path(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}
