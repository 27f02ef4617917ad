//! Reads `.env` as people write it. Values are literal, so a `$` in a key is never expanded.
//!
//! The file may be shared with other programs. Our own variables are read strictly, and the
//! others only well enough to find where they end.

use std::collections::HashMap;

const OUR_PREFIXES: [&str; 5] = [
    "THINKTWICE_",
    "OPENAI_",
    "OPENROUTER_",
    "GROQ_",
    "AZURE_OPENAI_",
];
/// Each opening quote with its closing one.
const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];

/// Names the line and the variable, but never the value.
#[derive(Debug, thiserror::Error)]
pub enum DotenvError {
    #[error("line {line}: {name} has no `=`: write {name}=value")]
    NoEqualsSign { line: usize, name: String },
    #[error("line {line}: {name} goes on after its closing quote")]
    TextAfterQuote { line: usize, name: String },
    #[error("line {line}: {name} has no closing quote")]
    NoClosingQuote { line: usize, name: String },
}

/// Returns the variables by their names in upper case. The last assignment to a name wins.
pub fn parse(text: &str) -> Result<HashMap<String, String>, DotenvError> {
    let mut variables = HashMap::new();
    let mut lines = text.lines().zip(1..);
    while let Some((content, line)) = lines.next() {
        let (name, after_name) = split_name(without_shell_keyword(content));
        let Some(value) = after_name.trim_start().strip_prefix('=') else {
            if is_ours(&name) {
                return Err(DotenvError::NoEqualsSign { line, name });
            }
            continue;
        };
        let Some((start, closing_quote)) = strip_opening_quote(value) else {
            variables.insert(name, without_comment(value).to_owned());
            continue;
        };

        let quoted = if is_ours(&name) {
            split_at_closing_quote(start, closing_quote)
        } else {
            let later_lines = lines.by_ref().map(|(content, _)| content);
            read_multiline_value(start, closing_quote, later_lines)
        };
        let Some(quoted) = quoted else {
            return Err(DotenvError::NoClosingQuote { line, name });
        };
        if quoted.has_text_after && is_ours(&name) {
            return Err(DotenvError::TextAfterQuote { line, name });
        }
        variables.insert(name, quoted.value);
    }
    Ok(variables)
}

fn is_ours(name: &str) -> bool {
    OUR_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Removes what sh, cmd and PowerShell put before an assignment.
fn without_shell_keyword(line: &str) -> &str {
    // Files joined with `cat` have a byte order mark in the middle.
    let line = line.trim_start_matches('\u{feff}').trim();
    match line.split_once(char::is_whitespace) {
        Some(("export" | "set" | "SET", rest)) => rest.trim_start(),
        _ => line.strip_prefix("$env:").unwrap_or(line),
    }
}

/// Returns the name in upper case, and the rest of the line.
fn split_name(line: &str) -> (String, &str) {
    let rest =
        line.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
    let name = &line[..line.len() - rest.len()];
    (name.to_uppercase(), rest)
}

/// A comment starts with a `#` that follows a space.
fn without_comment(value: &str) -> &str {
    for (at, _) in value.match_indices('#') {
        if value[..at].ends_with(char::is_whitespace) {
            return value[..at].trim();
        }
    }
    value.trim()
}

/// Returns the text after the opening quote, and the quote that will close it.
fn strip_opening_quote(value: &str) -> Option<(&str, char)> {
    for (opening, closing) in QUOTES {
        if let Some(rest) = value.trim_start().strip_prefix(opening) {
            return Some((rest, closing));
        }
    }
    None
}

struct Quoted {
    value: String,
    /// Whether anything but a comment follows the closing quote.
    has_text_after: bool,
}

/// Only the closing quote is ever escaped, so that Windows paths stay whole. When every quote has
/// a backslash before it, as in `"C:\models\"`, the last one closes the value.
fn split_at_closing_quote(text: &str, quote: char) -> Option<Quoted> {
    let mut positions = text.match_indices(quote).map(|(at, _)| at);
    let unescaped = positions.find(|at| !text[..*at].ends_with('\\'));
    let end = unescaped.or_else(|| text.rfind(quote))?;
    let after = text[end + quote.len_utf8()..].trim_start();
    Some(Quoted {
        value: text[..end].replace(&format!("\\{quote}"), &quote.to_string()),
        has_text_after: !after.is_empty() && !after.starts_with('#'),
    })
}

/// Another program's value, such as a certificate, may run over several lines. Reading gives up
/// at a line of ours, so that a forgotten quote cannot swallow a setting.
fn read_multiline_value<'a>(
    start: &str,
    quote: char,
    mut later_lines: impl Iterator<Item = &'a str>,
) -> Option<Quoted> {
    let mut text = start.to_owned();
    loop {
        if let Some(quoted) = split_at_closing_quote(&text, quote) {
            return Some(quoted);
        }
        let line = later_lines.next()?;
        let (name, _) = split_name(without_shell_keyword(line));
        if is_ours(&name) {
            return None;
        }
        text.push('\n');
        text.push_str(line);
    }
}
