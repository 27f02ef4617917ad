//! Translates a model's `config.json` into GGUF's settings, and refuses a model that cannot run.

use std::collections::{BTreeMap, HashMap};

use candle_core::quantized::gguf_file::Value;
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use serde_json::Value as Json;

use super::error::Fallible;
use super::weights::{SMOLLM3_NO_ROPE_INTERVAL, Weights, check_architecture, unsupported};

/// Granite's multipliers in `config.json`, and what GGUF calls them.
const GRANITE_SCALES: [(&str, &str); 4] = [
    ("embedding_multiplier", "embedding_scale"),
    ("residual_multiplier", "residual_scale"),
    ("attention_multiplier", "attention.scale"),
    ("logits_scaling", "logit_scale"),
];

/// Fails for a model that cannot run here.
pub fn check(config: &Json) -> Fallible<()> {
    weights_without_layers(config)?;
    Ok(())
}

/// All of a model that follows from `config.json`: its settings and any scaling of its rope
/// (rotary position embedding).
pub fn weights_without_layers(config: &Json) -> Fallible<Weights> {
    let architecture = config["model_type"].as_str().unwrap_or("unnamed");
    check_architecture(architecture)?;
    if !config["quantization_config"].is_null() {
        return Err(unsupported("a safetensors model that is quantised already"));
    }
    let heads = count(config, "num_attention_heads")?;
    let width = count(config, "hidden_size")?;
    let head_size = count(config, "head_dim").unwrap_or(width / heads);
    let layers = count(config, "num_hidden_layers")?;
    let context = count(config, "max_position_embeddings")?;
    let epsilon = config["rms_norm_eps"].as_f64().unwrap_or(1e-6) as f32;
    // Version 5 of transformers moved the rope's settings into `rope_parameters`.
    let rope = config
        .get("rope_parameters")
        .unwrap_or(&config["rope_scaling"]);
    let rope_base = config["rope_theta"]
        .as_f64()
        .or(rope["rope_theta"].as_f64())
        .unwrap_or(10_000.0);

    let mut metadata = HashMap::new();
    metadata.insert(
        "general.architecture".into(),
        Value::String(architecture.into()),
    );
    for (key, value) in [
        ("block_count", Value::U64(layers)),
        ("embedding_length", Value::U64(width)),
        ("context_length", Value::U64(context)),
        ("attention.key_length", Value::U64(head_size)),
        ("attention.layer_norm_rms_epsilon", Value::F32(epsilon)),
        ("rope.freq_base", Value::F32(rope_base as f32)),
    ] {
        metadata.insert(format!("{architecture}.{key}"), value);
    }
    match architecture {
        "granite" => {
            for (name, key) in GRANITE_SCALES {
                let scale = config[name].as_f64().unwrap_or(1.0) as f32;
                metadata.insert(format!("granite.{key}"), Value::F32(scale));
            }
        }
        "smollm3" => check_layers_without_rope(config)?,
        _ => {}
    }

    let mut tensors = BTreeMap::new();
    match rope["rope_type"].as_str().or(rope["type"].as_str()) {
        None | Some("default") => {}
        Some("llama3") => {
            let factors = llama3_rope_factors(rope, rope_base, head_size)?;
            tensors.insert("rope_freqs.weight".into(), factors);
        }
        Some(kind) => return Err(unsupported(&format!("{kind} rope scaling"))),
    }
    Ok(Weights { metadata, tensors })
}

/// Despite its name, `no_rope_layers` holds 1 for a layer that rotates.
fn check_layers_without_rope(config: &Json) -> Fallible<()> {
    let layers = config["no_rope_layers"].as_array().into_iter().flatten();
    for (rotates, number) in layers.zip(1_usize..) {
        if (*rotates == 0) != number.is_multiple_of(SMOLLM3_NO_ROPE_INTERVAL) {
            return Err(unsupported("a SmolLM3 with other layers without rope"));
        }
    }
    Ok(())
}

fn count(config: &Json, key: &str) -> Fallible<u64> {
    match config[key].as_u64() {
        Some(count) if count > 0 => Ok(count),
        _ => Err(format!("config.json lacks {key}").into()),
    }
}

/// By how much Llama 3 slows each rotation: not at all for short wavelengths, by `factor` for long
/// ones, and smoothly in between.
fn llama3_rope_factors(rope: &Json, base: f64, head_size: u64) -> Fallible<QTensor> {
    let factor = rope_number(rope, "factor")?;
    let low = rope_number(rope, "low_freq_factor")?;
    let high = rope_number(rope, "high_freq_factor")?;
    let trained_length = rope_number(rope, "original_max_position_embeddings")?;
    let factors = (0..head_size).step_by(2).map(|index| {
        let wavelength = std::f64::consts::TAU * base.powf(index as f64 / head_size as f64);
        let kept = ((trained_length / wavelength - low) / (high - low)).clamp(0.0, 1.0);
        (1.0 / ((1.0 - kept) / factor + kept)) as f32
    });
    let factors = Tensor::from_iter(factors, &Device::Cpu)?;
    Ok(QTensor::quantize(&factors, GgmlDType::F32)?)
}

fn rope_number(rope: &Json, key: &str) -> Fallible<f64> {
    let number = rope[key].as_f64();
    number.ok_or_else(|| format!("config.json lacks the rope's {key}").into())
}
