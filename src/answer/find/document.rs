//! Finds the strictly valid JSON in a reply.

use serde_json::{Deserializer, Value};

use super::reasoning::visible;
use crate::answer::parse::json::bracketed_length;
use crate::answer::text::sentence::starts_with_ignoring_case;

/// Each failed attempt may read the rest of the reply, so their number is capped.
const MAX_FAILED_ATTEMPTS: usize = 32;

/// Why a reply gave no JSON value. The message is written for the model to act on.
#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    #[error("the reply holds no JSON; give one JSON value")]
    Missing,
    #[error("the JSON is not valid: {0}")]
    Invalid(serde_json::Error),
}

/// The reply's JSON: the whole reply, else its last JSON code block, else the longest object or
/// array amid its prose. A valid part of a broken document does not count.
pub fn json_in(reply: &str) -> Result<Value, JsonError> {
    let reply = visible(reply).trim_start_matches('\u{feff}');
    if let Ok(value) = serde_json::from_str(reply) {
        return Ok(value);
    }
    if let Some(block) = last_block(reply) {
        return serde_json::from_str(block).map_err(JsonError::Invalid);
    }
    longest_in_prose(reply)
}

/// The last fenced block that is labelled JSON, or is unlabelled and opens like JSON.
fn last_block(reply: &str) -> Option<&str> {
    let blocks = reply.split("```").skip(1).step_by(2);
    let body = blocks.filter_map(json_body).last()?;
    // An odd number of quotes means that the fence which ended the block was inside a string.
    let quotes = body.matches('"').count() - body.matches("\\\"").count();
    quotes.is_multiple_of(2).then_some(body)
}

fn json_body(block: &str) -> Option<&str> {
    if starts_with_ignoring_case(block, "json") {
        // The label may also be `jsonc` or `json5`.
        let body = block["json".len()..].trim_start_matches(['c', '5']).trim();
        return (!body.is_empty()).then_some(body);
    }
    let body = block.trim();
    body.starts_with(['{', '[']).then_some(body)
}

/// Parses the longest bracketed passage. If that one is broken, its error is the result.
fn longest_in_prose(reply: &str) -> Result<Value, JsonError> {
    let mut longest = Err(JsonError::Missing);
    let mut longest_length = 0;
    let mut failures = 0;
    let mut rest = reply;
    while failures < MAX_FAILED_ATTEMPTS
        && let Some(start) = rest.find(['{', '['])
    {
        rest = &rest[start..];
        let mut stream = Deserializer::from_str(rest).into_iter::<Value>();
        let Some(parsed) = stream.next() else { break };
        let length = if parsed.is_ok() {
            stream.byte_offset()
        } else {
            failures += 1;
            bracketed_length(rest)
        };
        // Prose in brackets, such as "[see above]", must not displace valid JSON.
        let is_prose = parsed.is_err() && !rest[1..].trim_start().starts_with(['"', '{']);
        if length >= longest_length && !(is_prose && longest.is_ok()) {
            longest = parsed.map_err(JsonError::Invalid);
            longest_length = length;
        }
        rest = &rest[length..];
    }
    longest
}
