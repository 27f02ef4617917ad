//! A provider's tower stack, shared by all its models and by every run.

use std::sync::Arc;

use tower::util::BoxCloneSyncService;
use tower::{ServiceBuilder, ServiceExt};

use super::backend::{Backend, Call, EmbeddingCall, Embeddings};
use super::chat::Wanted;
use super::completion::Completion;
use super::fault::{Bill, Fault, Remedy};
use super::meter::{MeterLayer, Reserve};
use super::retry::RetryPolicy;
use super::scheduler::SchedulerLayer;
use super::settings::Traffic;
use crate::run::{Result, Spend, Upstream};

pub struct Provider {
    pub name: Arc<str>,
    pub backend: Arc<dyn Backend>,
    pub warms_cache: bool,
    chats: BoxCloneSyncService<Box<Call>, Completion, Fault>,
    embeddings: BoxCloneSyncService<EmbeddingCall, Embeddings, Fault>,
}

impl Provider {
    pub fn new(name: &str, backend: Arc<dyn Backend>, traffic: Traffic) -> Arc<Self> {
        let name: Arc<str> = name.into();
        // Chats and embeddings share the provider's slots. Only a chat comes out of a budget.
        let retry = RetryPolicy::new(traffic.retries, &name);
        let scheduler = SchedulerLayer::new(name.clone(), traffic);
        let meter = MeterLayer::new(&name);
        let chats = ServiceBuilder::new()
            .retry(retry.clone())
            .layer_fn(Reserve)
            .layer(scheduler.clone())
            .layer(meter.clone())
            .service_fn({
                let (backend, name) = (backend.clone(), name.clone());
                move |call| send_chat(backend.clone(), name.clone(), call)
            });
        let embeddings = ServiceBuilder::new()
            .retry(retry)
            .layer(scheduler)
            .layer(meter)
            .service_fn({
                let backend = backend.clone();
                move |call| send_embedding(backend.clone(), call)
            });
        Arc::new(Self {
            name,
            backend,
            warms_cache: traffic.warms_cache,
            chats: BoxCloneSyncService::new(chats),
            embeddings: BoxCloneSyncService::new(embeddings),
        })
    }

    /// The call is boxed because each layer's future keeps room for it, and thousands may wait.
    pub async fn chat(&self, call: Box<Call>) -> Result<Completion> {
        let cx = call.cx.clone();
        let result = cx.within_deadline(self.chats.clone().oneshot(call)).await?;
        result.map_err(|fault| fault.error)
    }

    pub async fn embed(&self, call: EmbeddingCall) -> Result<Embeddings> {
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
) -> Result<Embeddings, Fault> {
    backend.embed(&call).await
}

/// A reply that says nothing is turned into a fault here, so that no caller has to look for one.
async fn send_chat(
    backend: Arc<dyn Backend>,
    provider: Arc<str>,
    call: Box<Call>,
) -> Result<Completion, Fault> {
    let completion = backend.send(&call).await?;
    if let Some(spend) = &completion.spend {
        warn_of_cut_prompt(&provider, &call, spend);
    }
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

/// Ollama drops the start of a prompt that is too long for its context, and only its count tells.
fn warn_of_cut_prompt(provider: &str, call: &Call, spend: &Spend) {
    if !spend.estimated
        && call
            .chat
            .prompt
            .seems_cut_to(spend.prompt_tokens, spend.cached_tokens)
    {
        call.cx.warn(format!(
            "The provider `{provider}` counted only {} tokens of a longer prompt, so it seems to \
             have cut the prompt to fit its context. Give the model a larger one (in Ollama, with \
             OLLAMA_CONTEXT_LENGTH), or send less.",
            spend.prompt_tokens
        ));
    }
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
    let cause = format!("provider `{provider}` {cause}");
    let mut fault = Fault::upstream(cause, remedy, Bill::UNKNOWN);
    if completion.is_refusal() {
        fault.error = fault.error.caused_by(Upstream::refusal(&completion.text));
    }
    fault
}
