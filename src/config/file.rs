//! The TOML file's shape. An unknown key is an error, since it is nearly always a typing mistake.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use secrecy::SecretString;
use serde::Deserialize;

use super::variables::Setting;
use super::{Variables, providers, read_text};
use crate::llm::{LimitField, ModelSettings};
use crate::plugins::{Process, Profile};
use crate::run::Budget;
use crate::verify::Webhook;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    #[serde(skip)]
    path: PathBuf,
    pub listen: Option<String>,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub local_model: Option<String>,
    pub embedding_model: Option<String>,
    pub database_url: Option<String>,
    pub api_keys: Option<List>,
    pub allowed_origins: Option<List>,
    pub allowed_hosts: Option<List>,
    pub public_url: Option<String>,
    pub log_format: Option<String>,
    pub providers: BTreeMap<String, Provider>,
    pub models: BTreeMap<String, ModelSettings>,
    webhooks: BTreeMap<String, Hook>,
    pub profiles: BTreeMap<String, Profile>,
    pub processes: BTreeMap<String, Process>,
    pub limits: Limits,
    budget: Budget,
    pub sandbox: Sandbox,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    pub base_url: Option<String>,
    pub api_key: Option<String>,
    pub api_key_env: Option<String>,
    /// Azure's addresses and key header. Implied by the name `azure` and by an `api_version`.
    pub azure: Option<bool>,
    pub api_version: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub token_limit_field: Option<LimitField>,
    pub stream: Option<bool>,
    pub concurrency: Option<Count>,
    pub retries: Option<u8>,
    pub timeout_ms: Option<Count>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Hook {
    url: String,
    api_key: Option<String>,
    api_key_env: Option<String>,
    timeout_ms: Option<Count>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub max_runs: Option<Count>,
    pub upstream_concurrency: Option<Count>,
    pub body_bytes: Option<Count>,
    pub n: Option<Count>,
    pub k: Option<Count>,
    pub verifiers: Option<Count>,
    pub client_timeout_ms: Option<Count>,
    pub shutdown_grace_ms: Option<Count>,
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

/// At least 1: a limit of 0 would refuse or block everything.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "i64")]
pub struct Count(pub usize);

impl TryFrom<i64> for Count {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        match number {
            1..=2_000_000_000 => Ok(Self(number as usize)),
            _ => Err(format!("must be from 1 to 2000000000, not {number}")),
        }
    }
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

impl File {
    pub fn read(path: &Path) -> Result<Self, String> {
        let text = straightened(&read_text(path)?);
        // The parser's own rendering quotes the line, which may hold a key.
        let explain = |error: &toml::de::Error, key: String| {
            let line = error
                .span()
                .map(|span| format!(", line {}", 1 + text[..span.start].matches('\n').count()));
            format!(
                "{}{}: {key}{}",
                path.display(),
                line.unwrap_or_default(),
                without_values(error.message())
            )
        };
        let document = toml::Deserializer::parse(&text).map_err(|error| {
            explain(&error, String::new())
                + " (text goes in straight quotes, and a path with backslashes in 'single' ones)"
        })?;
        let file: Self = serde_path_to_error::deserialize(document)
            .map_err(|error| explain(error.inner(), format!("{}: ", error.path())))?;
        Ok(Self {
            path: path.into(),
            ..file
        })
    }

    pub fn place(&self, key: &str) -> String {
        format!("{}: {key}", self.path.display())
    }

    pub fn setting<'a>(&self, key: &str, value: &'a Option<String>) -> Option<Setting<'a>> {
        let text = value
            .as_deref()
            .map(str::trim)
            .filter(|text| !text.is_empty())?;
        Some(Setting {
            place: self.place(key),
            text,
        })
    }

    /// The key of the table `table`, written there or in the variable that it names.
    pub fn key(
        &self,
        vars: &Variables,
        table: &str,
        api_key: &Option<String>,
        api_key_env: &Option<String>,
    ) -> Result<Option<SecretString>, String> {
        let written = self.setting(&format!("{table}.api_key"), api_key);
        let setting = match self.setting(&format!("{table}.api_key_env"), api_key_env) {
            None => written,
            Some(variable) => Some(vars.first(&[variable.text]).or(written).ok_or_else(|| {
                // People paste the key itself here.
                let is_name = variable
                    .text
                    .bytes()
                    .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
                let name = if is_name {
                    variable.text
                } else {
                    "that it names"
                };
                format!(
                    "{}: the variable {name} is not set: set it, or give `api_key`",
                    variable.place
                )
            })?),
        };
        setting
            .map(|setting| setting.parse(providers::key).map(Into::into))
            .transpose()
    }

    pub fn webhooks(&self, vars: &Variables) -> Result<BTreeMap<String, Webhook>, String> {
        let read = |(name, hook): (&String, &Hook)| {
            let table = format!("webhooks.{name}");
            let webhook = Webhook {
                url: Setting {
                    place: self.place(&format!("{table}.url")),
                    text: hook.url.trim(),
                }
                .parse(providers::url)?,
                key: self.key(vars, &table, &hook.api_key, &hook.api_key_env)?,
                timeout: Duration::from_millis(
                    hook.timeout_ms.map_or(10_000, |count| count.0 as u64),
                ),
            };
            Ok((name.clone(), webhook))
        };
        self.webhooks.iter().map(read).collect()
    }

    /// The most that any run may spend.
    pub fn budget(&self) -> Result<Budget, String> {
        let Budget {
            max_calls,
            max_cost_usd,
            timeout_ms,
            ..
        } = self.budget;
        if timeout_ms == Some(0)
            || max_cost_usd.is_some_and(|usd| !(0.0..f64::INFINITY).contains(&usd))
        {
            return Err(
                self.place("budget") + ": timeout_ms must be above 0, and max_cost_usd at least 0"
            );
        }
        Ok(Budget {
            max_calls: max_calls.or(Some(1000)),
            timeout_ms: timeout_ms.or(Some(300_000)),
            ..self.budget
        })
    }
}

/// Mends what word processors and web pages do to a line's syntax, and leaves the text between plain quotes alone.
fn straightened(text: &str) -> String {
    if text.contains("\"\"\"") || text.contains("'''") || toml::Deserializer::parse(text).is_ok() {
        return text.into();
    }
    let mend = |line: &str| {
        let (syntax, rest) = line.split_at(line.find(['"', '\'']).unwrap_or(line.len()));
        syntax
            .replace(['“', '”'], "\"")
            .replace(['\u{a0}', '\u{202f}', '\u{feff}'], " ")
            + rest.trim_end()
    };
    text.lines().map(mend).collect::<Vec<_>>().join("\n")
}

/// serde quotes a string of the wrong type, and it may be a key in the wrong place.
fn without_values(message: &str) -> String {
    match (message.find("string \""), message.rfind('"')) {
        (Some(start), Some(end)) => format!("{}text{}", &message[..start], &message[end + 1..]),
        _ => message.trim().into(),
    }
}
