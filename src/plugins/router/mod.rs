//! Functions that pick another function: by a rule in `choose` and `solve`, by the model in `agent`.

mod agent;
mod choose;
mod prompted;
pub mod rules;
mod solve;
#[cfg(test)]
mod tests;
mod toolbox;

pub use self::agent::Agent;
pub use self::choose::{Choose, Profile};
pub use self::solve::{Engines, Solve};
use crate::kernel::Plugin;

const PLUGIN: Plugin = Plugin {
    name: "router",
    description: "Picks a strategy, runs it and says why.",
};
const EXAMPLE: &str =
    r#"{"prompt": "A baker has 12 muffins and bakes 8 more. How many muffins does she have now?"}"#;
const ARGUMENT_ALIASES: &[(&str, &str)] = &[("strategie", "strategy")];
