//! The MCP front: every function as a tool, over stdio and HTTP. Only this module names rmcp.

mod calls;
mod endpoint;
mod progress;
mod report;
mod stdio;
#[cfg(test)]
mod tests;
mod tools;

pub use self::calls::SESSION_ID;
pub use self::endpoint::Endpoint;
pub use self::stdio::serve_stdio;
pub use self::tools::Tools;
