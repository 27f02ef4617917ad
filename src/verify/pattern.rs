//! The `regex` verifier. Matching is linear in the text, and the compiled size is capped.

use regex::{Regex, RegexBuilder};

use super::outline::outline;
use super::verdict::Verdict;

const MAX_COMPILED_BYTES: usize = 2 << 20;

pub struct Pattern(Regex);

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, regex::Error> {
        RegexBuilder::new(pattern)
            .size_limit(MAX_COMPILED_BYTES)
            .build()
            .map(Self)
    }

    pub fn verify(&self, text: &str) -> Verdict {
        if self.0.is_match(text) {
            return Verdict::PASS;
        }
        match outline(self.0.as_str()) {
            Some(outline) => {
                Verdict::fail(format!("The reply does not match the pattern {outline}."))
            }
            None => Verdict::fail("The reply does not contain what was required."),
        }
    }
}
