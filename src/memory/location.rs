//! Where the lessons are kept. Nothing printed from here holds a password.

use std::fmt;
use std::path::PathBuf;

use sqlx::postgres::PgConnectOptions;

/// A SQLite file or a PostgreSQL database.
#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(Box<PgConnectOptions>),
}

impl Location {
    /// Reads `sqlite://PATH`, `postgres://…` or `postgresql://…`. An error never quotes the URL.
    pub fn parse(url: &str) -> Result<Self, String> {
        let url = url.trim();
        match url.split_once("://") {
            Some(("sqlite", path)) if path.is_empty() || path == ":memory:" || path.contains('?') => {
                Err("sqlite:// takes the path of a file and no options, as in sqlite:///var/lib/lessons.db".into())
            }
            Some(("sqlite", path)) => Ok(Self::sqlite(path.into())),
            Some(("postgres" | "postgresql", rest)) => {
                // An unescaped `/`, `?` or `#` would move the end of a password into a part that is printed.
                let spilled = rest.split_once(['/', '?', '#']).is_some_and(|(_, tail)| tail.contains('@'));
                match url.parse() {
                    Ok(options) if !spilled => Ok(Self::Postgres(Box::new(options))),
                    _ => Err("the PostgreSQL URL is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE, \
                              and percent-encode any / ? # or @ inside a part"
                        .into()),
                }
            }
            _ => Err("a database URL starts with sqlite://, postgres:// or postgresql://".into()),
        }
    }

    pub fn sqlite(path: PathBuf) -> Self {
        Self::Sqlite(path)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(f, "sqlite://{}", path.display()),
            Self::Postgres(options) => {
                let (user, host, port) = (
                    options.get_username(),
                    options.get_host(),
                    options.get_port(),
                );
                write!(
                    f,
                    "postgres://{user}@{host}:{port}/{}",
                    options.get_database().unwrap_or(user)
                )
            }
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
