//! Who started a run.

/// The front that admits a run says who asked for it, and every invocation in the run shares that.
#[derive(Clone, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Caller {
    /// Whoever runs the program: a command, or an MCP client on standard input.
    Operator,
    /// A client of a server that asks for no key.
    Anonymous,
    /// A client that gave one of `THINKTWICE_API_KEYS`. Those keys are not told apart.
    SharedKey,
}
