//! Puts the in-process models behind the same stack as a provider.

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::backend::{Backend, Call, Embedding, EmbeddingCall, Readiness};
use super::completion::{Completion, Delta, FinishReason};
use super::fault::Fault;
use super::local::{
    self, ChatModel, EmbeddingModel, Generation, Hub, LocalError, State, TextMessage,
};
use super::message::{Content, Message, Role};
use super::settings::HubSettings;
use crate::run::{Ctx, Error, ErrorKind, Event, Result, Spend};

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

    async fn load(&self, cx: &Ctx) -> Result<()> {
        if cfg!(debug_assertions) && matches!(self.chat.state(), State::Idle) {
            tracing::warn!("the embedded model is very slow in a debug build: use --release");
        }
        cx.emit(|| Event::Loading {
            detail: self.progress(),
        });
        match cx.within_deadline(self.chat.ready()).await {
            Ok(loaded) => Ok(loaded?),
            Err(late) => Err(late.kind.because(format!(
                "{late}, and the embedded model is not ready yet ({}): try again when \
                 /readyz answers 200",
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
            let spend = Spend {
                prompt_tokens: generated.prompt_tokens,
                completion_tokens: generated.completion_tokens,
                ..Spend::default()
            };
            Ok(Completion {
                text: generated.text,
                finish_reason: FinishReason::from_cut_off(generated.cut_off),
                spend: Some(spend),
                ..Completion::default()
            })
        })
    }

    fn embed<'a>(&'a self, call: &'a EmbeddingCall) -> BoxFuture<'a, Result<Embedding, Fault>> {
        Box::pin(async move {
            let vector = self
                .embedding
                .embed(&call.text)
                .await
                .map_err(Error::from)?;
            Ok(Embedding {
                vector,
                tokens: None,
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
            // Idle means that it is fetched on first use, which a server that is not ready would
            // never see.
            State::Idle | State::Ready => Readiness::Ready,
            State::Loading(progress) => Readiness::Loading(progress),
            State::Failed(cause) => Readiness::Failed(cause),
        }
    }
}

/// Refuses by name what the embedded model cannot honour.
fn generation(call: &Call) -> Result<Generation> {
    let (sampling, extra) = (call.chat.sampling, &call.chat.extra);
    if !extra.tools.is_empty() {
        return Err(unsupported("`tools` as given"));
    }
    let mut top_p = None;
    let mut stop = Vec::new();
    for (name, value) in &extra.fields {
        match (name.as_str(), value) {
            ("top_p", Value::Number(number)) => top_p = number.as_f64(),
            ("stop", Value::String(text)) => stop.push(text.clone()),
            ("stop", Value::Array(texts)) => {
                stop.extend(texts.iter().filter_map(Value::as_str).map(String::from));
            }
            ("response_format", format) if format["type"] == "text" => {}
            ("presence_penalty" | "frequency_penalty", penalty) if *penalty == 0.0 => {}
            ("logprobs" | "store", Value::Bool(false)) | ("user" | "metadata", _) => {}
            // Privacy and routing mean nothing to a prompt that stays on this machine.
            _ if extra.is_inherited => {}
            _ => return Err(unsupported(&format!("`{name}` as given"))),
        }
    }
    let messages = call.chat.prompt.messages().iter().map(text_message);
    Ok(Generation {
        messages: messages.collect::<Result<_>>()?,
        temperature: sampling.temperature.unwrap_or(TEMPERATURE),
        top_p,
        max_tokens: call.token_limit.map_or(usize::MAX, |limit| limit as usize),
        seed: sampling.seed.map(|seed| seed as u64),
        stop,
        on_delta: call.is_watched().then(|| forwarder(call.clone()) as _),
    })
}

fn text_message(message: &Message) -> Result<TextMessage> {
    if message.attachments() > 0 {
        return Err(unsupported("images or other attachments in `messages`"));
    }
    let has_other_calls = message.rest.get("tool_calls").is_some_and(Value::is_array);
    if message.role == Role::Tool || !message.tool_calls.is_empty() || has_other_calls {
        return Err(unsupported("tool calls in `messages`"));
    }
    let role = if message.is_instruction() {
        Role::System
    } else {
        message.role
    };
    Ok(TextMessage::new(<&str>::from(role), message.text()))
}

fn forwarder(call: Call) -> Box<impl Fn(&str) + Send + Sync> {
    Box::new(move |text: &str| {
        call.forward(Delta {
            content: Content::Text(text.into()),
            ..Delta::default()
        });
    })
}

fn unsupported(what: &str) -> Error {
    Error::invalid(format!("the embedded model does not support {what}"))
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
