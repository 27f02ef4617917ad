//! Compares values. Nothing here knows how an answer was written, or where it stood in a reply.

mod answer;
pub mod complex;
mod kind;
mod rounding;
pub mod scalar;
pub mod unit;
pub mod value;

pub use answer::Answer;
pub use kind::Kind;
