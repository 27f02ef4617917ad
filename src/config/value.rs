//! One setting's value, and the parsers that several settings share.

use std::time::Duration;

use reqwest::Url;
use serde::Deserialize;

use super::error::{Cause, ConfigError, Result};

const MAX_COUNT: i64 = 2_000_000_000;

/// A value that is not parsed yet, and the place where it was set.
pub struct Setting<'a> {
    pub place: String,
    pub text: &'a str,
}

impl Setting<'_> {
    pub fn into_text(self) -> String {
        self.text.into()
    }

    /// Runs `parser` on the text, and adds the place to its error.
    pub fn parse<T, E: Into<Cause>>(&self, parser: impl FnOnce(&str) -> Result<T, E>) -> Result<T> {
        parser(self.text).map_err(|cause| ConfigError::invalid(&self.place, cause))
    }
}

/// The messages about URLs and keys do not repeat the text, which may hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("`{0}` is not a whole number")]
    NotWholeNumber(String),
    #[error("must be from 1 to {MAX_COUNT}, not {0}")]
    CountOutOfRange(i64),
    #[error("must be one of {choices}, not `{given}`")]
    UnknownChoice { choices: String, given: String },
    #[error("holds a password: give the key in its own setting")]
    PasswordInUrl,
    #[error("is not a URL that starts with http:// or https://, such as http://localhost:11434/v1")]
    NotUrl,
    #[error("holds a space or another character that no key has: copy it again")]
    NotKey,
}

/// A whole number of at least 1, because a limit of 0 would refuse or block everything.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "i64")]
pub struct Count(usize);

impl Count {
    pub fn parse(text: &str) -> Result<Self, ValueError> {
        match text.parse::<i64>() {
            Ok(number) => Self::try_from(number),
            Err(_) => Err(ValueError::NotWholeNumber(text.into())),
        }
    }

    pub fn as_usize(self) -> usize {
        self.0
    }

    pub fn as_u64(self) -> u64 {
        self.0 as u64
    }

    pub fn as_milliseconds(self) -> Duration {
        Duration::from_millis(self.as_u64())
    }
}

impl TryFrom<i64> for Count {
    type Error = ValueError;

    fn try_from(number: i64) -> Result<Self, ValueError> {
        match number {
            1..=MAX_COUNT => Ok(Self(number as usize)),
            _ => Err(ValueError::CountOutOfRange(number)),
        }
    }
}

/// Returns the value of the choice that `text` names, in any case.
pub fn parse_choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, ValueError> {
    for (name, value) in choices {
        if name.eq_ignore_ascii_case(text) {
            return Ok(*value);
        }
    }
    let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
    Err(ValueError::UnknownChoice {
        choices: names.join(", "),
        given: text.into(),
    })
}

pub fn parse_url(text: &str) -> Result<Url, ValueError> {
    let url = Url::parse(text).map_err(|_| ValueError::NotUrl)?;
    if url.password().is_some() {
        return Err(ValueError::PasswordInUrl);
    }
    if !matches!(url.scheme(), "http" | "https") || text.contains(char::is_whitespace) {
        return Err(ValueError::NotUrl);
    }
    Ok(url)
}

pub fn parse_key(text: &str) -> Result<String, ValueError> {
    if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(ValueError::NotKey);
    }
    Ok(text.into())
}

/// TOML can spell `inf` and `nan`, and neither is an amount of money.
pub fn is_valid_amount(usd: f64) -> bool {
    usd.is_finite() && usd >= 0.0
}
