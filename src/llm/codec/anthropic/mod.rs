//! Anthropic's Messages format, towards a provider.

mod messages;
pub(super) mod request;
pub(super) mod response;
mod schema;
#[cfg(test)]
mod tests;
mod tools;

/// The version that Anthropic keeps stable, and that compatible servers know.
pub const VERSION: &str = "2023-06-01";
/// The format requires a limit. Every current Claude can write this much, and does so well within
/// the ten minutes after which a reply that is not streamed may be dropped.
pub const DEFAULT_MAX_TOKENS: u64 = 16_384;
