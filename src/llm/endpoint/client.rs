//! Sends calls to one provider, and makes its faults fit to show.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::BoxFuture;
use reqwest::Response;
use secrecy::ExposeSecret;
use serde_json::Value;

use super::address::Address;
use super::body::body_from_pieces;
use super::connections::Connections;
use super::moves::Moves;
use super::quirks::Quirks;
use super::stream::{Silence, is_event_stream, read_stream};
use super::transport::{self, MAX_REPLY_BYTES, read_capped};
use crate::llm::backend::{Backend, Call, EmbeddingCall, Embeddings};
use crate::llm::codec::provider_error::{ProviderError, unreadable};
use crate::llm::codec::{Request, Route, embeddings};
use crate::llm::completion::Completion;
use crate::llm::fault::{Bill, Fault, Remedy};
use crate::llm::settings::ProviderSettings;
use crate::run::{ErrorKind, Result, excerpt};

const MAX_ERROR_BYTES: usize = 1 << 20;
const LISTING_TIMEOUT: Duration = Duration::from_secs(10);
/// Redacting a shorter secret, such as the placeholder key "x", would only garble a message.
const SHORTEST_SECRET: usize = 4;

pub struct Endpoint {
    name: Arc<str>,
    settings: ProviderSettings,
    connections: Connections,
    address: Address,
    moves: Moves,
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
            address: Address::new(&settings, instance)?,
            moves: Moves::default(),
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
        let response = self.execute(self.address.listing(), false).await?;
        match response.status().as_u16() {
            404 | 405 | 501 => Ok(Value::Null),
            _ => self.read_json(response).await,
        }
    }

    async fn fetch_embeddings(&self, call: &EmbeddingCall) -> Result<Embeddings, Fault> {
        let body = embeddings::encode_request(call);
        let request = self.address.embedding(&call.model, body.into());
        let response = self.execute(request, call.needs_new_connection).await?;
        if !response.status().is_success() {
            return Err(self.read_error(response).await.into_fault());
        }
        transport::read_embeddings(response, call).await
    }

    async fn fetch_completion(&self, call: &Call) -> Result<Completion, Fault> {
        let must_stream = self.settings.always_streams || call.is_watched();
        // Only a stream shows when a reply begins.
        let would_stream = !must_stream && call.is_followed() && !self.streams_badly.load(Relaxed);
        let route = Route {
            provider: self.name.clone(),
            api: self.moves.api_for(call),
        };
        let streams = must_stream || would_stream;
        let mut request = Request::new(call, route, self.settings.limit_field, streams);
        self.quirks.adapt(&mut request);
        // A model may reason in silence, so a stream that nobody asked for is given all the time it
        // needs to begin. So is one that has been given up on before.
        let silence = Silence::new(
            self.settings.silence,
            must_stream && !call.needs_new_connection,
        );
        let body = body_from_pieces(request.encode());
        let addressed = self.address.completion(call, request.route.api, body);
        let sending = self.execute(addressed, call.needs_new_connection);
        let response = tokio::select! {
            biased;
            response = sending => response?,
            fault = silence.before_response() => return Err(fault),
        };
        if !response.status().is_success() {
            return Err(Box::pin(self.refused(&request, response, would_stream)).await);
        }
        // What came back decides how it is read, because some servers ignore `stream`.
        if !is_event_stream(&response) {
            return Box::pin(transport::read_whole(response, call, &request.route)).await;
        }
        let completion = Box::pin(read_stream(response, call, &request.route, silence)).await?;
        self.streams_badly
            .fetch_or(would_stream && completion.spend.is_none(), Relaxed);
        Ok(completion)
    }

    /// The fault for a refused `request`, which is sent again if it can be adapted.
    async fn refused(
        &self,
        request: &Request<'_>,
        response: Response,
        would_stream: bool,
    ) -> Fault {
        let error = self.read_error(response).await;
        let refuses_stream = would_stream && error.blames_streaming();
        self.streams_badly.fetch_or(refuses_stream, Relaxed);
        let can_adapt = refuses_stream
            || self.moves.learn(request, &error)
            || self.quirks.learn(request, &error);
        let mut fault = error.into_fault();
        if can_adapt {
            fault.remedy = Remedy::Resend;
        }
        fault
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
            tracing::warn!(
                provider = &*self.name,
                status,
                "the provider refused a call"
            );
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
            if let Some(upstream) = &mut fault.error.upstream {
                for text in [&mut upstream.code, &mut upstream.param]
                    .into_iter()
                    .flatten()
                {
                    *text = excerpt(&self.redact(std::mem::take(text)), 120).into();
                }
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

    fn embed<'a>(&'a self, call: &'a EmbeddingCall) -> BoxFuture<'a, Result<Embeddings, Fault>> {
        Box::pin(self.attempt(self.settings.timeout, self.fetch_embeddings(call)))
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
