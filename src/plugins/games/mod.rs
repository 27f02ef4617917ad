//! A guessing game between two models, refereed by the server.

mod game;
mod hints;
mod input;
mod prompts;
mod reply;
mod riddle;
mod secret;
mod spelling;
#[cfg(test)]
mod tests;
mod words;

pub use self::riddle::{RIDDLE, Riddle};
