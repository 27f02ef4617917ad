//! MCP's streamable HTTP, with no sessions: any replica can serve any request.
//!
//! A 2025 client cancels by a notification in a request of its own, which a stateless rmcp ignores.
//! So `initialize` hands out a session id under which nothing is stored but the calls now running,
//! and a notification stops the call that has its session id and its request id.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hyper::body::Body;
use hyper::header::HeaderValue;
use hyper::http::request::Parts;
use hyper::{Request, Response};
use rmcp::model::RequestId;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use tracing::Span;

use super::calls::{RunningCalls, SESSION_ID};
use super::tools::{Requester, Tools};
use crate::run::Caller;

/// It checks neither `Host`, `Origin` nor keys: whoever mounts it must.
pub struct Endpoint {
    service: StreamableHttpService<Tools, NeverSessionManager>,
    calls: RunningCalls,
}

/// As much of a message as the endpoint acts on. rmcp validates the rest.
#[derive(Default, Deserialize)]
struct PartialMessage {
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
        caller: Caller,
        mut head: Parts,
        body: Bytes,
    ) -> Response<impl Body<Data = Bytes, Error = Infallible> + Send + use<>> {
        let PartialMessage { method, params } = serde_json::from_slice(&body).unwrap_or_default();
        if method == "notifications/cancelled"
            && let Some(request_id) = params.and_then(|params| params.request_id)
        {
            self.calls.cancel(&head, request_id);
        }
        let span = Span::current();
        head.extensions.insert(Requester { caller, span });
        let request = Request::from_parts(head, reqwest::Body::from(body));
        let mut response = self.service.handle(request).await;
        if method == "initialize"
            && response.status().is_success()
            && let Ok(session) = HeaderValue::try_from(uuid::Uuid::new_v4().to_string())
        {
            response.headers_mut().insert(SESSION_ID, session);
        }
        response
    }
}
