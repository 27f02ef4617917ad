//! The form in which code is compared: as it is written, spacing aside.

/// Keeps only the spacing that has a meaning: between two words, and inside quotes.
pub fn without_spacing(code: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut key = String::new();
    let (mut open_quote, mut follows_space) = (None, false);
    for c in code.chars() {
        if c.is_whitespace() && open_quote.is_none() {
            follows_space = true;
            continue;
        }
        if follows_space && is_word(c) && key.ends_with(is_word) {
            key.push(' ');
        }
        follows_space = false;
        open_quote = match (open_quote, c) {
            (None, '\'' | '"') => Some(c),
            // A quote that its line does not close is an apostrophe in a comment.
            (Some(quote), _) if c == quote || c == '\n' => None,
            (unchanged, _) => unchanged,
        };
        key.push(c);
    }
    key
}

/// For code whose blocks are made by indenting: how deep each line is counts, and how wide does not.
pub fn with_depths(code: &str) -> String {
    let mut widths: Vec<usize> = Vec::new();
    let mut key = String::new();
    for line in code.lines().filter(|line| !line.trim().is_empty()) {
        let width = line.len() - line.trim_start().len();
        while widths.pop_if(|outer| *outer >= width).is_some() {}
        widths.push(width);
        key += &format!("{} {}\n", widths.len(), without_spacing(line));
    }
    key
}
