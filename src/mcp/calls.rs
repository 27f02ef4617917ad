//! The calls that are running over HTTP, so that a later request can cancel one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use hyper::header::{HeaderName, HeaderValue};
use hyper::http::request::Parts;
use rmcp::RoleServer;
use rmcp::model::RequestId;
use rmcp::service::RequestContext;
use tokio_util::sync::CancellationToken;

use crate::sync::lock;

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

#[derive(Clone, PartialEq, Eq, Hash)]
struct CallId {
    session: HeaderValue,
    /// The client's own id for the request.
    request: RequestId,
}

impl CallId {
    /// None for a client that sent no session id.
    fn new(head: &Parts, request: RequestId) -> Option<Self> {
        let session = head.headers.get(SESSION_ID)?.clone();
        Some(Self { session, request })
    }
}

#[derive(Clone, Default)]
pub struct RunningCalls(Arc<Mutex<HashMap<CallId, CancellationToken>>>);

impl RunningCalls {
    /// Makes the call cancellable for as long as the registration is held.
    pub fn register(&self, request: &RequestContext<RoleServer>) -> Option<Registration<'_>> {
        let id = CallId::new(request.extensions.get::<Parts>()?, request.id.clone())?;
        lock(&self.0).insert(id.clone(), request.ct.clone());
        Some(Registration { calls: self, id })
    }

    /// Cancels the call with this request id in the session that `head` names.
    pub fn cancel(&self, head: &Parts, request: RequestId) {
        if let Some(id) = CallId::new(head, request)
            && let Some(token) = lock(&self.0).get(&id)
        {
            token.cancel();
        }
    }
}

pub struct Registration<'a> {
    calls: &'a RunningCalls,
    id: CallId,
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        lock(&self.calls.0).remove(&self.id);
    }
}
