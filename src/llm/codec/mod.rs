//! Wire formats. A codec turns our own types into one format and back, for a provider and for a
//! front alike, and does no I/O.

pub mod chat;
pub(super) mod embeddings;
pub(super) mod provider_error;
