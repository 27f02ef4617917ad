//! Reads the settings: flags, then the environment, then `.env`, then the TOML file.
//!
//! Nothing else reads the environment. A mistake is reported with its file, its key and its cure, and never with a
//! value that could be a secret.

mod dotenv;
mod file;
mod providers;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

use self::file::File;
pub use self::variables::Variables;
use crate::kernel::Ceilings;
use crate::memory::Location;
use crate::run::Budget;
use crate::verify::Webhook;
use crate::{http, llm, plugins, sandbox};

const DEFAULT_FILE: &str = "thinktwice.toml";
const DEFAULT_LISTEN: &str = "127.0.0.1:8080";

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
    pub store: Location,
    /// Or why it is off.
    pub sandbox: Result<sandbox::Settings, String>,
    pub ceilings: Ceilings,
    pub budget: Budget,
    pub max_runs: usize,
    pub logs: Logs,
    /// The TOML file that was read.
    pub file: Option<PathBuf>,
    /// Doubts that do not stop start-up.
    pub warnings: Vec<String>,
}

pub struct Logs {
    pub filter: Option<String>,
    pub as_json: bool,
}

impl Settings {
    /// From this process's environment and working folder.
    pub fn load(flags: &Flags) -> Result<Self, String> {
        Self::read(flags, &Variables::of_process()?)
    }

    pub fn read(flags: &Flags, vars: &Variables) -> Result<Self, String> {
        let path = (flags.config.clone())
            .or_else(|| vars.text("THINKTWICE_CONFIG").map(PathBuf::from))
            .or_else(|| Some(vars.folder().join(DEFAULT_FILE)).filter(|path| path.is_file()));
        let file = path
            .as_deref()
            .map(File::read)
            .transpose()?
            .unwrap_or_default();
        let http = http_settings(flags, vars, &file)?;
        let defaults = Ceilings::default();
        let limits = &file.limits;
        let ceiling = |limit: Option<file::Count>, default: u64| {
            limit.map_or(default, |count| count.0 as u64)
        };
        let log_format = vars.parsed(
            "THINKTWICE_LOG_FORMAT",
            file.setting("log_format", &file.log_format),
            |text| one_of(text, &[("text", false), ("json", true)]),
        )?;
        Ok(Self {
            llm: providers::read(vars, &file)?,
            webhooks: file.webhooks(vars)?,
            store: (vars.parsed(
                "THINKTWICE_DATABASE_URL",
                file.setting("database_url", &file.database_url),
                Location::parse,
            )?)
            .unwrap_or_else(|| {
                Location::sqlite(vars.data_folder().join("thinktwice").join("lessons.db"))
            }),
            sandbox: sandbox_settings(vars, &file, &http)?,
            ceilings: Ceilings {
                n: ceiling(limits.n, defaults.n),
                k: ceiling(limits.k, defaults.k),
                verifiers: ceiling(limits.verifiers, defaults.verifiers),
            },
            budget: file.budget()?,
            max_runs: vars
                .count("THINKTWICE_MAX_RUNS", limits.max_runs)?
                .unwrap_or(4096),
            logs: Logs {
                filter: vars.text("RUST_LOG").map(String::from),
                as_json: log_format.unwrap_or(false),
            },
            plugins: plugins::Settings {
                profiles: file.profiles,
                processes: file.processes,
            },
            http,
            file: path,
            warnings: vars.warnings(),
        })
    }
}

fn http_settings(flags: &Flags, vars: &Variables, file: &File) -> Result<http::Settings, String> {
    let listen = match &flags.listen {
        Some(flag) => Some(listen_address(flag).map_err(|cause| format!("--listen: {cause}"))?),
        None => vars.parsed(
            "THINKTWICE_LISTEN",
            file.setting("listen", &file.listen),
            listen_address,
        )?,
    };
    let list = |name: &str,
                key: &str,
                listed: &Option<file::List>,
                parse: fn(&str) -> Result<String, String>| {
        let joined = listed.as_ref().map(file::List::joined);
        let items = vars.parsed(name, file.setting(key, &joined), |text| {
            let items: Vec<&str> = text
                .split(',')
                .map(str::trim)
                .filter(|item| !item.is_empty())
                .collect();
            // A list of keys that is only commas must not leave the server open.
            if items.is_empty() {
                Err("names nothing: list values, or remove it".into())
            } else {
                items.into_iter().map(parse).collect()
            }
        });
        items.map(Option::<Vec<String>>::unwrap_or_default)
    };
    let millis = |limit: Option<file::Count>| {
        Duration::from_millis(limit.map_or(30_000, |count| count.0 as u64))
    };
    Ok(http::Settings {
        listen: listen.map_or_else(|| listen_address(DEFAULT_LISTEN), Ok)?,
        api_keys: http::Keys::new(list(
            "THINKTWICE_API_KEYS",
            "api_keys",
            &file.api_keys,
            providers::key,
        )?),
        allowed_origins: list(
            "THINKTWICE_ALLOWED_ORIGINS",
            "allowed_origins",
            &file.allowed_origins,
            origin,
        )?,
        allowed_hosts: list(
            "THINKTWICE_ALLOWED_HOSTS",
            "allowed_hosts",
            &file.allowed_hosts,
            host_name,
        )?,
        public_url: (vars.parsed(
            "THINKTWICE_PUBLIC_URL",
            file.setting("public_url", &file.public_url),
            providers::url,
        )?)
        .map(|url| url.as_str().trim_end_matches('/').into()),
        max_body_bytes: file.limits.body_bytes.map_or(8 << 20, |count| count.0),
        client_timeout: millis(file.limits.client_timeout_ms),
        shutdown_grace: millis(file.limits.shutdown_grace_ms),
    })
}

