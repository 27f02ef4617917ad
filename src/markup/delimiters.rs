//! Rewrites a model's text so that Markdown reads it as it was meant.
//!
//! Markdown knows formulas only between dollar signs, and models also write `\(x\)`, `\[x\]`, a bare
//! `\boxed{x}` and bare environments. It would take `$5-$10` for a formula, `2*3*4` for italics,
//! `__init__` for bold, `a[i](x)` for a link and `[1]: Hugo` for a link's definition.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::formula::MAX_BYTES;

/// How a formula opens and closes, and the signs that Markdown wants around it.
const DELIMITERS: [(&str, &str, &str); 3] = [
    ("$$", "$$", "$$"),
    (r"\[", r"\]", "$$"),
    (r"\(", r"\)", "$"),
];

/// Signs that are only text in a reply. Without `<`, Markdown finds no HTML.
const ESCAPES: [(&str, &str); 5] = [
    ("$", r"\$"),
    ("<", r"\<"),
    ("__", r"\_\_"),
    ("](", r"]\("),
    ("]:", r"]\:"),
];

/// Whether the text is LaTeX with no delimiters, such as `\frac{1}{2}`. As LaTeX, a plain `x^10`
/// would raise only the 1.
pub fn is_bare_formula(text: &str) -> bool {
    let has_delimiters = [r"\(", r"\[", "$"].iter().any(|sign| text.contains(sign));
    !has_delimiters && (text.contains('\\') || text.contains("^{"))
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
        Self::between_dollars(text, before)
            .or_else(|| Self::boxed(text))
            .or_else(|| Self::environment(text))
    }

    /// A dollar sign is money if it has a digit on its outer side, or a space on its inner side and
    /// no LaTeX beyond it.
    fn between_dollars(text: &'a str, before: &str) -> Option<Self> {
        let inside = text.strip_prefix('$')?;
        let mut signs = inside.match_indices('$');
        let (end, _) = signs.find(|(at, _)| !inside[..*at].ends_with('\\'))?;
        let (latex, after) = (&inside[..end], &inside[end + 1..]);
        let is_digit = |sign: char| sign.is_ascii_digit();
        let is_money = before.ends_with(is_digit)
            || after.starts_with(is_digit)
            || (latex.trim() != latex && !(latex.starts_with(' ') && latex.contains('\\')));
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

    fn environment(text: &'a str) -> Option<Self> {
        let (name, _) = text.strip_prefix(r"\begin{")?.split_once('}')?;
        let closing = format!(r"\end{{{name}}}");
        let latex = &text[..text.find(&closing)? + closing.len()];
        Some(Self {
            latex,
            signs: "$$",
            length: latex.len(),
        })
    }

    /// Returns its length in the reply. It goes on one line, or a line of it could start a list.
    fn write(&self, output: &mut String) -> usize {
        let line = output[output.rfind('\n').unwrap_or(0)..].trim_start();
        let mut latex = match line.starts_with('>') {
            true => self.latex.replace("\n>", " "),
            false => self.latex.to_owned(),
        };
        // In a table, a bar would end the cell.
        if line.starts_with('|') {
            latex = latex.replace(r"\|", r"\Vert ").replace('|', r"\vert ");
        }
        let latex = latex.replace(['\r', '\n'], " ");
        output.extend([self.signs, latex.trim(), self.signs]);
        self.length
    }
}
