//! Writes a profile as TOML, and saves one into the settings file.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table};

use super::error::{ConfigError, Result};
use super::file::repair_syntax;
use super::text_file::TextFile;
use crate::replacement::Replacement;

const PROFILES: &str = "profiles";

/// The table `[profiles.NAME]`, to be pasted into a settings file.
pub fn profile_table(name: &str, profile: &Map<String, Value>) -> String {
    let mut document = DocumentMut::new();
    set_profile(&mut document, name, profile);
    document.to_string()
}

/// The settings file, which is known to take a profile.
pub struct ProfileFile(PathBuf);

impl ProfileFile {
    /// The file need not exist yet.
    pub fn open(path: &Path) -> Result<Self> {
        Replacement::begin(path).map_err(|cause| unwritable(path, cause))?;
        Ok(Self(path.into()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Replaces any profile of that name. The rest of the file stays as it is now, with its comments,
    /// its encoding and its line ends.
    pub fn save(&self, name: &str, profile: &Map<String, Value>) -> Result<()> {
        let path = self.path();
        let file = match path.exists() {
            true => TextFile::read(path)?,
            false => TextFile::default(),
        };
        // The parser's own message would quote a line, which may hold a key.
        let mut document: DocumentMut = repair_syntax(&file.text).parse().map_err(|_| {
            ConfigError::invalid(path.display().to_string(), "is no longer valid TOML")
        })?;
        set_profile(&mut document, name, profile);
        let write = || {
            let mut replacement = Replacement::begin(path)?;
            replacement.write_all(&file.encode(&document.to_string()))?;
            replacement.commit()
        };
        write().map_err(|cause| unwritable(path, cause))
    }
}

fn unwritable(path: &Path, cause: std::io::Error) -> ConfigError {
    let cause = format!("cannot be written: {cause}");
    ConfigError::invalid(path.display().to_string(), cause)
}

fn set_profile(document: &mut DocumentMut, name: &str, profile: &Map<String, Value>) {
    let mut table = Table::new();
    for (key, value) in profile {
        match value {
            // Dotted keys keep the whole profile under one heading, which makes it easy to paste.
            Value::Object(fields) if !fields.is_empty() => {
                let mut dotted: Table = fields.iter().filter_map(laid_out).collect();
                dotted.set_dotted(true);
                table.insert(key, dotted.into());
            }
            _ => table.extend(laid_out((key, value))),
        }
    }

    // Comments at the end of the file would otherwise follow the new table, and seem to be its own.
    let closing_text = document.trailing().as_str().unwrap_or_default().to_owned();
    let is_blank = document.is_empty() && closing_text.trim().is_empty();
    let profiles = document.entry(PROFILES).or_insert_with(|| {
        let mut profiles = Table::new();
        profiles.set_implicit(true);
        profiles.into()
    });
    let mut is_at_end = false;
    match profiles.get(name).and_then(Item::as_table) {
        Some(old) => {
            *table.decor_mut() = old.decor().clone();
            table.set_position(old.position());
        }
        None if profiles.is_table() && !is_blank => {
            table.decor_mut().set_prefix(closing_text + "\n");
            table.set_position(Some(isize::MAX));
            is_at_end = true;
        }
        None => {}
    }
    profiles[name] = match profiles.is_table() {
        true => table.into(),
        false => table.into_inline_table().into(),
    };
    if is_at_end {
        document.set_trailing("");
    }
}

/// A list of objects gets a line for each.
fn laid_out<'a>((key, value): (&'a String, &Value)) -> Option<(&'a String, toml_edit::Value)> {
    let mut value = to_toml(value)?;
    if let Some(items) = value.as_array_mut()
        && items.iter().any(toml_edit::Value::is_inline_table)
    {
        for item in items.iter_mut() {
            item.decor_mut().set_prefix("\n  ");
        }
        items.set_trailing_comma(true);
        items.set_trailing("\n");
    }
    Some((key, value))
}

/// TOML has no null, which stands for an argument that is left out.
fn to_toml(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => whole.into(),
            None => number.as_f64()?.into(),
        },
        Value::String(text) if text.contains(['\n', '\r']) => on_one_line(text)?,
        Value::String(text) => text.into(),
        Value::Array(items) => Array::from_iter(items.iter().filter_map(to_toml)).into(),
        Value::Object(fields) => {
            let fields = fields.iter();
            InlineTable::from_iter(fields.filter_map(|(key, it)| Some((key, to_toml(it)?)))).into()
        }
    })
}

