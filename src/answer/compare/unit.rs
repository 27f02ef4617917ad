//! The unit of a quantity. Units are compared, and never converted.

use std::fmt;

/// A unit, with its power if it is a length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    pub name: &'static str,
    pub power: u8,
}

impl Unit {
    /// Plain degrees may be on either scale.
    pub fn agrees(self, other: Self) -> bool {
        match (self.name, other.name) {
            ("degree", "°C" | "°F") | ("°C" | "°F", "degree") => true,
            _ => self == other,
        }
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}^{}", self.name, self.power)
    }
}
