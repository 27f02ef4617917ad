//! Reads a list or an object that a table holds as text, so that it reads as it would in JSON.

use std::borrow::Cow;
use std::iter::Peekable;
use std::str::Chars;

use serde_json::Value;

/// The list or object that a cell spells in JSON or in Python, or else the cell as it is.
pub fn structured(cell: &Value) -> Cow<'_, Value> {
    let text = cell.as_str().unwrap_or_default().trim();
    if !text.starts_with(['[', '{']) {
        return Cow::Borrowed(cell);
    }
    serde_json::from_str(text)
        .or_else(|_| serde_json::from_str(&python_to_json(text)))
        .map_or(Cow::Borrowed(cell), Cow::Owned)
}

/// Rewrites what pandas saves: strings in single quotes, arrays with no commas between them, and
/// `array([...], dtype=object)` inside an object.
fn python_to_json(text: &str) -> String {
    let mut json = String::new();
    let mut letters = text.chars().peekable();
    let mut is_in_array = false;
    while let Some(letter) = letters.next() {
        match letter {
            '(' if json.ends_with("array") => {
                json.truncate(json.len() - "array".len());
                is_in_array = true;
            }
            ')' if is_in_array => {
                json.truncate(json.rfind(']').map_or(0, |end| end + 1));
                is_in_array = false;
            }
            '\'' | '"' => {
                if json.trim_end().ends_with('"') {
                    json.push(',');
                }
                json += &Value::from(read_string(&mut letters, letter)).to_string();
            }
            _ => json.push(letter),
        }
    }
    json
}

fn read_string(letters: &mut Peekable<Chars>, quote: char) -> String {
    let mut text = String::new();
    while let Some(letter) = letters.next().filter(|letter| *letter != quote) {
        if letter != '\\' {
            text.push(letter);
            continue;
        }
        match letters.next_if(|next| matches!(next, 'n' | 't' | '\\' | '\'' | '"')) {
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            escaped => text.push(escaped.unwrap_or('\\')),
        }
    }
    text
}

/// Splits a text at the first of the separators that it holds.
pub fn split_items<'a>(text: &'a str, separators: &[&str]) -> Vec<&'a str> {
    let Some(separator) = separators.iter().find(|it| text.contains(**it)) else {
        return vec![text];
    };
    let items = text.split(*separator).map(str::trim);
    items.filter(|item| !item.is_empty()).collect()
}
