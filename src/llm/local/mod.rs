//! The embedded models: a chat model and an embedding model on candle, with their download.
//!
//! Nothing here knows the rest of the crate. Nothing is fetched or loaded before it is asked for,
//! and no model computes on an async thread.
//!
//! Start at `chat` or `embedding`. Both find their files through `source` and load them once
//! through `loader`. A chat request then passes through `engine`, `batch`, `sequence` and
//! `transformer`.

mod batch;
mod call_syntax;
mod chat;
mod constraint;
mod defaults;
mod download;
mod embedding;
mod engine;
mod error;
mod generation;
mod grammar;
mod hub;
mod kv_cache;
mod loader;
mod model_config;
mod prefix_cache;
mod projection;
mod prompt;
mod quantise;
mod quantised_cache;
mod repository;
mod sampler;
mod sequence;
mod source;
mod streamed_text;
mod template;
#[cfg(test)]
mod tests;
mod token_table;
mod transformer;
mod vocabulary;
mod weights;

pub use chat::ChatModel;
pub use defaults::{
    DEFAULT_CHAT_MODEL, DEFAULT_EMBEDDING_MODEL, FORMER_CHAT_MODEL, default_chat_model,
};
pub use embedding::EmbeddingModel;
pub use error::LocalError;
pub use generation::{
    Function, FunctionCall, Generated, Generation, OnDelta, TextMessage, TokenChoice, TokenLogprob,
};
pub use hub::Hub;
pub use loader::State;
