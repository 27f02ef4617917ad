//! A model that turns text into a vector, on top of its provider's stack.

use std::sync::Arc;

use serde_json::Map;
use tokio::time::Instant;
use tracing::{Instrument, debug_span};

use super::backend::{EmbeddingCall, EmbeddingInput, Embeddings};
use super::provider::Provider;
use crate::run::{Ctx, Price, Result};

pub struct Embedder {
    pub(super) provider: Arc<Provider>,
    /// The provider's name for the model.
    pub(super) model: Arc<str>,
    pub(super) price: Option<Price>,
}

impl Embedder {
    /// Vectors can be compared only when their embedders have the same id.
    pub fn id(&self) -> &str {
        &self.model
    }

    pub fn price(&self) -> Option<Price> {
        self.price
    }

    pub async fn embed(&self, cx: &Ctx, text: &str) -> Result<Vec<f32>> {
        let input = EmbeddingInput {
            items: vec![text.into()],
            fields: Map::new(),
        };
        let mut embeddings = self.embed_all(cx, input).await?;
        Ok(embeddings.vectors.swap_remove(0))
    }

    /// In one call.
    pub async fn embed_all(&self, cx: &Ctx, input: EmbeddingInput) -> Result<Embeddings> {
        let span = debug_span!(
            "embeddings",
            provider = &*self.provider.name,
            model = self.id()
        );
        let call = EmbeddingCall {
            cx: cx.clone(),
            model: self.model.clone(),
            input: input.into(),
            asked_at: Instant::now(),
            needs_new_connection: false,
        };
        self.provider.embed(call).instrument(span).await
    }
}
