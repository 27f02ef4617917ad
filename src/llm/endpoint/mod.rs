//! A provider that is reached over HTTP. No error that leaves this module holds the provider's key.

mod body;
mod circumstances;
mod client;
mod complaint;
mod connections;
mod diagnosis;
mod quirks;
mod stream;
#[cfg(test)]
mod tests;
mod transport;

pub use body::body_from_pieces;
pub use client::{Endpoint, VIA_HEADER};
pub use connections::pooled_client;
pub use transport::{read_capped, root_cause};
