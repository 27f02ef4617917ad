//! A provider's tower stack, shared by all its models and by every run.

use std::sync::Arc;

use tower::limit::GlobalConcurrencyLimitLayer;
use tower::util::BoxCloneSyncService;
use tower::{ServiceBuilder, ServiceExt};

use super::backend::{Backend, Call, Embedding, EmbeddingCall};
use super::chat::Wanted;
use super::completion::Completion;
use super::fault::{Bill, Fault, Remedy};
use super::meter::MeterLayer;
use super::retry::RetryPolicy;
use crate::run::Result;

pub struct Provider {
    pub name: Arc<str>,
    pub backend: Arc<dyn Backend>,
    chats: BoxCloneSyncService<Call, Completion, Fault>,
    embeddings: BoxCloneSyncService<EmbeddingCall, Embedding, Fault>,
}

impl Provider {
    pub fn new(
        name: &str,
        backend: Arc<dyn Backend>,
        concurrency: usize,
        retries: u32,
    ) -> Arc<Self> {
        let name: Arc<str> = name.into();
        // Chats and embeddings pass through the same layers, and share the provider's slots.
        let layers = ServiceBuilder::new()
            .retry(RetryPolicy::new(retries, &name))
            .layer(MeterLayer::new(&name))
            .layer(GlobalConcurrencyLimitLayer::new(concurrency));
        let chats = layers.clone().service_fn({
            let (backend, name) = (backend.clone(), name.clone());
            move |call| send_chat(backend.clone(), name.clone(), call)
        });
        let embeddings = layers.service_fn({
            let backend = backend.clone();
            move |call| send_embedding(backend.clone(), call)
        });
        Arc::new(Self {
            name,
            backend,
            chats: BoxCloneSyncService::new(chats),
            embeddings: BoxCloneSyncService::new(embeddings),
        })
    }

    pub async fn chat(&self, call: Call) -> Result<Completion> {
        let cx = call.cx.clone();
        let result = cx.within_deadline(self.chats.clone().oneshot(call)).await?;
        result.map_err(|fault| fault.error)
    }

    pub async fn embed(&self, call: EmbeddingCall) -> Result<Embedding> {
        let cx = call.cx.clone();
        let result = cx
            .within_deadline(self.embeddings.clone().oneshot(call))
            .await?;
        result.map_err(|fault| fault.error)
    }
}

async fn send_embedding(
    backend: Arc<dyn Backend>,
    call: EmbeddingCall,
) -> Result<Embedding, Fault> {
    backend.embed(&call).await
}

/// A reply that says nothing is turned into a fault here, so that no caller has to look for one.
async fn send_chat(
    backend: Arc<dyn Backend>,
    provider: Arc<str>,
    call: Call,
) -> Result<Completion, Fault> {
    let completion = backend.send(&call).await?;
    let has_calls = !completion.tool_calls.is_empty();
    let is_enough = match call.chat.wanted {
        Wanted::Text | Wanted::TextOrToolCalls if completion.is_refusal() => false,
        Wanted::Text => !completion.visible_text().is_empty(),
        Wanted::TextOrToolCalls | Wanted::Sample => {
            has_calls || !completion.visible_text().is_empty()
        }
        Wanted::Anything => has_calls || !completion.text.trim().is_empty(),
    };
    if !is_enough {
        return Err(empty_reply(&provider, &call, &completion).billed_for(&completion));
    }
    Ok(completion)
}

fn empty_reply(provider: &str, call: &Call, completion: &Completion) -> Fault {
    let (cause, remedy) = if completion.is_cut_off() {
        let limit = call
            .token_limit
            .map(|limit| format!(" of {limit}"))
            .unwrap_or_default();
        let cause = format!("reached the token limit{limit} before any answer: raise max_tokens");
        (cause, Remedy::None)
    } else if completion.is_refusal() {
        (format!("declined: {}", completion.text), Remedy::None)
    } else if completion.text.trim().is_empty() {
        ("gave an empty reply".into(), Remedy::Retry(None))
    } else {
        ("reasoned and gave no reply".into(), Remedy::Retry(None))
    };
    Fault::upstream(
        format!("provider `{provider}` {cause}"),
        remedy,
        Bill::UNKNOWN,
    )
}
