//! The embedded embedding model: a BERT encoder, mean-pooled and truncated as sentence-transformers does it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use candle_core::{DType, Device, Tensor, safetensors};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config};
use tokenizers::{Tokenizer, TruncationParams};
use tokio::sync::Mutex;

use super::loader::{Loader, Progress, on_thread};
use super::source::{Source, damaged};
use super::vocabulary::read_tokenizer;
use super::{Fallible, Hub, LocalError, brief};

/// Text past this many bytes for each token that the model reads is not even tokenised.
const MAX_BYTES_PER_TOKEN: usize = 64;
const SETTINGS: &str = "sentence_bert_config.json";

/// An embedding model that is loaded on first use. Clones share it.
#[derive(Clone)]
pub struct EmbeddingModel {
    hub: Hub,
    source: String,
    loader: Arc<Loader<Encoder>>,
    /// One text at a time: each already uses every core.
    turn: Arc<Mutex<()>>,
}

struct Encoder {
    tokenizer: Tokenizer,
    model: BertModel,
    max_tokens: usize,
}

impl EmbeddingModel {
    /// `source` is a hub id or a folder. Does no I/O.
    pub fn new(hub: Hub, source: String) -> Self {
        Self {
            hub,
            loader: Arc::new(Loader::new(source.clone())),
            source,
            turn: Arc::default(),
        }
    }

    /// The vector of as much of `text` as the model reads. It is not scaled to unit length.
    pub async fn embed(&self, text: &str) -> Result<Vec<f32>, LocalError> {
        let encoder = self
            .loader
            .get(|progress| load(self.hub.clone(), self.source.clone(), progress))
            .await?;
        let text = text.trim();
        let text =
            text[..text.floor_char_boundary(encoder.max_tokens * MAX_BYTES_PER_TOKEN)].to_owned();
        let turn = self.turn.clone().lock_owned().await;
        let vector = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            encoder.embed(&text)
        });
        let vector = vector.await.unwrap_or_else(|panic| Err(panic.into()));
        vector.map_err(|cause| {
            LocalError::Unavailable(format!("the embedding model failed: {}", brief(cause)))
        })
    }
}

async fn load(hub: Hub, name: String, progress: Progress) -> Fallible<Encoder> {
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
    if source.find(SETTINGS).await?.is_some()
        && let Some(trained) = source.json(SETTINGS).await?["max_seq_length"].as_u64()
    {
        max_tokens = max_tokens.min(trained as usize);
    }
    let (tokenizer, shards) = (
        source.require("tokenizer.json").await?,
        source.weights().await?,
    );
    on_thread(move || Encoder::new(&config, &tokenizer, &shards, max_tokens)).await
}

impl Encoder {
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
            tensors.extend(
                safetensors::load(shard, &Device::Cpu).map_err(|cause| damaged(shard, cause))?,
            );
        }
        let model = BertModel::load(
            VarBuilder::from_tensors(tensors, DType::F32, &Device::Cpu),
            config,
        )?;
        Ok(Self {
            tokenizer,
            model,
            max_tokens,
        })
    }

    fn embed(&self, text: &str) -> Fallible<Vec<f32>> {
        let tokens = Tensor::new(
            self.tokenizer.encode_fast(text, true)?.get_ids(),
            &Device::Cpu,
        )?
        .unsqueeze(0)?;
        Ok(self
            .model
            .forward(&tokens, &tokens.zeros_like()?, None)?
            .squeeze(0)?
            .mean(0)?
            .to_vec1()?)
    }
}
