//! The embedded models: a chat model and an embedding model on candle, with their download.
//!
//! Nothing here knows the rest of the crate. Nothing is fetched or loaded before it is asked for,
//! and no model computes on an async thread.
//!
//! Start at `chat` or `embedding`. Both find their files through `source` and load them once
//! through `loader`. A chat request then passes through `prompt`, `batch` and `transformer`.

mod batch;
mod chat;
mod download;
mod embedding;
mod error;
mod generation;
mod hub;
mod loader;
mod model_config;
mod projection;
mod prompt;
mod quantise;
mod quantised_cache;
mod repository;
mod sampler;
mod source;
mod streamed_text;
#[cfg(test)]
mod tests;
mod transformer;
mod vocabulary;
mod weights;

pub use chat::ChatModel;
pub use embedding::EmbeddingModel;
pub use error::LocalError;
pub use generation::{Generation, TextMessage};
pub use hub::Hub;
pub use loader::State;

/// The hub id behind the model name `local`, unless the settings give another.
pub const DEFAULT_CHAT_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
/// The hub id of the embedder, unless the settings give a provider's.
pub const DEFAULT_EMBEDDING_MODEL: &str =
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
