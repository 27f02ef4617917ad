//! MCP's streamable HTTP, with no sessions: any replica can serve any request.
//!
//! A 2025 client cancels by a notification in a request of its own, which a stateless rmcp ignores. So `initialize`
//! hands out a session id that is only a label: nothing is stored under it but the calls now running, and a
//! notification stops the call that has its label and its request id.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use hyper::body::Body;
use hyper::header::{HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Request, Response};
use rmcp::RoleServer;
use rmcp::model::RequestId;
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::Tools;

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

/// It checks neither `Host`, `Origin` nor keys: whoever mounts it must.
pub struct Endpoint {
    service: StreamableHttpService<Tools, NeverSessionManager>,
    calls: Calls,
}

/// As much of a message as the endpoint acts on. rmcp judges the rest.
#[derive(Default, Deserialize)]
struct Outline {
    method: String,
    params: Option<Params>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    request_id: Option<RequestId>,
}

impl Endpoint {
    pub fn new(tools: Tools, max_body_bytes: usize) -> Self {
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_sse_keep_alive(Some(Duration::from_secs(5)))
            .with_max_request_body_bytes(max_body_bytes)
            // A second list could only disagree with the server's, which also knows about proxies.
            .disable_allowed_hosts()
            .disable_allowed_origins();
        let calls = tools.calls.clone();
        Self {
            service: StreamableHttpService::new(move || Ok(tools.clone()), Arc::default(), config),
            calls,
        }
    }

    /// Dropping this future, or the response's body, cancels the call.
    pub async fn handle(
        &self,
        head: Parts,
        body: Bytes,
    ) -> Response<impl Body<Data = Bytes, Error = Infallible> + Send + use<>> {
        let Outline { method, params } = serde_json::from_slice(&body).unwrap_or_default();
        if method == "notifications/cancelled"
            && let (Some(label), Some(id)) = (
                head.headers.get(SESSION_ID),
                params.and_then(|params| params.request_id),
            )
            && let Some(call) = self.calls.lock().get(&(label.clone(), id))
        {
            call.cancel();
        }
        let mut response = self
            .service
            .handle(Request::from_parts(head, reqwest::Body::from(body)))
            .await;
        if method == "initialize"
            && response.status().is_success()
            && let Ok(label) = HeaderValue::try_from(uuid::Uuid::new_v4().to_string())
        {
            response.headers_mut().insert(SESSION_ID, label);
        }
        response
    }
}

/// A client's label, and its own id for a request.
type Key = (HeaderValue, RequestId);

/// The running calls of clients that have a label.
#[derive(Clone, Default)]
pub struct Calls(Arc<Mutex<HashMap<Key, CancellationToken>>>);

/// Takes its call off the list when dropped.
pub struct Listed<'a>(&'a Calls, Key);

impl Calls {
    pub fn list(&self, request: &RequestContext<RoleServer>) -> Option<Listed<'_>> {
        let label = request.extensions.get::<Parts>()?.headers.get(SESSION_ID)?;
        let key = (label.clone(), request.id.clone());
        self.lock().insert(key.clone(), request.ct.clone());
        Some(Listed(self, key))
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Key, CancellationToken>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.0.lock().remove(&self.1);
    }
}
