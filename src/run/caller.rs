//! Who started a run.

use std::fmt;
use std::sync::Arc;

use super::keys::Key;

/// The front that admits a run says who asked for it, and every invocation in the run shares that.
#[derive(Clone)]
pub enum Caller {
    /// Whoever runs the program: a command, or an MCP client on standard input.
    Operator,
    /// A client of a server that asks for no key.
    Anonymous,
    /// A client that gave one of `THINKTWICE_API_KEYS`. Those keys are not told apart.
    SharedKey,
    Named(Arc<Key>),
}

impl Caller {
    pub fn key(&self) -> Option<&Arc<Key>> {
        match self {
            Self::Named(key) => Some(key),
            _ => None,
        }
    }

    /// Whose lessons and stored runs it reaches: its key's, or with an empty name the shared ones.
    pub fn owner(&self) -> &str {
        self.key().map_or("", |key| &key.name)
    }
}

impl fmt::Display for Caller {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operator => formatter.write_str("operator"),
            Self::Anonymous => formatter.write_str("anonymous"),
            Self::SharedKey => formatter.write_str("shared_key"),
            Self::Named(key) => write!(formatter, "key:{}", key.name),
        }
    }
}
