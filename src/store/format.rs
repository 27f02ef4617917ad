//! The version of the stored format. A database that a newer version has migrated is left alone.

use super::error::Incompatibility;

/// The SQL that leads from one format to the next: a database's own, and then what both share.
pub struct Migration {
    pub sqlite: &'static str,
    pub postgres: &'static str,
    pub both: &'static str,
}

pub const MIGRATIONS: &[Migration] = &[
    Migration {
        sqlite: include_str!("migrations/1_sqlite.sql"),
        postgres: include_str!("migrations/1_postgres.sql"),
        both: "",
    },
    Migration {
        sqlite: include_str!("migrations/2_sqlite.sql"),
        postgres: include_str!("migrations/2_postgres.sql"),
        both: include_str!("migrations/2_both.sql"),
    },
];

/// The format that this version writes.
pub const FORMAT: usize = MIGRATIONS.len();

/// Takes the format that a database states, and returns how many migrations it has had.
pub fn known_format(found: i32) -> Result<usize, Incompatibility> {
    match usize::try_from(found) {
        Ok(format) if format <= FORMAT => Ok(format),
        _ => Err(Incompatibility::NewerFormat {
            found,
            known: FORMAT,
        }),
    }
}
