//! The embedded chat model, as its callers see it.
//!
//! A bad request is refused before it queues for the model.

use std::path::Path;
use std::sync::{Arc, mpsc};

use tokio::sync::{Semaphore, oneshot};

use super::batch::{self, QueuedRequest};
use super::error::{Fallible, LocalError, first_line};
use super::generation::{Generated, Generation, TextMessage};
use super::hub::Hub;
use super::loader::{Loader, Progress, State, on_thread};
use super::prompt::PromptEncoder;
use super::sampler::TokenSampler;
use super::source::Source;
use super::streamed_text::StreamedText;
use super::transformer::{KvCache, Transformer};
use super::vocabulary::Vocabulary;
use super::weights::{Gguf, Weights};
use super::{model_config, quantised_cache};

/// How many requests may be waiting or running at once.
pub const MAX_REQUESTS: usize = 2048;

/// A chat model that is loaded on first use. Clones share it.
#[derive(Clone)]
pub struct ChatModel {
    hub: Hub,
    name: String,
    loader: Arc<Loader<Engine>>,
    permits: Arc<Semaphore>,
}

impl ChatModel {
    /// `name` is a hub id, a folder or a GGUF file. Does no I/O.
    pub fn new(hub: Hub, name: String) -> Self {
        Self {
            hub,
            loader: Arc::new(Loader::new(name.clone())),
            name,
            permits: Arc::new(Semaphore::new(MAX_REQUESTS)),
        }
    }

    pub fn state(&self) -> State {
        self.loader.state()
    }

    /// Waits for the model, and starts its load if none is under way. The load goes on if the
    /// caller leaves.
    pub async fn ready(&self) -> Result<(), LocalError> {
        self.engine().await?;
        Ok(())
    }

    /// Writes one reply. Dropping the future stops the work.
    pub async fn generate(&self, request: Generation) -> Result<Generated, LocalError> {
        request.validate()?;
        let Ok(permit) = self.permits.clone().try_acquire_owned() else {
            return Err(LocalError::Busy);
        };
        let engine = self.engine().await?;
        let sampler = TokenSampler::new(&request);
        let prompt = engine.encode(request.messages).await?;
        let (caller, result) = oneshot::channel();
        let queued = QueuedRequest {
            max_tokens: request.max_tokens.min(engine.context - prompt.len()),
            prompt,
            sampler,
            text: StreamedText::new(request.stop, request.on_delta),
            caller,
            _permit: permit,
        };
        engine.queue.send(queued).map_err(|_| thread_failed())?;
        result.await.map_err(|_| thread_failed())?
    }

    /// Fails as [`Self::generate`] would on these messages, without running the model.
    pub async fn check(&self, messages: Vec<TextMessage>) -> Result<(), LocalError> {
        self.engine().await?.encode(messages).await?;
        Ok(())
    }

    async fn engine(&self) -> Result<Arc<Engine>, LocalError> {
        self.loader
            .get(|progress| Engine::load(self.hub.clone(), self.name.clone(), progress))
            .await
    }
}

fn thread_failed() -> LocalError {
    LocalError::Unavailable("the embedded model failed; the log has the details".into())
}

/// A loaded model. Its thread ends when this is dropped.
struct Engine {
    encoder: Arc<PromptEncoder>,
    /// The most tokens that a prompt and its reply may have together.
    context: usize,
    queue: mpsc::Sender<QueuedRequest>,
}

impl Engine {
    async fn load(hub: Hub, name: String, progress: Progress) -> Fallible<Self> {
        if Path::new(&name).is_file() {
            progress.report("reading the weights");
            return on_thread(move || Self::from_gguf(Path::new(&name))).await;
        }
        let quantised_folder = hub.cache.join("thinktwice");
        let source = Source::open(hub, &name, progress.clone())?;
        // The small files come first, so that a model that cannot run is refused before its weights
        // are fetched.
        let config = source.json("config.json").await?;
        model_config::check(&config)?;
        let encoder = PromptEncoder::new(Vocabulary::from_source(&source, &config).await?)?;
        let shards = source.weights().await?;
        on_thread(move || {
            let weights = quantised_cache::load(&config, &shards, &quantised_folder, &progress)?;
            Self::start(weights, encoder)
        })
        .await
    }

    fn from_gguf(path: &Path) -> Fallible<Self> {
        let mut gguf = Gguf::open(path)?;
        let encoder = PromptEncoder::new(Vocabulary::from_gguf(&mut gguf.content)?)?;
        Self::start(gguf.read()?, encoder)
    }

    fn start(weights: Weights, encoder: PromptEncoder) -> Fallible<Self> {
        let model = Transformer::new(weights)?;
        // The first pass checks every shape and has candle pack the weights. No request should have
        // to wait for that.
        if let Err(cause) = model.forward(&[0], &mut [&mut KvCache::default()]) {
            let cause = first_line(cause);
            let message = format!("its weights do not fit its settings ({cause}): fetch it again");
            return Err(message.into());
        }
        let encoder = Arc::new(encoder);
        let (queue, arrivals) = mpsc::channel();
        let engine = Self {
            encoder: encoder.clone(),
            context: model.context,
            queue,
        };
        std::thread::Builder::new()
            .name("chat-model".into())
            .spawn(move || batch::serve(&model, &encoder, arrivals))?;
        Ok(engine)
    }

    async fn encode(&self, messages: Vec<TextMessage>) -> Result<Vec<u32>, LocalError> {
        let encoder = self.encoder.clone();
        let context = self.context;
        tokio::task::spawn_blocking(move || encoder.encode(&messages, context))
            .await
            .map_err(|_| thread_failed())?
    }
}
