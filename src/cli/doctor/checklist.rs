//! Prints each finding as soon as it is known, and counts the failures.

use std::fmt::Display;

#[derive(Default)]
pub struct Checklist {
    pub failures: usize,
}

impl Checklist {
    pub fn pass(&self, part: &str, state: impl Display) {
        println!("ok    {part:<10} {state}");
    }

    /// For what a set-up can do without.
    pub fn warn(&self, part: &str, state: impl Display) {
        println!("warn  {part:<10} {state}");
    }

    pub fn fail(&mut self, part: &str, cause: impl Display) {
        self.failures += 1;
        println!("FAIL  {part:<10} {cause}");
    }
}
