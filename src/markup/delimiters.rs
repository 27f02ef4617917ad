//! Rewrites a model's maths so that Markdown reads it as it was meant.
//!
//! Markdown knows formulas only between dollar signs, and models also write `\(x\)`, `\[x\]` and a
//! bare `\boxed{x}`. It would also take `$5-$10` for a formula, and `2*3*4` for italics.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::formula::MAX_BYTES;

/// How a formula opens and closes, and the signs that Markdown wants around it.
const DELIMITERS: [(&str, &str, &str); 3] = [
    ("$$", "$$", "$$"),
    (r"\[", r"\]", "$$"),
    (r"\(", r"\)", "$"),
];

/// Whether the text is LaTeX with no delimiters, such as `\frac{1}{2}`.
pub fn is_bare_formula(text: &str) -> bool {
    let has_delimiters = [r"\(", r"\[", "$"].iter().any(|sign| text.contains(sign));
    !has_delimiters && text.contains(['\\', '^'])
}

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

/// Where the code and the HTML are, which are shown as they were written.
fn verbatim_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let events = Parser::new(text).into_offset_iter();
    events.filter_map(|(event, range)| match event {
        Event::Code(_) | Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) => Some(range),
        _ => None,
    })
}

fn normalise_prose(mut rest: &str, output: &mut String) {
    while let Some(start) = rest.find(['\\', '$', '*']) {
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
    if text.starts_with('$') {
        output.push_str(r"\$");
        return 1;
    }
    let after = text.trim_start_matches('*');
    let stars = text.len() - after.len();
    let is_product = output.ends_with(|last: char| last.is_ascii_alphanumeric() || last == ')')
        && after.starts_with(|next: char| next.is_ascii_alphanumeric() || next == '(');
    output.push_str(&if is_product { r"\*" } else { "*" }.repeat(stars));
    stars
}

struct Formula<'a> {
    latex: &'a str,
    /// What Markdown wants around it.
    signs: &'static str,
    /// In the reply, with its delimiters.
    length: usize,
}

impl<'a> Formula<'a> {
    /// The formula that `text` starts with, if any. `before` is all that precedes it.
    fn starting(text: &'a str, before: &str) -> Option<Self> {
        for (opening, closing, signs) in DELIMITERS {
            if let Some(inside) = text.strip_prefix(opening) {
                let (latex, _) = inside.split_once(closing)?;
                let length = opening.len() + latex.len() + closing.len();
                return (!latex.trim().is_empty()).then_some(Self {
                    latex,
                    signs,
                    length,
                });
            }
        }
        Self::between_dollars(text, before).or_else(|| Self::boxed(text))
    }

    /// A dollar sign that has a space on its inner side, or a digit on its outer side, is money.
    fn between_dollars(text: &'a str, before: &str) -> Option<Self> {
        let inside = text.strip_prefix('$')?;
        let mut signs = inside.match_indices('$');
        let (end, _) = signs.find(|(at, _)| !inside[..*at].ends_with('\\'))?;
        let (latex, after) = (&inside[..end], &inside[end + 1..]);
        let is_digit = |sign: char| sign.is_ascii_digit();
        let is_money =
            before.ends_with(is_digit) || after.starts_with(is_digit) || latex.trim() != latex;
        (!is_money && !latex.contains('\n')).then_some(Self {
            latex,
            signs: "$",
            length: end + 2,
        })
    }

    fn boxed(text: &'a str) -> Option<Self> {
        text.strip_prefix(r"\boxed{")?;
        let mut depth = 0;
        for (at, brace) in text.match_indices(['{', '}']) {
            depth += if brace == "{" { 1 } else { -1 };
            if depth == 0 {
                let latex = &text[..=at];
                return Some(Self {
                    latex,
                    signs: "$",
                    length: latex.len(),
                });
            }
        }
        None
    }

    /// Returns its length in the reply. It goes on one line, or a line of it could start a list.
    fn write(&self, output: &mut String) -> usize {
        let lines: Vec<&str> = self.latex.lines().collect();
        output.extend([self.signs, lines.join(" ").trim(), self.signs]);
        self.length
    }
}
