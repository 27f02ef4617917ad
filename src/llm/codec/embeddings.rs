//! OpenAI's embeddings format.

use serde_json::{Value, json};

use crate::llm::backend::{Embedding, EmbeddingCall};

pub fn encode_request(call: &EmbeddingCall) -> String {
    json!({"model": call.model, "input": call.text, "encoding_format": "float"}).to_string()
}

/// None when the response holds no vector.
pub fn decode_response(response: &Value) -> Option<Embedding> {
    let numbers = response["data"][0]["embedding"].as_array()?;
    let vector = numbers.iter().map(|number| Some(number.as_f64()? as f32));
    let vector: Vec<f32> = vector.collect::<Option<_>>()?;
    let tokens = response["usage"]["prompt_tokens"].as_u64();
    (!vector.is_empty()).then_some(Embedding { vector, tokens })
}
