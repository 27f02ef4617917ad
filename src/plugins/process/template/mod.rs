//! The templates in a process: a subset of minijinja, bounded in time and memory because callers
//! are not trusted.

mod engine;
mod json;
mod limits;
mod renderer;
mod rewrite;
mod router_rules;
mod syntax;
#[cfg(test)]
mod tests;

pub use self::json::{Template, is_literal};
pub use self::renderer::Renderer;
pub use self::syntax::{Reference, has_tags};
