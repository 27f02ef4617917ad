//! The embedded models: a chat model and an embedding model on candle, with their download.
//!
//! Nothing here knows the rest of the crate. Nothing is fetched or loaded before it is asked for, and no model
//! computes on an async thread.

mod batch;
mod chat;
mod download;
mod embedding;
mod hub;
mod loader;
mod projection;
mod prompt;
mod quantise;
mod reply;
mod source;
#[cfg(test)]
mod tests;
mod transformer;
mod vocabulary;
mod weights;

pub use chat::{ChatModel, Generated, Generation};
pub use embedding::EmbeddingModel;
pub use hub::Hub;
pub use loader::State;

/// The hub id behind the model name `local`, unless the settings give another.
pub const DEFAULT_CHAT_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
/// The hub id of the embedder, unless the settings give a provider's.
pub const DEFAULT_EMBEDDING_MODEL: &str =
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// Why an embedded model gave no result.
#[derive(Debug, Clone, thiserror::Error)]
pub enum LocalError {
    /// The request's fault, such as a prompt longer than the context.
    #[error("{0}")]
    Invalid(String),
    /// The queue is full.
    #[error(
        "the embedded model's queue is full: try again later, or use a provider for this much work"
    )]
    Busy,
    /// The model could not be fetched, loaded or run.
    #[error("{0}")]
    Unavailable(String),
}

/// Inside this module an error is only ever read by a person, so its type does not matter.
type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// An error's own words, without the backtrace that candle appends when `RUST_BACKTRACE` is set.
fn brief(error: impl std::fmt::Display) -> String {
    error
        .to_string()
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned()
}
