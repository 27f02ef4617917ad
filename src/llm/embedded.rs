//! Puts the in-process models behind the same stack as a provider.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::backend::{Bill, Remedy};
use super::local::{
    self, ChatModel, EmbeddingModel, Generation, Hub, LocalError, State, TextMessage,
};
use super::{Backend, Call, Completion, Fault, HubSettings, Readiness};
use crate::run::{Ctx, Error, ErrorKind, Result, Spend};

const TEMPERATURE: f64 = 0.8;

pub struct Embedded {
    chat: ChatModel,
    embedding: EmbeddingModel,
}

impl Embedded {
    pub const EMBEDDING_MODEL: &str = local::DEFAULT_EMBEDDING_MODEL;

    pub fn new(settings: &HubSettings, http: reqwest::Client) -> Self {
        let HubSettings {
            chat_model,
            endpoint,
            token,
            cache,
            offline,
        } = settings.clone();
        let hub = Hub {
            http,
            endpoint,
            token,
            cache,
            offline,
        };
        Self {
            chat: ChatModel::new(
                hub.clone(),
                chat_model.unwrap_or(local::DEFAULT_CHAT_MODEL.into()),
            ),
            embedding: EmbeddingModel::new(hub, Self::EMBEDDING_MODEL.into()),
        }
    }

    pub async fn embed(&self, text: &str) -> Result<Vec<f32>> {
        Ok(self.embedding.embed(text).await?)
    }

    async fn load(&self, cx: &Ctx) -> Result<()> {
        cx.emit("loading", || json!({"detail": self.progress()}));
        match cx.within_deadline(self.chat.ready()).await {
            Ok(loaded) => Ok(loaded?),
            Err(late) => Err(late.kind.because(format!(
                "{late}, and the embedded model is not ready yet ({}): try again when /readyz answers 200",
                self.progress()
            ))),
        }
    }

    fn progress(&self) -> String {
        match self.chat.state() {
            State::Loading(progress) => progress,
            _ => "starting to load".into(),
        }
    }
}

impl Backend for Embedded {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Completion, Fault>> {
        Box::pin(async move {
            let generated = self
                .chat
                .generate(generation(call)?)
                .await
                .map_err(Error::from)?;
            let (prompt_tokens, completion_tokens) =
                (generated.prompt_tokens, generated.completion_tokens);
            let spend = Spend {
                prompt_tokens,
                completion_tokens,
                ..Spend::default()
            };
            if generated.text.trim().is_empty() {
                let error = Error::upstream("the embedded model gave an empty reply");
                return Err(Fault {
                    error,
                    remedy: Remedy::None,
                    bill: Bill::Spent(spend),
                });
            }
            Ok(Completion {
                text: generated.text,
                cut_off: generated.cut_off,
                spend: Some(spend),
                ..Default::default()
            })
        })
    }

    fn prepare<'a>(&'a self, cx: &'a Ctx) -> Option<BoxFuture<'a, Result<()>>> {
        (!matches!(self.chat.state(), State::Ready)).then(|| Box::pin(self.load(cx)) as _)
    }

    fn check<'a>(&'a self, call: &'a Call) -> Option<BoxFuture<'a, Result<()>>> {
        Some(Box::pin(async move {
            Ok(self.chat.check(generation(call)?.messages).await?)
        }))
    }

    fn readiness(&self) -> Readiness {
        match self.chat.state() {
            // Idle means that it is fetched on first use, which a server that is not ready would never see.
            State::Idle | State::Ready => Readiness::Ready,
            State::Loading(progress) => Readiness::Loading(progress),
            State::Failed(cause) => Readiness::Failed(cause),
        }
    }
}

/// Refuses by name what the embedded model cannot honour.
fn generation(call: &Call) -> Result<Generation> {
    let refuse = |what: &str| {
        Err(Error::invalid(format!(
            "the embedded model does not support {what}"
        )))
    };
    let (mut top_p, mut stop) = (None, Vec::new());
    for (name, value) in call.chat.extra_fields() {
        match (name.as_str(), value) {
            ("top_p", Value::Number(number)) => top_p = number.as_f64(),
            ("stop", Value::String(text)) => stop.push(text.clone()),
            ("stop", Value::Array(texts)) => {
                stop.extend(texts.iter().filter_map(Value::as_str).map(String::from))
            }
            ("response_format", format) if format["type"] == "text" => {}
            ("presence_penalty" | "frequency_penalty", penalty)
                if penalty.as_f64() == Some(0.0) => {}
            ("logprobs" | "store", Value::Bool(false)) | ("user" | "metadata", _) => {}
            _ => return refuse(&format!("`{name}` as given")),
        }
    }
    let mut messages = Vec::new();
    for message in call.chat.prompt.messages() {
        if message.attachments() > 0 {
            return refuse("images or other attachments in `messages`");
        }
        if message.role == "tool" || message.other.get("tool_calls").is_some_and(Value::is_array) {
            return refuse("tool calls in `messages`");
        }
        let role = if message.is_instruction() {
            "system"
        } else {
            &message.role
        };
        messages.push(TextMessage::new(role, message.text()));
    }
    let watcher = call.is_watched().then(|| call.clone());
    Ok(Generation {
        messages,
        temperature: call.chat.sampling.temperature.unwrap_or(TEMPERATURE),
        top_p,
        max_tokens: call.token_limit.map_or(usize::MAX, |limit| limit as usize),
        seed: call.chat.sampling.seed.map(|seed| seed as u64),
        stop,
        on_delta: watcher.map(|call| {
            Box::new(move |text: &str| call.pass_on(json!({"delta": {"content": text}}))) as _
        }),
    })
}

impl From<LocalError> for Error {
    fn from(error: LocalError) -> Self {
        let kind = match error {
            LocalError::Invalid(_) => ErrorKind::InvalidInput,
            LocalError::Busy => ErrorKind::Overloaded,
            LocalError::Unavailable(_) => ErrorKind::Unavailable,
        };
        kind.because(error.to_string())
    }
}
