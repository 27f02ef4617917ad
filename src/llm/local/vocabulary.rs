//! Reads a chat model's tokenizer, template and end tokens, from its files or from a GGUF header.

use std::collections::HashMap;
use std::path::Path;

use candle_core::quantized::gguf_file::{Content, Value};
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use serde_json::{Value as Json, json};
use tokenizers::pre_tokenizers::{byte_level::ByteLevel, digits::Digits, sequence::Sequence};
use tokenizers::{AddedToken, Tokenizer};

use super::error::{Fallible, damaged_file};
use super::loader::on_thread;
use super::source::Source;
use super::weights::{metadata_text, unsupported};

const TEMPLATE_FILE: &str = "chat_template.jinja";
const NO_TEMPLATE: &str = "it has no chat template: choose the model's instruct or chat version";
/// Kinds of token that GGUF lists. The unknown token and the control tokens are special.
const NORMAL_TOKEN: i32 = 1;
const UNKNOWN_TOKEN: i32 = 2;
const CONTROL_TOKEN: i32 = 3;
const USER_DEFINED_TOKEN: i32 = 4;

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
        let template = chat_template(source, &settings).await?;
        let path = source.require("tokenizer.json").await?;
        Ok(Self {
            tokenizer: on_thread(move || read_tokenizer(&path)).await?,
            template,
            bos_token: token_text(&settings["bos_token"]),
            eos_token: token_text(&settings["eos_token"]),
            end_ids: token_ids(&config["eos_token_id"]),
        })
    }

    pub fn from_gguf(content: &mut Content) -> Fallible<Self> {
        let tokenizer = match metadata_text(&content.metadata, "tokenizer.ggml.model") {
            Some("gpt2") => byte_pair_tokenizer(content)?,
            Some("llama") => sentence_piece_tokenizer(&content.metadata)?,
            Some(kind) => return Err(unsupported(&format!("the tokenizer {kind}"))),
            None => {
                return Err(
                    "it holds no tokenizer: use a GGUF file made by llama.cpp's converter".into(),
                );
            }
        };
        let metadata = &content.metadata;
        let template = metadata_text(metadata, "tokenizer.chat_template").ok_or(NO_TEMPLATE)?;
        let end_ids = ["eot", "eom"]
            .into_iter()
            .filter_map(|role| gguf_token_id(metadata, role));
        Ok(Self {
            template: template.to_owned(),
            bos_token: gguf_token_text(metadata, &tokenizer, "bos").unwrap_or_default(),
            eos_token: gguf_token_text(metadata, &tokenizer, "eos").unwrap_or_default(),
            end_ids: end_ids.collect(),
            tokenizer,
        })
    }
}

/// A template file on disk wins over the template in `settings`. The hub is asked for that file
/// only if `settings` has none.
async fn chat_template(source: &Source, settings: &Json) -> Fallible<String> {
    if source.cached(TEMPLATE_FILE).is_none()
        && let Some(template) = inline_template(settings)
    {
        return Ok(template.to_owned());
    }
    let path = source.find(TEMPLATE_FILE).await?.ok_or(NO_TEMPLATE)?;
    Ok(tokio::fs::read_to_string(path).await?)
}

/// `tokenizer_config.json` holds either one template or a list of named ones.
fn inline_template(settings: &Json) -> Option<&str> {
    match &settings["chat_template"] {
        Json::Array(named) => {
            let default = named.iter().find(|entry| entry["name"] == "default")?;
            default["template"].as_str()
        }
        template => template.as_str(),
    }
}

/// Reads a token that is given either as its text or as an object with a `content`.
fn token_text(token: &Json) -> String {
    let text = token.as_str().or(token["content"].as_str());
    text.unwrap_or_default().to_owned()
}

/// Reads either one id or a list of ids.
fn token_ids(ids: &Json) -> Vec<u32> {
    let list = match ids {
        Json::Array(list) => list.as_slice(),
        id => std::slice::from_ref(id),
    };
    list.iter()
        .filter_map(|id| id.as_u64()?.try_into().ok())
        .collect()
}

fn gguf_token_id(metadata: &HashMap<String, Value>, role: &str) -> Option<u32> {
    let id = metadata.get(&format!("tokenizer.ggml.{role}_token_id"))?;
    id.to_u32().ok()
}

fn gguf_token_text(
    metadata: &HashMap<String, Value>,
    tokenizer: &Tokenizer,
    role: &str,
) -> Option<String> {
    tokenizer.id_to_token(gguf_token_id(metadata, role)?)
}

fn gguf_list<'a>(metadata: &'a HashMap<String, Value>, name: &str) -> Fallible<&'a [Value]> {
    match metadata.get(&format!("tokenizer.ggml.{name}")) {
        Some(list) => Ok(list.to_vec()?),
        None => Err(format!("its tokenizer lacks {name}").into()),
    }
}

/// Reads a `tokenizer.json`, without the padding and truncation that it may have been saved with.
pub fn read_tokenizer(path: &Path) -> Fallible<Tokenizer> {
    let json = std::fs::read_to_string(path).map_err(|cause| damaged_file(path, cause))?;
    let mut tokenizer: Tokenizer = json.parse().map_err(|cause| damaged_file(path, cause))?;
    tokenizer.with_padding(None).with_truncation(None)?;
    Ok(tokenizer)
}

