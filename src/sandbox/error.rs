//! Why the sandbox could not do its work. Code that fails its tests is a report, never an error.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::task::JoinError;

/// The sandbox itself could not run, which says nothing about the code or the tests.
///
/// It can be cloned because a failure to set the sandbox up is kept, and given to every caller.
#[derive(Clone, Debug, thiserror::Error)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum SandboxError {
    #[cfg(not(target_os = "linux"))]
    #[error(
        "the sandbox needs Linux's Landlock and seccomp, and this is {os}: run thinktwice in a \
         Linux container",
        os = std::env::consts::OS
    )]
    NotLinux,
    #[error(
        "the kernel offers no Landlock ({0}), and code is never run unconfined: use Linux 5.13 or \
         later with landlock in its lsm= list, and in a container allow the landlock system calls"
    )]
    NoLandlock(Arc<io::Error>),
    #[error(
        "no usable Python ({0}): install Python 3.9 or later, or set THINKTWICE_PYTHON to its path"
    )]
    NoPython(Arc<InterpreterError>),
    /// Python was found, but it failed a trivial test when it was confined.
    #[error(
        "Python does not work in the sandbox ({cause}): check that the temporary folder is \
         writable, raise sandbox.memory_mib, or set THINKTWICE_PYTHON to another interpreter"
    )]
    SelfTestFailed { cause: String },
    #[error("the sandbox could not start Python: {0}")]
    CannotStart(Arc<io::Error>),
    #[error("Python stopped before it reached the code: {cause}")]
    StoppedEarly { cause: String },
    /// The thread that watches the child panicked, or the server is shutting down.
    #[error("{0}")]
    WatcherFailed(Arc<JoinError>),
}

/// Why a Python interpreter cannot be used.
#[derive(Debug, thiserror::Error)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum InterpreterError {
    #[error("{0} is not on PATH")]
    NotOnPath(PathBuf),
    #[error("{0}: {1}")]
    CannotStart(PathBuf, io::Error),
    #[error("{0}: it did not answer")]
    TimedOut(PathBuf),
    /// It gave no description of itself. The text is the last line of its standard error.
    #[error("{0}: {1}")]
    Failed(PathBuf, String),
    #[error("{0}: it did not answer as Python does")]
    NotPython(PathBuf),
}

/// Why the tests that a caller sent cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum CheckTestsError {
    /// The tests are too long, or are not valid Python. The text says why.
    #[error("{0}")]
    Invalid(String),
    /// The tests could not be checked.
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
}

/// Why the server will not run code.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum SandboxOff {
    #[error("the operator has turned the sandbox off (THINKTWICE_SANDBOX)")]
    ByOperator,
    #[error(
        "the server listens beyond loopback with no keys: set THINKTWICE_API_KEYS, or \
         THINKTWICE_SANDBOX=on"
    )]
    OpenServer,
}
