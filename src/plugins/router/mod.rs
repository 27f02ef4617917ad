//! Functions that route a task: to a strategy by a rule in `choose` and `solve`, to a function by
//! the model in `agent`, and to a dearer model by its doubt in `cascade`.

mod agent;
mod cascade;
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
pub use self::cascade::Cascade;
pub use self::choose::Choose;
pub use self::plan::{Plan, Router};
pub use self::request::{AUTO, Profile};
pub use self::solve::Solve;
