//! The Markdown and LaTeX that models put around a phrase.

/// Wrappers seldom nest deeper than this, and a fixed number of rounds keeps the time linear.
const MAX_WRAPPERS: usize = 4;

/// Strips the emphasis, quotes, maths delimiters and punctuation around a phrase.
pub fn strip_markup(mut text: &str) -> &str {
    for _ in 0..MAX_WRAPPERS {
        text = text
            .trim_start_matches(is_padding)
            .trim_end_matches(|c| is_padding(c) || matches!(c, '.' | ',' | ';' | ':'));
        if let Some(quoted) = inside_single_quotes(text) {
            text = quoted;
            continue;
        }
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
    c.is_whitespace()
        || matches!(
            c,
            '*' | '`' | '"' | '“' | '”' | '„' | '«' | '»' | '「' | '」'
        )
}

/// The inside of `'otter'` or `'l'eau'`. `'a', 'b'` has none, and `f'` keeps its prime.
fn inside_single_quotes(text: &str) -> Option<&str> {
    const QUOTES: [char; 3] = ['\'', '‘', '’'];
    let inner = text.strip_prefix(QUOTES)?.strip_suffix(QUOTES)?;
    let only_apostrophes = inner.match_indices(QUOTES).all(|(at, quote)| {
        inner[..at].ends_with(char::is_alphabetic)
            && inner[at + quote.len()..].starts_with(char::is_alphabetic)
    });
    (only_apostrophes && inner.contains(char::is_alphanumeric)).then_some(inner)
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

/// The inside of the braces that open `text`, and what follows them.
pub fn braced(text: &str) -> Option<(&str, &str)> {
    let body = text.strip_prefix('{')?;
    let (mut depth, mut escaped) = (0_usize, false);
    for (at, byte) in body.bytes().enumerate() {
        match byte {
            b'{' if !escaped => depth += 1,
            b'}' if !escaped && depth == 0 => return Some((&body[..at], &body[at + 1..])),
            b'}' if !escaped => depth -= 1,
            _ => {}
        }
        escaped = byte == b'\\' && !escaped;
    }
    None
}
