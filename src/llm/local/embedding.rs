//! The embedded embedding model: a BERT encoder, with the truncation and the mean pooling of
//! sentence-transformers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use candle_core::{DType, Device, Tensor, safetensors};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config};
use tokenizers::{Tokenizer, TruncationParams};
use tokio::sync::Mutex;

use super::error::{Fallible, LocalError, damaged_file, first_line};
use super::hub::Hub;
use super::loader::{Loader, Progress, on_thread};
use super::source::Source;
use super::vocabulary::read_tokenizer;

/// Text past this many bytes for each token that the model reads is not even tokenised.
const MAX_BYTES_PER_TOKEN: usize = 64;
const SETTINGS_FILE: &str = "sentence_bert_config.json";

/// An embedding model that is loaded on first use. Clones share it.
#[derive(Clone)]
pub struct EmbeddingModel {
    hub: Hub,
    name: String,
    loader: Arc<Loader<BertEncoder>>,
    /// Texts are embedded one at a time, because each already uses every core.
    lock: Arc<Mutex<()>>,
}

struct BertEncoder {
    tokenizer: Tokenizer,
    model: BertModel,
    max_tokens: usize,
}

impl EmbeddingModel {
    /// `name` is a hub id or a folder. Does no I/O.
    pub fn new(hub: Hub, name: String) -> Self {
        Self {
            hub,
            loader: Arc::new(Loader::new(name.clone())),
            name,
            lock: Arc::default(),
        }
    }

    /// The vector of as much of `text` as the model reads. It is not scaled to unit length.
    pub async fn embed(&self, text: &str) -> Result<Vec<f32>, LocalError> {
        let encoder = self
            .loader
            .get(|progress| load(self.hub.clone(), self.name.clone(), progress))
            .await?;
        let text = text.trim();
        let end = text.floor_char_boundary(encoder.max_tokens * MAX_BYTES_PER_TOKEN);
        let text = text[..end].to_owned();
        let guard = self.lock.clone().lock_owned().await;
        let task = tokio::task::spawn_blocking(move || {
            let _guard = guard;
            encoder.embed(&text)
        });
        let cause = match task.await {
            Ok(Ok(vector)) => return Ok(vector),
            Ok(Err(cause)) => first_line(cause),
            Err(panic) => first_line(panic),
        };
        let message = format!("the embedding model failed: {cause}");
        Err(LocalError::Unavailable(message))
    }
}

async fn load(hub: Hub, name: String, progress: Progress) -> Fallible<BertEncoder> {
    let source = Source::open(hub, &name, progress)?;
    let config = source.json("config.json").await?;
    if config["model_type"] != "bert" {
        let kind = &config["model_type"];
        return Err(format!(
            "the architecture {kind} is not supported for embeddings: choose a BERT model"
        )
        .into());
    }
    let config: Config =
        serde_json::from_value(config).map_err(|cause| format!("config.json: {cause}"))?;
    let mut max_tokens = config.max_position_embeddings;
    if source.find(SETTINGS_FILE).await?.is_some()
        && let Some(trained) = source.json(SETTINGS_FILE).await?["max_seq_length"].as_u64()
    {
        max_tokens = max_tokens.min(trained as usize);
    }
    let tokenizer = source.require("tokenizer.json").await?;
    let shards = source.weights().await?;
    on_thread(move || BertEncoder::new(&config, &tokenizer, &shards, max_tokens)).await
}

impl BertEncoder {
    fn new(
        config: &Config,
        tokenizer: &Path,
        shards: &[PathBuf],
        max_tokens: usize,
    ) -> Fallible<Self> {
        let mut tokenizer = read_tokenizer(tokenizer)?;
        tokenizer.with_truncation(Some(TruncationParams {
            max_length: max_tokens,
            ..Default::default()
        }))?;
        let mut tensors = HashMap::new();
        for shard in shards {
            let loaded = safetensors::load(shard, &Device::Cpu);
            tensors.extend(loaded.map_err(|cause| damaged_file(shard, cause))?);
        }
        let variables = VarBuilder::from_tensors(tensors, DType::F32, &Device::Cpu);
        let model = BertModel::load(variables, config)?;
        Ok(Self {
            tokenizer,
            model,
            max_tokens,
        })
    }

    fn embed(&self, text: &str) -> Fallible<Vec<f32>> {
        let add_special_tokens = true;
        let encoding = self.tokenizer.encode_fast(text, add_special_tokens)?;
        let tokens = Tensor::new(encoding.get_ids(), &Device::Cpu)?.unsqueeze(0)?;
        let token_types = tokens.zeros_like()?;
        let token_vectors = self.model.forward(&tokens, &token_types, None)?;
        Ok(token_vectors.squeeze(0)?.mean(0)?.to_vec1()?)
    }
}
