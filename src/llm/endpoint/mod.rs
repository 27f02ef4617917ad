//! A provider that is reached over HTTP. No error that leaves this module holds the provider's key.

mod body;
mod client;
mod diagnosis;
mod quirks;
#[cfg(test)]
mod tests;
mod transport;

pub use client::{Endpoint, VIA_HEADER};
pub use transport::{read_capped, root_cause};
