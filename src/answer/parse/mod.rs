//! Parses a phrase that is an answer into a value. Nothing here looks at the reply around it.
//!
//! `phrase` is the way in. It tries an option letter, then `math`, then a date or JSON.

pub mod choice;
mod clock;
pub mod compound;
pub mod date;
pub mod direction;
pub mod expression;
pub mod function;
pub mod json;
pub mod literal;
pub mod math;
pub mod notation;
pub mod options;
pub mod phrase;
pub mod short_text;
pub mod spelt;
mod statement;
mod structure;
pub mod unit;
