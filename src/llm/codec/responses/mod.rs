//! OpenAI's Responses format, without its stored state: every request holds its whole conversation.

mod client;
mod client_input;
mod client_items;
mod client_request;
mod envelope;
mod input;
pub(super) mod request;
pub(super) mod response;
mod shapes;
#[cfg(test)]
mod tests;

pub use client::ResponsesEncoder;
