//! OpenAI's chat completions format.
//!
//! It is also the format of `messages` and `tool_calls` in this service's own API, which is why the
//! serde and schema implementations of those types are here.

mod client;
mod delta;
mod message;
pub(super) mod request;
pub(super) mod response;
#[cfg(test)]
mod tests;
pub(super) mod tool;

pub use client::ChatEncoder;

/// The data of the last event of a stream that succeeded.
pub const DONE: &str = "[DONE]";