fn sandbox_settings(
    vars: &Variables,
    file: &File,
    http: &http::Settings,
) -> Result<Result<sandbox::Settings, String>, String> {
    let switch = [
        ("on", true),
        ("off", false),
        ("true", true),
        ("false", false),
        ("1", true),
        ("0", false),
    ];
    let section = &file.sandbox;
    match vars
        .parsed("THINKTWICE_SANDBOX", None, |text| one_of(text, &switch))?
        .or(section.enabled)
    {
        Some(false) => {
            return Ok(Err(
                "the operator has turned the sandbox off (THINKTWICE_SANDBOX)".into(),
            ));
        }
        None if http.is_open_to_all() => {
            return Ok(Err(
                "the server listens beyond loopback with no keys: set THINKTWICE_API_KEYS, or THINKTWICE_SANDBOX=on"
                    .into(),
            ));
        }
        _ => {}
    }
    let defaults = sandbox::Settings::default();
    Ok(Ok(sandbox::Settings {
        python: vars
            .text("THINKTWICE_PYTHON")
            .map(PathBuf::from)
            .or(section.python.clone()),
        search_path: vars.text("PATH").map(Into::into),
        timeout: section.timeout_ms.map_or(defaults.timeout, |count| {
            Duration::from_millis(count.0 as u64)
        }),
        memory_bytes: section
            .memory_mib
            .map_or(defaults.memory_bytes, |count| (count.0 as u64) << 20),
        concurrency: section
            .concurrency
            .map_or(defaults.concurrency, |count| count.0),
    }))
}

fn one_of<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let chosen = choices
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text));
    chosen.map(|(_, value)| *value).ok_or_else(|| {
        format!(
            "must be one of {}, not `{text}`",
            choices
                .iter()
                .map(|(name, _)| *name)
                .collect::<Vec<_>>()
                .join(", ")
        )
    })
}

fn listen_address(text: &str) -> Result<SocketAddr, String> {
    let addresses = text.to_socket_addrs().into_iter().flatten();
    // `localhost` may resolve to IPv6 first, where most clients of 127.0.0.1 would not find us.
    (addresses.min_by_key(|address| matches!(address.ip(), IpAddr::V6(_)))).ok_or_else(|| {
        format!("`{text}` is not a host and port, such as {DEFAULT_LISTEN} or 0.0.0.0:8080")
    })
}

fn origin(text: &str) -> Result<String, String> {
    match (text, text.parse::<reqwest::Url>()) {
        ("*", _) => Ok(text.into()),
        (_, Ok(url))
            if url.has_host() && !text.contains('*') && ["", "/"].contains(&url.path()) =>
        {
            Ok(url.as_str().trim_end_matches('/').into())
        }
        _ => Err(format!(
            "`{text}` is not an origin, such as https://app.example.com, or *"
        )),
    }
}

fn host_name(text: &str) -> Result<String, String> {
    match text.contains(['/', ' ']) {
        true => Err(format!(
            "`{text}` is not a host name, such as llm.example.com, or *"
        )),
        false => Ok(http::without_port(text).to_lowercase()),
    }
}

/// A settings file as text with plain line ends.
fn read_text(path: &Path) -> Result<String, String> {
    let bytes = std::fs::read(path)
        .map_err(|error| format!("{}: cannot be read: {error}", path.display()))?;
    let text =
        crate::text::decode(&bytes).map_err(|cause| format!("{}: {cause}", path.display()))?;
    Ok(text
        .trim_end_matches('\u{1a}')
        .replace("\r\n", "\n")
        .replace('\r', "\n"))
}
