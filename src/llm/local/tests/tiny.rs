//! A two-layer model with seeded random weights and a token for each byte, in a temporary folder.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use candle_core::{Device, Tensor};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

use super::super::ChatModel;
use super::offline;

pub const TEMPLATE: &str = "{% for m in messages %}\
    {% if m.role == 'tool' %}{{ raise_exception('no tools here') }}{% endif %}\
    <|im_start|>{{ m.content.strip() }}<|im_end|>{% endfor %}<|im_start|>";

pub struct Tiny {
    pub root: TempDir,
    pub config: Value,
    pub tensors: HashMap<String, Tensor>,
}

impl Tiny {
    pub fn new(architecture: &str) -> Self {
        let config = json!({
            "model_type": architecture, "vocab_size": 272, "hidden_size": 64,
            "intermediate_size": 96, "head_dim": 16, "num_hidden_layers": 2,
            "num_attention_heads": 4, "num_key_value_heads": 2, "hidden_act": "silu",
            "max_position_embeddings": 512, "rms_norm_eps": 1e-5, "rope_theta": 500.0,
            "tie_word_embeddings": true, "attention_bias": false, "sliding_window": 512,
            "max_window_layers": 2, "use_sliding_window": false,
        });
        let tiny = Self {
            root: TempDir::new().unwrap(),
            config,
            tensors: tensors(architecture),
        };
        fs::create_dir(tiny.folder()).unwrap();
        candle_core::safetensors::save(&tiny.tensors, tiny.folder().join("model.safetensors"))
            .unwrap();
        let special = |id: u32, content: &str| {
            json!({"id": id, "content": content, "special": true,
                   "single_word": false, "lstrip": false, "rstrip": false, "normalized": false})
        };
        let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false});
        let vocabulary: HashMap<_, u32> = tokens().into_iter().zip(0..).collect();
        let tokenizer = json!({
            "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
            "pre_tokenizer": bytes, "decoder": bytes,
            "added_tokens": [special(256, "<|im_start|>"), special(257, "<|im_end|>")],
        });
        tiny.write("config.json", &tiny.config);
        tiny.write("tokenizer.json", &tokenizer);
        tiny.write(
            "tokenizer_config.json",
            &json!({"chat_template": TEMPLATE, "eos_token": "<|im_end|>"}),
        );
        tiny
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
        ChatModel::new(offline(&self.cache()), self.folder().display().to_string())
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
    tokens.extend(["<|im_start|>".into(), "<|im_end|>".into()]);
    tokens
}

fn tensors(architecture: &str) -> HashMap<String, Tensor> {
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
    add("embed_tokens.weight".into(), &[272, 64]);
    add("norm.weight".into(), &[64]);
    for layer in 0..2 {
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
