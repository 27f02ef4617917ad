//! The forward pass of a Llama-like model, built from candle's operations.
//!
//! candle's own models keep one private cache, so they can neither share a prompt between samples
//! nor let a sample leave a batch. Here the cache belongs to the sequence. Attention is computed
//! for each sequence alone, so that its result does not depend on the others in the batch.

use std::sync::Arc;

use candle_core::quantized::QTensor;
use candle_core::{Device, IndexOp, Module, Result, Tensor};
use candle_nn::rotary_emb::{rope, rope_i};
use candle_transformers::quantized_nn::RmsNorm;

use super::error::Fallible;
use super::kv_cache::{KvCache, LayerCache};
use super::projection::{Projection, with_padded_rows};
use super::weights::{SMOLLM3_NO_ROPE_INTERVAL, Weights, metadata_text, unsupported};

/// Longer prompts would take many minutes and gigabytes on a CPU, whatever the model allows.
const MAX_CONTEXT: usize = 8192;

pub struct Transformer {
    /// The most tokens that a prompt and its reply may have together.
    pub context: usize,
    /// How many logits a token has. `output` may have padding beyond them.
    pub vocabulary_size: usize,
    embedding: Arc<QTensor>,
    /// The size of a token's vector. The rows of `embedding` may be padded beyond it.
    width: usize,
    layers: Vec<Layer>,
    norm: RmsNorm,
    output: Projection,
    rope_frequencies: Tensor,
    scales: Scales,
}

/// Granite's multipliers. Each is 1 in the other architectures.
struct Scales {
    embedding: f64,
    residual: f64,
    logits: f64,
}

type Rotate = fn(&Tensor, &Tensor, &Tensor) -> Result<Tensor>;

struct Layer {
    attention_norm: RmsNorm,
    query: Projection,
    key: Projection,
    value: Projection,
    attention_output: Projection,
    head_norms: Option<HeadNorms>,
    head_size: usize,
    /// None in a layer that does not tell positions apart.
    rotate: Option<Rotate>,
    attention_scale: f64,
    feed_forward_norm: RmsNorm,
    gate: Projection,
    up: Projection,
    down: Projection,
}

/// Qwen3 normalises each head of the queries and of the keys.
struct HeadNorms {
    query: RmsNorm,
    key: RmsNorm,
}

/// The rope's (rotary position embedding's) angles for the tokens of one pass. Both shapes are
/// (batch, tokens, half the head size).
struct Rotation {
    cos: Tensor,
    sin: Tensor,
}

impl Transformer {
    pub fn new(mut weights: Weights) -> Fallible<Self> {
        let scaling_key = format!("{}.rope.scaling.type", weights.architecture());
        if let Some(kind) = metadata_text(&weights.metadata, &scaling_key)
            && kind != "none"
        {
            return Err(unsupported(&format!("{kind} rope scaling")));
        }
        let head_size = match weights.count("attention.key_length") {
            Ok(size) => size,
            Err(_) => weights.count("embedding_length")? / weights.count("attention.head_count")?,
        };
        let rope_frequencies = rope_frequencies(&mut weights, head_size)?;
        let embedding = weights.take("token_embd.weight")?;
        let vocabulary_size = embedding.shape().dims2()?.0;
        let embedding = Arc::new(with_padded_rows(embedding)?);
        let mut layers = Vec::new();
        for index in 0..weights.count("block_count")? {
            layers.push(Layer::new(&mut weights, index, head_size)?);
        }
        // A model with tied weights uses its embedding as its output layer.
        let output = match weights.tensors.remove("output.weight") {
            Some(output) => Arc::new(with_padded_rows(output)?),
            None => embedding.clone(),
        };
        Ok(Self {
            context: weights.count("context_length")?.min(MAX_CONTEXT),
            norm: take_norm(&mut weights, "output_norm")?,
            output: Projection::new(output, None)?,
            width: weights.count("embedding_length")?,
            scales: Scales {
                embedding: weights.number_or("embedding_scale", 1.0)?.into(),
                residual: weights.number_or("residual_scale", 1.0)?.into(),
                logits: weights.number_or("logit_scale", 1.0)?.recip().into(),
            },
            vocabulary_size,
            embedding,
            layers,
            rope_frequencies,
        })
    }

    /// Reads an equal share of `tokens` into each cache. Returns a row of next-token logits for
    /// each cache.
    pub fn forward(&self, tokens: &[u32], caches: &mut [&mut KvCache]) -> Result<Tensor> {
        let batch = caches.len();
        let length = tokens.len() / batch;
        let rotation = self.rotation(caches, length)?;
        for cache in caches.iter_mut() {
            cache.grow(self.layers.len(), length);
        }
        let tokens = Tensor::new(tokens, &Device::Cpu)?;
        let embedded = self.embedding.embedding(&tokens)?;
        let mut x = (embedded.narrow(1, 0, self.width)? * self.scales.embedding)?;
        for (index, layer) in self.layers.iter().enumerate() {
            let caches = caches.iter_mut().map(|cache| cache.layer(index));
            x = (layer.attention(&x, &rotation, caches)? * self.scales.residual + x)?;
            x = (layer.feed_forward(&x)? * self.scales.residual + x)?;
        }
        let last = x
            .reshape((batch, length, ()))?
            .i((.., length - 1))?
            .contiguous()?;
        let logits = self.output.forward(&self.norm.forward(&last)?)?;
        logits.narrow(1, 0, self.vocabulary_size)? * self.scales.logits
    }