/// With its line ends escaped, a text is the same whichever line ends the file has.
fn on_one_line(text: &str) -> Option<toml_edit::Value> {
    // JSON's escapes are TOML's too, but JSON leaves this one control character bare.
    let quoted = Value::from(text).to_string().replace('\x7f', "\\u007f");
    quoted.parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tempfile::TempDir;

    use super::*;
    use crate::config::file::SettingsFile;

    type Encode<'a> = &'a dyn Fn(&str) -> Vec<u8>;

    /// Saves the profile `tuned` once for each value of `n`.
    fn saved(before: Option<&[u8]>, values: &[u64]) -> Vec<u8> {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("thinktwice.toml");
        if let Some(bytes) = before {
            std::fs::write(&path, bytes).unwrap();
        }
        for n in values {
            let profile = json!({"n": n, "weights": {"calls": ["é"]}});
            let file = ProfileFile::open(&path).unwrap();
            file.save("tuned", profile.as_object().unwrap()).unwrap();
        }
        assert!(
            SettingsFile::read(&path)
                .unwrap()
                .profiles
                .contains_key("tuned")
        );
        std::fs::read(path).unwrap()
    }

    fn table(n: u64) -> String {
        format!("[profiles.tuned]\nn = {n}\nweights.calls = [\"é\"]\n")
    }

    #[test]
    fn a_new_profile_goes_last_and_an_old_one_is_replaced_in_place() {
        assert_eq!(saved(None, &[1]), table(1).as_bytes());
        let mine = "# mine\n[profiles.a]\nn = 3 # three\n\n[limits]\nn=9\n# k = 2\n";
        let after = String::from_utf8(saved(Some(mine.as_bytes()), &[1, 2])).unwrap();
        assert_eq!(after, format!("{mine}\n{}", table(2)));

        let around = |table: &str| format!("model = 'm'\n\n# Tuned.\n{table}\n[limits]\nn = 9\n");
        let old = around("[profiles.tuned]\nk = 1\n[profiles.tuned.weights]\nx = 1\n");
        let after = String::from_utf8(saved(Some(old.as_bytes()), &[2])).unwrap();
        assert_eq!(after, around(&table(2)));
    }

    #[test]
    fn profiles_that_are_written_inline_or_dotted_take_one_too() {
        for mine in [
            "profiles = { a = { n = 3 } }",
            "profiles.a.n = 3\nprofiles.tuned.k = 1",
        ] {
            let after = String::from_utf8(saved(Some(mine.as_bytes()), &[1, 2])).unwrap();
            assert!(
                after.contains("n = 3") && !after.contains("k = 1"),
                "{after}"
            );
        }
    }

    #[test]
    fn the_encoding_and_the_line_ends_are_kept() {
        let windows = |text: &str| format!("\u{feff}{text}").replace('\n', "\r\n");
        let utf16 = |text: &str| {
            windows(text)
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        };
        let latin = |text: &str| encoding_rs::WINDOWS_1252.encode(text).0.into();
        let marked = |text: &str| windows(text).into();
        let encodings: [Encode; 3] = [&utf16, &latin, &marked];
        for encode in encodings {
            let mine = "# déjà\nmodel = 'm'\n";
            assert_eq!(
                saved(Some(&encode(mine)), &[1]),
                encode(&format!("{mine}\n{}", table(1)))
            );
        }
    }
}
