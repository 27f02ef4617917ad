//! The argument `models`: several models that take samples in turn.

use std::collections::BTreeMap;

use crate::run::{Error, Result};

/// As for the argument `model`.
const MAX_NAME_CHARS: usize = 256;

/// A number of samples for each model. None stands for the task's model.
pub type SampleCounts<'a> = BTreeMap<Option<&'a str>, usize>;

/// Adds `n` samples that go to `models` in turn or, with none named, to the task's model.
pub fn count_turns<'a>(counts: &mut SampleCounts<'a>, models: &'a [String], n: usize) {
    let mut turns = models.iter().map(String::as_str).cycle();
    for _ in 0..n {
        *counts.entry(turns.next()).or_default() += 1;
    }
}

pub fn check_names(models: &[String]) -> Result<()> {
    let is_bad = |name: &String| name.trim().is_empty() || name.chars().count() > MAX_NAME_CHARS;
    match models.iter().position(is_bad) {
        Some(index) => Err(Error::invalid(format!(
            "models[{index}]: a model's name has from 1 to {MAX_NAME_CHARS} characters"
        ))),
        None => Ok(()),
    }
}