    /// The rotation for the next `length` positions of each cache.
    fn rotation(&self, caches: &[&mut KvCache], length: usize) -> Result<Rotation> {
        let positions = caches
            .iter()
            .flat_map(|cache| cache.tokens()..cache.tokens() + length)
            .map(|position| position as f32);
        let angles = Tensor::from_iter(positions, &Device::Cpu)?
            .reshape((caches.len(), length, 1))?
            .broadcast_mul(&self.rope_frequencies)?;
        Ok(Rotation {
            cos: angles.cos()?,
            sin: angles.sin()?,
        })
    }
}

impl Layer {
    fn new(weights: &mut Weights, index: usize, head_size: usize) -> Fallible<Self> {
        let block = format!("blk.{index}");
        let query_norm = take_norm(weights, &format!("{block}.attn_q_norm"));
        let key_norm = take_norm(weights, &format!("{block}.attn_k_norm"));
        let head_norms = match (query_norm, key_norm) {
            (Ok(query), Ok(key)) => Some(HeadNorms { query, key }),
            _ => None,
        };
        let usual_scale = (head_size as f32).sqrt().recip();
        Ok(Self {
            attention_norm: take_norm(weights, &format!("{block}.attn_norm"))?,
            query: Projection::take(weights, &format!("{block}.attn_q"))?,
            key: Projection::take(weights, &format!("{block}.attn_k"))?,
            value: Projection::take(weights, &format!("{block}.attn_v"))?,
            attention_output: Projection::take(weights, &format!("{block}.attn_output"))?,
            head_norms,
            head_size,
            rotate: rotation_of_layer(weights, index),
            attention_scale: weights.number_or("attention.scale", usual_scale)?.into(),
            feed_forward_norm: take_norm(weights, &format!("{block}.ffn_norm"))?,
            gate: Projection::take(weights, &format!("{block}.ffn_gate"))?,
            up: Projection::take(weights, &format!("{block}.ffn_up"))?,
            down: Projection::take(weights, &format!("{block}.ffn_down"))?,
        })
    }

    /// `x` has a row for each token of each sequence. `caches` gives this layer's cache for each
    /// sequence, and the new keys and values are added to it.
    fn attention<'a>(
        &self,
        x: &Tensor,
        rotation: &Rotation,
        caches: impl Iterator<Item = &'a mut LayerCache>,
    ) -> Result<Tensor> {
        let Rotation { cos, sin } = rotation;
        let (batch, length, _) = cos.dims3()?;
        let x = self.attention_norm.forward(x)?;
        let mut queries = self.split_heads(self.query.forward(&x)?, batch, length)?;
        let mut keys = self.split_heads(self.key.forward(&x)?, batch, length)?;
        let values = self.split_heads(self.value.forward(&x)?, batch, length)?;
        if let Some(norms) = &self.head_norms {
            queries = norms.query.forward(&queries)?;
            keys = norms.key.forward(&keys)?;
        }
        if let Some(rotate) = self.rotate {
            queries = rotate(&queries, cos, sin)?;
            keys = rotate(&keys, cos, sin)?;
        }
        let queries = (queries * self.attention_scale)?;

        let mut attended = Vec::with_capacity(batch);
        for (sequence, cache) in caches.enumerate() {
            cache.append(keys.get(sequence)?, values.get(sequence)?)?;
            attended.push(cache.attend(&queries.get(sequence)?)?);
        }
        let merged_heads = Tensor::stack(&attended, 0)?
            .transpose(1, 2)?
            .reshape((batch * length, ()))?;
        self.attention_output.forward(&merged_heads)
    }

    /// Turns a row for each token into the shape (batch, heads, tokens, head size).
    fn split_heads(&self, rows: Tensor, batch: usize, length: usize) -> Result<Tensor> {
        rows.reshape((batch, length, (), self.head_size))?
            .transpose(1, 2)?
            .contiguous()
    }

    fn feed_forward(&self, x: &Tensor) -> Result<Tensor> {
        let x = self.feed_forward_norm.forward(x)?;
        let gated = (self.gate.forward(&x)?.silu()? * self.up.forward(&x)?)?;
        self.down.forward(&gated)
    }
}

fn rotation_of_layer(weights: &Weights, index: usize) -> Option<Rotate> {
    if weights.architecture() == "smollm3" && (index + 1).is_multiple_of(SMOLLM3_NO_ROPE_INTERVAL) {
        return None;
    }
    if weights.has_interleaved_rope() {
        return Some(rope_i);
    }
    Some(rope)
}

/// How far each pair of values in a head turns from one position to the next, in radians.
fn rope_frequencies(weights: &mut Weights, head_size: usize) -> Fallible<Tensor> {
    let base = weights.number_or("rope.freq_base", 10_000.0)?;
    let frequencies = (0..head_size)
        .step_by(2)
        .map(|index| base.powf(index as f32 / head_size as f32).recip());
    let frequencies = Tensor::from_iter(frequencies, &Device::Cpu)?;
    match weights.tensors.remove("rope_freqs.weight") {
        Some(factors) => Ok((frequencies / factors.dequantize(&Device::Cpu)?)?),
        None => Ok(frequencies),
    }
}

fn take_norm(weights: &mut Weights, name: &str) -> Fallible<RmsNorm> {
    let epsilon = weights
        .setting("attention.layer_norm_rms_epsilon")
        .ok_or("its settings lack the norm's epsilon")?
        .to_f32()?;
    let weight = weights.take(&format!("{name}.weight"))?;
    Ok(RmsNorm::from_qtensor(weight, f64::from(epsilon))?)
}
