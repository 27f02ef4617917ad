//! Functions that pick another function: by a rule in `choose` and `solve`, and by the model in
//! `agent`.

mod agent;
mod choose;
mod plan;
mod plugin;
mod prompted;
mod request;
pub mod rules;
mod solve;
#[cfg(test)]
mod tests;
mod tool_definition;
mod toolbox;

pub use self::agent::Agent;
pub use self::choose::Choose;
pub use self::plan::{Plan, Router};
pub use self::request::{AUTO, Profile};
pub use self::solve::Solve;
