//! Which models run when the settings name none.

use super::hub::Hub;
use super::loader::Progress;
use super::source::Source;

/// The hub id behind the model name `local`.
pub const DEFAULT_CHAT_MODEL: &str = "ibm-granite/granite-3.3-2b-instruct";
/// The default of earlier releases.
pub const FORMER_CHAT_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
/// The hub id of the embedder, unless the settings give a provider's.
pub const DEFAULT_EMBEDDING_MODEL: &str =
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// A cache that holds only the former default goes on with it, because an upgrade must not start a
/// download.
pub fn default_chat_model(hub: &Hub) -> &'static str {
    if !is_cached(hub, DEFAULT_CHAT_MODEL) && is_cached(hub, FORMER_CHAT_MODEL) {
        return FORMER_CHAT_MODEL;
    }
    DEFAULT_CHAT_MODEL
}

fn is_cached(hub: &Hub, name: &str) -> bool {
    let source = Source::open(hub.clone(), name, Progress::default());
    source.is_ok_and(|source| source.has_cached_weights())
}
