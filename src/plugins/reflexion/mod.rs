//! Strategies that try again after feedback: from verifiers in `reflexion`, from a critic in `refine`.

mod attempts;
mod refine;
#[cfg(test)]
mod tests;

pub use self::attempts::Reflexion;
pub use self::refine::Refine;
use crate::kernel::Plugin;

const PLUGIN: Plugin = Plugin {
    name: "reflexion",
    description: "Tries again, and better, after feedback.",
};

pub fn default_k() -> usize {
    3
}
