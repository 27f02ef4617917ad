//! JSON in replies: the strictly valid kind, and the `answer` field of the invalid kind that models write.

use serde_json::{Deserializer, Value};

/// Each failed attempt may read the rest of the reply, so their number is capped.
const MAX_FAILED_ATTEMPTS: usize = 32;

/// The reply's JSON: the whole reply, else its last JSON code block, else the longest object or array amid its prose.
/// A valid part of a broken document does not count.
pub fn json_in(reply: &str) -> Result<Value, String> {
    let reply = super::visible(reply).trim_start_matches('\u{feff}');
    if let Ok(value) = serde_json::from_str(reply) {
        return Ok(value);
    }
    let invalid = |error| format!("the JSON is not valid: {error}");
    if let Some(block) = last_block(reply) {
        return serde_json::from_str(block).map_err(invalid);
    }
    let mut longest = (
        0,
        Err("the reply holds no JSON; give one JSON value".to_owned()),
    );
    let (mut rest, mut failures) = (reply, 0);
    while let Some(start) = rest
        .find(['{', '['])
        .filter(|_| failures < MAX_FAILED_ATTEMPTS)
    {
        rest = &rest[start..];
        let mut stream = Deserializer::from_str(rest).into_iter::<Value>();
        let Some(parsed) = stream.next() else { break };
        let length = if parsed.is_ok() {
            stream.byte_offset()
        } else {
            bracketed_length(rest)
        };
        failures += usize::from(parsed.is_err());
        let meant_as_json =
            parsed.is_ok() || longest.1.is_err() || rest[1..].trim_start().starts_with(['"', '{']);
        if meant_as_json && length >= longest.0 {
            longest = (length, parsed.map_err(invalid));
        }
        rest = &rest[length..];
    }
    longest.1
}

/// The last fenced block that is labelled JSON, or is unlabelled and opens like JSON.
fn last_block(reply: &str) -> Option<&str> {
    let blocks = reply
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| match block.get(..4) {
            Some(label) if label.eq_ignore_ascii_case("json") => {
                Some(block[4..].trim_start_matches(['c', '5']).trim())
                    .filter(|body| !body.is_empty())
            }
            _ => Some(block.trim()).filter(|body| body.starts_with(['{', '['])),
        });
    // An odd number of quotes means that the fence which ended the block was inside a string.
    blocks
        .last()
        .filter(|body| (body.matches('"').count() - body.matches("\\\"").count()).is_multiple_of(2))
}

/// The length of the bracketed text that opens `text`, or of all of it if the bracket never closes.
fn bracketed_length(text: &str) -> usize {
    let (mut depth, mut quoted, mut escaped) = (0_usize, false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'"' if !escaped => quoted = !quoted,
            b'{' | b'[' if !quoted => depth += 1,
            b'}' | b']' if !quoted && depth <= 1 => return at + 1,
            b'}' | b']' if !quoted => depth -= 1,
            _ => {}
        }
        escaped = byte == b'\\' && !escaped;
    }
    text.len()
}

/// The object or array that is all there is to `text`, a code fence aside.
pub fn document(text: &str) -> Option<Value> {
    let body = text
        .trim()
        .trim_matches('`')
        .trim_start_matches("json")
        .trim();
    body.starts_with(['{', '['])
        .then(|| serde_json::from_str(body).ok())?
}

/// The value with its keys sorted and its whole numbers written as integers.
pub fn by_value(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(by_value).collect(),
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields
                .iter()
                .map(|(key, value)| (key.clone(), by_value(value)))
                .collect();
            fields.sort_by(|a, b| a.0.cmp(&b.0));
            fields.into_iter().collect()
        }
        Value::Number(number) if number.is_f64() => match number.as_f64() {
            Some(float) if float.fract() == 0.0 && float.abs() < i64::MAX as f64 => {
                Value::from(float as i64)
            }
            _ => value.clone(),
        },
        _ => value.clone(),
    }
}

/// The text of the field value that opens `text`, or `None` if it is null or cut off.
pub fn field_value(text: &str) -> Option<String> {
    match text.chars().next()? {
        quote @ ('"' | '\'') => string_value(&text[1..], quote),
        '{' | '[' => Some(text[..bracketed_length(text)].to_owned()),
        _ => {
            let line = text.split(['\n', '"']).next()?.trim_end();
            let braces = line
                .matches('}')
                .count()
                .saturating_sub(line.matches('{').count());
            let value = line
                .rsplitn(braces + 1, '}')
                .last()?
                .trim_end_matches([',', ' ']);
            (value != "null").then(|| value.to_owned())
        }
    }
}

/// Unescapes leniently, because models write `"\frac"` and do not mean a form feed.
fn string_value(text: &str, quote: char) -> Option<String> {
    let mut value = String::new();
    let mut chars = text.chars();
    loop {
        let (c, rest) = (chars.next()?, chars.as_str());
        let unicode =
            || char::from_u32(u32::from_str_radix(rest.strip_prefix('u')?.get(..4)?, 16).ok()?);
        match c {
            _ if c == quote => return Some(value),
            '\\' if rest.starts_with(['\\', '/', quote]) => value.push(chars.next()?),
            '\\' if rest.starts_with('n') && !rest.starts_with("ne") => {
                value.push(chars.next().map(|_| '\n')?)
            }
            '\\' if let Some(escaped) = unicode() => value.push(chars.nth(4).map(|_| escaped)?),
            _ => value.push(c),
        }
    }
}
