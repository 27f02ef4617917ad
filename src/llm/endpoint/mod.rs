//! A provider that is reached over HTTP. No error that leaves this module holds the provider's key.

mod address;
mod body;
mod circumstances;
mod client;
mod complaint;
mod connections;
mod diagnosis;
mod moves;
mod quirks;
mod stream;
#[cfg(test)]
mod tests;
mod transport;

pub use address::VIA_HEADER;
pub use body::body_from_pieces;
pub use client::Endpoint;
pub use connections::pooled_client;
pub use transport::{read_capped, root_cause};
