//! Stands where the in-process models would be in a build without the `local` feature, and says so.

use futures_util::future::BoxFuture;

use super::backend::{Backend, Call, EmbeddingCall, Embeddings, Readiness};
use super::completion::Completion;
use super::fault::Fault;
use super::settings::HubSettings;
use crate::run::{ErrorKind, Result};

const NO_CHAT_MODEL: &str =
    "this build has no embedded model: set THINKTWICE_MODEL to a provider's model";
const NO_EMBEDDER: &str =
    "this build has no embedded model: set THINKTWICE_EMBEDDING_MODEL to a provider's model";

pub struct Embedded;

impl Embedded {
    pub const EMBEDDING_MODEL: &str = "none";

    pub fn new(_: &HubSettings, _: &[&str], _: reqwest::Client) -> Self {
        Self
    }
}

impl Backend for Embedded {
    fn send<'a>(&'a self, _: &'a Call) -> BoxFuture<'a, Result<Completion, Fault>> {
        Box::pin(async { Err(ErrorKind::Unavailable.because(NO_CHAT_MODEL).into()) })
    }

    fn embed<'a>(&'a self, _: &'a EmbeddingCall) -> BoxFuture<'a, Result<Embeddings, Fault>> {
        Box::pin(async { Err(ErrorKind::Unavailable.because(NO_EMBEDDER).into()) })
    }

    fn readiness(&self, _: &str) -> Readiness {
        Readiness::Failed(NO_CHAT_MODEL.into())
    }
}
