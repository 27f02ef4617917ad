//! A run as it is written to the store and read back. Its JSON is part of the stored format.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::hashing::hex;
use crate::kernel::execution::{Envelope, Failure};
use crate::run::{Error, ErrorKind, Mendable, Result, Upstream, Usage};
use crate::store::{RunEnd, RunRow};

const MAX_KEY_BYTES: usize = 255;

/// An idempotency key and the request that it came with, as hashes.
#[derive(Clone)]
pub struct Idempotency {
    pub(super) key: String,
    pub(super) fingerprint: String,
}

impl Idempotency {
    /// Neither the order of the body's fields nor its spacing makes it another request.
    pub fn new(key: &[u8], route: &str, body: &Map<String, Value>) -> Result<Self> {
        if key.is_empty() || key.len() > MAX_KEY_BYTES {
            return Err(Error::invalid(format!(
                "Idempotency-Key: must be 1 to {MAX_KEY_BYTES} characters, such as a UUID"
            )));
        }
        let mut request = json!([route, body]);
        request.sort_all_objects();
        Ok(Self {
            key: hex(&Sha256::digest(key)),
            fingerprint: hex(&Sha256::digest(request.to_string())),
        })
    }
}

pub struct StoredRun {
    pub id: String,
    pub function: String,
    /// In milliseconds since 1970.
    pub created_at: i64,
    /// Of a run that has not ended, a few seconds old.
    pub usage: Usage,
    pub state: RunState,
}

pub enum RunState {
    Running,
    /// With its envelope's JSON, which a list leaves empty.
    Done(String),
    Failed(Error),
}

#[derive(Serialize, Deserialize)]
struct StoredError {
    code: ErrorKind,
    detail: String,
    upstream: Option<Upstream>,
    /// The fields of `upstream` that are not published, and that the OpenAI front goes by.
    param: Option<String>,
    mendable: Option<Mendable>,
}

impl TryFrom<RunRow> for StoredRun {
    type Error = Error;

    fn try_from(row: RunRow) -> Result<Self> {
        let state = match row.outcome {
            Some(error) if row.has_failed => RunState::Failed(read_error(&error)?),
            Some(envelope) => RunState::Done(envelope),
            None => RunState::Running,
        };
        Ok(Self {
            id: row.id,
            function: row.function,
            created_at: row.created_at,
            usage: read(&row.usage)?,
            state,
        })
    }
}

impl StoredRun {
    /// What its first caller got. None while it is running.
    pub fn end<T: DeserializeOwned>(&self) -> Option<Result<Envelope<T>, Failure>> {
        match &self.state {
            RunState::Running => None,
            RunState::Done(envelope) => Some(read(envelope).map_err(Failure::from)),
            RunState::Failed(error) => Some(Err(self.failure(error.clone()))),
        }
    }

    pub fn failure(&self, error: Error) -> Failure {
        Failure::of_run(error, self.id.clone(), self.usage.clone())
    }
}

pub(super) fn succeeded(envelope: &Envelope<impl Serialize>) -> RunEnd {
    RunEnd {
        has_failed: false,
        usage: write(&envelope.usage),
        outcome: write(envelope),
    }
}

pub(super) fn failed(error: &Error, usage: &Usage) -> RunEnd {
    let upstream = error.upstream.as_deref();
    let error = StoredError {
        code: error.kind,
        detail: error.detail.clone(),
        upstream: upstream.cloned(),
        param: upstream.and_then(|upstream| upstream.param.clone()),
        mendable: upstream.and_then(|upstream| upstream.mendable.clone()),
    };
    RunEnd {
        has_failed: true,
        usage: write(usage),
        outcome: write(&error),
    }
}

fn read_error(json: &str) -> Result<Error> {
    let stored: StoredError = read(json)?;
    let error = stored.code.because(stored.detail);
    Ok(match stored.upstream {
        Some(upstream) => error.caused_by(Upstream {
            param: stored.param,
            mendable: stored.mendable,
            ..upstream
        }),
        None => error,
    })
}

pub(super) fn write(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a run's output holds only JSON values")
}

fn read<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Error::internal(format!("a stored run: {error}")))
}
