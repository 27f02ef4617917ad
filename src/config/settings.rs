//! Gathers the settings of every part of the program.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::error::{ConfigError, Result};
use super::file::{Limits, SettingsFile};
use super::sandbox::SandboxChoice;
use super::value::{Count, ValueError, is_valid_amount, parse_choice};
use super::variables::Variables;
use super::{collector, keys, models, sandbox, server, webhooks};
use crate::kernel::{Ceilings, RunStorage};
use crate::run::Budget;
use crate::store::{Location, Store};
use crate::telemetry::Collector;
use crate::verify::Webhook;
use crate::{http, llm, plugins};

pub const DEFAULT_FILE: &str = "thinktwice.toml";
const DEFAULT_MAX_RUNS: usize = 4096;
const DEFAULT_MAX_CALLS: u64 = 1000;
const DEFAULT_TIMEOUT_MS: u64 = 300_000;
const DEFAULT_BUFFER_BYTES: usize = 256 << 20;
const DEFAULT_RETENTION_HOURS: f64 = 72.0;
const MAX_RETENTION_HOURS: f64 = 1e6;
const DEFAULT_STRAGGLER_WAIT: Duration = Duration::from_secs(10);

/// The settings that the command line can give.
#[derive(Default)]
pub struct Flags {
    pub listen: Option<String>,
    pub config: Option<PathBuf>,
}

pub struct Settings {
    pub http: http::Settings,
    pub llm: llm::Settings,
    pub plugins: plugins::Settings,
    pub webhooks: BTreeMap<String, Webhook>,
    pub store: Arc<Store>,
    pub stored_runs: RunStorage,
    pub sandbox: SandboxChoice,
    pub ceilings: Ceilings,
    /// The most that any one run may spend.
    pub budget: Budget,
    pub max_runs: usize,
    /// The most bytes of requests, replies and responses to hold at once.
    pub buffer_bytes: usize,
    pub straggler_wait: Option<Duration>,
    pub logs: Logs,
    pub collector: Option<Collector>,
    /// The TOML file that was read.
    pub file: Option<PathBuf>,
    /// Likely mistakes that do not stop start-up.
    pub warnings: Vec<String>,
}

pub struct Logs {
    pub filter: Option<String>,
    pub format: LogFormat,
}

#[derive(Clone, Copy)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Debug, thiserror::Error)]
#[error("timeout_ms must be above 0, and max_cost_usd at least 0")]
struct InvalidBudget;

#[derive(Debug, thiserror::Error)]
#[error("must be at least {0}, twice limits.body_bytes, or the largest request would never fit")]
struct BuffersTooSmall(usize);

#[derive(Debug, thiserror::Error)]
#[error("must be above 0, and at most {MAX_RETENTION_HOURS}")]
struct InvalidRetention;

impl Settings {
    /// Reads the settings from this process's environment and working folder.
    pub fn load(flags: &Flags) -> Result<Self> {
        Self::read(flags, &Variables::of_process()?)
    }

    pub fn read(flags: &Flags, vars: &Variables) -> Result<Self> {
        let path = find_file(flags, vars);
        let file = match &path {
            Some(path) => SettingsFile::read(path)?,
            None => SettingsFile::default(),
        };
        let store = Arc::new(Store::new(read_store(vars, &file)?));
        let mut http = server::read(flags.listen.as_deref(), vars, &file)?;
        keys::add_named(&mut http.api_keys, vars, &file, &store)?;
        let straggler_ms = file.limits.straggler_ms;
        let mut warnings = vars.warnings();
        Ok(Self {
            logs: read_logs(vars, &file)?,
            llm: models::read(vars, &file, &mut warnings)?,
            webhooks: webhooks::read(vars, &file)?,
            store,
            stored_runs: read_run_storage(&file)?,
            collector: collector::read(vars, &mut warnings),
            sandbox: sandbox::read(vars, &file, &http)?,
            ceilings: read_ceilings(&file.limits),
            budget: read_budget(&file)?,
            max_runs: read_max_runs(vars, &file.limits)?,
            buffer_bytes: read_buffer_bytes(&file, http.max_body_bytes)?,
            straggler_wait: Some(
                straggler_ms.map_or(DEFAULT_STRAGGLER_WAIT, Count::as_milliseconds),
            ),
            plugins: plugins::Settings::new(file.profiles, file.processes),
            http,
            file: path,
            warnings,
        })
    }
}

