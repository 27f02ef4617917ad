//! Text to vector, in-process or by a provider.

use std::sync::Arc;

use super::embedded::Embedded;
use super::openai::Endpoint;
use crate::run::{Ctx, Result};

pub enum Embedder {
    Embedded(Arc<Embedded>),
    /// With the provider's name for the model.
    Hosted(Arc<Endpoint>, String),
}

impl Embedder {
    /// Vectors can be compared only when their embedders have the same id.
    pub fn id(&self) -> &str {
        match self {
            Self::Embedded(_) => Embedded::EMBEDDING_MODEL,
            Self::Hosted(_, model) => model,
        }
    }

    pub async fn embed(&self, cx: &Ctx, text: &str) -> Result<Vec<f32>> {
        match self {
            Self::Embedded(embedded) => cx.within_deadline(embedded.embed(text)).await?,
            Self::Hosted(endpoint, model) => {
                cx.within_deadline(endpoint.embed(cx, model, text)).await?
            }
        }
    }
}
