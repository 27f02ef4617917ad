//! Turns safetensors weights into 8-bit or 6-bit ones, and keeps the result as a GGUF file.
//!
//! The kept file is used only while its sources are unchanged and its checksum holds; otherwise it is made again.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::BufWriter;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{Device, Tensor};
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use super::Fallible;
use super::download::hex;
use super::loader::Progress;
use super::source::damaged;
use super::weights::{Gguf, Weights, check_architecture, text, unsupported};

/// candle's batched kernels need rows of a multiple of this length, so shorter ones are padded with zeros.
const ROW_MULTIPLE: usize = 256;
/// Each holds one tensor at full precision.
const MAX_THREADS: usize = 8;
const SOURCES: &str = "thinktwice.sources";
const CHECKSUM: &str = "thinktwice.checksum";

/// Tensor names in transformers and in GGUF.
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

/// The quantised form of `shards`, from `folder` if it was made before.
pub fn quantised(
    config: &Json,
    shards: &[PathBuf],
    folder: &Path,
    progress: &Progress,
) -> Fallible<Weights> {
    let key = hex(&Sha256::digest(format!("{shards:?}"))[..8]);
    let path = folder.join(format!("{key}-{:?}.gguf", best_kind()));
    let mut sources = config.to_string();
    for shard in shards {
        let file = fs::metadata(shard)?;
        sources += &format!(" {} {:?}", file.len(), file.modified()?);
    }
    progress.report("reading the weights");
    // Holding the lock makes a second process wait for this one's result. A read-only cache has none to give.
    let lock = fs::create_dir_all(folder).and_then(|()| File::create(path.with_extension("lock")));
    let lock = lock.and_then(|file| file.lock().map(|()| file));
    if path.exists() {
        match read(&path, &sources) {
            Ok(weights) => return Ok(weights),
            Err(cause) => tracing::warn!("making {} again: {cause}", path.display()),
        }
    }
    tracing::info!("quantising the model, which is done once");
    let mut weights = convert(config, shards, progress)?;
    weights
        .metadata
        .insert(SOURCES.into(), Value::String(sources));
    weights
        .metadata
        .insert(CHECKSUM.into(), Value::String(checksum(&weights)?));
    if let Err(cause) = lock
        .map_err(Into::into)
        .and_then(|_held| write(&weights, &path))
    {
        tracing::warn!(
            "cannot keep {} ({cause}), so the next start quantises again",
            path.display()
        );
    }
    Ok(weights)
}

fn read(path: &Path, sources: &str) -> Fallible<Weights> {
    let gguf = Gguf::open(path).map_err(|_| "its header is damaged")?;
    if text(&gguf.content.metadata, SOURCES) != Some(sources) {
        return Err("the model's files have changed".into());
    }
    let weights = gguf.read().map_err(|_| "it is cut short")?;
    let intact = text(&weights.metadata, CHECKSUM) == Some(&checksum(&weights)?);
    if intact {
        Ok(weights)
    } else {
        Err("its checksum is wrong".into())
    }
}

fn write(weights: &Weights, path: &Path) -> Fallible<()> {
    let metadata: Vec<_> = weights
        .metadata
        .iter()
        .map(|(key, value)| (key.as_str(), value))
        .collect();
    let tensors: Vec<_> = weights
        .tensors
        .iter()
        .map(|(name, tensor)| (name.as_str(), tensor))
        .collect();
    // A fixed name, so that what a killed process leaves is overwritten. It is removed on an error.
    let draft = tempfile::TempPath::try_from_path(path.with_extension("incomplete"))?;
    let mut file = BufWriter::new(File::create(&draft)?);
    gguf_file::write(&mut file, &metadata, &tensors)?;
    file.into_inner()?.sync_all()?;
    Ok(draft.persist(path)?)
}

fn checksum(weights: &Weights) -> Fallible<String> {
    let mut crc = flate2::Crc::new();
    let settings: BTreeMap<_, _> = weights
        .metadata
        .iter()
        .filter(|(key, _)| *key != CHECKSUM)
        .collect();
    crc.update(format!("{settings:?}").as_bytes());
    for (name, tensor) in &weights.tensors {
        crc.update(name.as_bytes());
        crc.update(&tensor.data()?);
    }
    Ok(crc.sum().to_string())
}

/// Q8_0 is the most exact and the quickest to make, but on x86 candle only runs it fast with VNNI instructions.
fn best_kind() -> GgmlDType {
    #[cfg(target_arch = "x86_64")]
    if !is_x86_feature_detected!("avx512vnni") && !is_x86_feature_detected!("avxvnni") {
        return GgmlDType::Q6K;
    }
    GgmlDType::Q8_0
}

