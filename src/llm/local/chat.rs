//! The embedded chat model, as its callers see it. A bad request is refused before it queues for the model.

use std::path::Path;
use std::sync::{Arc, mpsc};

use candle_transformers::generation::LogitsProcessor;
use tokio::sync::{Semaphore, oneshot};

use super::batch::{self, Job};
use super::loader::{Loader, Progress, State, on_thread};
use super::prompt::Prompter;
use super::reply::{OnDelta, Reply};
use super::source::Source;
use super::transformer::{Cache, Transformer};
use super::vocabulary::Vocabulary;
use super::weights::{Gguf, Weights};
use super::{Fallible, Hub, LocalError, brief, quantise};

/// Requests that may be waiting or running at once.
pub const QUEUE: usize = 2048;

/// A request for one reply.
pub struct Generation {
    /// The conversation, as pairs of role and content.
    pub messages: Vec<(String, String)>,
    /// Zero always takes the likeliest token.
    pub temperature: f64,
    /// Sample only from the likeliest tokens that make up this share of the probability.
    pub top_p: Option<f64>,
    /// The reply is also cut off where the context ends.
    pub max_tokens: usize,
    /// The same seed gives the same reply on the same machine.
    pub seed: Option<u64>,
    /// The reply ends before the first of these.
    pub stop: Vec<String>,
    /// Gets each new piece of the reply, on the model's thread, so it must not block.
    pub on_delta: Option<OnDelta>,
}

/// A reply and what it cost.
#[derive(Clone, Debug)]
pub struct Generated {
    pub text: String,
    pub prompt_tokens: u64,
    /// Every token sampled, the one that ended the reply included.
    pub completion_tokens: u64,
    /// Whether it ran out of tokens before its end.
    pub cut_off: bool,
}

/// A chat model that is loaded on first use. Clones share it.
#[derive(Clone)]
pub struct ChatModel {
    hub: Hub,
    source: String,
    loader: Arc<Loader<Engine>>,
    places: Arc<Semaphore>,
}

/// A loaded model. Its thread ends when this is dropped.
struct Engine {
    prompter: Arc<Prompter>,
    context: usize,
    jobs: mpsc::Sender<Job>,
}

impl ChatModel {
    /// `source` is a hub id, a folder or a GGUF file. Does no I/O.
    pub fn new(hub: Hub, source: String) -> Self {
        Self {
            hub,
            loader: Arc::new(Loader::new(source.clone())),
            source,
            places: Arc::new(Semaphore::new(QUEUE)),
        }
    }

    pub fn state(&self) -> State {
        self.loader.state()
    }

    /// Waits for the model, starting its load if none is under way. The load goes on if the caller leaves.
    pub async fn ready(&self) -> Result<(), LocalError> {
        self.engine().await.map(drop)
    }

    /// Writes one reply. Dropping the future stops the work.
    pub async fn generate(&self, request: Generation) -> Result<Generated, LocalError> {
        let Generation {
            messages,
            temperature,
            top_p,
            max_tokens,
            seed,
            stop,
            on_delta,
        } = request;
        if messages.is_empty() || max_tokens == 0 {
            return Err(LocalError::Invalid(
                "a request needs a message, and max_tokens of at least 1".into(),
            ));
        }
        if !(0.0..f64::INFINITY).contains(&temperature)
            || top_p.is_some_and(|p| !(0.0..=1.0).contains(&p))
        {
            return Err(LocalError::Invalid(
                "temperature must be 0 or more, and top_p from 0 to 1".into(),
            ));
        }
        let place = self
            .places
            .clone()
            .try_acquire_owned()
            .map_err(|_| LocalError::Busy)?;
        let engine = self.engine().await?;
        let (prompt, context) = (engine.encode(messages).await?, engine.context);
        // candle takes a top_p of zero to mean no limit, where it should leave only the likeliest token.
        let temperature = Some(temperature).filter(|_| top_p != Some(0.0));
        let (answer, answered) = oneshot::channel();
        let job = Job {
            max_tokens: max_tokens.min(context - prompt.len()),
            prompt,
            sampler: LogitsProcessor::new(
                seed.unwrap_or_else(|| fastrand::u64(..)),
                temperature,
                top_p,
            ),
            reply: Reply::new(stop, on_delta),
            answer,
            _place: place,
        };
        engine.jobs.send(job).map_err(|_| failed())?;
        answered.await.map_err(|_| failed())?
    }

    /// Fails as [`Self::generate`] would on these messages, without running the model.
    pub async fn check(&self, messages: Vec<(String, String)>) -> Result<(), LocalError> {
        self.engine().await?.encode(messages).await.map(drop)
    }

    async fn engine(&self) -> Result<Arc<Engine>, LocalError> {
        self.loader
            .get(|progress| load(self.hub.clone(), self.source.clone(), progress))
            .await
    }
}

impl Engine {
    async fn encode(&self, messages: Vec<(String, String)>) -> Result<Vec<u32>, LocalError> {
        let (prompter, context) = (self.prompter.clone(), self.context);
        tokio::task::spawn_blocking(move || prompter.encode(&messages, context))
            .await
            .map_err(|_| failed())?
    }
}

fn failed() -> LocalError {
    LocalError::Unavailable("the embedded model failed; the log has the details".into())
}

async fn load(hub: Hub, name: String, progress: Progress) -> Fallible<Engine> {
    if Path::new(&name).is_file() {
        progress.report("reading the weights");
        return on_thread(move || {
            let mut gguf = Gguf::open(Path::new(&name))?;
            let prompter = Prompter::new(Vocabulary::from_gguf(&mut gguf.content)?)?;
            start(gguf.read()?, prompter)
        })
        .await;
    }
    let quantised_folder = hub.cache.join("thinktwice");
    let source = Source::open(hub, &name, progress.clone())?;
    // The small files come first, so that a model that cannot run is refused before its weights are fetched.
    let config = source.json("config.json").await?;
    quantise::settings(&config)?;
    let prompter = Prompter::new(Vocabulary::from_source(&source, &config).await?)?;
    let shards = source.weights().await?;
    on_thread(move || {
        start(
            quantise::quantised(&config, &shards, &quantised_folder, &progress)?,
            prompter,
        )
    })
    .await
}

fn start(weights: Weights, prompter: Prompter) -> Fallible<Engine> {
    let model = Transformer::new(weights)?;
    // The first pass checks every shape and has candle pack the weights, which no request should wait for.
    let first_pass = model.forward(&[0], &mut [&mut Cache::default()]);
    first_pass.map_err(|cause| {
        format!(
            "its weights do not fit its settings ({}): fetch it again",
            brief(cause)
        )
    })?;
    let (jobs, arrivals) = mpsc::channel();
    let engine = Engine {
        prompter: Arc::new(prompter),
        context: model.context,
        jobs,
    };
    let prompter = engine.prompter.clone();
    std::thread::Builder::new()
        .name("chat-model".into())
        .spawn(move || batch::serve(&model, &prompter, arrivals))?;
    Ok(engine)
}
