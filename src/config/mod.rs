//! Reads the settings. Flags come first, then the environment, then `.env`, then the TOML file.
//!
//! Nothing else reads the environment. A mistake is reported with its file, its key and its cure,
//! and never with a value that could be a secret.

mod collector;
mod dotenv;
mod error;
mod file;
mod keys;
mod known_providers;
mod models;
mod open_files;
mod profiles;
mod providers;
mod sandbox;
mod server;
mod settings;
#[cfg(test)]
mod tests;
mod text_file;
mod value;
mod variables;
mod webhooks;

pub use self::profiles::{ProfileFile, profile_table};
pub use self::settings::{DEFAULT_FILE, Flags, LogFormat, Logs, Settings};
#[cfg(test)]
pub use self::variables::Variables;