/// candle builds this kind of tokenizer, but it splits words wrongly for a family that it does not
/// know by name. Those families get their pre-tokenizer here.
fn byte_pair_tokenizer(content: &mut Content) -> Fallible<Tokenizer> {
    let family = metadata_text(&content.metadata, "tokenizer.ggml.pre")
        .unwrap_or("default")
        .to_owned();
    let words = ByteLevel::default().add_prefix_space(false);
    let pre_tokenizer = match family.as_str() {
        "llama-bpe" | "llama-v3" | "llama3" => {
            let metadata = &mut content.metadata;
            metadata.insert("tokenizer.ggml.pre".into(), Value::String("llama3".into()));
            metadata.insert("tokenizer.ggml.ignore_merges".into(), Value::Bool(true));
            None
        }
        "qwen2" | "smaug-bpe" => None,
        "smollm" | "refact" | "starcoder" => {
            Some(Sequence::new(vec![Digits::new(true).into(), words.into()]))
        }
        "default" | "gpt-2" => Some(Sequence::new(vec![words.into()])),
        _ => return Err(unsupported(&format!("the GGUF tokenizer family {family}"))),
    };
    let user_defined = take_user_defined_tokens(&mut content.metadata)?;
    let mut tokenizer = Tokenizer::from_gguf(content)?;
    tokenizer.add_tokens(user_defined)?;
    if pre_tokenizer.is_some() {
        tokenizer.with_pre_tokenizer(pre_tokenizer);
    }
    Ok(tokenizer)
}

/// Returns tokens such as `<think>` and `<code>`, and marks them as normal in `metadata`. candle
/// would make them special, and they would then be left out of replies.
fn take_user_defined_tokens(metadata: &mut HashMap<String, Value>) -> Fallible<Vec<AddedToken>> {
    let mut kinds = gguf_list(metadata, "token_type").unwrap_or(&[]).to_vec();
    let mut tokens = Vec::new();
    for (kind, token) in kinds.iter_mut().zip(gguf_list(metadata, "tokens")?) {
        if matches!(kind.to_i32(), Ok(USER_DEFINED_TOKEN)) {
            *kind = Value::I32(NORMAL_TOKEN);
            let is_special = false;
            tokens.push(AddedToken::from(token.to_string()?, is_special));
        }
    }
    metadata.insert("tokenizer.ggml.token_type".into(), Value::Array(kinds));
    Ok(tokens)
}

fn sentence_piece_tokenizer(metadata: &HashMap<String, Value>) -> Fallible<Tokenizer> {
    let mut pieces = Vec::new();
    for piece in gguf_list(metadata, "tokens")? {
        pieces.push(piece.to_string()?.as_str());
    }
    let ids: HashMap<&str, usize> = pieces.iter().copied().zip(0..).collect();
    let merges = ranked_merges(&pieces, gguf_list(metadata, "scores")?, &ids)?;
    let adds_space_prefix = !matches!(
        metadata.get("tokenizer.ggml.add_space_prefix"),
        Some(Value::Bool(false))
    );
    let description = json!({
        "model": {"type": "BPE", "vocab": ids, "merges": merges, "byte_fallback": true},
        "pre_tokenizer": {
            "type": "Metaspace", "replacement": "▁", "split": false,
            "prepend_scheme": if adds_space_prefix { "always" } else { "never" },
        },
        "decoder": {"type": "Sequence", "decoders": [
            {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
            {"type": "ByteFallback"},
            {"type": "Fuse"},
            {"type": "Strip", "content": " ", "start": usize::from(adds_space_prefix), "stop": 0},
        ]},
    });
    let mut tokenizer: Tokenizer = description.to_string().parse()?;
    let special_tokens = pieces
        .iter()
        .zip(gguf_list(metadata, "token_type")?)
        .filter(|(_, kind)| matches!(kind.to_i32(), Ok(UNKNOWN_TOKEN | CONTROL_TOKEN)))
        .map(|(piece, _)| AddedToken::from(*piece, true));
    tokenizer.add_special_tokens(special_tokens)?;
    Ok(tokenizer)
}

/// SentencePiece lists no merges, so they are derived. Any two pieces that join to make a third are
/// a merge, and the third's score ranks it. The best come first.
fn ranked_merges<'a>(
    pieces: &[&'a str],
    scores: &[Value],
    ids: &HashMap<&str, usize>,
) -> Fallible<Vec<[&'a str; 2]>> {
    let mut scored = Vec::new();
    for (piece, score) in pieces.iter().zip(scores) {
        let score = score.to_f32()?;
        for (at, _) in piece.char_indices().skip(1) {
            let (left, right) = piece.split_at(at);
            if ids.contains_key(left) && ids.contains_key(right) {
                scored.push((score, [left, right]));
            }
        }
    }
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    Ok(scored.into_iter().map(|(_, merge)| merge).collect())
}
