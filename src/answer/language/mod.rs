//! The words of each language, as one table: a TOML file for each language, with the rows that
//! [`Table`] describes. To add a language, write its file and list it in [`LANGUAGES`]. A language
//! may leave out any row.
//!
//! A reply's language is never guessed: each row is searched in all languages at once. So an entry
//! must not be a common word with another meaning in another language.

mod meanings;
mod table;
mod words;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::IntoDeserializer;

pub use meanings::Meanings;
use table::Table;
pub use words::{Words, is_unspaced};

pub const LANGUAGES: [&str; 8] = [
    include_str!("en.toml"),
    include_str!("fr.toml"),
    include_str!("de.toml"),
    include_str!("es.toml"),
    include_str!("it.toml"),
    include_str!("pt.toml"),
    include_str!("ja.toml"),
    include_str!("zh.toml"),
];

pub static WORDS: LazyLock<Table> =
    LazyLock::new(|| merge(&LANGUAGES).expect("the language files are built in, and tested"));

/// Joins the rows of the same name.
fn merge(languages: &[&str]) -> Result<Table, toml::de::Error> {
    let mut rows = BTreeMap::<String, String>::new();
    for language in languages {
        for (name, entries) in toml::from_str::<BTreeMap<String, String>>(language)? {
            rows.entry(name).or_default().extend([&entries, "\n"]);
        }
    }
    Table::deserialize(rows.into_deserializer())
}
