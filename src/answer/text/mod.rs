//! Sentences, words and the markup around them. Nothing here knows what an answer is.

pub mod markup;
pub mod sentence;
pub mod spacing;
pub mod words;
