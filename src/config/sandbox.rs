//! Reads whether the sandbox is on, and its limits.

use super::error::Result;
use super::file::SettingsFile;
use super::value::{Count, ValueError, parse_choice};
use super::variables::Variables;
use crate::sandbox::SandboxOff;
use crate::{http, sandbox};

const MIB: u64 = 1 << 20;

/// The sandbox's settings, or the reason why it is off.
pub type SandboxChoice = Result<sandbox::Settings, SandboxOff>;

pub fn read(vars: &Variables, file: &SettingsFile, http: &http::Settings) -> Result<SandboxChoice> {
    let switch = vars.parse("THINKTWICE_SANDBOX", None, parse_switch)?;
    Ok(match switch.or(file.sandbox.enabled) {
        Some(false) => Err(SandboxOff::ByOperator),
        None if http.is_open_to_all() => Err(SandboxOff::OpenServer),
        _ => Ok(read_settings(vars, file)),
    })
}

fn read_settings(vars: &Variables, file: &SettingsFile) -> sandbox::Settings {
    let table = &file.sandbox;
    let defaults = sandbox::Settings::default();
    sandbox::Settings {
        python: vars.path("THINKTWICE_PYTHON").or(table.python.clone()),
        search_path: vars.text("PATH").map(Into::into),
        timeout: table
            .timeout_ms
            .map_or(defaults.timeout, Count::as_milliseconds),
        memory_bytes: table
            .memory_mib
            .map_or(defaults.memory_bytes, |mib| mib.as_u64() * MIB),
        concurrency: table
            .concurrency
            .map_or(defaults.concurrency, Count::as_usize),
    }
}

fn parse_switch(text: &str) -> Result<bool, ValueError> {
    let choices = [
        ("on", true),
        ("off", false),
        ("true", true),
        ("false", false),
        ("1", true),
        ("0", false),
    ];
    parse_choice(text, &choices)
}
