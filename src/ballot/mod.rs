//! Turns a reply into what it stands for in a vote: a value, a label, an object, a tool call, a
//! program, a short text, a refusal, or nothing. It also grades a reply against a known answer.
//!
//! The module is pure. It says what each reply is, and leaves the counting to a tally.

mod calls;
mod code;
mod content;
mod document;
mod grade;
mod labels;
mod merge;
mod object;
mod pointer;
mod reader;
mod reading;
#[cfg(test)]
mod tests;
mod text;

pub use code::is_bare_code;
pub use content::{Ballot, Content};
pub use grade::{Gold, Grade};
pub use merge::merge;
pub use object::{Leaf, Object};
pub use reader::BallotReader;
pub use reading::Reading;
pub use text::collapse_spacing;
