//! OpenAI's embeddings format, towards a provider and towards a client.

use base64::Engine;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::fields::with_fields;
use super::provider_error::{ProviderError, is_real_error, unreadable};
use super::request::check_forwardable;
use crate::llm::backend::{EmbeddingCall, EmbeddingInput, Embeddings};
use crate::llm::fault::Fault;
use crate::run::{Error, Result};

/// As many as OpenAI takes.
const MAX_INPUTS: usize = 2048;

pub(in crate::llm) fn encode_request(call: &EmbeddingCall) -> String {
    let input = match call.input.items.as_slice() {
        [only @ Value::String(_)] => only.clone(),
        several => several.into(),
    };
    let request = json!({"model": call.model, "input": input, "encoding_format": "float"});
    with_fields(request, &call.input.fields).to_string()
}

#[derive(Deserialize)]
struct Response {
    data: Option<Vec<Vector>>,
    #[serde(default)]
    usage: Value,
    #[serde(default)]
    error: Value,
}

#[derive(Deserialize)]
struct Vector {
    /// Gemini leaves out a 0.
    index: Option<usize>,
    embedding: Vec<f32>,
}

pub(in crate::llm) fn decode_response(
    body: &[u8],
    call: &EmbeddingCall,
) -> Result<Embeddings, Fault> {
    let no_vector = || {
        let cause = format!("gave no vector: is `{}` an embedding model?", call.model);
        Fault::refused(Error::upstream(cause))
    };
    let response: Response =
        serde_json::from_slice(body).map_err(|error| match error.is_data() {
            true => no_vector(),
            false => unreadable(body),
        })?;
    if is_real_error(&response.error) {
        return Err(ProviderError::inside_success(&response.error).into_fault());
    }
    let mut data = response.data.unwrap_or_default();
    data.sort_by_key(|vector| vector.index.unwrap_or(0));
    let vectors: Vec<Vec<f32>> = data.into_iter().map(|vector| vector.embedding).collect();
    if vectors.is_empty() || vectors.iter().any(Vec::is_empty) {
        return Err(no_vector());
    }
    let (count, asked) = (vectors.len(), call.input.items.len());
    if count != asked {
        let cause = format!("gave {count} vectors for {asked} inputs");
        return Err(Fault::refused(Error::upstream(cause)));
    }
    let tokens = response.usage["prompt_tokens"].as_u64();
    let tokens = tokens.or(response.usage["total_tokens"].as_u64());
    Ok(Embeddings { vectors, tokens })
}

pub struct ClientRequest {
    pub model: String,
    pub input: EmbeddingInput,
    /// OpenAI's SDKs ask for this unless told otherwise.
    pub wants_base64: bool,
}

impl ClientRequest {
    pub fn decode(mut fields: Map<String, Value>) -> Result<Self> {
        fields.retain(|_, value| !value.is_null());
        let Some(Value::String(model)) = fields.shift_remove("model") else {
            return Err(Error::invalid(
                r#"model: must be a string: a provider's embedding model, or "local""#,
            ));
        };
        let wants_base64 = match fields.shift_remove("encoding_format") {
            Some(format) if format == "base64" => true,
            Some(format) if format != "float" => {
                return Err(Error::invalid("encoding_format: must be float or base64"));
            }
            _ => false,
        };
        let items = read_input(fields.shift_remove("input").unwrap_or_default())?;
        check_forwardable(&fields)?;
        Ok(Self {
            model,
            input: EmbeddingInput { items, fields },
            wants_base64,
        })
    }
}

fn read_input(input: Value) -> Result<Vec<Value>> {
    let items = match input {
        Value::Array(items) if !items.first().is_some_and(Value::is_number) => items,
        one => vec![one],
    };
    if items.len() > MAX_INPUTS {
        return Err(Error::invalid(format!(
            "input: {} items are more than the limit of {MAX_INPUTS}",
            items.len()
        )));
    }
    if items.is_empty() || !items.iter().all(is_text_or_tokens) {
        return Err(Error::invalid(
            "input: must be a text, a list of token ids, or a list of either, and none may be empty",
        ));
    }
    Ok(items)
}

fn is_text_or_tokens(item: &Value) -> bool {
    match item {
        Value::String(text) => !text.is_empty(),
        Value::Array(tokens) => !tokens.is_empty() && tokens.iter().all(Value::is_u64),
        _ => false,
    }
}

/// Typed, because a tree of JSON values would take ten times the vectors' memory.
#[derive(Serialize)]
pub struct ClientResponse {
    object: &'static str,
    data: Vec<ClientVector>,
    model: String,
    usage: Value,
}

#[derive(Serialize)]
struct ClientVector {
    object: &'static str,
    index: usize,
    embedding: Numbers,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Numbers {
    Floats(Vec<f32>),
    Base64(String),
}

impl ClientResponse {
    pub fn new(model: String, embeddings: Embeddings, wants_base64: bool) -> Self {
        let mut data = Vec::new();
        for (index, vector) in embeddings.vectors.into_iter().enumerate() {
            data.push(ClientVector {
                object: "embedding",
                index,
                embedding: match wants_base64 {
                    true => Numbers::Base64(in_base64(&vector)),
                    false => Numbers::Floats(vector),
                },
            });
        }
        let tokens = embeddings.tokens.unwrap_or(0);
        Self {
            object: "list",
            data,
            model,
            usage: json!({"prompt_tokens": tokens, "total_tokens": tokens}),
        }
    }
}

fn in_base64(vector: &[f32]) -> String {
    let bytes: Vec<u8> = vector.iter().flat_map(|x| x.to_le_bytes()).collect();
    base64::engine::general_purpose::STANDARD.encode(bytes)
}
