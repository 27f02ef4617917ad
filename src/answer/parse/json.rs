//! Reads a JSON document that is a whole text, and one field of the invalid JSON that models write.

use serde_json::Value;

/// The length of the bracketed text that opens `text`, or of all of it if the bracket never closes.
pub fn bracketed_length(text: &str) -> usize {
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

/// The object or array that is all there is to `text`, apart from a code fence.
pub fn document(text: &str) -> Option<Value> {
    let unfenced = text.trim().trim_matches('`');
    let body = unfenced.trim_start_matches("json").trim();
    if !body.starts_with(['{', '[']) {
        return None;
    }
    serde_json::from_str(body).ok()
}

/// The text of the field value that opens `text`, or `None` if it is null or cut off.
pub fn field_value(text: &str) -> Option<String> {
    match text.chars().next()? {
        quote @ ('"' | '\'') => string_value(&text[1..], quote),
        '{' | '[' => Some(text[..bracketed_length(text)].to_owned()),
        _ => unquoted_value(text),
    }
}

/// An unquoted value ends at the next line or key, or at the braces that close its object.
fn unquoted_value(text: &str) -> Option<String> {
    let line = text.split(['\n', '"']).next()?.trim_end();
    let (opened, closed) = (line.matches('{').count(), line.matches('}').count());
    let mut value = line;
    for _ in opened..closed {
        (value, _) = value.rsplit_once('}')?;
    }
    let value = value.trim_end_matches([',', ' ']);
    (value != "null").then(|| value.to_owned())
}

/// The string up to its closing `quote`.
fn string_value(text: &str, quote: char) -> Option<String> {
    let mut value = String::new();
    let mut rest = text;
    loop {
        let mut c = rest.chars().next()?;
        rest = &rest[c.len_utf8()..];
        if c == quote {
            return Some(value);
        }
        if c == '\\'
            && let Some(unescaped) = unescape(rest, quote)
        {
            (c, rest) = unescaped;
        }
        value.push(c);
    }
}

/// The character meant by the escape after a backslash, and what follows it. Most escapes are left
/// as they are, because models write `"\frac"` and `"\neq"` and mean LaTeX.
fn unescape(text: &str, quote: char) -> Option<(char, &str)> {
    match text.chars().next()? {
        c if c == '\\' || c == '/' || c == quote => Some((c, &text[1..])),
        'n' if !text.starts_with("ne") => Some(('\n', &text[1..])),
        'u' => {
            let (hex, rest) = text[1..].split_at_checked(4)?;
            let code = u32::from_str_radix(hex, 16).ok()?;
            Some((char::from_u32(code)?, rest))
        }
        _ => None,
    }
}
