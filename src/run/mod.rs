//! What one run carries: its caller, budget, usage and events, and a scope for each invocation.
//!
//! Cancelling a run is dropping its future.

mod account;
mod budget;
mod buffers;
mod caller;
mod context;
mod error;
pub mod event;
mod keys;
mod ledger;
mod listener;
mod scope;
#[cfg(test)]
mod tests;

pub use account::Spend;
pub use budget::{Budget, Price, Usage};
pub use buffers::{Buffers, Lease};
pub use caller::Caller;
pub use context::Ctx;
pub use error::{Error, ErrorKind, Mendable, Result, Upstream, excerpt};
pub use event::Event;
pub use keys::{Key, Month, Quota, Want, in_dollars};
pub use ledger::{Claim, Reservation};
pub use listener::{Events, Interest, StampedEvent};
pub use scope::Shortage;
