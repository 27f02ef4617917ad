//! Runs a declared graph of functions inside one budget and one event stream.
//!
//! A `definition` is what the caller wrote. `compile` checks it and turns it into a `graph`,
//! `dry_run` looks for the faults that no schema can see, and `execution` runs the steps. So a
//! graph is checked whole before its first step. Its templates never run on an async thread.

mod compile;
mod definition;
mod dry_run;
mod execution;
mod graph;
mod names;
mod run_process;
mod template;
#[cfg(test)]
mod tests;

pub use self::definition::Definition;
pub use self::run_process::RunProcess;
