//! Architectures, file formats and the quantised copy.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use candle_core::quantized::gguf_file::{Content, Value, VersionedMagic};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::{llama, qwen2, qwen3};
use serde_json::{Value as Json, from_value, json};

use super::super::ChatModel;
use super::super::loader::Progress;
use super::super::quantised_cache;
use super::super::transformer::{KvCache, PAGE_TOKENS, Transformer};
use super::super::vocabulary::Vocabulary;
use super::super::weights::Weights;
use super::tiny::{TEMPLATE, Tiny};
use super::{ask, assert_says, offline};

fn weights(tiny: &Tiny) -> Weights {
    quantised_cache::load(
        &tiny.config,
        &[tiny.folder().join("model.safetensors")],
        &tiny.cache(),
        &Progress::default(),
    )
    .unwrap()
}

fn reference_logits(tiny: &Tiny, tokens: &[u32]) -> candle_core::Result<Tensor> {
    let variables = VarBuilder::from_tensors(tiny.tensors.clone(), DType::F32, &Device::Cpu);
    let config = tiny.config.clone();
    let tokens = Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?;
    match tiny.config["model_type"].as_str() {
        Some("qwen2") => qwen2::ModelForCausalLM::new(&from_value(config).unwrap(), variables)?
            .forward(&tokens, 0),
        Some("qwen3") => qwen3::ModelForCausalLM::new(&from_value(config).unwrap(), variables)?
            .forward(&tokens, 0),
        _ => {
            let config = from_value::<llama::LlamaConfig>(config)
                .unwrap()
                .into_config(false);
            let mut cache = llama::Cache::new(false, DType::F32, &config, &Device::Cpu)?;
            llama::Llama::load(variables, &config)?.forward(&tokens, 0, &mut cache)
        }
    }
}

#[test]
fn the_forward_pass_agrees_with_candles_unquantised_models() {
    let stretched = json!({
        "rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
        "original_max_position_embeddings": 32,
    });
    let tokens: Vec<u32> = (0..140).map(|index| index * 37 % 256).collect();
    for (architecture, rope) in [
        ("llama", Json::Null),
        ("llama", stretched),
        ("qwen2", Json::Null),
        ("qwen3", Json::Null),
    ] {
        let mut tiny = Tiny::new(architecture);
        tiny.config["rope_scaling"] = rope;
        let model = Transformer::new(weights(&tiny)).unwrap();
        let mut cache = KvCache::default();
        let steps = tokens[..120]
            .chunks(PAGE_TOKENS)
            .chain(tokens[120..].chunks(1));
        let ours = steps
            .map(|step| model.forward(step, &mut [&mut cache]).unwrap())
            .collect::<Vec<_>>()
            .pop()
            .unwrap();
        let theirs = reference_logits(&tiny, &tokens)
            .unwrap()
            .reshape(ours.shape())
            .unwrap();
        let size = |logits: &Tensor| logits.norm().unwrap().to_scalar::<f32>().unwrap();
        let error = size(&(ours - &theirs).unwrap()) / size(&theirs);
        // Six-bit weights alone account for up to 0.1.
        assert!(error < 0.15, "{}: {error}", tiny.config);
    }
}

fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Value {
    Value::Array(
        items
            .into_iter()
            .map(|item| Value::String(item.into()))
            .collect(),
    )
}

/// Writes a GGUF file with the metadata that llama.cpp's converter gives a SmolLM.
pub fn write_gguf(mut weights: Weights, tokenizer: &Path, template: &str, path: &Path) {
    let tokenizer: Json = serde_json::from_slice(&fs::read(tokenizer).unwrap()).unwrap();
    let mut tokens: Vec<_> = tokenizer["model"]["vocab"]
        .as_object()
        .unwrap()
        .iter()
        .collect();
    tokens.sort_by_key(|(_, id)| id.as_u64());
    let is_special = |id: &Json| {
        tokenizer["added_tokens"]
            .as_array()
            .unwrap()
            .iter()
            .any(|added| added["id"] == *id)
    };
    let kinds = tokens
        .iter()
        .map(|(_, id)| Value::I32(if is_special(id) { 3 } else { 1 }));
    let merges = tokenizer["model"]["merges"]
        .as_array()
        .unwrap()
        .iter()
        .map(|merge| merge.as_str().unwrap());
    let entries = [
        ("chat_template", Value::String(template.into())),
        ("ggml.model", Value::String("gpt2".into())),
        ("ggml.pre", Value::String("smollm".into())),
        ("ggml.token_type", Value::Array(kinds.collect())),
        (
            "ggml.tokens",
            strings(tokens.iter().map(|(token, _)| *token)),
        ),
        ("ggml.merges", strings(merges)),
    ];
    weights
        .metadata
        .extend(entries.map(|(key, value)| (format!("tokenizer.{key}"), value)));
    let mut file = std::io::BufWriter::new(fs::File::create(path).unwrap());
    weights.write_gguf(&mut file).unwrap();
}

