//! Reads a chat model's tokenizer, template and end tokens, from its files or from a GGUF header.

use std::collections::HashMap;
use std::path::Path;

use candle_core::quantized::gguf_file::{Content, Value};
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use serde_json::{Value as Json, json};
use tokenizers::pre_tokenizers::{byte_level::ByteLevel, digits::Digits, sequence::Sequence};
use tokenizers::{AddedToken, Tokenizer};

use super::Fallible;
use super::loader::on_thread;
use super::source::{Source, damaged};
use super::weights::{text, unsupported};

const TEMPLATE_FILE: &str = "chat_template.jinja";
const NO_TEMPLATE: &str = "it has no chat template: choose the model's instruct or chat version";

pub struct Vocabulary {
    pub tokenizer: Tokenizer,
    pub template: String,
    pub bos_token: String,
    pub eos_token: String,
    /// Tokens that end a reply, besides `eos_token`.
    pub end_ids: Vec<u32>,
}

impl Vocabulary {
    pub async fn from_source(source: &Source, config: &Json) -> Fallible<Self> {
        let settings = source.json("tokenizer_config.json").await?;
        let inline = match &settings["chat_template"] {
            Json::Array(named) => named
                .iter()
                .find(|one| one["name"] == "default")
                .map(|one| &one["template"]),
            template => Some(template),
        };
        let template = match inline.and_then(Json::as_str) {
            Some(template) if source.cached(TEMPLATE_FILE).is_none() => template.to_owned(),
            _ => {
                tokio::fs::read_to_string(source.find(TEMPLATE_FILE).await?.ok_or(NO_TEMPLATE)?)
                    .await?
            }
        };
        let token = |key: &str| {
            settings[key]
                .as_str()
                .or(settings[key]["content"].as_str())
                .unwrap_or("")
                .to_owned()
        };
        let ends = &config["eos_token_id"];
        let ends = ends
            .as_array()
            .map_or(std::slice::from_ref(ends), Vec::as_slice);
        let path = source.require("tokenizer.json").await?;
        Ok(Self {
            tokenizer: on_thread(move || read_tokenizer(&path)).await?,
            template,
            bos_token: token("bos_token"),
            eos_token: token("eos_token"),
            end_ids: ends
                .iter()
                .filter_map(|id| id.as_u64()?.try_into().ok())
                .collect(),
        })
    }

    pub fn from_gguf(content: &mut Content) -> Fallible<Self> {
        let tokenizer = match text(&content.metadata, "tokenizer.ggml.model") {
            Some("gpt2") => byte_pairs(content)?,
            Some("llama") => sentence_pieces(&content.metadata)?,
            Some(kind) => return Err(unsupported(&format!("the tokenizer {kind}")).into()),
            None => {
                return Err(
                    "it holds no tokenizer: use a GGUF file made by llama.cpp's converter".into(),
                );
            }
        };
        let id = |name: &str| {
            content
                .metadata
                .get(&format!("tokenizer.ggml.{name}_token_id"))?
                .to_u32()
                .ok()
        };
        let token = |name: &str| {
            id(name)
                .and_then(|id| tokenizer.id_to_token(id))
                .unwrap_or_default()
        };
        Ok(Self {
            template: text(&content.metadata, "tokenizer.chat_template")
                .ok_or(NO_TEMPLATE)?
                .to_owned(),
            bos_token: token("bos"),
            eos_token: token("eos"),
            end_ids: ["eot", "eom"].into_iter().filter_map(id).collect(),
            tokenizer,
        })
    }
}

/// Reads a `tokenizer.json`, without the padding and truncation that it may have been saved with.
pub fn read_tokenizer(path: &Path) -> Fallible<Tokenizer> {
    let json = std::fs::read_to_string(path).map_err(|cause| damaged(path, cause))?;
    let mut tokenizer: Tokenizer = json.parse().map_err(|cause| damaged(path, cause))?;
    tokenizer.with_padding(None).with_truncation(None)?;
    Ok(tokenizer)
}

/// candle builds these, but splits words wrongly for any family that it does not know by name.
fn byte_pairs(content: &mut Content) -> Fallible<Tokenizer> {
    let family = text(&content.metadata, "tokenizer.ggml.pre")
        .unwrap_or("default")
        .to_owned();
    let words = ByteLevel::new(false, true, true);
    let splitter = match family.as_str() {
        "llama-bpe" | "llama-v3" | "llama3" => {
            content
                .metadata
                .insert("tokenizer.ggml.pre".into(), Value::String("llama3".into()));
            content
                .metadata
                .insert("tokenizer.ggml.ignore_merges".into(), Value::Bool(true));
            None
        }
        "qwen2" | "smaug-bpe" => None,
        "smollm" => Some(Sequence::new(vec![Digits::new(true).into(), words.into()])),
        "default" | "gpt-2" => Some(Sequence::new(vec![words.into()])),
        _ => return Err(unsupported(&format!("the GGUF tokenizer family {family}")).into()),
    };
    let mut tokenizer = Tokenizer::from_gguf(content)?;
    if splitter.is_some() {
        tokenizer.with_pre_tokenizer(splitter);
    }
    Ok(tokenizer)
}

/// SentencePiece lists no merges: any two pieces that make a third are one, ranked by the third's score.
fn sentence_pieces(metadata: &HashMap<String, Value>) -> Fallible<Tokenizer> {
    let list = |name: &str| -> Fallible<&Vec<Value>> {
        Ok(metadata
            .get(&format!("tokenizer.ggml.{name}"))
            .ok_or(format!("its tokenizer lacks {name}"))?
            .to_vec()?)
    };
    let pieces = list("tokens")?
        .iter()
        .map(|piece| Ok(piece.to_string()?.as_str()))
        .collect::<Fallible<Vec<_>>>()?;
    let ids: HashMap<&str, usize> = pieces.iter().copied().zip(0..).collect();
    let mut merges = Vec::new();
    for (piece, score) in pieces.iter().zip(list("scores")?) {
        let score = score.to_f32()?;
        let halves = piece
            .char_indices()
            .skip(1)
            .map(|(at, _)| piece.split_at(at));
        merges.extend(
            halves
                .filter(|(a, b)| ids.contains_key(a) && ids.contains_key(b))
                .map(|pair| (score, pair)),
        );
    }
    merges.sort_by(|a, b| b.0.total_cmp(&a.0));
    let merges: Vec<_> = merges.into_iter().map(|(_, pair)| pair).collect();
    let spaced = !matches!(
        metadata.get("tokenizer.ggml.add_space_prefix"),
        Some(Value::Bool(false))
    );
    let description = json!({
        "model": {"type": "BPE", "vocab": ids, "merges": merges, "byte_fallback": true},
        "pre_tokenizer": {
            "type": "Metaspace", "replacement": "▁", "split": false,
            "prepend_scheme": if spaced { "always" } else { "never" },
        },
        "decoder": {"type": "Sequence", "decoders": [
            {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
            {"type": "ByteFallback"},
            {"type": "Fuse"},
            {"type": "Strip", "content": " ", "start": usize::from(spaced), "stop": 0},
        ]},
    });
    let mut tokenizer: Tokenizer = description.to_string().parse()?;
    // The kinds 2 and 3 are "unknown" and "control".
    let special = pieces
        .iter()
        .zip(list("token_type")?)
        .filter(|(_, kind)| matches!(kind.to_i32(), Ok(2 | 3)));
    tokenizer.add_special_tokens(special.map(|(piece, _)| AddedToken::from(*piece, true)))?;
    Ok(tokenizer)
}
