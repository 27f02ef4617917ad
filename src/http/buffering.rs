//! Counts each request and its response against the server's budget of buffered bytes.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::{HeaderValue, header};
use axum::response::Response;
use futures_util::TryFutureExt;
use futures_util::future::BoxFuture;
use hyper::body::{Frame, SizeHint};
use tower::Service;

use crate::run::{Buffers, Error, Lease, Result};
use crate::sync::lock;

/// A connection's own buffer holds this much anyway.
const UNCOUNTED_BYTES: usize = 16 << 10;
/// About what a key or a value takes in memory, beside its text.
const BYTES_PER_VALUE: usize = 80;

/// Covers a request's body, and so the prompt that it becomes, until the response has been sent.
#[derive(Clone)]
pub struct BodyLease(Arc<RequestBody>);

struct RequestBody {
    lease: Mutex<Lease>,
    is_read: AtomicBool,
}

impl BodyLease {
    pub fn of(request: &Request) -> Result<Self> {
        let lease = request.extensions().get::<Self>().cloned();
        lease.ok_or_else(|| Error::internal("the route's bytes are not counted"))
    }

    pub fn mark_read(&self) {
        self.0.is_read.store(true, Relaxed);
    }

    /// Makes room for a body of `bytes` in all.
    pub fn cover(&self, bytes: usize) -> Result<()> {
        lock(&self.0.lease).cover_request(bytes)
    }

    /// The bytes that it covers, for a run that may outlast the response.
    pub fn take(&self) -> Lease {
        let mut lease = lock(&self.0.lease);
        let empty = lease.sibling();
        std::mem::replace(&mut lease, empty)
    }

    /// Makes room for what `json` takes once it is parsed.
    pub fn cover_parsed(&self, json: &[u8]) -> Result<()> {
        if json.len() <= UNCOUNTED_BYTES {
            return Ok(());
        }
        let mut lease = lock(&self.0.lease);
        let parsed = json.len() + BYTES_PER_VALUE * count_values(json);
        // A body that is within the limit on size must be able to find room.
        let most = lease.limit() / 4;
        lease.cover_request(parsed.min(most))
    }
}

/// About how many keys and values `json` holds: one for each sign outside its strings that comes
/// before one.
fn count_values(json: &[u8]) -> usize {
    let (mut values, mut is_in_string) = (0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            b'{' | b'[' | b',' | b':' if !is_in_string => values += 1,
            _ => {}
        }
    }
    values
}

/// Whoever reads the body finds a [`BodyLease`] in the request's extensions.
#[derive(Clone)]
pub struct CountBytes<S> {
    pub inner: S,
    pub buffers: Buffers,
}

impl<S> Service<Request> for CountBytes<S>
where
    S: Service<Request, Response = Response, Future: Send + 'static>,
{
    type Response = Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response, S::Error>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, mut request: Request) -> Self::Future {
        let buffers = self.buffers.clone();
        let lease = BodyLease(Arc::new(RequestBody {
            lease: Mutex::new(buffers.lease()),
            is_read: request.body().is_end_stream().into(),
        }));
        request.extensions_mut().insert(lease.clone());
        Box::pin(self.inner.call(request).map_ok(move |mut response| {
            // The connection cannot serve another request, so the client must not send one on it.
            if !lease.0.is_read.load(Relaxed) {
                let close = HeaderValue::from_static("close");
                response.headers_mut().insert(header::CONNECTION, close);
            }
            response.map(|body| {
                Body::new(CountedBody {
                    body,
                    buffers,
                    _request: lease,
                })
            })
        }))
    }
}

struct CountedBody {
    body: Body,
    buffers: Buffers,
    _request: BodyLease,
}

/// The connection keeps these until the client has read them.
struct CountedBytes {
    bytes: Bytes,
    _lease: Lease,
}

impl AsRef<[u8]> for CountedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl CountedBody {
    fn counted(&self, bytes: Bytes) -> Bytes {
        if bytes.len() <= UNCOUNTED_BYTES {
            return bytes;
        }
        let mut lease = self.buffers.lease();
        lease.add(bytes.len());
        Bytes::from_owner(CountedBytes {
            bytes,
            _lease: lease,
        })
    }
}

impl HttpBody for CountedBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx)?);
        Poll::Ready(frame.map(|frame| Ok(frame.map_data(|bytes| self.counted(bytes)))))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
