//! The version of the stored format. A database that a newer version has migrated is left alone.

use super::error::Incompatibility;

/// The format that this version writes, which is the number of migrations of each database.
pub const FORMAT: usize = 1;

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
