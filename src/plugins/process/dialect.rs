//! Rewrites a caller's template so that every operand passes through the engine's scales.
//!
//! minijinja's fuel pays for a list's slots and not for what they share, and repeats lists lazily for nothing. So a
//! short template can build a value of any size, then print, hash or compare it in one instruction. Here `a ~ b`
//! becomes `a|weighed ~ b|weighed`, and `a * b` becomes `a|factor * b|factor`. The tokens are written out again with
//! spaces between them, so minijinja cannot read the source in another way than this module did.

use std::sync::LazyLock;

use regex::Regex;

use super::engine::{FACTOR, Kind, WEIGHED, names};
use crate::run::{Error, Result, excerpt};

/// minijinja recurses once for each link in a chain of operators or of `elif`s.
const MAX_TOKENS: usize = 512;
const TAGS: [&str; 8] = [
    "if", "elif", "else", "endif", "for", "endfor", "break", "continue",
];
const OPERATORS: [&str; 7] = ["and", "or", "not", "in", "is", "if", "else"];
const VARIABLES: [&str; 9] = [
    "input", "steps", "loop", "true", "false", "none", "True", "False", "None",
];
/// After these, an operand goes on.
const POSTFIXES: [&str; 6] = [".", "(", "[", "|", "=", "is"];
/// With one of these, a template may cope with a value that is missing.
const GUARDS: [&str; 7] = ["default", "defined", "undefined", "if", "for", "and", "or"];

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
static OPENING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{[{%#][-+]?"));
static VERBATIM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)^\s*raw\s*%\}(.*?)\{%\s*endraw\s*%\}"));
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?sx)^(?: "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' | [A-Za-z_][A-Za-z0-9_]*
        | [0-9][0-9_]*(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)? | \*\* | // | [=!<>]= | [-+*/%~<>=|.,:()\[\]{}] )"#,
    )
});

#[derive(Default)]
pub struct Rewritten {
    /// A template, or a bare expression when `is_expression`.
    pub source: String,
    /// Whether the original was exactly `{{ expression }}`.
    pub is_expression: bool,
    /// What it reads, such as `["steps", "draft", "text"]`.
    pub paths: Vec<Vec<String>>,
    pub is_guarded: bool,
    loop_variables: Vec<String>,
    tokens: usize,
}

pub fn has_tags(text: &str) -> bool {
    OPENING.is_match(text)
}

pub fn rewrite(template: &str) -> Result<Rewritten> {
    let (mut out, mut rest) = (Rewritten::default(), template);
    while let Some(found) = OPENING.find(rest) {
        let (opening, is_first) = (found.as_str(), rest.len() - found.start() == template.len());
        out.source += &rest[..found.start()];
        rest = &rest[found.end()..];
        if opening.starts_with("{#") {
            let (comment, after) = rest
                .split_once("#}")
                .ok_or_else(|| Error::invalid("a `{#` is never closed"))?;
            out.source += &format!(
                "{opening} {}#}}",
                if comment.ends_with('-') { "-" } else { "" }
            );
            rest = after;
        } else if let Some(raw) = VERBATIM.captures(rest).filter(|_| opening == "{%") {
            out.source += &format!("{{{{ {} }}}}", serde_json::Value::from(&raw[1]));
            rest = &rest[raw[0].len()..];
        } else {
            let is_statement = opening.starts_with("{%");
            let (tokens, closing) =
                out.read_tag(&mut rest, if is_statement { "%}" } else { "}}" })?;
            let body = if is_statement {
                out.statement(&tokens)?
            } else {
                out.expression(&tokens)?
            };
            out.is_expression = is_first && rest.is_empty() && !is_statement;
            out.source += &if out.is_expression {
                body
            } else {
                format!("{opening} {body} {closing}")
            };
        }
    }
    out.source += rest;
    Ok(out)
}

