//! Rewrites a model's text so that Markdown reads it as it was meant.
//!
//! Formulas get the delimiters that Markdown knows. Signs are escaped where it would take `2*3*4` for
//! italics, `__init__` for bold, `a[i](x)` for a link or `[1]: Hugo` for a link's definition.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::delimiters::Formula;
use super::formula::MAX_BYTES;

/// Signs that are only text in a reply. Without `<`, Markdown finds no HTML.
const ESCAPES: [(&str, &str); 5] = [
    ("$", r"\$"),
    ("<", r"\<"),
    ("__", r"\_\_"),
    ("](", r"]\("),
    ("]:", r"]\:"),
];

pub fn normalise(text: &str) -> String {
    let mut output = String::with_capacity(text.len());
    let mut at = 0;
    for verbatim in verbatim_ranges(text) {
        normalise_prose(&text[at..verbatim.start], &mut output);
        at = verbatim.end;
        output.push_str(&text[verbatim]);
    }
    normalise_prose(&text[at..], &mut output);
    output
}

/// Where the code is, which is shown as it was written.
fn verbatim_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let events = Parser::new(text).into_offset_iter();
    events.filter_map(|(event, range)| match event {
        Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => Some(range),
        _ => None,
    })
}

fn normalise_prose(mut rest: &str, output: &mut String) {
    while let Some(start) = rest.find(['\\', '$', '*', '<', '_', ']']) {
        output.push_str(&rest[..start]);
        rest = &rest[start..];
        let ahead = &rest[..rest.floor_char_boundary(MAX_BYTES)];
        let used = match Formula::starting(ahead, output) {
            Some(formula) => formula.write(output),
            None => write_signs(ahead, output),
        };
        rest = &rest[used..];
    }
    output.push_str(rest);
}

/// Writes the signs that `text` starts with, which open no formula. Returns how many bytes they are.
fn write_signs(text: &str, output: &mut String) -> usize {
    if let Some(escaped) = text.strip_prefix('\\') {
        let length = 1 + escaped.chars().next().map_or(0, char::len_utf8);
        output.push_str(&text[..length]);
        return length;
    }
    if text.starts_with('*') {
        return write_stars(text, output);
    }
    let is_web_link = text.starts_with("](http");
    for (signs, escaped) in ESCAPES {
        if text.starts_with(signs) && !is_web_link {
            output.push_str(escaped);
            return signs.len();
        }
    }
    output.push_str(&text[..1]);
    1
}

fn write_stars(text: &str, output: &mut String) -> usize {
    let after = text.trim_start_matches('*');
    let stars = text.len() - after.len();
    // Two stars before a word are more likely to be bold than a power.
    let opens_operand = |next: char| {
        next == '(' || next.is_ascii_digit() || (stars == 1 && next.is_ascii_alphabetic())
    };
    let ends_operand = |last: char| last.is_ascii_alphanumeric() || last == ')' || last == ']';
    let is_arithmetic = output.ends_with(ends_operand) && after.starts_with(opens_operand);
    output.push_str(&if is_arithmetic { r"\*" } else { "*" }.repeat(stars));
    stars
}
