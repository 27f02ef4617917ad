//! Reads the named keys, under `[keys.NAME]`.

use std::sync::Arc;

use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::error::{ConfigError, Result};
use super::file::{MissingKeyVariable, SettingsFile};
use super::value::{is_valid_amount, parse_key};
use super::variables::Variables;
use crate::http::{KeyDigest, Keys};
use crate::run::{Key, Quota};
use crate::store::Store;

const MAX_NAME_CHARS: usize = 64;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KeyTable {
    key: Option<String>,
    key_env: Option<String>,
    key_sha256: Option<String>,
    monthly_usd: Option<f64>,
    monthly_calls: Option<u64>,
    models: Option<Vec<String>>,
    admin: bool,
}

#[derive(Debug, thiserror::Error)]
enum KeyError {
    #[error("a key's name is 1 to {MAX_NAME_CHARS} letters, digits, spaces or signs among -_.@")]
    BadName,
    #[error("needs exactly one of key, key_env and key_sha256")]
    NotOneSecret,
    #[error("must be the 64 hexadecimal digits that `printf %s KEY | sha256sum` prints")]
    NotADigest,
    #[error("has the same secret as another key: give each its own")]
    SameSecret,
    #[error("monthly_usd must be at least 0")]
    BadAmount,
}

pub fn add_named(
    keys: &mut Keys,
    vars: &Variables,
    file: &SettingsFile,
    store: &Arc<Store>,
) -> Result<()> {
    for (name, table) in &file.keys {
        let place = format!("keys.{name}");
        let invalid = |cause| ConfigError::invalid(file.place(&place), cause);
        if !is_valid_name(name) {
            return Err(invalid(KeyError::BadName));
        }
        if !table.monthly_usd.is_none_or(is_valid_amount) {
            return Err(invalid(KeyError::BadAmount));
        }
        let digest = read_digest(vars, file, &place, table)?;
        let mut key = Key::new(name, store.clone());
        key.is_admin = table.admin;
        key.models.clone_from(&table.models);
        key.quota = Quota {
            calls: table.monthly_calls,
            usd: table.monthly_usd,
        };
        if !keys.add_named(digest, key) {
            return Err(invalid(KeyError::SameSecret));
        }
    }
    Ok(())
}

/// A name goes into logs and the labels of metrics as it is.
fn is_valid_name(name: &str) -> bool {
    let is_allowed = |sign: char| sign.is_alphanumeric() || "-_.@ ".contains(sign);
    (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && name.chars().all(is_allowed)
}

fn read_digest(
    vars: &Variables,
    file: &SettingsFile,
    place: &str,
    table: &KeyTable,
) -> Result<KeyDigest> {
    let setting = |name, value| file.setting(&format!("{place}.{name}"), value);
    let secret = match (
        setting("key", &table.key),
        setting("key_env", &table.key_env),
        setting("key_sha256", &table.key_sha256),
    ) {
        (Some(written), None, None) => written,
        (None, Some(variable), None) => vars.get(variable.text).ok_or_else(|| {
            ConfigError::invalid(
                &variable.place,
                MissingKeyVariable::new(variable.text, "key"),
            )
        })?,
        (None, None, Some(digest)) => return digest.parse(parse_digest),
        _ => {
            return Err(ConfigError::invalid(
                file.place(place),
                KeyError::NotOneSecret,
            ));
        }
    };
    Ok(Sha256::digest(secret.parse(parse_key)?).into())
}

fn parse_digest(text: &str) -> Result<KeyDigest, KeyError> {
    let digits: Option<Vec<u32>> = text.chars().map(|digit| digit.to_digit(16)).collect();
    let digits = digits.filter(|digits| digits.len() == 2 * size_of::<KeyDigest>());
    let digits = digits.ok_or(KeyError::NotADigest)?;
    Ok(std::array::from_fn(|index| {
        (digits[2 * index] * 16 + digits[2 * index + 1]) as u8
    }))
}
