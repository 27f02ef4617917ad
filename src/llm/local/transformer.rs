//! The forward pass of a Llama or Qwen model, built from candle's operations.
//!
//! candle's own models keep one private cache, so they can neither share a prompt between samples nor let one leave
//! a batch. Here the cache belongs to the sequence, and attention is computed for each sequence alone, so that its
//! result does not depend on its neighbours.

use std::sync::Arc;

use candle_core::quantized::QTensor;
use candle_core::{D, Device, IndexOp, Module, Result, Tensor};
use candle_nn::ops::softmax_last_dim;
use candle_nn::rotary_emb::{rope, rope_i};
use candle_transformers::quantized_nn::RmsNorm;
use candle_transformers::utils::build_causal_mask;

use super::Fallible;
use super::projection::Projection;
use super::weights::{Weights, text, unsupported};

/// Tokens in a full page of the cache, which is also how many are read between checks for cancellation.
pub const PAGE: usize = 64;
/// Longer prompts would take many minutes and gigabytes on a CPU, whatever the model allows.
const MAX_CONTEXT: usize = 8192;

/// The keys and values of the tokens read so far. A clone shares every page.
#[derive(Clone, Default)]
pub struct Cache {
    layers: Vec<Vec<Page>>,
    tokens: usize,
}

/// Both are (key heads, tokens, head size).
#[derive(Clone)]
struct Page {
    keys: Tensor,
    values: Tensor,
}

pub struct Transformer {
    /// The most tokens that a prompt and its reply may have together.
    pub context: usize,
    embedding: Arc<QTensor>,
    width: usize,
    layers: Vec<Layer>,
    norm: RmsNorm,
    output: Projection,
    frequencies: Tensor,
}

struct Layer {
    attention_norm: RmsNorm,
    query: Projection,
    key: Projection,
    value: Projection,
    merge: Projection,
    head_norms: Option<(RmsNorm, RmsNorm)>,
    head_size: usize,
    rotate: fn(&Tensor, &Tensor, &Tensor) -> Result<Tensor>,
    feed_norm: RmsNorm,
    gate: Projection,
    up: Projection,
    down: Projection,
}

impl Transformer {
    pub fn new(mut weights: Weights) -> Fallible<Self> {
        let scaling = format!("{}.rope.scaling.type", weights.architecture());
        if let Some(kind) = text(&weights.metadata, &scaling).filter(|&kind| kind != "none") {
            return Err(unsupported(&format!("{kind} rope scaling")).into());
        }
        let head_size = match weights.count("attention.key_length") {
            Ok(size) => size,
            Err(_) => weights.count("embedding_length")? / weights.count("attention.head_count")?,
        };
        let base = weights
            .setting("rope.freq_base")
            .map_or(Ok(10_000.0), |base| base.to_f32())?;
        let frequencies = (0..head_size)
            .step_by(2)
            .map(|index| base.powf(index as f32 / head_size as f32).recip());
        let mut frequencies = Tensor::from_iter(frequencies, &Device::Cpu)?;
        if let Ok(stretch) = weights.take("rope_freqs.weight") {
            frequencies = (frequencies / stretch.dequantize(&Device::Cpu)?)?;
        }
        let embedding = Arc::new(weights.take("token_embd.weight")?);
        let layers = (0..weights.count("block_count")?)
            .map(|index| Layer::new(&mut weights, index, head_size));
        Ok(Self {
            layers: layers.collect::<Fallible<_>>()?,
            context: weights.count("context_length")?.min(MAX_CONTEXT),
            norm: norm(&mut weights, "output_norm")?,
            output: Projection::new(
                weights
                    .take("output.weight")
                    .map_or(embedding.clone(), Arc::new),
                None,
            )?,
            width: weights.count("embedding_length")?,
            embedding,
            frequencies,
        })
    }

    /// Reads an equal share of `tokens` into each cache. Returns a row of next-token logits for each.
    pub fn forward(&self, tokens: &[u32], caches: &mut [&mut Cache]) -> Result<Tensor> {
        let (batch, length) = (caches.len(), tokens.len() / caches.len());
        let positions = caches
            .iter()
            .flat_map(|cache| cache.tokens..cache.tokens + length)
            .map(|at| at as f32);
        let positions = Tensor::from_iter(positions, &Device::Cpu)?.reshape((batch, length, 1))?;
        let angles = positions.broadcast_mul(&self.frequencies)?;
        let (cos, sin) = (angles.cos()?, angles.sin()?);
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
            x = (layer.attention(&x, &cos, &sin, pages)? + x)?;
            x = (layer.feed_forward(&x)? + x)?;
        }
        let last = x
            .reshape((batch, length, ()))?
            .i((.., length - 1))?
            .contiguous()?;
        self.output.forward(&self.norm.forward(&last)?)
    }
}

