//! Recognises the pieces of a template: tags, tokens and references to variables.

use std::sync::LazyLock;

use regex::Regex;

const KEYWORDS: [&str; 7] = ["and", "or", "not", "in", "is", "if", "else"];

/// The opening of a tag or a comment, with its mark for white space if it has one.
pub static OPENING: LazyLock<Regex> = LazyLock::new(|| regex(r"\{[{%#][-+]?"));
/// What follows `{%` in a raw block. The group is the block's text.
pub static RAW_BLOCK: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?s)^\s*raw\s*%\}(.*?)\{%\s*endraw\s*%\}"));
pub static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?sx)^(?:
            "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*'                # a string
            | [A-Za-z_][A-Za-z0-9_]*                             # a word
            | [0-9][0-9_]*(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?      # a number
            | \*\* | // | [=!<>]= | [-+*/%~<>=|.,:()\[\]{}]      # an operator or a bracket
        )"#,
    )
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

pub fn has_tags(text: &str) -> bool {
    OPENING.is_match(text)
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

/// An operator that is spelt as a word.
pub fn is_keyword(token: &str) -> bool {
    KEYWORDS.contains(&token)
}

/// A word, a number or a string.
pub fn is_atom(token: &str) -> bool {
    is_word(token) || is_string(token) || token.starts_with(|first: char| first.is_ascii_digit())
}

fn is_string(token: &str) -> bool {
    token.starts_with(['"', '\''])
}

/// A value that a template reads, such as `steps.draft['text']`.
pub struct Reference {
    /// The variable and then its fields, such as `["steps", "draft", "text"]`.
    pub names: Vec<String>,
}

impl Reference {
    /// Reads the fields that follow `variable` for as long as their names are written out.
    pub fn parse(variable: &str, mut following: &[&str]) -> Self {
        let mut names = vec![variable.to_owned()];
        loop {
            match following {
                [".", name, rest @ ..] if is_word(name) => {
                    names.push((*name).into());
                    following = rest;
                }
                ["[", quoted, "]", rest @ ..] if is_string(quoted) && !quoted.contains('\\') => {
                    names.push(quoted[1..quoted.len() - 1].into());
                    following = rest;
                }
                _ => return Self { names },
            }
        }
    }

    /// The field of `variable` that this reads, if it reads one.
    pub fn field_of(&self, variable: &str) -> Option<&str> {
        match self.names.as_slice() {
            [first, field, ..] if first == variable => Some(field),
            _ => None,
        }
    }
}
