//! A provider that is reached over HTTP. No error that leaves this module holds the provider's key.

mod body;
mod circumstances;
mod client;
mod complaint;
mod diagnosis;
mod quirks;
#[cfg(test)]
mod tests;
mod transport;

pub use client::{Endpoint, VIA_HEADER};
pub use transport::{read_capped, root_cause};
