//! Finds the answer in a reply.
//!
//! `reasoning` is dropped first. `locate` then takes the last `mark`, such as a box or "the answer
//! is", and leaves a reply that has none to `unmarked`. `prose` picks the number out of a sentence.

mod announcement;
pub mod aside;
mod conclusion;
mod control;
pub mod document;
mod doubt;
pub mod known;
pub mod locate;
pub mod mark;
mod mention;
pub mod negation;
mod prose;
mod qualifier;
pub mod reasoning;
pub mod refusal;
mod role;
mod supposition;
mod tag;
mod unmarked;
mod working;
pub mod yes_no;
