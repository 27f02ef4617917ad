//! The forward pass of a Llama or Qwen model, built from candle's operations.
//!
//! candle's own models keep one private cache, so they can neither share a prompt between samples
//! nor let a sample leave a batch. Here the cache belongs to the sequence. Attention is computed
//! for each sequence alone, so that its result does not depend on the others in the batch.

use std::sync::Arc;

use candle_core::quantized::QTensor;
use candle_core::{D, Device, IndexOp, Module, Result, Tensor};
use candle_nn::ops::softmax_last_dim;
use candle_nn::rotary_emb::{rope, rope_i};
use candle_transformers::quantized_nn::RmsNorm;
use candle_transformers::utils::build_causal_mask;

use super::error::Fallible;
use super::projection::Projection;
use super::weights::{Weights, metadata_text, unsupported};

/// The tokens in a full page of the cache. A prompt is read a page at a time, with a check for
/// cancellation in between.
pub const PAGE_TOKENS: usize = 64;
/// Longer prompts would take many minutes and gigabytes on a CPU, whatever the model allows.
const MAX_CONTEXT: usize = 8192;

/// The keys and values of the tokens read so far. A clone shares every page.
#[derive(Clone, Default)]
pub struct KvCache {
    layers: Vec<Vec<Page>>,
    tokens: usize,
}

/// One layer's cache for some consecutive tokens. Both shapes are (key heads, tokens, head size).
#[derive(Clone)]
struct Page {
    keys: Tensor,
    values: Tensor,
}

pub struct Transformer {
    /// The most tokens that a prompt and its reply may have together.
    pub context: usize,
    embedding: Arc<QTensor>,
    /// The size of a token's vector. The rows of `embedding` may be padded beyond it.
    width: usize,
    layers: Vec<Layer>,
    norm: RmsNorm,
    output: Projection,
    rope_frequencies: Tensor,
}

struct Layer {
    attention_norm: RmsNorm,
    query: Projection,
    key: Projection,
    value: Projection,
    attention_output: Projection,
    head_norms: Option<HeadNorms>,
    head_size: usize,
    rotate: fn(&Tensor, &Tensor, &Tensor) -> Result<Tensor>,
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
        let embedding = Arc::new(weights.take("token_embd.weight")?);
        let mut layers = Vec::new();
        for index in 0..weights.count("block_count")? {
            layers.push(Layer::new(&mut weights, index, head_size)?);
        }
        // A model with tied weights uses its embedding as its output layer.
        let output = match weights.tensors.remove("output.weight") {
            Some(output) => Arc::new(output),
            None => embedding.clone(),
        };
        Ok(Self {
            context: weights.count("context_length")?.min(MAX_CONTEXT),
            norm: take_norm(&mut weights, "output_norm")?,
            output: Projection::new(output, None)?,
            width: weights.count("embedding_length")?,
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
            cache.layers.resize(self.layers.len(), Vec::new());
            cache.tokens += length;
        }
        let tokens = Tensor::new(tokens, &Device::Cpu)?;
        let mut x = self
            .embedding
            .embedding(&tokens)?
            .narrow(1, 0, self.width)?
            .contiguous()?;
        for (index, layer) in self.layers.iter().enumerate() {
            let pages = caches.iter_mut().map(|cache| &mut cache.layers[index]);
            x = (layer.attention(&x, &rotation, pages)? + x)?;
            x = (layer.feed_forward(&x)? + x)?;
        }
        let last = x
            .reshape((batch, length, ()))?
            .i((.., length - 1))?
            .contiguous()?;
        self.output.forward(&self.norm.forward(&last)?)
    }

