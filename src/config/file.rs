//! Reads the TOML file. An unknown key is an error, since it is nearly always a typing mistake.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use secrecy::SecretString;
use serde::Deserialize;

use super::error::{ConfigError, Result};
use super::keys::KeyTable;
use super::text_file::TextFile;
use super::value::{Count, Setting, parse_key};
use super::variables::Variables;
use crate::kernel::Keep;
use crate::llm::{Api, LimitField, ModelSettings};
use crate::plugins::{Process, Profile};
use crate::run::Budget;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SettingsFile {
    #[serde(skip)]
    path: PathBuf,
    pub listen: Option<String>,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub local_model: Option<String>,
    pub prefix_cache_mb: Option<u32>,
    pub embedding_model: Option<String>,
    pub database_url: Option<String>,
    pub api_keys: Option<List>,
    pub allowed_origins: Option<List>,
    pub allowed_hosts: Option<List>,
    pub public_url: Option<String>,
    pub log_format: Option<String>,
    pub providers: BTreeMap<String, Provider>,
    pub models: BTreeMap<String, ModelSettings>,
    pub keys: BTreeMap<String, KeyTable>,
    pub runs: Runs,
    pub webhooks: BTreeMap<String, Hook>,
    pub profiles: BTreeMap<String, Profile>,
    pub processes: BTreeMap<String, Process>,
    pub limits: Limits,
    pub budget: Budget,
    pub sandbox: Sandbox,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    pub base_url: Option<String>,
    pub api: Option<Api>,
    pub api_key: Option<String>,
    pub api_key_env: Option<String>,
    /// Whether to use Azure's URLs and key header. The name `azure` or an `api_version` implies it.
    pub azure: Option<bool>,
    pub api_version: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub token_limit_field: Option<LimitField>,
    pub stream: Option<bool>,
    pub warm_cache: Option<bool>,
    pub concurrency: Option<Count>,
    pub retries: Option<u8>,
    pub silence_ms: Option<Count>,
    pub timeout_ms: Option<Count>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    pub url: String,
    pub api_key: Option<String>,
    pub api_key_env: Option<String>,
    pub timeout_ms: Option<Count>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub max_runs: Option<Count>,
    pub upstream_concurrency: Option<Count>,
    pub body_bytes: Option<Count>,
    pub buffer_bytes: Option<Count>,
    pub n: Option<Count>,
    pub k: Option<Count>,
    pub verifiers: Option<Count>,
    pub client_timeout_ms: Option<Count>,
    pub shutdown_grace_ms: Option<Count>,
    pub straggler_ms: Option<Count>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Runs {
    pub keep: Keep,
    pub retention_hours: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    pub enabled: Option<bool>,
    pub python: Option<PathBuf>,
    pub timeout_ms: Option<Count>,
    pub memory_mib: Option<Count>,
    pub concurrency: Option<Count>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "must be a list of strings, or one string with commas"
)]
pub enum List {
    Joined(String),
    Items(Vec<String>),
}

impl List {
    pub fn joined(&self) -> String {
        match self {
            Self::Joined(text) => text.clone(),
            Self::Items(items) => items.join(","),
        }
    }
}

/// The variable that should hold a key is not set. Each variant ends with the setting that could hold
/// the key itself.
#[derive(Debug, thiserror::Error)]
pub enum MissingKeyVariable {
    #[error("the variable {0} is not set: set it, or give `{1}`")]
    Named(String, &'static str),
    /// People paste the key itself there, so text that is unlike a variable's name is not shown.
    #[error("the variable that it names is not set: set it, or give `{0}`")]
    Redacted(&'static str),
}

impl MissingKeyVariable {
    pub fn new(name: &str, alternative: &'static str) -> Self {
        if name
            .bytes()
            .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
        {
            Self::Named(name.into(), alternative)
        } else {
            Self::Redacted(alternative)
        }
    }
}

impl SettingsFile {
    pub fn read(path: &Path) -> Result<Self> {
        let text = repair_syntax(&TextFile::read(path)?.text);
        // The errors are worded here because the parser's own quote the line, which may hold a key.
        let document =
            toml::Deserializer::parse(&text).map_err(|error| ConfigError::TomlSyntax {
                place: place_of_error(&error, path, &text),
                message: redact_values(error.message()),
            })?;
        let mut file: Self =
            serde_path_to_error::deserialize(document).map_err(|error| ConfigError::TomlShape {
                place: place_of_error(error.inner(), path, &text),
                key: error.path().to_string(),
                message: redact_values(error.inner().message()),
            })?;
        file.path = path.into();
        Ok(file)
    }

    /// Names `key` in this file, for a message.
    pub fn place(&self, key: &str) -> String {
        format!("{}: {key}", self.path.display())
    }

    /// Pairs the value of `key` with its place. A blank value counts as unset.
    pub fn setting<'a>(&self, key: &str, value: &'a Option<String>) -> Option<Setting<'a>> {
        let text = value.as_deref()?.trim();
        if text.is_empty() {
            return None;
        }
        Some(Setting {
            place: self.place(key),
            text,
        })
    }

    /// Returns a table's API key: the variable that `api_key_env` names, or else `api_key`.
    pub fn api_key(
        &self,
        vars: &Variables,
        table: &str,
        api_key: &Option<String>,
        api_key_env: &Option<String>,
    ) -> Result<Option<SecretString>> {
        let written = self.setting(&format!("{table}.api_key"), api_key);
        let variable = self.setting(&format!("{table}.api_key_env"), api_key_env);
        let from_variable = variable.as_ref().and_then(|name| vars.get(name.text));
        if let Some(key) = from_variable.or(written) {
            return Ok(Some(key.parse(parse_key)?.into()));
        }
        match variable {
            Some(name) => Err(ConfigError::invalid(
                name.place,
                MissingKeyVariable::new(name.text, "api_key"),
            )),
            None => Ok(None),
        }
    }
}

/// Undoes the curly quotes and special spaces that word processors and web pages put in a line.
///
/// Text after a plain quote is left alone. So is a file with multi-line strings, where a line by
/// itself does not show what is syntax.
pub fn repair_syntax(text: &str) -> String {
    let has_multiline_strings = text.contains("\"\"\"") || text.contains("'''");
    if has_multiline_strings || toml::Deserializer::parse(text).is_ok() {
        return text.into();
    }
    let lines: Vec<String> = text.lines().map(repair_line).collect();
    lines.join("\n")
}

fn repair_line(line: &str) -> String {
    let first_plain_quote = line.find(['"', '\'']).unwrap_or(line.len());
    let (syntax, rest) = line.split_at(first_plain_quote);
    let syntax = syntax
        .replace(['“', '”'], "\"")
        .replace(['\u{a0}', '\u{202f}', '\u{feff}'], " ");
    syntax + rest.trim_end()
}

fn place_of_error(error: &toml::de::Error, path: &Path, text: &str) -> String {
    let Some(span) = error.span() else {
        return path.display().to_string();
    };
    let line = 1 + text[..span.start].matches('\n').count();
    format!("{}, line {line}", path.display())
}

/// serde quotes a string of the wrong type, and that string may be a key in the wrong place.
fn redact_values(message: &str) -> String {
    match (message.find("string \""), message.rfind('"')) {
        (Some(start), Some(end)) => format!("{}text{}", &message[..start], &message[end + 1..]),
        _ => message.trim().into(),
    }
}
