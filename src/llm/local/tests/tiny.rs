//! A small model with seeded random weights and a token for each byte, in a temporary folder.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use candle_core::{Device, Tensor};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

use super::super::ChatModel;
use super::{chat_model, offline};

pub const TEMPLATE: &str = "{% for m in messages %}\
    {% if m.role == 'tool' %}{{ raise_exception('no tools here') }}{% endif %}\
    <|im_start|>{{ m.content.strip() }}<|im_end|>{% endfor %}<|im_start|>";

/// More than the tokenizer has, and no multiple of 16, as in some real models.
const VOCABULARY_SIZE: usize = 271;
/// The last is not special, so it is text in a message and in a reply.
const ADDED_TOKENS: [&str; 4] = ["<|im_start|>", "<|im_end|>", "<|tool_call|>", "<tool_call>"];

pub struct Tiny {
    pub root: TempDir,
    pub config: Value,
    pub tensors: HashMap<String, Tensor>,
}

impl Tiny {
    pub fn new(architecture: &str) -> Self {
        // SmolLM3 differs from Llama only from its fourth layer on.
        let layers = if architecture == "smollm3" { 4 } else { 2 };
        let config = json!({
            "model_type": architecture, "vocab_size": VOCABULARY_SIZE, "hidden_size": 64,
            "intermediate_size": 96, "head_dim": 16, "num_hidden_layers": layers,
            "num_attention_heads": 4, "num_key_value_heads": 2, "hidden_act": "silu",
            "max_position_embeddings": 512, "rms_norm_eps": 1e-5, "rope_theta": 500.0,
            "tie_word_embeddings": true, "attention_bias": false, "sliding_window": 512,
            "max_window_layers": 2, "use_sliding_window": false,
            "embedding_multiplier": 3.0, "residual_multiplier": 0.5, "attention_multiplier": 0.1,
            "logits_scaling": 2.0, "no_rope_layer_interval": 4,
        });
        let tiny = Self {
            root: TempDir::new().unwrap(),
            config,
            tensors: tensors(architecture, layers),
        };
        fs::create_dir(tiny.folder()).unwrap();
        candle_core::safetensors::save(&tiny.tensors, tiny.folder().join("model.safetensors"))
            .unwrap();
        let added = |(content, id): (&str, u32)| {
            json!({"id": id, "content": content, "special": content.contains('|'),
                   "single_word": false, "lstrip": false, "rstrip": false, "normalized": false})
        };
        let added_tokens: Value = ADDED_TOKENS.into_iter().zip(256..).map(added).collect();
        let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false});
        let vocabulary: HashMap<_, u32> = tokens().into_iter().zip(0..).collect();
        let tokenizer = json!({
            "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
            "pre_tokenizer": bytes, "decoder": bytes,
            "added_tokens": added_tokens,
        });
        tiny.write("config.json", &tiny.config);
        tiny.write("tokenizer.json", &tokenizer);
        tiny.set_template(TEMPLATE);
        tiny
    }

    pub fn set_template(&self, template: &str) {
        let settings = json!({"chat_template": template, "eos_token": "<|im_end|>"});
        self.write("tokenizer_config.json", &settings);
    }

    pub fn folder(&self) -> PathBuf {
        self.root.path().join("model")
    }

    pub fn cache(&self) -> PathBuf {
        self.root.path().join("cache")
    }

    pub fn write(&self, name: &str, json: &Value) {
        fs::write(self.folder().join(name), json.to_string()).unwrap();
    }

    pub fn model(&self) -> ChatModel {
        chat_model(offline(&self.cache()), self.folder().display().to_string())
    }

    /// Replaces the weights file with two shards and their index.
    pub fn shard(&self) {
        for shard in ["a.safetensors", "b.safetensors"] {
            let part: HashMap<_, _> = self
                .tensors
                .clone()
                .into_iter()
                .filter(|(name, _)| shard_of(name) == shard)
                .collect();
            candle_core::safetensors::save(&part, self.folder().join(shard)).unwrap();
        }
        let map: HashMap<_, _> = self
            .tensors
            .keys()
            .map(|name| (name, shard_of(name)))
            .collect();
        self.write("model.safetensors.index.json", &json!({"weight_map": map}));
        fs::remove_file(self.folder().join("model.safetensors")).unwrap();
    }
}

fn shard_of(tensor: &str) -> &'static str {
    if tensor.contains("layers.0") {
        "a.safetensors"
    } else {
        "b.safetensors"
    }
}

fn tokens() -> Vec<String> {
    let mut tokens: Vec<_> = ByteLevel::alphabet()
        .into_iter()
        .map(String::from)
        .collect();
    tokens.sort();
    tokens.extend(ADDED_TOKENS.map(String::from));
    tokens
}

fn tensors(architecture: &str, layers: usize) -> HashMap<String, Tensor> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut tensors = HashMap::new();
    let mut add = |name: String, shape: &[usize]| {
        let centre = if name.contains("norm") { 1.0 } else { 0.0 };
        let values = (0..shape.iter().product())
            .map(|_| centre + (random.f32() - 0.5) * 0.5)
            .collect();
        tensors.insert(
            format!("model.{name}"),
            Tensor::from_vec(values, shape, &Device::Cpu).unwrap(),
        );
    };
    add("embed_tokens.weight".into(), &[VOCABULARY_SIZE, 64]);
    add("norm.weight".into(), &[64]);
    for layer in 0..layers {
        let mut add = |name: &str, shape: &[usize]| add(format!("layers.{layer}.{name}"), shape);
        add("input_layernorm.weight", &[64]);
        add("post_attention_layernorm.weight", &[64]);
        add("mlp.gate_proj.weight", &[96, 64]);
        add("mlp.up_proj.weight", &[96, 64]);
        add("mlp.down_proj.weight", &[64, 96]);
        for (part, rows) in [("q", 64), ("k", 32), ("v", 32), ("o", 64)] {
            add(&format!("self_attn.{part}_proj.weight"), &[rows, 64]);
            match (architecture, part) {
                ("qwen2", "q" | "k" | "v") => add(&format!("self_attn.{part}_proj.bias"), &[rows]),
                ("qwen3", "q" | "k") => add(&format!("self_attn.{part}_norm.weight"), &[16]),
                _ => {}
            }
        }
    }
    tensors
}