/// A file that the operator names must exist, but the default one need not.
fn find_file(flags: &Flags, vars: &Variables) -> Option<PathBuf> {
    if let Some(named) = flags.config.clone().or(vars.path("THINKTWICE_CONFIG")) {
        return Some(named);
    }
    let default = vars.folder().join(DEFAULT_FILE);
    default.is_file().then_some(default)
}

fn read_logs(vars: &Variables, file: &SettingsFile) -> Result<Logs> {
    let from_file = file.setting("log_format", &file.log_format);
    let format = vars.parse("THINKTWICE_LOG_FORMAT", from_file, parse_log_format)?;
    Ok(Logs {
        filter: vars.text("RUST_LOG").map(String::from),
        format: format.unwrap_or(LogFormat::Text),
    })
}

fn parse_log_format(text: &str) -> Result<LogFormat, ValueError> {
    parse_choice(
        text,
        &[("text", LogFormat::Text), ("json", LogFormat::Json)],
    )
}

fn read_store(vars: &Variables, file: &SettingsFile) -> Result<Location> {
    let from_file = file.setting("database_url", &file.database_url);
    if let Some(location) = vars.parse("THINKTWICE_DATABASE_URL", from_file, Location::parse)? {
        return Ok(location);
    }
    let path = vars.data_folder().join("thinktwice").join("lessons.db");
    Ok(Location::sqlite(path))
}

fn read_run_storage(file: &SettingsFile) -> Result<RunStorage> {
    let hours = file.runs.retention_hours.unwrap_or(DEFAULT_RETENTION_HOURS);
    if !(hours > 0.0 && hours <= MAX_RETENTION_HOURS) {
        let place = file.place("runs.retention_hours");
        return Err(ConfigError::invalid(place, InvalidRetention));
    }
    Ok(RunStorage {
        keep: file.runs.keep,
        retention: Duration::from_secs_f64(hours * 3600.0),
    })
}

fn read_ceilings(limits: &Limits) -> Ceilings {
    let defaults = Ceilings::default();
    Ceilings {
        n: limits.n.map_or(defaults.n, Count::as_u64),
        k: limits.k.map_or(defaults.k, Count::as_u64),
        verifiers: limits.verifiers.map_or(defaults.verifiers, Count::as_u64),
    }
}

fn read_budget(file: &SettingsFile) -> Result<Budget> {
    let mut budget = file.budget;
    if budget.timeout_ms == Some(0) || !budget.max_cost_usd.is_none_or(is_valid_amount) {
        return Err(ConfigError::invalid(file.place("budget"), InvalidBudget));
    }
    budget.max_calls = budget.max_calls.or(Some(DEFAULT_MAX_CALLS));
    budget.timeout_ms = budget.timeout_ms.or(Some(DEFAULT_TIMEOUT_MS));
    Ok(budget)
}

fn read_max_runs(vars: &Variables, limits: &Limits) -> Result<usize> {
    let max_runs = vars.count("THINKTWICE_MAX_RUNS", limits.max_runs)?;
    Ok(max_runs.map_or(DEFAULT_MAX_RUNS, Count::as_usize))
}

fn read_buffer_bytes(file: &SettingsFile, max_body_bytes: usize) -> Result<usize> {
    let least = max_body_bytes.saturating_mul(2);
    match file.limits.buffer_bytes.map(Count::as_usize) {
        None => Ok(DEFAULT_BUFFER_BYTES.max(least.saturating_mul(2))),
        Some(bytes) if bytes >= least => Ok(bytes),
        Some(_) => Err(ConfigError::invalid(
            file.place("limits.buffer_bytes"),
            BuffersTooSmall(least),
        )),
    }
}
