//! Sends requests to the model hub, and explains its refusals.
//!
//! The token goes to the endpoint's origin and nowhere else.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::header::{ACCEPT_ENCODING, LOCATION, RANGE, RETRY_AFTER};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};

use super::error::Fallible;

/// How long the hub may say nothing before a request counts as stalled.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;
/// The waits after each rate limit that does not say how long it lasts, in seconds.
const RATE_LIMIT_WAITS: [u64; 5] = [1, 4, 15, 60, 240];
/// The hub counts requests over five minutes, so a longer wait is never needed.
const LONGEST_WAIT_SECONDS: u64 = 300;

/// How to reach the model hub, and where its files are kept.
#[derive(Clone)]
pub struct Hub {
    /// This client should have no total timeout, and should follow no redirects, because the hub
    /// states a file's hash on the redirect itself.
    pub http: reqwest::Client,
    /// Such as `https://huggingface.co`.
    pub endpoint: String,
    /// For gated and private models.
    pub token: Option<SecretString>,
    /// Such as `~/.cache/huggingface/hub`.
    pub cache: PathBuf,
    /// Use the cache only.
    pub offline: bool,
}

impl Hub {
    pub(super) fn endpoint_url(&self) -> Fallible<Url> {
        Url::parse(&self.endpoint)
            .map_err(|cause| format!("HF_ENDPOINT is not a URL ({cause})").into())
    }

    /// Asks for the bytes from `offset` on, and waits out a rate limit.
    pub(super) async fn send(&self, method: Method, url: Url, offset: u64) -> Fallible<Response> {
        let mut token = self.token.as_ref();
        let mut waits = RATE_LIMIT_WAITS.into_iter();
        loop {
            let response = self.follow(&method, url.clone(), offset, token).await?;
            match response.status() {
                // The hub refuses a token that has expired even for a model that needs none.
                StatusCode::UNAUTHORIZED if token.is_some() => {
                    tracing::warn!("the hub refused the token: trying again without it");
                    token = None;
                }
                StatusCode::TOO_MANY_REQUESTS if let Some(usual) = waits.next() => {
                    let asked = asked_wait_seconds(&response);
                    let seconds = asked.unwrap_or(usual).min(LONGEST_WAIT_SECONDS);
                    tracing::warn!("the hub is limiting requests: trying again in {seconds} s");
                    tokio::time::sleep(Duration::from_secs(seconds)).await;
                }
                _ => return Ok(response),
            }
        }
    }

    /// Follows redirects. A `HEAD` request stops at a redirect that describes a large file.
    async fn follow(
        &self,
        method: &Method,
        mut url: Url,
        offset: u64,
        token: Option<&SecretString>,
    ) -> Fallible<Response> {
        let origin = self.endpoint_url()?.origin();
        for _ in 0..MAX_REDIRECTS {
            let mut request = self
                .http
                .request(method.clone(), url.clone())
                .header(ACCEPT_ENCODING, "identity");
            if url.origin() == origin
                && let Some(token) = token
            {
                request = request.bearer_auth(token.expose_secret());
            }
            if offset > 0 {
                request = request.header(RANGE, format!("bytes={offset}-"));
            }
            let response = send_once(request, &url).await?;
            let describes_file =
                method == Method::HEAD && response.headers().contains_key("x-linked-size");
            match header(&response, LOCATION.as_str()) {
                Some(location) if response.status().is_redirection() && !describes_file => {
                    url = url.join(location)?
                }
                _ => return Ok(response),
            }
        }
        Err("the hub redirects in a circle: check HF_ENDPOINT".into())
    }
}

async fn send_once(request: RequestBuilder, url: &Url) -> Fallible<Response> {
    let cause = match tokio::time::timeout(STALL_TIMEOUT, request.send()).await {
        Ok(Ok(response)) => return Ok(response),
        Ok(Err(error)) => root_cause(error),
        Err(_) => format!("no answer for {} s", STALL_TIMEOUT.as_secs()),
    };
    let host = url.origin().ascii_serialization();
    Err(format!("cannot reach {host} ({cause}): check the network and HF_ENDPOINT").into())
}

/// From `Retry-After`, or from the hub's own header, which reads like `"resolvers";r=0;t=55`.
fn asked_wait_seconds(response: &Response) -> Option<u64> {
    let seconds = match header(response, RETRY_AFTER.as_str()) {
        Some(seconds) => seconds,
        None => header(response, "ratelimit")?
            .split(';')
            .find_map(|part| part.trim().strip_prefix("t="))?,
    };
    seconds.trim().parse().ok()
}

pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

pub fn explain_refusal(response: &Response) -> String {
    let cure = match (header(response, "x-error-code"), response.status().as_u16()) {
        (Some("GatedRepo"), _) => {
            "the model is gated, so accept its terms on the hub and set HF_TOKEN"
        }
        (Some("RevisionNotFound"), _) => {
            "the cached revision is gone, so delete the model's folder in the cache"
        }
        (_, 401 | 403 | 404) => {
            "no such model is open to you, and no folder has that name; check it, and set \
             HF_TOKEN if it is private"
        }
        (_, 429) => "try again later, or get a higher limit with HF_TOKEN or `hf auth login`",
        _ => "try again later",
    };
    format!("the hub answered {}: {cure}", response.status())
}

/// The innermost cause of an error. The URL is left out, because it may hold a signature.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    cause.to_string()
}
