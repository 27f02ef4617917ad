//! Looks variables up in the environment, and then in `.env`. An empty variable counts as unset.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::dotenv;
use super::error::{Cause, ConfigError, Result};
use super::text_file::TextFile;
use super::value::{Count, Setting};

const DOTENV: &str = ".env";
const PREFIX: &str = "THINKTWICE_";
/// What may follow the prefix.
const KNOWN_NAMES: [&str; 17] = [
    "ALLOWED_HOSTS",
    "ALLOWED_ORIGINS",
    "API_KEYS",
    "CONFIG",
    "DATABASE_URL",
    "EMBEDDING_MODEL",
    "LISTEN",
    "LOCAL_MODEL",
    "LOG_FORMAT",
    "MAX_RUNS",
    "MODEL",
    "PREFIX_CACHE_MB",
    "PROVIDER",
    "PUBLIC_URL",
    "PYTHON",
    "SANDBOX",
    "UPSTREAM_CONCURRENCY",
];

#[derive(Debug, thiserror::Error)]
#[error(
    "{0} is not a setting; after {PREFIX} comes one of {known}",
    known = KNOWN_NAMES.join(", ")
)]
struct UnknownVariable(String);

pub struct Variables {
    environment: HashMap<String, String>,
    dotenv: HashMap<String, String>,
    folder: PathBuf,
}

impl Variables {
    pub(super) fn of_process() -> Result<Self> {
        let mut environment = HashMap::new();
        for (name, value) in std::env::vars_os() {
            if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) {
                environment.insert(name, value);
            }
        }
        Self::new(environment, Path::new(""))
    }

    /// `folder` is where `.env` and the default TOML file are looked for.
    pub fn new(environment: HashMap<String, String>, folder: &Path) -> Result<Self> {
        Ok(Self {
            environment,
            dotenv: read_dotenv(folder)?,
            folder: folder.into(),
        })
    }

    /// An unknown name is an error in `.env`, but only a warning in the environment, which the
    /// operator may not control.
    pub(super) fn warnings(&self) -> Vec<String> {
        self.environment
            .keys()
            .filter(|name| is_unknown(name) && !is_set_by_kubernetes(name))
            .map(|name| UnknownVariable(name.clone()).to_string())
            .collect()
    }

    /// Returns the first of `names` that is set in the environment, or else in `.env`.
    pub(super) fn first_of(&self, names: &[&str]) -> Option<Setting<'_>> {
        for name in names {
            if let Some(text) = non_empty_value(&self.environment, name) {
                return Some(Setting {
                    place: name.to_string(),
                    text,
                });
            }
        }
        for name in names {
            if let Some(text) = non_empty_value(&self.dotenv, name) {
                return Some(Setting {
                    place: format!("{DOTENV}: {name}"),
                    text,
                });
            }
        }
        None
    }

    pub(super) fn get(&self, name: &str) -> Option<Setting<'_>> {
        self.first_of(&[name])
    }

    pub(super) fn is_set(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.get(name).map(|setting| setting.text)
    }

    pub(super) fn path(&self, name: &str) -> Option<PathBuf> {
        self.text(name).map(PathBuf::from)
    }

    /// Parses the variable or, if that is not set, the TOML file's setting.
    pub(super) fn parse<T, E: Into<Cause>>(
        &self,
        name: &str,
        from_file: Option<Setting>,
        parser: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        match self.get(name).or(from_file) {
            Some(setting) => setting.parse(parser).map(Some),
            None => Ok(None),
        }
    }

    pub(super) fn count(&self, name: &str, from_file: Option<Count>) -> Result<Option<Count>> {
        Ok(self.parse(name, None, Count::parse)?.or(from_file))
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where this operating system keeps a user's application data.
    pub(super) fn data_folder(&self) -> PathBuf {
        match self.path("XDG_DATA_HOME").or(self.path("LOCALAPPDATA")) {
            Some(folder) => folder,
            None if cfg!(target_os = "macos") => self.home().join("Library/Application Support"),
            None => self.home().join(".local/share"),
        }
    }

    /// Where Hugging Face's own tools keep models.
    pub(super) fn hub_cache(&self) -> PathBuf {
        let chosen = self.path("HF_HUB_CACHE");
        chosen.unwrap_or_else(|| self.hub_home().join("hub"))
    }

    /// Where `hf auth login` saves its token.
    pub(super) fn hub_token_file(&self) -> PathBuf {
        let chosen = self.path("HF_TOKEN_PATH");
        chosen.unwrap_or_else(|| self.hub_home().join("token"))
    }

    fn hub_home(&self) -> PathBuf {
        if let Some(folder) = self.path("HF_HOME") {
            return folder;
        }
        let cache = self
            .path("XDG_CACHE_HOME")
            .unwrap_or_else(|| self.home().join(".cache"));
        cache.join("huggingface")
    }

    fn home(&self) -> PathBuf {
        self.path("HOME")
            .or_else(std::env::home_dir)
            .unwrap_or_default()
    }
}

fn read_dotenv(folder: &Path) -> Result<HashMap<String, String>> {
    let path = folder.join(DOTENV);
    // A folder of that name is usually a Python environment.
    if !path.is_file() {
        return Ok(HashMap::new());
    }
    let text = TextFile::read(&path)?.text;
    let variables = dotenv::parse(&text).map_err(|cause| ConfigError::invalid(DOTENV, cause))?;
    if let Some(name) = variables.keys().find(|name| is_unknown(name)) {
        return Err(ConfigError::invalid(DOTENV, UnknownVariable(name.clone())));
    }
    Ok(variables)
}

fn non_empty_value<'a>(variables: &'a HashMap<String, String>, name: &str) -> Option<&'a str> {
    let text = without_quotes(variables.get(name)?.trim());
    (!text.is_empty()).then_some(text)
}

/// `docker run --env-file` keeps the quotes around a value.
fn without_quotes(text: &str) -> &str {
    ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
}

fn is_unknown(name: &str) -> bool {
    name.strip_prefix(PREFIX)
        .is_some_and(|rest| !KNOWN_NAMES.contains(&rest))
}

/// Kubernetes sets these for a service that is called thinktwice.
fn is_set_by_kubernetes(name: &str) -> bool {
    name.starts_with("THINKTWICE_SERVICE_") || name.starts_with("THINKTWICE_PORT")
}
