//! The environment over `.env`. An empty variable counts as unset.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::file::Count;
use super::{dotenv, read_text};

const PREFIX: &str = "THINKTWICE_";
const KNOWN: [&str; 16] = [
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
    "PROVIDER",
    "PUBLIC_URL",
    "PYTHON",
    "SANDBOX",
    "UPSTREAM_CONCURRENCY",
];

#[derive(Default)]
pub struct Variables {
    environment: HashMap<String, String>,
    dotenv: HashMap<String, String>,
    folder: PathBuf,
}

/// A value, and where it was set.
pub struct Setting<'a> {
    pub place: String,
    pub text: &'a str,
}

impl Setting<'_> {
    pub fn parse<T>(&self, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, String> {
        parse(self.text).map_err(|cause| format!("{}: {cause}", self.place))
    }
}

impl Variables {
    pub fn of_process() -> Result<Self, String> {
        let pairs = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self::new(pairs.collect(), Path::new(""))
    }

    /// `folder` is where `.env` and the default TOML file are looked for.
    pub fn new(environment: HashMap<String, String>, folder: &Path) -> Result<Self, String> {
        let path = folder.join(".env");
        // A folder of that name is usually a Python environment.
        let text = if path.is_file() {
            read_text(&path)?
        } else {
            String::new()
        };
        let is_ours = |name: &str| {
            [PREFIX, "OPENAI_", "OPENROUTER_", "GROQ_", "AZURE_OPENAI_"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        let dotenv: HashMap<_, _> = dotenv::parse(&text, is_ours)
            .map_err(|cause| format!(".env: {cause}"))?
            .into_iter()
            .collect();
        let mistake = unknown_names(&dotenv).next();
        match mistake {
            Some(mistake) => Err(format!(".env: {mistake}")),
            None => Ok(Self {
                environment,
                dotenv,
                folder: folder.into(),
            }),
        }
    }

    /// An unknown name in the environment only warns: Kubernetes sets some for a service called thinktwice.
    pub(super) fn warnings(&self) -> Vec<String> {
        let is_kubernetes = |mistake: &String| {
            ["SERVICE_", "PORT"]
                .iter()
                .any(|start| mistake[PREFIX.len()..].starts_with(start))
        };
        unknown_names(&self.environment)
            .filter(|mistake| !is_kubernetes(mistake))
            .collect()
    }

    /// The first of `names` in the environment, or else in `.env`.
    pub(super) fn first(&self, names: &[&str]) -> Option<Setting<'_>> {
        [(&self.environment, ""), (&self.dotenv, ".env: ")]
            .into_iter()
            .find_map(|(layer, file)| {
                names.iter().find_map(|name| {
                    let text = layer
                        .get(*name)
                        .map(|text| unquoted(text.trim()))
                        .filter(|text| !text.is_empty())?;
                    Some(Setting {
                        place: format!("{file}{name}"),
                        text,
                    })
                })
            })
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.first(&[name]).map(|setting| setting.text)
    }

    /// The variable, or else the TOML file's setting.
    pub(super) fn parsed<T>(
        &self,
        name: &str,
        from_file: Option<Setting>,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, String> {
        self.first(&[name])
            .or(from_file)
            .map(|setting| setting.parse(parse))
            .transpose()
    }

    pub(super) fn count(
        &self,
        name: &str,
        from_file: Option<Count>,
    ) -> Result<Option<usize>, String> {
        let parse = |text: &str| {
            Count::try_from(
                text.parse::<i64>()
                    .map_err(|_| format!("`{text}` is not a whole number"))?,
            )
        };
        Ok(self
            .parsed(name, None, parse)?
            .or(from_file)
            .map(|count| count.0))
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn data_folder(&self) -> PathBuf {
        match self.text("XDG_DATA_HOME").or(self.text("LOCALAPPDATA")) {
            Some(folder) => folder.into(),
            None if cfg!(target_os = "macos") => self.home().join("Library/Application Support"),
            None => self.home().join(".local/share"),
        }
    }

    /// Where Hugging Face's own tools keep models.
    pub(super) fn hub_cache(&self) -> PathBuf {
        let path = |name: &str| self.text(name).map(PathBuf::from);
        let cache = || path("XDG_CACHE_HOME").unwrap_or_else(|| self.home().join(".cache"));
        path("HF_HUB_CACHE").unwrap_or_else(|| {
            path("HF_HOME")
                .unwrap_or_else(|| cache().join("huggingface"))
                .join("hub")
        })
    }

    fn home(&self) -> PathBuf {
        self.text("HOME")
            .map(PathBuf::from)
            .or_else(std::env::home_dir)
            .unwrap_or_default()
    }
}

/// `docker run --env-file` keeps the quotes.
fn unquoted(text: &str) -> &str {
    ['"', '\'']
        .iter()
        .find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote))
        .unwrap_or(text)
}

fn unknown_names(layer: &HashMap<String, String>) -> impl Iterator<Item = String> {
    let unknown = layer.keys().filter(|name| {
        name.strip_prefix(PREFIX)
            .is_some_and(|rest| !KNOWN.contains(&rest))
    });
    unknown.map(|name| {
        format!(
            "{name} is not a setting; after {PREFIX} comes one of {}",
            KNOWN.join(", ")
        )
    })
}
