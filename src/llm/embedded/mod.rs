//! Puts the in-process models behind the same stack as a provider.

mod reply;
mod request;

use std::collections::BTreeMap;

use futures_util::future::BoxFuture;

use super::backend::{Backend, Call, EmbeddingCall, Embeddings, Readiness};
use super::completion::Completion;
use super::fault::Fault;
use super::local::{
    self, ChatModel, DEFAULT_CHAT_MODEL, EmbeddingModel, FORMER_CHAT_MODEL, Hub, LocalError, State,
};
use super::settings::HubSettings;
use crate::run::{Ctx, Error, ErrorKind, Event, Result};

pub struct Embedded {
    default_model: ChatModel,
    /// Whether the former default stands in for a default that has not been fetched.
    is_default_outdated: bool,
    /// The models that the settings give another name to, by hub id or path.
    further_models: BTreeMap<String, ChatModel>,
    embedding: EmbeddingModel,
}

impl Embedded {
    pub const EMBEDDING_MODEL: &str = local::DEFAULT_EMBEDDING_MODEL;

    /// `further_models` are hub ids or paths. Each is loaded on its first use.
    pub fn new(settings: &HubSettings, further_models: &[&str], http: reqwest::Client) -> Self {
        let hub = Hub {
            http,
            endpoint: settings.endpoint.clone(),
            token: settings.token.clone(),
            cache: settings.cache.clone(),
            offline: settings.offline,
        };
        let chosen = settings.chat_model.as_deref();
        let default_name = chosen.unwrap_or_else(|| local::default_chat_model(&hub));
        let chat_model =
            |name: &str| ChatModel::new(hub.clone(), name.into(), settings.prefix_cache_bytes);
        Self {
            default_model: chat_model(default_name),
            is_default_outdated: chosen.is_none() && default_name == FORMER_CHAT_MODEL,
            further_models: further_models
                .iter()
                .filter(|name| **name != default_name)
                .map(|name| (name.to_string(), chat_model(name)))
                .collect(),
            embedding: EmbeddingModel::new(hub, Self::EMBEDDING_MODEL.into()),
        }
    }

    fn chat_model(&self, name: &str) -> &ChatModel {
        self.further_models.get(name).unwrap_or(&self.default_model)
    }

    async fn load(&self, cx: &Ctx, model: &ChatModel) -> Result<()> {
        if matches!(model.state(), State::Idle) {
            self.announce(model);
        }
        cx.emit(|| Event::Loading {
            detail: progress(model),
        });
        match cx.within_deadline(model.ready()).await {
            Ok(loaded) => Ok(loaded?),
            Err(late) => Err(late.kind.because(format!(
                "{late}, and the embedded model is not ready yet ({}): it goes on loading, so try \
                 again later. /readyz answers 200 once the default model is ready",
                progress(model)
            ))),
        }
    }

    fn announce(&self, model: &ChatModel) {
        tracing::info!("loading the embedded model {}", model.name());
        if cfg!(debug_assertions) {
            tracing::warn!("the embedded model is very slow in a debug build: use --release");
        }
        if self.is_default_outdated && model.name() == FORMER_CHAT_MODEL {
            tracing::warn!(
                "going on with {FORMER_CHAT_MODEL}, which is in the cache. The default for new \
                 set-ups is better, above all in French, and can call tools. To switch, set \
                 THINKTWICE_LOCAL_MODEL={DEFAULT_CHAT_MODEL}, which downloads 5.1 GB"
            );
        }
    }
}

fn progress(model: &ChatModel) -> String {
    match model.state() {
        State::Loading(progress) => progress,
        _ => "starting to load".into(),
    }
}

impl Backend for Embedded {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Completion, Fault>> {
        Box::pin(async move {
            let mut generation = request::generation(call)?;
            generation.on_delta = call.is_watched().then(|| reply::forwarder(call.clone()));
            let generated = self.chat_model(&call.model).generate(generation).await;
            Ok(reply::completion(call, generated.map_err(Error::from)?))
        })
    }

    fn embed<'a>(&'a self, call: &'a EmbeddingCall) -> BoxFuture<'a, Result<Embeddings, Fault>> {
        Box::pin(async move {
            let mut vectors = Vec::new();
            for text in request::texts_to_embed(&call.input)? {
                let vector = self.embedding.embed(text).await.map_err(Error::from)?;
                vectors.push(reply::of_unit_length(vector));
            }
            Ok(Embeddings {
                vectors,
                tokens: None,
            })
        })
    }

    fn prepare<'a>(&'a self, cx: &'a Ctx, model: &str) -> Option<BoxFuture<'a, Result<()>>> {
        let model = self.chat_model(model);
        (!matches!(model.state(), State::Ready)).then(|| Box::pin(self.load(cx, model)) as _)
    }

    fn check<'a>(&'a self, call: &'a Call) -> Option<BoxFuture<'a, Result<()>>> {
        Some(Box::pin(async move {
            let generation = request::generation(call)?;
            Ok(self.chat_model(&call.model).check(generation).await?)
        }))
    }

    fn calls_tools(&self, model: &str) -> bool {
        self.chat_model(model).calls_tools()
    }

    fn readiness(&self, model: &str) -> Readiness {
        match self.chat_model(model).state() {
            // Idle means that it is fetched on first use, which a server that is not ready would
            // never see.
            State::Idle | State::Ready => Readiness::Ready,
            State::Loading(progress) => Readiness::Loading(progress),
            State::Failed(cause) => Readiness::Failed(cause),
        }
    }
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
