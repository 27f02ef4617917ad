//! A loaded chat model: how it is loaded, and how a request is made ready for its thread.

use std::path::Path;
use std::sync::{Arc, OnceLock, mpsc};

use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::constraint::{CallOption, Constraint};
use super::error::{Fallible, LocalError, first_line};
use super::generation::{Generated, Generation};
use super::hub::Hub;
use super::kv_cache::KvCache;
use super::loader::{Progress, on_thread};
use super::prefix_cache::PrefixCache;
use super::prompt::PromptEncoder;
use super::sampler::TokenSampler;
use super::sequence::{Logprobs, PreparedRequest, QueuedRequest};
use super::source::Source;
use super::streamed_text::StreamedText;
use super::token_table::TokenTable;
use super::transformer::Transformer;
use super::vocabulary::Vocabulary;
use super::weights::{Gguf, Weights};
use super::{batch, grammar, model_config, quantised_cache};
use crate::offload::off_thread;

/// Under its template's own system message, Granite often answers a French question in English.
/// Asking in English alone changes little. It also tends to open with a guess and then defend it.
const GRANITE_INSTRUCTION: &str = "Reply in the language of the question. \
    If it needs working out, reason step by step and give the answer last. / \
    Réponds dans la langue de la question. \
    S'il faut un calcul, raisonne étape par étape et donne la réponse à la fin.";

/// Its thread ends when this is dropped.
pub struct Engine {
    encoder: Arc<PromptEncoder>,
    /// The most tokens that a prompt and its reply may have together.
    context: usize,
    vocabulary_size: usize,
    /// The system message of a request that has neither one of its own nor tools.
    default_instruction: Option<&'static str>,
    /// Built for the first request that needs it.
    token_table: OnceLock<Result<TokenTable, String>>,
    queue: mpsc::Sender<QueuedRequest>,
}

impl Engine {
    pub async fn load(
        hub: Hub,
        name: String,
        prefix_cache_bytes: usize,
        progress: Progress,
    ) -> Fallible<Self> {
        let prefixes = PrefixCache::new(prefix_cache_bytes);
        if Path::new(&name).is_file() {
            progress.report("reading the weights");
            return on_thread(move || Self::from_gguf(Path::new(&name), prefixes)).await;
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
            Self::start(weights, encoder, prefixes)
        })
        .await
    }

    fn from_gguf(path: &Path, prefixes: PrefixCache) -> Fallible<Self> {
        let mut gguf = Gguf::open(path)?;
        let encoder = PromptEncoder::new(Vocabulary::from_gguf(&mut gguf.content)?)?;
        Self::start(gguf.read()?, encoder, prefixes)
    }

    fn start(weights: Weights, encoder: PromptEncoder, prefixes: PrefixCache) -> Fallible<Self> {
        let is_granite = weights.architecture() == "granite";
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
            vocabulary_size: model.vocabulary_size,
            default_instruction: is_granite.then_some(GRANITE_INSTRUCTION),
            token_table: OnceLock::new(),
            queue,
        };
        std::thread::Builder::new()
            .name("chat-model".into())
            .stack_size(grammar::STACK_BYTES)
            .spawn(move || batch::serve(&model, &encoder, prefixes, arrivals))?;
        Ok(engine)
    }

    pub fn calls_tools(&self) -> bool {
        self.encoder.call_syntax.is_some()
    }

    /// Tokenises the prompt and compiles the request's grammars, off the async threads.
    pub async fn prepare(
        self: Arc<Self>,
        request: Generation,
    ) -> Result<PreparedRequest, LocalError> {
        off_thread(move || self.prepare_here(request))
            .await
            .map_err(|_| thread_failed())?
    }

    pub async fn run(
        &self,
        prepared: PreparedRequest,
        permit: OwnedSemaphorePermit,
    ) -> Result<Generated, LocalError> {
        let (caller, result) = oneshot::channel();
        let queued = QueuedRequest {
            prepared,
            caller,
            _permit: permit,
        };
        self.queue.send(queued).map_err(|_| thread_failed())?;
        result.await.map_err(|_| thread_failed())?
    }

    fn prepare_here(&self, mut request: Generation) -> Result<PreparedRequest, LocalError> {
        request.add_instructions(self.default_instruction);
        // The prompt holds every schema, so the limit on its size comes before any is compiled.
        let prompt = self
            .encoder
            .encode(&request.messages, &request.functions, self.context)?;
        let mut warnings = Vec::new();
        let parameters = request.functions.iter_mut().map(|it| &mut it.parameters);
        for schema in request.schema.iter_mut().chain(parameters) {
            grammar::remove_look_arounds(schema, &mut warnings);
        }
        let mut constraint = self.constraint(&request)?;
        warnings.extend(constraint.warnings());
        let logprobs = match request.top_logprobs {
            Some(top) => {
                let table = self.token_table()?.clone();
                Some(Logprobs { table, top })
            }
            None => None,
        };
        Ok(PreparedRequest {
            max_tokens: request.max_tokens.min(self.context - prompt.len()),
            prompt,
            sampler: TokenSampler::new(&request),
            warnings,
            constraint,
            logprobs,
            text: StreamedText::new(request.stop, request.on_delta),
        })
    }

    fn constraint(&self, request: &Generation) -> Result<Constraint, LocalError> {
        let mut constraint = Constraint::default();
        if let Some(schema) = &request.schema {
            constraint.grammar = Some(grammar::for_schema(self.token_table()?, schema)?);
        }
        if let Some(syntax) = self.encoder.call_syntax
            && !request.functions.is_empty()
        {
            let (table, choice) = (self.token_table()?, request.call_choice);
            constraint.calls = Some(CallOption {
                marker_id: syntax.marker_id,
                grammar: grammar::for_calls(
                    table,
                    &request.functions,
                    syntax.style,
                    choice.at_most_one,
                )?,
                is_required: choice.is_required,
            });
        }
        Ok(constraint)
    }

    fn token_table(&self) -> Result<&TokenTable, LocalError> {
        let build = || TokenTable::new(&self.encoder, self.vocabulary_size).map_err(first_line);
        self.token_table
            .get_or_init(build)
            .as_ref()
            .map_err(|cause| {
                LocalError::Invalid(format!(
                    "this embedded model's tokenizer does not support tools, `response_format` or \
                 `logprobs`: {cause}"
                ))
            })
    }
}

fn thread_failed() -> LocalError {
    LocalError::Unavailable("the embedded model failed; the log has the details".into())
}
