//! The Markdown and LaTeX that models put around a phrase.

use super::notation::braced;

/// Wrappers seldom nest deeper than this, and a fixed number of rounds keeps the time linear.
const MAX_WRAPPERS: usize = 4;

/// Strips the emphasis, quotes, maths delimiters and punctuation around a phrase.
pub fn strip_markup(mut text: &str) -> &str {
    for _ in 0..MAX_WRAPPERS {
        text = text
            .trim_start_matches(is_padding)
            .trim_end_matches(|c| is_padding(c) || matches!(c, '.' | ',' | ';' | ':'));
        if !text.starts_with(['$', '\\', '_']) {
            break;
        }
        let Some(inner) = inside_delimiters(text).or_else(|| inside_command(text)) else {
            break;
        };
        text = if inner.starts_with('$') && inner.ends_with('$') {
            inner.trim_matches('$')
        } else {
            inner
        };
    }
    text
}

fn is_padding(c: char) -> bool {
    c.is_whitespace() || matches!(c, '*' | '`' | '"' | '“' | '”' | '«' | '»')
}

/// The inside of `$...$` or the like. `$a$ or $b$` has none, since it is two formulas.
fn inside_delimiters(text: &str) -> Option<&str> {
    for (open, close) in [("$", "$"), ("\\(", "\\)"), ("\\[", "\\]"), ("__", "__")] {
        if let Some(rest) = text.strip_prefix(open)
            && let Some(inner) = rest.strip_suffix(close)
            && !inner.trim_matches('$').contains(close)
        {
            return Some(inner);
        }
    }
    None
}

/// The inside of a `\text{...}` or the like that takes up the whole text.
fn inside_command(text: &str) -> Option<&str> {
    let (inner, after) = ["\\text", "\\textbf", "\\boxed"]
        .iter()
        .find_map(|name| braced(text.strip_prefix(name)?))?;
    after.is_empty().then_some(inner)
}

/// The passage in bold, if there is exactly one.
pub fn only_bold_passage(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once("**")?;
    let (bold, after) = rest.split_once("**")?;
    (!after.contains("**")).then_some(bold)
}
