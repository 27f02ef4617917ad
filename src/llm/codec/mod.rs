//! Wire formats. A codec turns our own types into one format and back, for a provider and for a
//! front alike, and does no I/O.
//!
//! Callers write their settings and messages in the words of the chat format, so those are the words
//! inside too. The other codecs translate them, and warn of a setting that their format lacks.

pub(super) mod anthropic;
mod assembly;
mod body;
mod cache_mark;
pub mod chat;
mod client;
mod decoder;
pub mod embeddings;
mod ending;
mod fields;
pub(super) mod provider_error;
mod reasoning;
mod request;
pub mod responses;
#[cfg(test)]
mod testing;
mod usage;

pub(super) use body::Encodings;
pub use client::{ClientEncoder, ClientEvent, ClientRequest, Finished};
pub(super) use decoder::ResponseDecoder;
pub use request::decode_extra;
pub(super) use request::{Request, Route};
