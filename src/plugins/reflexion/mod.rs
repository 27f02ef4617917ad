//! Strategies that try again after feedback: from verifiers in `reflexion`, and from a critic in
//! `refine`.

mod attempts;
mod plugin;
mod refine;
#[cfg(test)]
mod tests;

pub use self::attempts::Reflexion;
pub use self::refine::Refine;
