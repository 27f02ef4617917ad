//! Finds the real interpreter behind `python3`, which may be a shim or a virtual environment, and
//! the files that it must be able to read.
//!
//! This is the only time that Python runs unconfined. It runs only the fixed script `describe.py`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;

use crate::sandbox::error::{InterpreterError, SandboxError};
use crate::sandbox::settings::Settings;

const DEFAULT_SEARCH_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
pub struct Interpreter {
    pub version: String,
    pub executable: PathBuf,
    /// The folders of installed packages.
    pub packages: Vec<String>,
    /// The rest of the installation: its standard library and shared libraries.
    pub installation: Vec<PathBuf>,
}

impl Interpreter {
    /// The first interpreter that works. If none does, the error is that of the last one tried.
    pub async fn find(settings: &Settings) -> Result<Self, SandboxError> {
        let search_path = settings
            .search_path
            .as_deref()
            .unwrap_or(DEFAULT_SEARCH_PATH.as_ref());
        let name = settings.python.as_deref().unwrap_or(Path::new("python3"));
        let mut cause = InterpreterError::NotOnPath(name.into());
        for program in programs_named(name, search_path) {
            match Self::describe(program, search_path).await {
                Ok(interpreter) => return Ok(interpreter),
                Err(error) => cause = error,
            }
        }
        Err(SandboxError::NoPython(cause.into()))
    }

    /// Has `program` describe itself.
    async fn describe(program: PathBuf, search_path: &OsStr) -> Result<Self, InterpreterError> {
        let mut command = tokio::process::Command::new(&program);
        command
            .args(["-I", "-c", include_str!("../python/describe.py")])
            .env("PATH", search_path)
            .stdin(Stdio::null())
            .kill_on_drop(true);
        let output = match tokio::time::timeout(TIMEOUT, command.output()).await {
            Ok(Ok(output)) => output,
            Ok(Err(error)) => return Err(InterpreterError::CannotStart(program, error)),
            Err(_) => return Err(InterpreterError::TimedOut(program)),
        };
        // A shim or a `.pth` file may print something before the description.
        let description = last_line(&output.stdout).unwrap_or_default();
        serde_json::from_str(&description).map_err(|_| match last_line(&output.stderr) {
            Some(complaint) => InterpreterError::Failed(program, complaint),
            None => InterpreterError::NotPython(program),
        })
    }
}

/// `name` itself if it is a path, or else every file of that name on the search path.
fn programs_named(name: &Path, search_path: &OsStr) -> Vec<PathBuf> {
    if name.components().count() > 1 {
        return vec![name.into()];
    }
    std::env::split_paths(search_path)
        .map(|folder| folder.join(name))
        .filter(|path| path.is_file())
        .collect()
}

fn last_line(output: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(output);
    text.lines().last().map(String::from)
}