impl Layer {
    fn new(weights: &mut Weights, index: usize, head_size: usize) -> Fallible<Self> {
        let name = |part: &str| format!("blk.{index}.{part}");
        Ok(Self {
            attention_norm: norm(weights, &name("attn_norm"))?,
            query: Projection::take(weights, &name("attn_q"))?,
            key: Projection::take(weights, &name("attn_k"))?,
            value: Projection::take(weights, &name("attn_v"))?,
            merge: Projection::take(weights, &name("attn_output"))?,
            head_norms: norm(weights, &name("attn_q_norm"))
                .ok()
                .zip(norm(weights, &name("attn_k_norm")).ok()),
            head_size,
            rotate: if weights.architecture() == "llama" {
                rope_i
            } else {
                rope
            },
            feed_norm: norm(weights, &name("ffn_norm"))?,
            gate: Projection::take(weights, &name("ffn_gate"))?,
            up: Projection::take(weights, &name("ffn_up"))?,
            down: Projection::take(weights, &name("ffn_down"))?,
        })
    }

    fn attention<'a>(
        &self,
        x: &Tensor,
        cos: &Tensor,
        sin: &Tensor,
        caches: impl Iterator<Item = &'a mut Vec<Page>>,
    ) -> Result<Tensor> {
        let (batch, length, _) = cos.dims3()?;
        let x = self.attention_norm.forward(x)?;
        let heads = |projection: &Projection| {
            projection
                .forward(&x)?
                .reshape((batch, length, (), self.head_size))?
                .transpose(1, 2)?
                .contiguous()
        };
        let (mut queries, mut keys, values) =
            (heads(&self.query)?, heads(&self.key)?, heads(&self.value)?);
        if let Some((query_norm, key_norm)) = &self.head_norms {
            (queries, keys) = (query_norm.forward(&queries)?, key_norm.forward(&keys)?);
        }
        let queries = ((self.rotate)(&queries, cos, sin)? / (self.head_size as f64).sqrt())?;
        let keys = (self.rotate)(&keys, cos, sin)?;
        let rows = caches.enumerate().map(|(row, pages)| {
            append(
                pages,
                Page {
                    keys: keys.get(row)?,
                    values: values.get(row)?,
                },
            )?;
            attend(&queries.get(row)?, pages)
        });
        let attended = Tensor::stack(&rows.collect::<Result<Vec<_>>>()?, 0)?;
        self.merge
            .forward(&attended.transpose(1, 2)?.reshape((batch * length, ()))?)
    }

    fn feed_forward(&self, x: &Tensor) -> Result<Tensor> {
        let x = self.feed_norm.forward(x)?;
        self.down
            .forward(&(self.gate.forward(&x)?.silu()? * self.up.forward(&x)?)?)
    }
}

/// Only the last page is ever copied, so a step costs the same however long the prompt is.
fn append(pages: &mut Vec<Page>, new: Page) -> Result<()> {
    match pages.last_mut() {
        Some(last) if last.keys.dim(1)? < PAGE => {
            last.keys = Tensor::cat(&[&last.keys, &new.keys], 1)?;
            last.values = Tensor::cat(&[&last.values, &new.values], 1)?;
        }
        _ => pages.push(new),
    }
    Ok(())
}

/// Causal attention of one sequence's newest tokens, given as (heads, tokens, head size), over its pages.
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
    let shares = softmax_last_dim(&scores)?;
    let (mut sum, mut start) = (grouped.zeros_like()?, 0);
    for page in pages {
        let tokens = page.values.dim(1)?;
        sum = (sum
            + shares
                .narrow(D::Minus1, start, tokens)?
                .matmul(&page.values)?)?;
        start += tokens;
    }
    sum.reshape(queries.shape())
}

fn norm(weights: &mut Weights, name: &str) -> Fallible<RmsNorm> {
    let epsilon = weights
        .setting("attention.layer_norm_rms_epsilon")
        .ok_or("its settings lack the norm's epsilon")?;
    let epsilon = f64::from(epsilon.to_f32()?);
    Ok(RmsNorm::from_qtensor(
        weights.take(&format!("{name}.weight"))?,
        epsilon,
    )?)
}
