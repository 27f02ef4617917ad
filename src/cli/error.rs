//! Why a command failed, for its user to read.

use std::path::PathBuf;

/// A command only prints its error, so it may pass on an error of any part of the program.
pub type CommandResult = Result<(), Box<dyn std::error::Error>>;

/// The failures that arise in the commands themselves.
#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error("{0} of the checks failed")]
    ChecksFailed(usize),
    /// Holds the flag and its value.
    #[error("{0} {1} is a folder or an input: name a new file")]
    PathTaken(&'static str, PathBuf),
    #[error("cannot write {path}: {cause}")]
    Unwritable {
        path: PathBuf,
        cause: std::io::Error,
    },
}
