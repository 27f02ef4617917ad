//! A model that can be chatted with: a name and a price on top of its provider's stack.

use std::sync::Arc;

use tracing::field::Empty;
use tracing::{Instrument, Span, debug_span};

use super::backend::{Call, Readiness};
use super::chat::Chat;
use super::completion::Completion;
use super::provider::Provider;
use super::settings::{Api, ModelSettings};
use crate::run::{Ctx, Price, Result};
use crate::telemetry;

#[derive(Clone)]
pub struct Model {
    provider: Arc<Provider>,
    /// Our name for it.
    name: Arc<str>,
    /// The provider's name for it.
    upstream_name: Arc<str>,
    api: Api,
    price: Option<Price>,
    max_tokens: Option<u64>,
    calls_tools: bool,
    /// Whether it caches only a prefix that the request marks.
    caches_on_request: bool,
}

impl Model {
    pub(super) fn new(
        provider: Arc<Provider>,
        name: &str,
        settings: &ModelSettings,
        api: Api,
    ) -> Self {
        let upstream_name = settings.name.as_deref().unwrap_or(name);
        let is_like_claude =
            api == Api::Anthropic || upstream_name.to_lowercase().contains("claude");
        // Without a warm-up, every sample would pay for a write and none would read it.
        let by_default = provider.warms_cache && is_like_claude;
        Self {
            provider,
            name: name.into(),
            upstream_name: upstream_name.into(),
            caches_on_request: settings.cache_control.unwrap_or(by_default),
            api,
            price: settings.price,
            max_tokens: settings.max_tokens,
            calls_tools: settings.tools.unwrap_or(true),
        }
    }

    pub fn name(&self) -> &Arc<str> {
        &self.name
    }

    pub fn provider_name(&self) -> &str {
        &self.provider.name
    }

    pub fn has_same_provider(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.provider, &other.provider)
    }

    pub fn api(&self) -> Api {
        self.api
    }

    pub fn price(&self) -> Option<Price> {
        self.price
    }

    /// Whether it is worth sending `tools` to this model. An embedded one is loaded to find out.
    pub async fn calls_tools(&self, cx: &Ctx) -> Result<bool> {
        self.prepare(cx).await?;
        Ok(self.calls_tools && self.provider.backend.calls_tools(&self.upstream_name))
    }

    pub fn readiness(&self) -> Readiness {
        self.provider.backend.readiness(&self.upstream_name)
    }

    /// Waits until the model is loaded, if it has to be.
    pub async fn prepare(&self, cx: &Ctx) -> Result<()> {
        match self.provider.backend.prepare(cx, &self.upstream_name) {
            Some(preparing) => preparing.await,
            None => Ok(()),
        }
    }

    /// One call with its retries, inside the run's budget and deadline.
    pub fn chat(
        &self,
        cx: &Ctx,
        mut chat: Chat,
    ) -> impl Future<Output = Result<Completion>> + Send {
        chat.sampling.max_tokens = chat.sampling.max_tokens.or(self.max_tokens);
        let call = Call {
            price: self.price,
            api: self.api,
            marks_prefix: self.caches_on_request && chat.shares_long_prefix(),
            marks_end: self.caches_on_request
                && self.api == Api::Anthropic
                && chat.is_long_tool_turn(),
            ..Call::new(cx, chat, self.upstream_name.clone(), self.name.clone())
        };
        let span = debug_span!(
            "chat",
            provider = self.provider_name(),
            model = &*self.name,
            otel.kind = Empty
        );
        telemetry::describe_call(&span, "chat", self.provider_name(), &self.upstream_name);
        self.send(Box::new(call)).instrument(span)
    }

    async fn send(&self, call: Box<Call>) -> Result<Completion> {
        self.prepare(&call.cx).await?;
        // Once a stream has opened, a refusal can no longer be a plain error.
        if call.cx.is_start_awaited()
            && let Some(check) = self.provider.backend.check(&call)
        {
            check.await?;
        }
        let result = self.provider.chat(call).await;
        if telemetry::is_on() {
            record(&result);
        }
        let mut completion = result?;
        completion.model = self.name.clone();
        Ok(completion)
    }
}

/// Adds a call's result to its span, which is the current one.
fn record(result: &Result<Completion>) {
    let span = Span::current();
    match result {
        Ok(Completion {
            spend: Some(spend), ..
        }) => telemetry::record_tokens(
            &span,
            Some(spend.prompt_tokens),
            Some(spend.cached_tokens),
            Some(spend.completion_tokens),
        ),
        Ok(_) => {}
        Err(error) => telemetry::record_failure(&span, error.kind.code()),
    }
}
