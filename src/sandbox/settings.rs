//! What the operator can choose about the sandbox.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Settings {
    /// The interpreter. `None` takes the first `python3` on `search_path` that works.
    pub python: Option<PathBuf>,
    /// The server's `PATH`.
    pub search_path: Option<OsString>,
    /// The wall-clock time that one child may take, not counting its wait for a slot.
    pub timeout: Duration,
    /// The address space of one child.
    pub memory_bytes: u64,
    /// How many children may run at once. The others wait.
    pub concurrency: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            python: None,
            search_path: None,
            timeout: Duration::from_secs(5),
            memory_bytes: 1 << 30,
            concurrency: std::thread::available_parallelism().map_or(1, usize::from),
        }
    }
}
