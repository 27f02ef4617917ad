//! Finds the final answer in a reply and compares answers by value.
//!
//! The module is pure, and its work is linear in the length of the reply, or capped. Calling two
//! different answers equal is worse than missing that two are equal. So what cannot be evaluated
//! safely is compared as written, and what is ambiguous is not read at all.
//!
//! Imports run one way: `find` locates the answer in a reply, `parse` turns it into a value, and
//! `compare` says whether two values are the same. Under them, `text` cuts sentences and `language`
//! holds the words of each language. [`Reader`], [`Expected`] and [`Arithmetic`] stand on top.

mod arithmetic;
mod compare;
mod expected;
mod find;
mod language;
mod parse;
mod reader;
mod text;

#[cfg(test)]
mod tests;

pub use arithmetic::Arithmetic;
pub use compare::{Answer, Kind};
pub use expected::Expected;
pub use find::document::json_in;
pub use find::reasoning::{reasoning, visible};
pub use find::{negation::is_negated, refusal::declines};
pub use language::is_unspaced;
pub use reader::Reader;
pub use text::sentence::starts_with_ignoring_case;
