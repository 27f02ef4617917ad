//! Architectures, file formats and the quantised copy.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use candle_core::quantized::gguf_file::{Content, Value, VersionedMagic};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::{
    granitemoehybrid as granite, llama, qwen2, qwen3, smol::smollm3,
};
use serde_json::{Value as Json, from_value, json};

use super::super::kv_cache::KvCache;
use super::super::loader::Progress;
use super::super::prefix_cache::CHUNK_TOKENS;
use super::super::quantised_cache;
use super::super::transformer::Transformer;
use super::super::vocabulary::Vocabulary;
use super::super::weights::{Gguf, Weights};
use super::tiny::{TEMPLATE, Tiny};
use super::{ask, assert_says, chat_model, offline};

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
        Some("smollm3") => {
            let mut model =
                smollm3::ModelForCausalLM::new(&from_value(config).unwrap(), variables)?;
            model.forward(&tokens, 0)
        }
        Some("granite") => granite_logits(tiny, &tokens),
        _ => {
            let config = from_value::<llama::LlamaConfig>(config)
                .unwrap()
                .into_config(false);
            let mut cache = llama::Cache::new(false, DType::F32, &config, &Device::Cpu)?;
            llama::Llama::load(variables, &config)?.forward(&tokens, 0, &mut cache)
        }
    }
}

/// candle has Granite's multipliers only in its hybrid model, which joins two of the matrices.
fn granite_logits(tiny: &Tiny, tokens: &Tensor) -> candle_core::Result<Tensor> {
    let mut tensors = tiny.tensors.clone();
    for layer in 0..2 {
        let name = |part: &str| format!("model.layers.{layer}.{part}.weight");
        let [gate, up, down] =
            ["gate", "up", "down"].map(|part| &tiny.tensors[&name(&format!("mlp.{part}_proj"))]);
        tensors.insert(
            name("shared_mlp.input_linear"),
            Tensor::cat(&[gate, up], 0)?,
        );
        tensors.insert(name("shared_mlp.output_linear"), down.clone());
    }
    let variables = VarBuilder::from_tensors(tensors, DType::F32, &Device::Cpu);
    let config: granite::GraniteMoeHybridConfig = from_value(tiny.config.clone()).unwrap();
    let config = config.into_config(false);
    let mut cache = granite::GraniteMoeHybridCache::new(false, DType::F32, &config, &Device::Cpu)?;
    granite::GraniteMoeHybrid::load(variables, &config)?.forward(tokens, 0, &mut cache)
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
        ("granite", Json::Null),
        ("smollm3", Json::Null),
    ] {
        let mut tiny = Tiny::new(architecture);
        tiny.config["rope_scaling"] = rope;
        let model = Transformer::new(weights(&tiny)).unwrap();
        let mut cache = KvCache::default();
        let steps = tokens[..120]
            .chunks(CHUNK_TOKENS)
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
    let added_tokens = tokenizer["added_tokens"].as_array().unwrap();
    let kinds = tokens.iter().map(|(_, id)| {
        let added = added_tokens.iter().find(|added| added["id"] == **id);
        Value::I32(match added {
            Some(added) if added["special"] == true => 3,
            Some(_) => 4,
            None => 1,
        })
    });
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

fn as_gguf(tiny: &Tiny) -> PathBuf {
    let path = tiny.root.path().join("tiny.gguf");
    write_gguf(
        weights(tiny),
        &tiny.folder().join("tokenizer.json"),
        TEMPLATE,
        &path,
    );
    path
}

#[tokio::test]
async fn a_lone_gguf_file_shards_and_a_template_file_all_give_the_same_reply() {
    let tiny = Tiny::new("granite");
    let expected = tiny
        .model()
        .generate(ask("Is 12 even?", 1))
        .await
        .unwrap()
        .text;

    let path = as_gguf(&tiny);
    let lone = || chat_model(offline(&tiny.cache()), path.display().to_string());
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
fn a_gguf_token_that_is_added_but_not_special_stays_in_a_reply() {
    let tiny = Tiny::new("llama");
    let path = as_gguf(&tiny);
    let mut content = Gguf::open(&path).unwrap().content;
    let tokenizer = Vocabulary::from_gguf(&mut content).unwrap().tokenizer;
    let encoded = tokenizer.encode("<|im_start|><tool_call>", false).unwrap();
    assert_eq!(encoded.get_ids(), [256, 259]);
    assert_eq!(tokenizer.decode(&[256, 259], true).unwrap(), "<tool_call>");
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
            chat_model(offline(&tiny.cache()), path).ready().await,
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
