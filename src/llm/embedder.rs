//! A model that turns text into a vector, on top of its provider's stack.

use std::sync::Arc;

use serde_json::Map;
use tokio::time::Instant;
use tracing::field::Empty;
use tracing::{Instrument, debug_span};

use super::backend::{EmbeddingCall, EmbeddingInput, Embeddings};
use super::provider::Provider;
use super::tokens;
use crate::run::{Ctx, Price, Result, Spend, Want};
use crate::telemetry;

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

    /// For a lesson. It is no call to a key's quota, but its cost counts there.
    pub async fn embed(&self, cx: &Ctx, text: &str) -> Result<Vec<f32>> {
        let input = EmbeddingInput {
            items: vec![text.into()],
            fields: Map::new(),
        };
        let mut embeddings = self.charged(cx, input, false).await?;
        Ok(embeddings.vectors.swap_remove(0))
    }

    /// One call that a client asked for.
    pub async fn embed_all(&self, cx: &Ctx, input: EmbeddingInput) -> Result<Embeddings> {
        self.charged(cx, input, true).await
    }

    async fn charged(
        &self,
        cx: &Ctx,
        input: EmbeddingInput,
        is_a_call: bool,
    ) -> Result<Embeddings> {
        let Some(key) = cx.caller().key() else {
            return self.send(cx, input).await;
        };
        let want = Want {
            is_a_call,
            prompt_tokens: input.items.iter().map(tokens::in_embedding_item).sum(),
            max_tokens: Some(0),
            price: self.price,
        };
        let spend = |prompt_tokens| Spend {
            prompt_tokens,
            ..Spend::default()
        };
        let mut hold = cx.within_deadline(cx.hold(key, want)).await??;
        hold.mark_sent();
        // The estimate stands if the call is cancelled, or if the provider gives no count.
        hold.charge(spend(want.prompt_tokens));
        let embeddings = self.send(cx, input).await;
        if let Some(tokens) = embeddings.as_ref().map_or(Some(0), |done| done.tokens) {
            hold.charge(spend(tokens));
        }
        embeddings
    }

    async fn send(&self, cx: &Ctx, input: EmbeddingInput) -> Result<Embeddings> {
        let span = debug_span!(
            "embeddings",
            provider = &*self.provider.name,
            model = self.id(),
            otel.kind = Empty
        );
        telemetry::describe_call(&span, "embeddings", &self.provider.name, self.id());
        let call = EmbeddingCall {
            cx: cx.clone(),
            model: self.model.clone(),
            input: input.into(),
            asked_at: Instant::now(),
            needs_new_connection: false,
        };
        let result = self.provider.embed(call).instrument(span.clone()).await;
        match &result {
            Ok(Embeddings { tokens, .. }) => telemetry::record_tokens(&span, *tokens, None, None),
            Err(error) => telemetry::record_failure(&span, error.kind.code()),
        }
        result
    }
}