    /// The rotation for the next `length` positions of each cache.
    fn rotation(&self, caches: &[&mut KvCache], length: usize) -> Result<Rotation> {
        let positions = caches
            .iter()
            .flat_map(|cache| cache.tokens..cache.tokens + length)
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
        // In GGUF a Llama's rope pairs neighbouring values, and a Qwen's the halves of a head.
        let is_interleaved = weights.architecture() == "llama";
        Ok(Self {
            attention_norm: take_norm(weights, &format!("{block}.attn_norm"))?,
            query: Projection::take(weights, &format!("{block}.attn_q"))?,
            key: Projection::take(weights, &format!("{block}.attn_k"))?,
            value: Projection::take(weights, &format!("{block}.attn_v"))?,
            attention_output: Projection::take(weights, &format!("{block}.attn_output"))?,
            head_norms,
            head_size,
            rotate: if is_interleaved { rope_i } else { rope },
            feed_forward_norm: take_norm(weights, &format!("{block}.ffn_norm"))?,
            gate: Projection::take(weights, &format!("{block}.ffn_gate"))?,
            up: Projection::take(weights, &format!("{block}.ffn_up"))?,
            down: Projection::take(weights, &format!("{block}.ffn_down"))?,
        })
    }

    /// `x` has a row for each token of each sequence. `caches` gives this layer's pages for each
    /// sequence, and the new keys and values are added to them.
    fn attention<'a>(
        &self,
        x: &Tensor,
        rotation: &Rotation,
        caches: impl Iterator<Item = &'a mut Vec<Page>>,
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
        let queries = ((self.rotate)(&queries, cos, sin)? / (self.head_size as f64).sqrt())?;
        let keys = (self.rotate)(&keys, cos, sin)?;

        let mut attended = Vec::with_capacity(batch);
        for (sequence, pages) in caches.enumerate() {
            let new = Page {
                keys: keys.get(sequence)?,
                values: values.get(sequence)?,
            };
            append(pages, new)?;
            attended.push(attend(&queries.get(sequence)?, pages)?);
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

/// Only the last page is ever copied, so a step costs the same however long the prompt is.
fn append(pages: &mut Vec<Page>, new: Page) -> Result<()> {
    match pages.last_mut() {
        Some(last) if last.keys.dim(1)? < PAGE_TOKENS => {
            last.keys = Tensor::cat(&[&last.keys, &new.keys], 1)?;
            last.values = Tensor::cat(&[&last.values, &new.values], 1)?;
        }
        _ => pages.push(new),
    }
    Ok(())
}

/// Causal attention of one sequence's newest tokens over its pages. The shape of `queries` and of
/// the result is (heads, tokens, head size).
fn attend(queries: &Tensor, pages: &[Page]) -> Result<Tensor> {
    let (heads, length, head_size) = queries.dims3()?;
    // Heads that share a key head become rows of one matrix, so no key is repeated.
    let grouped = queries.reshape((pages[0].keys.dim(0)?, (), head_size))?;
    let scores = pages
        .iter()
        .map(|page| grouped.matmul(&page.keys.t()?))
        .collect::<Result<Vec<_>>>()?;
    let mut scores = Tensor::cat(&scores, D::Minus1)?;
    if length > 1 {
        let total = scores.dim(D::Minus1)?;
        let future =
            build_causal_mask(length, total - length, &Device::Cpu)?.to_dtype(scores.dtype())?;
        let masked = scores
            .reshape((heads, length, total))?
            .broadcast_add(&(future * f64::from(f32::MIN))?)?;
        scores = masked.reshape(scores.shape())?;
    }
    let probabilities = softmax_last_dim(&scores)?;
    let mut sum = grouped.zeros_like()?;
    let mut start = 0;
    for page in pages {
        let tokens = page.values.dim(1)?;
        let page_probabilities = probabilities.narrow(D::Minus1, start, tokens)?;
        sum = (sum + page_probabilities.matmul(&page.values)?)?;
        start += tokens;
    }
    sum.reshape(queries.shape())
}

/// How far each pair of values in a head turns from one position to the next, in radians.
fn rope_frequencies(weights: &mut Weights, head_size: usize) -> Fallible<Tensor> {
    let base = match weights.setting("rope.freq_base") {
        Some(base) => base.to_f32()?,
        None => 10_000.0,
    };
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
