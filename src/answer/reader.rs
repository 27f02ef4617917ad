//! Reads the final answer out of a reply, by the built-in rules or by a caller's own pattern.

use regex::{Regex, RegexBuilder};

use super::compare::{Answer, Kind};
use super::find::known;
use super::find::locate;
use super::find::reasoning::visible;

const MAX_PATTERN_BYTES: usize = 1000;
const MAX_COMPILED_PATTERN_BYTES: usize = 1 << 20;
/// Listing a regex's matches is quadratic at worst, so a pattern sees only the end of a reply.
const PATTERN_WINDOW_BYTES: usize = 8 << 10;

/// Why a caller's answer pattern cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("the pattern is longer than {MAX_PATTERN_BYTES} bytes; shorten it")]
    TooLong,
    #[error("the pattern is not a usable regex: {0}")]
    Invalid(regex::Error),
    #[error(
        "the pattern needs exactly one group around the answer, not {0}; others can be (?:...)"
    )]
    GroupCount(usize),
}

/// Reads the final answer out of replies.
#[derive(Clone, Debug)]
pub struct Reader {
    pub(super) kind: Kind,
    pattern: Option<Regex>,
}

impl Reader {
    /// With a `pattern`, the answer is the one group of its last match.
    pub fn new(kind: Kind, pattern: Option<&str>) -> Result<Self, PatternError> {
        let pattern = pattern.map(compile).transpose()?;
        Ok(Self { kind, pattern })
    }

    /// Returns `None` when the reply has no comparable final answer.
    pub fn read(&self, reply: &str) -> Option<Answer> {
        self.read_as(self.kind, reply)
    }

    pub(super) fn has_pattern(&self) -> bool {
        self.pattern.is_some()
    }

    pub(super) fn read_as(&self, kind: Kind, reply: &str) -> Option<Answer> {
        let reply = visible(reply);
        let Some(pattern) = &self.pattern else {
            return locate::final_answer(reply, kind);
        };
        let last_match = pattern.captures_iter(pattern_window(reply)?).last()?;
        known::read(last_match.get(1)?.as_str(), kind)
    }
}

fn compile(pattern: &str) -> Result<Regex, PatternError> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(PatternError::TooLong);
    }
    let regex = RegexBuilder::new(pattern)
        .size_limit(MAX_COMPILED_PATTERN_BYTES)
        .build()
        .map_err(PatternError::Invalid)?;
    // The count includes the whole match, which is not one of the caller's groups.
    let groups = regex.captures_len() - 1;
    if groups != 1 {
        return Err(PatternError::GroupCount(groups));
    }
    Ok(regex)
}

/// The end of the reply, which is all that a pattern sees.
fn pattern_window(reply: &str) -> Option<&str> {
    if reply.len() <= PATTERN_WINDOW_BYTES {
        return Some(reply);
    }
    let window = &reply[reply.ceil_char_boundary(reply.len() - PATTERN_WINDOW_BYTES)..];
    // Starting inside a word could turn the tail of a number into an answer.
    let first_space = window.find(char::is_whitespace)?;
    Some(&window[first_space..])
}
