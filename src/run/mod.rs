//! What one run carries: its budget, its usage, its events and its warnings.
//!
//! A run lives as long as its request, and cancelling it is dropping its future.

mod budget;
mod context;
mod error;
mod ledger;
#[cfg(test)]
mod tests;

pub use budget::{Budget, Price, Usage};
pub use context::{Ctx, Event, Events, Interest, Shortage};
pub use error::{Error, ErrorKind, Result, excerpt};
pub use ledger::{Claim, Spend};