impl Rewritten {
    /// Takes a tag's tokens and its closing mark off the front of `rest`.
    fn read_tag<'a>(
        &mut self,
        rest: &mut &'a str,
        closing: &str,
    ) -> Result<(Vec<&'a str>, &'a str)> {
        let (mut tokens, mut depth) = (Vec::new(), 0usize);
        loop {
            let text = rest.trim_start();
            if depth == 0
                && let Some(after) = text
                    .strip_prefix(['-', '+'])
                    .unwrap_or(text)
                    .strip_prefix(closing)
            {
                *rest = after;
                return Ok((tokens, &text[..text.len() - after.len()]));
            }
            let unexpected = || match text {
                "" => Error::invalid(format!(
                    "a tag is never closed: check its brackets, and end it with `{closing}`"
                )),
                _ => Error::invalid(format!("unexpected `{}`", excerpt(text, 20))),
            };
            let token = TOKEN.find(text).ok_or_else(unexpected)?.as_str();
            match token {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth = depth.checked_sub(1).ok_or_else(unexpected)?,
                _ => self.is_guarded |= GUARDS.contains(&token),
            }
            self.tokens += 1;
            if self.tokens > MAX_TOKENS {
                return Err(Error::invalid(format!(
                    "its tags hold more than {MAX_TOKENS} words and signs: split it"
                )));
            }
            tokens.push(token);
            *rest = &text[token.len()..];
        }
    }

    fn statement(&mut self, tokens: &[&str]) -> Result<String> {
        let tag = tokens.first().copied().unwrap_or_default();
        known("tag", tag, TAGS.into_iter())?;
        let mut start = 1;
        if tag == "for" {
            start += tokens
                .iter()
                .position(|token| *token == "in")
                .ok_or_else(|| Error::invalid("`for` needs `in`"))?;
            for name in tokens[1..start - 1]
                .iter()
                .filter(|token| !["(", ",", ")"].contains(token))
            {
                if !is_word(name) || OPERATORS.contains(name) || VARIABLES.contains(name) {
                    return Err(Error::invalid(format!(
                        "`{}` cannot name a loop's variable",
                        excerpt(name, 40)
                    )));
                }
                self.loop_variables.push((*name).into());
            }
        }
        Ok(format!(
            "{} {}",
            tokens[..start].join(" "),
            self.expression(&tokens[start..])?
        ))
    }

    fn expression(&mut self, tokens: &[&str]) -> Result<String> {
        let mut out = Vec::new();
        // For each open bracket, whether the operand being read follows a `*`.
        let (mut is_factor, mut outer) = (false, Vec::new());
        for (index, &token) in tokens.iter().enumerate() {
            let (before, next) = (&tokens[..index], tokens.get(index + 1).copied());
            let is_operator = OPERATORS.contains(&token) && !matches!(before, [.., "." | "|"]);
            if is_word(token) && !is_operator && next != Some("=") {
                self.check_name(before, &tokens[index..])?;
            }
            out.push(token);
            match token {
                "*" => is_factor = true,
                "(" | "[" | "{" => outer.push(std::mem::take(&mut is_factor)),
                ")" | "]" | "}" => is_factor = outer.pop().unwrap_or_default(),
                _ => {}
            }
            let ends_value = (is_atom(token) && !is_operator) || matches!(token, ")" | "]" | "}");
            let goes_on =
                |next| POSTFIXES.contains(&next) || (is_atom(next) && !OPERATORS.contains(&next));
            if ends_value && !next.is_some_and(goes_on) {
                out.extend([
                    "|",
                    if std::mem::take(&mut is_factor) || next == Some("*") {
                        FACTOR
                    } else {
                        WEIGHED
                    },
                ]);
            }
        }
        Ok(out.join(" "))
    }

    /// minijinja would find an unknown name only on reaching it, after earlier steps have been paid for.
    fn check_name(&mut self, before: &[&str], tokens: &[&str]) -> Result<()> {
        let name = tokens[0];
        match before {
            [.., "."] => Ok(()),
            [.., "|"] => known("filter", name, names(Kind::Filter)),
            [.., "is"] | [.., "is", "not"] => known("test", name, names(Kind::Test)),
            _ if name == "input" || name == "steps" => {
                self.paths.push(path(tokens));
                Ok(())
            }
            _ if VARIABLES.contains(&name)
                || self.loop_variables.iter().any(|variable| variable == name) =>
            {
                Ok(())
            }
            _ => known(
                "name",
                name,
                ["input", "steps", "none"]
                    .into_iter()
                    .chain(names(Kind::Function)),
            ),
        }
    }
}

/// The names that `tokens` begin with, as in `steps.draft['text']`.
fn path(tokens: &[&str]) -> Vec<String> {
    let (mut path, mut rest) = (vec![tokens[0].to_owned()], &tokens[1..]);
    loop {
        let (name, after) = match rest {
            [".", name, after @ ..] if is_word(name) => (*name, after),
            ["[", text, "]", after @ ..]
                if text.starts_with(['"', '\'']) && !text.contains('\\') =>
            {
                (&text[1..text.len() - 1], after)
            }
            _ => return path,
        };
        path.push(name.into());
        rest = after;
    }
}

pub fn known<'a>(what: &str, name: &str, names: impl Iterator<Item = &'a str>) -> Result<()> {
    let names: Vec<&str> = names.collect();
    if names.contains(&name) {
        return Ok(());
    }
    let names = if names.is_empty() {
        "none".into()
    } else {
        names.join(", ")
    };
    Err(Error::invalid(format!(
        "there is no {what} `{}`; there are {}",
        excerpt(name, 80),
        excerpt(&names, 600)
    )))
}

fn is_word(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

/// A word, a number or a string.
fn is_atom(token: &str) -> bool {
    is_word(token)
        || token.starts_with(|first: char| first.is_ascii_digit() || first == '"' || first == '\'')
}
