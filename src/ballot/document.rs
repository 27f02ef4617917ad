//! Tells a reply that is a JSON document from one that only quotes some JSON.

use serde_json::Value;

use super::code::Code;
use crate::answer::json_in;

/// Room for "Here is the data that you asked for" and a closing remark.
const MAX_WRAPPING_BYTES: usize = 200;
const ANSWER_WORDS: [&str; 3] = ["answer", "réponse", "reponse"];

/// An object, or a list of objects. Any other list is one value.
pub fn has_fields(json: &Value) -> bool {
    match json {
        Value::Array(items) => items.iter().any(Value::is_object),
        other => other.is_object(),
    }
}

/// The reply's JSON, unless that is part of a program or a step on the way to an answer.
pub fn main_document(reply: &str) -> Option<Value> {
    if !reply.contains("\":") && !reply.contains("\" :") {
        return None;
    }
    let json = json_in(reply).ok().filter(has_fields)?;
    let before = &reply[..reply.find(['{', '['])?];
    let after = &reply[reply.rfind(['}', ']'])? + 1..];
    if before.is_empty() && after.is_empty() {
        return Some(json);
    }
    let is_in_code = !reply.contains("```json") && Code::find(reply).is_some();
    let is_working = reply.contains("\\boxed") || after.to_lowercase().contains("answer is");
    let is_prominent = reply.contains("```")
        || before.len() + after.len() <= MAX_WRAPPING_BYTES.max(reply.len() / 2);
    (is_prominent && !is_in_code && !is_working).then_some(json)
}

/// Whether the reply sets out to be a JSON object, is not valid, and names no answer that could be
/// read all the same.
pub fn is_broken_object(reply: &str) -> bool {
    let body = reply.trim_start_matches('`').trim_start_matches("json");
    let fields = body.trim_start().strip_prefix('{').unwrap_or_default();
    if !fields.trim_start().starts_with('"') || !fields.contains("\":") {
        return false;
    }
    let lower = reply.to_lowercase();
    !ANSWER_WORDS.iter().any(|word| lower.contains(word))
        && !lower.contains("boxed")
        && json_in(reply).is_err()
}

/// A field such as `answer` or `final_answer`. Lists are not searched, since the `answer` of one
/// item among many is not the reply's.
pub fn answer_field(json: &Value) -> Option<&Value> {
    json.as_object()?.iter().rev().find_map(|(name, field)| {
        let name = name.to_lowercase();
        // An empty `security_answer` is one field among others, and declines nothing.
        let is_answer = match field {
            Value::Null => ANSWER_WORDS.contains(
                &name
                    .trim_start_matches("final")
                    .trim_start_matches(['_', ' ']),
            ),
            _ => ANSWER_WORDS.iter().any(|word| name.ends_with(word)),
        };
        if is_answer {
            Some(field)
        } else {
            answer_field(field)
        }
    })
}
