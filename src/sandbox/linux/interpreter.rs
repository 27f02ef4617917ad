//! Finds the real interpreter behind `python3`, which may be a shim or a virtual environment, and what it must read.
//!
//! This is the only time that Python runs unconfined, and it runs only the fixed script `describe.py`.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;

use super::Settings;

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
    pub async fn find(settings: &Settings) -> Result<Self, String> {
        let search_path = settings
            .search_path
            .as_deref()
            .unwrap_or(DEFAULT_SEARCH_PATH.as_ref());
        let name = settings.python.as_deref().unwrap_or(Path::new("python3"));
        let candidates: Vec<PathBuf> = if name.components().count() > 1 {
            vec![name.into()]
        } else {
            std::env::split_paths(search_path)
                .map(|folder| folder.join(name))
                .filter(|path| path.is_file())
                .collect()
        };
        let mut cause = format!("{} is not on PATH", name.display());
        for candidate in candidates {
            let mut command = tokio::process::Command::new(&candidate);
            command
                .args(["-I", "-c", include_str!("../python/describe.py")])
                .env("PATH", search_path);
            match Self::ask(command).await {
                Ok(interpreter) => return Ok(interpreter),
                Err(error) => cause = format!("{}: {error}", candidate.display()),
            }
        }
        Err(format!(
            "no usable Python ({cause}): install Python 3.9 or later, or set THINKTWICE_PYTHON to its path"
        ))
    }

    async fn ask(mut command: tokio::process::Command) -> Result<Self, String> {
        let output = tokio::time::timeout(
            TIMEOUT,
            command.stdin(Stdio::null()).kill_on_drop(true).output(),
        )
        .await;
        let output = output
            .map_err(|_| "it did not answer")?
            .map_err(|error| error.to_string())?;
        // A shim or a `.pth` file may print something first.
        let answer = String::from_utf8_lossy(&output.stdout);
        serde_json::from_str(answer.lines().last().unwrap_or("")).map_err(|_| {
            let complaint = String::from_utf8_lossy(&output.stderr);
            complaint
                .lines()
                .last()
                .unwrap_or("it did not answer as Python does")
                .into()
        })
    }
}
