//! A model that can be chatted with: a name and a price on top of its provider's stack.

use std::sync::Arc;

use tower::util::BoxCloneSyncService;
use tower::{ServiceBuilder, ServiceExt};

use super::meter::Meter;
use super::retry::Retries;
use super::{Backend, Call, Chat, Completion, Fault, ModelSettings, Readiness};
use crate::run::{Ctx, Price, Result};

/// One stack, shared by all the provider's models and by every run.
pub struct Provider {
    name: String,
    backend: Arc<dyn Backend>,
    stack: BoxCloneSyncService<Call, Completion, Fault>,
}

impl Provider {
    pub fn new(
        name: &str,
        backend: Arc<dyn Backend>,
        concurrency: usize,
        retries: u32,
    ) -> Arc<Self> {
        let sender = backend.clone();
        let stack = ServiceBuilder::new()
            .retry(Retries::new(retries, name))
            .layer_fn(|inner| Meter::new(inner, name))
            .concurrency_limit(concurrency)
            .service_fn(move |call: Call| {
                let backend = sender.clone();
                async move { backend.send(&call).await }
            });
        Arc::new(Self {
            name: name.into(),
            backend,
            stack: BoxCloneSyncService::new(stack),
        })
    }
}

#[derive(Clone)]
pub struct Model {
    provider: Arc<Provider>,
    name: Arc<str>,
    price: Option<Price>,
    max_tokens: Option<u64>,
    calls_tools: bool,
}

impl Model {
    pub(super) fn new(provider: Arc<Provider>, name: &str, settings: &ModelSettings) -> Self {
        Self {
            provider,
            name: settings.name.as_deref().unwrap_or(name).into(),
            price: settings.price,
            max_tokens: settings.max_tokens,
            calls_tools: settings.tools.unwrap_or(true),
        }
    }

    pub fn provider_name(&self) -> &str {
        &self.provider.name
    }

    pub fn has_price(&self) -> bool {
        self.price.is_some()
    }

    /// Whether it is worth sending `tools` to this model.
    pub fn calls_tools(&self) -> bool {
        self.calls_tools
    }

    pub fn readiness(&self) -> Readiness {
        self.provider.backend.readiness()
    }

    /// Waits until the model is loaded, if it has to be.
    pub async fn prepare(&self, cx: &Ctx) -> Result<()> {
        match self.provider.backend.prepare(cx) {
            Some(preparing) => preparing.await,
            None => Ok(()),
        }
    }

    /// One logical call, inside the run's budget and deadline.
    pub async fn chat(&self, cx: &Ctx, mut chat: Chat) -> Result<Completion> {
        self.prepare(cx).await?;
        chat.sampling.max_tokens = chat.sampling.max_tokens.or(self.max_tokens);
        let has_relayed = chat.relay.as_ref().map(|_| Arc::default());
        let call = Call {
            cx: cx.clone(),
            chat,
            model: self.name.clone(),
            price: self.price,
            token_limit: None,
            has_relayed,
        };
        // Once a stream has opened, a refusal can no longer be a plain error.
        if cx.is_yet_to_begin()
            && let Some(check) = self.provider.backend.check(&call)
        {
            check.await?;
        }
        cx.within_deadline(self.provider.stack.clone().oneshot(call))
            .await?
            .map_err(|fault| fault.error)
    }
}