fn convert(config: &Json, shards: &[PathBuf], progress: &Progress) -> Fallible<Weights> {
    let mut weights = settings(config)?;
    let mut stored = Vec::new();
    for shard in shards {
        stored.extend(
            open(shard)?
                .tensors()
                .into_iter()
                .map(|(name, _)| (shard, name)),
        );
    }
    stored.retain(|(_, name)| !name.ends_with("inv_freq"));
    let next = AtomicUsize::new(0);
    let work = || -> Fallible<Vec<(String, QTensor)>> {
        let mut done = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some((shard, name)) = stored.get(index) else {
                return Ok(done);
            };
            progress.report(format!("quantising: {}%", index * 100 / stored.len()));
            let gguf_name = NAMES.iter().fold(name.clone(), |name, (theirs, ours)| {
                name.replace(theirs, ours)
            });
            done.push((gguf_name, quantise(shard, name, &weights)?));
        }
    };
    let threads = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MAX_THREADS);
    let parts: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .map(|worker| worker.join().unwrap_or_else(|panic| resume_unwind(panic)))
            .collect()
    });
    for part in parts {
        weights.tensors.extend(part?);
    }
    Ok(weights)
}

fn quantise(shard: &Path, name: &str, model: &Weights) -> Fallible<QTensor> {
    // Mapping the file anew for each tensor keeps all the others out of memory.
    let mut tensor = open(shard)?.load(name, &Device::Cpu)?;
    if model.architecture() == "llama" && (name.contains(".q_proj.") || name.contains(".k_proj.")) {
        tensor = interleave(&tensor, model.count("attention.key_length")?)?;
    }
    let &[_, columns] = tensor.dims() else {
        return Ok(QTensor::quantize(&tensor, GgmlDType::F32)?);
    };
    let padded = tensor.pad_with_zeros(1, 0, columns.next_multiple_of(ROW_MULTIPLE) - columns)?;
    Ok(QTensor::quantize(&padded, best_kind())?)
}

fn open(shard: &Path) -> Fallible<MmapedSafetensors> {
    // SAFETY: the map is only read, and a model's files are not rewritten in place while it loads.
    unsafe { MmapedSafetensors::new(shard) }.map_err(|cause| damaged(shard, cause))
}

/// A Llama in GGUF rotates neighbouring values, where transformers rotates the two halves of a head.
fn interleave(tensor: &Tensor, head_size: usize) -> candle_core::Result<Tensor> {
    let heads = tensor.dim(0)? / head_size;
    tensor
        .reshape((heads, 2, head_size / 2, ()))?
        .transpose(1, 2)?
        .reshape(tensor.shape())
}

/// What `config.json` says, as weights that have no layers yet. Fails for a model that cannot run here.
pub fn settings(config: &Json) -> Fallible<Weights> {
    let architecture = config["model_type"].as_str().unwrap_or("unnamed");
    check_architecture(architecture)?;
    if !config["quantization_config"].is_null() {
        return Err(unsupported("a safetensors model that is quantised already").into());
    }
    let count = |key: &str| {
        config[key]
            .as_u64()
            .filter(|&count| count > 0)
            .ok_or(format!("config.json lacks {key}"))
    };
    let heads = count("num_attention_heads")?;
    let head_size = count("head_dim").unwrap_or(count("hidden_size")? / heads);
    // Version 5 of transformers moved these settings.
    let rope = config
        .get("rope_parameters")
        .unwrap_or(&config["rope_scaling"]);
    let base = config["rope_theta"]
        .as_f64()
        .or(rope["rope_theta"].as_f64())
        .unwrap_or(10_000.0);
    let settings = [
        ("block_count", Value::U64(count("num_hidden_layers")?)),
        ("embedding_length", Value::U64(count("hidden_size")?)),
        (
            "context_length",
            Value::U64(count("max_position_embeddings")?),
        ),
        ("attention.key_length", Value::U64(head_size)),
        (
            "attention.layer_norm_rms_epsilon",
            Value::F32(config["rms_norm_eps"].as_f64().unwrap_or(1e-6) as f32),
        ),
        ("rope.freq_base", Value::F32(base as f32)),
    ];
    let mut metadata =
        HashMap::from(settings.map(|(key, value)| (format!("{architecture}.{key}"), value)));
    metadata.insert(
        "general.architecture".into(),
        Value::String(architecture.into()),
    );
    let mut tensors = BTreeMap::new();
    match rope["rope_type"].as_str().or(rope["type"].as_str()) {
        None | Some("default") => {}
        Some("llama3") => drop(tensors.insert(
            "rope_freqs.weight".into(),
            llama3_stretch(rope, base, head_size)?,
        )),
        Some(kind) => return Err(unsupported(&format!("{kind} rope scaling")).into()),
    }
    Ok(Weights { metadata, tensors })
}

/// By how much Llama 3 slows each rotation: not at all for short waves, by `factor` for long ones, smoothly between.
fn llama3_stretch(rope: &Json, base: f64, head_size: u64) -> Fallible<QTensor> {
    let number = |key: &str| {
        rope[key]
            .as_f64()
            .ok_or(format!("config.json lacks the rope's {key}"))
    };
    let (factor, low, high) = (
        number("factor")?,
        number("low_freq_factor")?,
        number("high_freq_factor")?,
    );
    let trained_length = number("original_max_position_embeddings")?;
    let stretch = (0..head_size).step_by(2).map(|index| {
        let wavelength = std::f64::consts::TAU * base.powf(index as f64 / head_size as f64);
        let kept = ((trained_length / wavelength - low) / (high - low)).clamp(0.0, 1.0);
        (1.0 / ((1.0 - kept) / factor + kept)) as f32
    });
    Ok(QTensor::quantize(
        &Tensor::from_iter(stretch, &Device::Cpu)?,
        GgmlDType::F32,
    )?)
}
