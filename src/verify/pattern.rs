//! The `regex` verifier. Matching is linear in the text, and the compiled size is capped.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

const MAX_COMPILED_BYTES: usize = 2 << 20;

/// Parts of a pattern that stand for many texts: `\d`, `\w`, `\p{L}`, a range, a count.
static GENERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\[dwSp]|\[[^\]]*\w-\w[^\]]*\]|\{\d+,?\d*\}").expect("a valid regex")
});

pub struct Pattern(Regex);

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, String> {
        RegexBuilder::new(pattern)
            .size_limit(MAX_COMPILED_BYTES)
            .build()
            .map(Self)
            .map_err(|error| error.to_string())
    }

    pub fn check(&self, text: &str) -> Result<(), String> {
        match self.0.is_match(text) {
            true => Ok(()),
            false if self.describes_a_form() => Err(format!(
                "The reply does not match the pattern `{}`.",
                self.0
            )),
            false => Err("The reply does not contain what was required.".into()),
        }
    }

    /// `^\d{4}$` is a form, and helps the next attempt. `\b50\b` or `Paris` is the answer itself.
    fn describes_a_form(&self) -> bool {
        let pattern = self.0.as_str();
        GENERAL.is_match(pattern)
            && !GENERAL
                .replace_all(pattern, "")
                .contains(|letter: char| letter.is_ascii_digit())
    }
}
