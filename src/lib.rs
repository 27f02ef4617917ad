//! thinktwice gets better answers from any LLM by spending more calls on a question, inside a
//! budget that the caller sets, and says what each answer cost.
//!
//! Its interfaces are HTTP, MCP and the command line. The crate's only public item is the program's
//! entry point.

mod answer;
mod app;
mod ballot;
mod cli;
mod config;
mod eval;
mod hashing;
mod http;
mod judge;
mod kernel;
mod llm;
mod markup;
mod mcp;
mod offload;
mod plugins;
mod replacement;
mod run;
mod sandbox;
mod services;
mod store;
mod strategy;
mod sync;
mod telemetry;
#[cfg(test)]
mod testing;
mod text;
mod tuning;
mod turns;
mod verify;

pub use cli::main;
