//! The mistakes in the settings that stop start-up.
//!
//! A `place` says where a value was set, such as `--listen` or `thinktwice.toml: providers.mine`.

use std::path::PathBuf;

use crate::text::DecodeError;

pub type Result<T, E = ConfigError> = std::result::Result<T, E>;

/// Why one value was refused. Each parser has an error type of its own.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{path}: cannot be read: {cause}")]
    Unreadable {
        path: PathBuf,
        cause: std::io::Error,
    },
    #[error("{path}: {cause}")]
    Undecodable { path: PathBuf, cause: DecodeError },
    #[error(
        "{place}: {message} (text goes in straight quotes, and a path with backslashes in \
         'single' ones)"
    )]
    TomlSyntax { place: String, message: String },
    /// The TOML is well formed, but a key is unknown or its value has the wrong type.
    #[error("{place}: {key}: {message}")]
    TomlShape {
        place: String,
        key: String,
        message: String,
    },
    #[error("{place}: {cause}")]
    Invalid { place: String, cause: Cause },
    #[error(
        "AZURE_OPENAI_API_KEY is set without AZURE_OPENAI_ENDPOINT, such as \
         https://NAME.openai.azure.com"
    )]
    AzureKeyWithoutEndpoint,
}

impl ConfigError {
    pub fn invalid(place: impl Into<String>, cause: impl Into<Cause>) -> Self {
        Self::Invalid {
            place: place.into(),
            cause: cause.into(),
        }
    }
}
