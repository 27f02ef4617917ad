//! Reads whether a request wants its run stored, and finds the earlier run that it repeats.

use axum::extract::Request;
use axum::http::HeaderMap;
use serde::Serialize;
use serde_json::{Map, Value};

use super::buffering::BodyLease;
use super::server::Server;
use crate::kernel::{AdmittedRun, Idempotency, StoredRun};
use crate::run::{Caller, ErrorKind, Result};

pub const RESPOND_ASYNC: &str = "respond-async";

/// A request's wish that its run be stored, and go on without it.
pub struct Keeping {
    idempotency: Option<Idempotency>,
    request_bytes: BodyLease,
}

pub enum Begun<T> {
    New(AdmittedRun<T>),
    Earlier(Box<StoredRun>),
}

impl Keeping {
    /// None for a request that has no such wish. `route` names what it calls.
    pub fn read(
        request: &Request,
        route: &str,
        body: &Map<String, Value>,
        in_background: bool,
    ) -> Result<Option<Self>> {
        let key = request.headers().get("idempotency-key");
        if key.is_none() && !in_background {
            return Ok(None);
        }
        let idempotency = key.map(|key| Idempotency::new(key.as_bytes(), route, body));
        Ok(Some(Self {
            idempotency: idempotency.transpose()?,
            request_bytes: BodyLease::of(request)?,
        }))
    }

    async fn find_earlier<T>(&self, server: &Server, caller: &Caller) -> Result<Option<Begun<T>>> {
        let Some(idempotency) = &self.idempotency else {
            return Ok(None);
        };
        let runs = &server.admission.stored_runs;
        let earlier = runs.find_earlier(caller, idempotency).await?;
        Ok(earlier.map(|run| Begun::Earlier(run.into())))
    }

    async fn begin<T: Serialize + Send + 'static>(
        self,
        server: &Server,
        caller: &Caller,
        admit: impl FnOnce() -> Result<AdmittedRun<T>>,
    ) -> Result<Begun<T>> {
        // A repeat takes no slot, so it is answered even by a server that is full.
        if let Some(earlier) = self.find_earlier(server, caller).await? {
            return Ok(earlier);
        }
        let keeping = admit()?.keep(self.idempotency.clone(), self.request_bytes.take());
        if let Some(run) = keeping.await? {
            return Ok(Begun::New(run));
        }
        let rival = self.find_earlier(server, caller).await?;
        rival.ok_or_else(|| {
            let cause = "a run with this Idempotency-Key has just failed: try again";
            ErrorKind::Overloaded.because(cause)
        })
    }
}

/// The run that `admit` gives, stored if `keeping` is given, or else the one that it would repeat.
pub async fn begin<T: Serialize + Send + 'static>(
    server: &Server,
    caller: &Caller,
    keeping: Option<Keeping>,
    admit: impl FnOnce() -> Result<AdmittedRun<T>>,
) -> Result<Begun<T>> {
    match keeping {
        // Boxed, so that other requests do not carry this large future.
        Some(keeping) => Box::pin(keeping.begin(server, caller, admit)).await,
        None => admit().map(Begun::New),
    }
}

pub fn wants_background(headers: &HeaderMap) -> bool {
    super::headers::lists(headers, "prefer", RESPOND_ASYNC)
}
