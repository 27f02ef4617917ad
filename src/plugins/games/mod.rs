//! A guessing game between two agents, refereed by the server.

mod hints;
mod riddle;
mod script;
mod secret;
mod speech;
#[cfg(test)]
mod tests;
mod words;

pub use self::riddle::Riddle;
use crate::kernel::Plugin;

const PLUGIN: Plugin = Plugin {
    name: "games",
    description: "Agents in conversation.",
};
/// The game's name in the registry.
pub const RIDDLE: &str = "games/riddle";
