//! OpenAI's chat completions format.
//!
//! It is also the format of `messages` and `tool_calls` in this service's own API, which is why the
//! serde and schema implementations of those types are here.

mod client_request;
mod client_response;
mod delta;
mod ending;
mod message;
pub(in crate::llm) mod request;
pub(in crate::llm) mod response;
#[cfg(test)]
mod tests;
mod tool;
mod usage;

pub use client_request::ClientRequest;
pub use client_response::ResponseEncoder;
pub use request::decode_extra;
