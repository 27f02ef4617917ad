//! Turns safetensors weights into 8-bit, 6-bit or 4-bit ones, under their GGUF names.

use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{Device, Tensor};
use serde_json::Value as Json;

use super::error::{Fallible, damaged_file};
use super::loader::Progress;
use super::model_config::weights_without_layers;
use super::weights::Weights;

/// candle's batched kernels need a row's length to be a multiple of this, so rows are padded with
/// zeros.
const ROW_MULTIPLE: usize = 256;
/// This bounds the memory, since each thread holds one tensor at full precision.
const MAX_THREADS: usize = 8;
/// A model with more parameters than this gets 4-bit weights, which halves its memory and time. A
/// smaller one would lose too much accuracy by that.
const LARGE_MODEL_PARAMETERS: usize = 2_000_000_000;
/// These never get 4-bit weights. They are a small part of a model, and their errors matter most.
const SENSITIVE_TENSORS: [&str; 4] = ["token_embd", "output", "attn_k", "attn_v"];

/// The parts of a tensor's name in transformers, and what GGUF calls them.
const NAMES: [(&str, &str); 15] = [
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
    ("model.layers", "blk"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("self_attn.q_norm", "attn_q_norm"),
    ("self_attn.k_norm", "attn_k_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

/// The format of a model's matrices on this machine.
pub fn dtype_for(shards: &[PathBuf]) -> Fallible<GgmlDType> {
    let tensors = list_tensors(shards)?;
    let parameters: usize = tensors.iter().map(|tensor| tensor.parameters).sum();
    if parameters > LARGE_MODEL_PARAMETERS {
        return Ok(GgmlDType::Q4K);
    }
    Ok(precise_dtype())
}

/// Q8_0 is the most exact and the quickest to make, but on x86 candle runs it fast only with VNNI
/// instructions.
fn precise_dtype() -> GgmlDType {
    #[cfg(target_arch = "x86_64")]
    if !is_x86_feature_detected!("avx512vnni") && !is_x86_feature_detected!("avxvnni") {
        return GgmlDType::Q6K;
    }
    GgmlDType::Q8_0
}

pub fn quantise_model(
    config: &Json,
    shards: &[PathBuf],
    dtype: GgmlDType,
    progress: &Progress,
) -> Fallible<Weights> {
    let mut weights = weights_without_layers(config)?;
    let work = WorkList {
        tensors: list_tensors(shards)?,
        dtype,
        next: AtomicUsize::new(0),
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let quantised = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..cores.min(MAX_THREADS))
            .map(|_| scope.spawn(|| work.quantise_remaining(&weights, progress)))
            .collect();
        workers
            .into_iter()
            .map(|worker| worker.join().unwrap_or_else(|panic| resume_unwind(panic)))
            .collect::<Vec<_>>()
    });
    for tensors in quantised {
        weights.tensors.extend(tensors?);
    }
    Ok(weights)
}

/// A tensor in a safetensors file.
struct SourceTensor<'a> {
    shard: &'a Path,
    name: String,
    parameters: usize,
}

fn list_tensors(shards: &[PathBuf]) -> Fallible<Vec<SourceTensor<'_>>> {
    let mut tensors = Vec::new();
    for shard in shards {
        for (name, view) in open(shard)?.tensors() {
            // Some models store the rope's frequencies, which are computed from the settings here.
            if !name.ends_with("inv_freq") {
                let parameters = view.shape().iter().product();
                tensors.push(SourceTensor {
                    shard,
                    name,
                    parameters,
                });
            }
        }
    }
    Ok(tensors)
}

/// The tensors to quantise, shared by the threads that do it.
struct WorkList<'a> {
    tensors: Vec<SourceTensor<'a>>,
    dtype: GgmlDType,
    /// The index of the first tensor that no thread has taken.
    next: AtomicUsize,
}

impl WorkList<'_> {
    /// Takes tensors until none is left. Returns those that this thread quantised, by GGUF name.
    fn quantise_remaining(
        &self,
        model: &Weights,
        progress: &Progress,
    ) -> Fallible<BTreeMap<String, QTensor>> {
        let mut done = BTreeMap::new();
        loop {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(source) = self.tensors.get(index) else {
                return Ok(done);
            };
            progress.report(format!("quantising: {}%", index * 100 / self.tensors.len()));
            let name = gguf_name(&source.name);
            let is_sensitive = name
                .split('.')
                .any(|part| SENSITIVE_TENSORS.contains(&part));
            let dtype = if is_sensitive {
                precise_dtype()
            } else {
                self.dtype
            };
            done.insert(name, quantise_tensor(source, dtype, model)?);
        }
    }
}

fn gguf_name(transformers_name: &str) -> String {
    let mut name = transformers_name.to_owned();
    for (transformers_part, gguf_part) in NAMES {
        name = name.replace(transformers_part, gguf_part);
    }
    name
}

fn quantise_tensor(source: &SourceTensor, dtype: GgmlDType, model: &Weights) -> Fallible<QTensor> {
    // Mapping the file anew for each tensor keeps all the others out of memory.
    let mut tensor = open(source.shard)?.load(&source.name, &Device::Cpu)?;
    let is_rotated = source.name.contains(".q_proj.") || source.name.contains(".k_proj.");
    if is_rotated && model.has_interleaved_rope() {
        tensor = interleave(&tensor, model.count("attention.key_length")?)?;
    }
    // Only matrices are quantised. Norms and biases are small, and keep their precision.
    let &[_, columns] = tensor.dims() else {
        return Ok(QTensor::quantize(&tensor, GgmlDType::F32)?);
    };
    let padded = tensor.pad_with_zeros(1, 0, columns.next_multiple_of(ROW_MULTIPLE) - columns)?;
    Ok(QTensor::quantize(&padded, dtype)?)
}

fn open(shard: &Path) -> Fallible<MmapedSafetensors> {
    // SAFETY: the map is only read, and a model's files are not rewritten while it loads.
    unsafe { MmapedSafetensors::new(shard) }.map_err(|cause| damaged_file(shard, cause))
}

/// Reorders the rows of each head for a rope that pairs neighbouring values. In transformers it
/// always pairs the two halves of a head.
fn interleave(tensor: &Tensor, head_size: usize) -> candle_core::Result<Tensor> {
    let heads = tensor.dim(0)? / head_size;
    tensor
        .reshape((heads, 2, head_size / 2, ()))?
        .transpose(1, 2)?
        .reshape(tensor.shape())
}
