//! What `eval`, `tune` and `batch` show and listen for: the progress bar, Ctrl-C and the results.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::style::TemplateError;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::error::{CommandError, CommandResult};

pub fn progress_bar() -> Result<ProgressBar, TemplateError> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} questions, {eta} left {msg}")?;
    Ok(ProgressBar::no_length()
        .with_style(style)
        .with_finish(ProgressFinish::AndClear))
}

/// Resolves when the user presses Ctrl-C, and never if that cannot be listened for.
pub async fn ctrl_c() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

/// A reader that closes the pipe, such as `head`, has seen all that it wants.
pub fn print(text: &str) -> CommandResult {
    match write!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

#[derive(Args)]
pub struct ReportArguments {
    /// Print the report as JSON in place of the table
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Also write the report as one HTML page
    #[arg(long, help_heading = "Output", value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl ReportArguments {
    /// Checks, before anything is spent, that the page can be written and would replace none of the
    /// `inputs`.
    pub fn check(&self, inputs: &[Option<&Path>]) -> Result<(), CommandError> {
        let Some(path) = &self.report else {
            return Ok(());
        };
        let is_input = inputs.iter().flatten().any(|it| is_same_file(it, path));
        if path.is_dir() || is_input {
            return Err(CommandError::PathTaken("--report", path.clone()));
        }
        if !path.exists() {
            std::fs::File::create_new(path).map_err(|cause| unwritable(path, cause))?;
            std::fs::remove_file(path).map_err(|cause| unwritable(path, cause))?;
        }
        Ok(())
    }

    /// With JSON, the `notes` also go to standard error, where a user who pipes it will see them.
    pub fn print(&self, report: &impl Serialize, table: &str, notes: &[String]) -> CommandResult {
        if !self.json {
            return print(table);
        }
        let printed = print(&(serde_json::to_string_pretty(report)? + "\n"));
        for note in notes {
            eprintln!("note: {note}");
        }
        printed
    }

    pub fn write_page(&self, page: impl FnOnce() -> crate::run::Result<String>) -> CommandResult {
        if let Some(path) = &self.report {
            std::fs::write(path, page()?).map_err(|cause| unwritable(path, cause))?;
        }
        Ok(())
    }
}

pub fn is_same_file(first: &Path, second: &Path) -> bool {
    resolve(first) == resolve(second)
}

/// Follows links if the file exists, and otherwise only makes the path absolute.
fn resolve(path: &Path) -> Option<PathBuf> {
    path.canonicalize()
        .or_else(|_| std::path::absolute(path))
        .ok()
}

fn unwritable(path: &Path, cause: std::io::Error) -> CommandError {
    CommandError::Unwritable {
        path: path.into(),
        cause,
    }
}