#[tokio::test]
async fn a_lone_gguf_file_shards_and_a_template_file_all_give_the_same_reply() {
    let tiny = Tiny::new("llama");
    let expected = tiny
        .model()
        .generate(ask("Is 12 even?", 1))
        .await
        .unwrap()
        .text;

    let path = tiny.root.path().join("tiny.gguf");
    write_gguf(
        weights(&tiny),
        &tiny.folder().join("tokenizer.json"),
        TEMPLATE,
        &path,
    );
    let lone = || ChatModel::new(offline(&tiny.cache()), path.display().to_string());
    assert_eq!(
        lone().generate(ask("Is 12 even?", 1)).await.unwrap().text,
        expected
    );
    fs::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_len(20_000)
        .unwrap();
    assert_says(lone().ready().await, "not a whole GGUF file");

    tiny.shard();
    tiny.write("tokenizer_config.json", &json!({}));
    assert_says(tiny.model().ready().await, "no chat template");
    fs::write(tiny.folder().join("chat_template.jinja"), TEMPLATE).unwrap();
    assert_eq!(
        tiny.model()
            .generate(ask("Is 12 even?", 1))
            .await
            .unwrap()
            .text,
        expected
    );
}

#[test]
fn a_sentencepiece_vocabulary_merges_by_score_and_falls_back_to_bytes() {
    let pieces = ["<s>", "<0xC3>", "<0xA9>", "▁", "a", "b", "▁a", "ab"];
    let entries = [
        ("chat_template", Value::String(TEMPLATE.into())),
        ("ggml.model", Value::String("llama".into())),
        ("ggml.tokens", strings(pieces)),
        (
            "ggml.scores",
            Value::Array([0., 0., 0., -9., -9., -9., -2., -1.].map(Value::F32).into()),
        ),
        (
            "ggml.token_type",
            Value::Array([3, 6, 6, 1, 1, 1, 1, 1].map(Value::I32).into()),
        ),
    ];
    let metadata = entries
        .map(|(key, value)| (format!("tokenizer.{key}"), value))
        .into();
    let mut content = Content {
        magic: VersionedMagic::GgufV3,
        metadata,
        tensor_infos: HashMap::new(),
        tensor_data_offset: 0,
    };
    let tokenizer = Vocabulary::from_gguf(&mut content).unwrap().tokenizer;
    let encoded = tokenizer.encode("<s>ab aé", false).unwrap();
    assert_eq!(encoded.get_ids(), [0, 3, 7, 6, 1, 2]);
    assert_eq!(tokenizer.decode(encoded.get_ids(), true).unwrap(), "ab aé");
}

#[tokio::test]
async fn the_quantised_copy_is_reused_until_it_is_damaged() {
    let tiny = Tiny::new("llama");
    tiny.model().ready().await.unwrap();
    let files = fs::read_dir(tiny.cache().join("thinktwice"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let path: PathBuf = files
        .into_iter()
        .find(|path| path.extension().unwrap() == "gguf")
        .unwrap();
    let good = fs::read(&path).unwrap();
    let written = path.metadata().unwrap().modified().unwrap();
    tiny.model().ready().await.unwrap();
    assert_eq!(path.metadata().unwrap().modified().unwrap(), written);

    let mut flipped = good.clone();
    flipped[good.len() - 5000] ^= 1;
    for damaged in [&flipped[..], &good[..good.len() / 2], b"junk"] {
        fs::write(&path, damaged).unwrap();
        tiny.model().ready().await.unwrap();
        // The metadata before the tensors has no fixed order.
        assert!(fs::read(&path).unwrap()[5000..] == good[5000..]);
    }
}

#[tokio::test]
async fn a_model_that_cannot_load_names_the_cause() {
    let tiny = Tiny::new("llama");
    for path in ["./no/such/folder", "models/tiny.gguf", "tiny", "../tiny"] {
        assert_says(
            ChatModel::new(offline(&tiny.cache()), path.into())
                .ready()
                .await,
            "no such file or folder",
        );
    }
    fs::write(tiny.folder().join("model.safetensors"), "junk").unwrap();
    assert_says(tiny.model().ready().await, "model.safetensors (");
    let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
    tiny.write("tokenizer_config.json", &json!({"chat_template": endless}));
    assert_says(
        tiny.model().ready().await,
        "its chat template does not work",
    );
}
