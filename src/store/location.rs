//! Where the store is. Nothing printed from here holds a password.

use std::fmt;
use std::path::PathBuf;

use sqlx::postgres::PgConnectOptions;

/// A SQLite file or a PostgreSQL database.
#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(Box<PgConnectOptions>),
}

/// Why a database URL was refused. It never quotes the URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum LocationError {
    #[error("a database URL starts with sqlite://, postgres:// or postgresql://")]
    UnknownScheme,
    #[error(
        "sqlite:// takes the path of a file and no options, as in sqlite:///var/lib/lessons.db"
    )]
    NotAFilePath,
    #[error(
        "the PostgreSQL URL is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE, and \
         percent-encode any / ? # or @ inside a part"
    )]
    InvalidPostgresUrl,
}

impl Location {
    /// Reads `sqlite://PATH`, `postgres://…` or `postgresql://…`.
    pub fn parse(url: &str) -> Result<Self, LocationError> {
        let url = url.trim();
        match url.split_once("://") {
            Some(("sqlite", path)) => {
                if path.is_empty() || path == ":memory:" || path.contains('?') {
                    return Err(LocationError::NotAFilePath);
                }
                Ok(Self::sqlite(path.into()))
            }
            Some(("postgres" | "postgresql", rest)) => match url.parse() {
                Ok(options) if !has_unescaped_password(rest) => {
                    Ok(Self::Postgres(Box::new(options)))
                }
                _ => Err(LocationError::InvalidPostgresUrl),
            },
            _ => Err(LocationError::UnknownScheme),
        }
    }

    pub fn sqlite(path: PathBuf) -> Self {
        Self::Sqlite(path)
    }
}

/// An unescaped `/`, `?` or `#` in a password ends the host early. The rest of the password would
/// then be read as a part of the URL that is printed.
fn has_unescaped_password(after_scheme: &str) -> bool {
    after_scheme
        .split_once(['/', '?', '#'])
        .is_some_and(|(_, after_host)| after_host.contains('@'))
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(f, "sqlite://{}", path.display()),
            Self::Postgres(options) => {
                let user = options.get_username();
                let host = options.get_host();
                let port = options.get_port();
                let database = options.get_database().unwrap_or(user);
                write!(f, "postgres://{user}@{host}:{port}/{database}")
            }
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
