//! Where a provider's requests go, and the headers that they carry.

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Body, Method, Request, Url};
use secrecy::ExposeSecret;

use crate::llm::backend::Call;
use crate::llm::codec::anthropic;
use crate::llm::settings::{Api, Auth, ProviderSettings};
use crate::run::{Error, Result};
use crate::telemetry;

/// Names the sending server, so that it can tell when a base URL leads back to itself.
pub const VIA_HEADER: HeaderName = HeaderName::from_static("x-thinktwice-via");
/// xAI sends calls with the same value to the same server, and only that one has their cache.
const GROK_CONVERSATION: HeaderName = HeaderName::from_static("x-grok-conv-id");
const CHAT_PATH: &[&str] = &["chat", "completions"];

pub struct Address {
    base_url: Url,
    has_deployments: bool,
    /// The provider's own format.
    api: Api,
    /// Built once, since most calls go there.
    chat_url: Url,
    openai_headers: HeaderMap,
    anthropic_headers: HeaderMap,
}

impl Address {
    /// `instance` names this server.
    pub fn new(settings: &ProviderSettings, instance: &str) -> Result<Self> {
        let mut common = settings.headers.clone();
        common.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        common.insert(VIA_HEADER, instance.parse().map_err(Error::internal)?);
        let key = settings.key.as_ref().map(ExposeSecret::expose_secret);

        let mut openai_headers = common.clone();
        if let Some(key) = key {
            match settings.auth {
                Auth::Bearer => {
                    openai_headers.insert(AUTHORIZATION, secret(&format!("Bearer {key}"))?)
                }
                Auth::ApiKeyHeader => openai_headers.insert("api-key", secret(key)?),
            };
        }
        // A gateway that has this format for only some models may want its key as for the others.
        let mut anthropic_headers = match settings.api {
            Api::Anthropic => common,
            _ => openai_headers.clone(),
        };
        if let Some(key) = key {
            anthropic_headers.insert("x-api-key", secret(key)?);
        }
        anthropic_headers
            .entry("anthropic-version")
            .or_insert(HeaderValue::from_static(anthropic::VERSION));
        Ok(Self {
            base_url: settings.base_url.clone(),
            has_deployments: settings.has_deployments,
            api: settings.api,
            chat_url: with_path(&settings.base_url, CHAT_PATH),
            openai_headers,
            anthropic_headers,
        })
    }

    pub fn listing(&self) -> Request {
        let url = with_path(&self.base_url, &["models"]);
        self.request(Method::GET, url, self.api, None)
    }

    pub fn embedding(&self, model: &str, body: Body) -> Request {
        let url = self.model_url(model, &["embeddings"]);
        self.request(Method::POST, url, Api::Chat, Some(body))
    }

    pub fn completion(&self, call: &Call, api: Api, body: Body) -> Request {
        let url = match api {
            Api::Chat if self.has_deployments => self.model_url(&call.model, CHAT_PATH),
            Api::Chat => self.chat_url.clone(),
            // Azure names no deployment in this one.
            Api::Responses => with_path(&self.base_url, &["responses"]),
            Api::Anthropic => with_path(&self.base_url, &["messages"]),
        };
        let mut request = self.request(Method::POST, url, api, Some(body));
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
        let base = &self.base_url;
        if self.has_deployments {
            with_path(&with_path(base, &["deployments", model]), path)
        } else {
            with_path(base, path)
        }
    }

    fn request(&self, method: Method, url: Url, api: Api, body: Option<Body>) -> Request {
        let mut request = Request::new(method, url);
        *request.headers_mut() = match api {
            Api::Chat | Api::Responses => self.openai_headers.clone(),
            Api::Anthropic => self.anthropic_headers.clone(),
        };
        telemetry::pass_on(request.headers_mut());
        *request.body_mut() = body;
        request
    }
}

fn secret(text: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::from_str(text).map_err(Error::internal)?;
    value.set_sensitive(true);
    Ok(value)
}

/// Appends path segments, escaped, and keeps the base's own path and query.
fn with_path(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}
