//! A model that turns text into a vector, on top of its provider's stack.

use std::sync::Arc;

use tokio::time::Instant;
use tracing::{Instrument, debug_span};

use super::backend::EmbeddingCall;
use super::provider::Provider;
use crate::run::{Ctx, Result};

pub struct Embedder {
    pub(super) provider: Arc<Provider>,
    /// The provider's name for the model.
    pub(super) model: Arc<str>,
}

impl Embedder {
    /// Vectors can be compared only when their embedders have the same id.
    pub fn id(&self) -> &str {
        &self.model
    }

    pub async fn embed(&self, cx: &Ctx, text: &str) -> Result<Vec<f32>> {
        let span = debug_span!(
            "embeddings",
            provider = &*self.provider.name,
            model = self.id()
        );
        let call = EmbeddingCall {
            cx: cx.clone(),
            model: self.model.clone(),
            text: text.into(),
            asked_at: Instant::now(),
            needs_new_connection: false,
        };
        Ok(self.provider.embed(call).instrument(span).await?.vector)
    }
}
