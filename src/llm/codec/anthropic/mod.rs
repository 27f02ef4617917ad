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
