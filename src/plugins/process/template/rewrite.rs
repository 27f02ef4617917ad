//! Rewrites a caller's template so that every operand passes through a filter that limits it.
//!
//! minijinja's fuel pays for a list's slots and not for the values that they share, and it repeats
//! lists lazily at no cost. So a short template could build a value of any size, and then print,
//! hash or compare it in one instruction. Here `a ~ b` becomes `a|meter ~ b|meter`, and `a * b`
//! becomes `a|require_number * b|require_number`. The tokens are written out again with spaces
//! between them, so that minijinja cannot split the source in another way than this module did.

use std::mem;

use super::engine::{FILTERS, FUNCTIONS, TESTS, names};
use super::limits::{METER, REQUIRE_NUMBER};
use super::syntax::{OPENING, RAW_BLOCK, Reference, TOKEN, is_atom, is_keyword, is_word};
use crate::plugins::process::names::check_known;
use crate::run::{Error, Result, excerpt};

/// Protects the stack: minijinja recurses once for each link in a chain of operators or of `elif`s.
const MAX_TOKENS: usize = 512;
const STATEMENTS: [&str; 8] = [
    "if", "elif", "else", "endif", "for", "endfor", "break", "continue",
];
const VARIABLES: [&str; 9] = [
    "input", "steps", "loop", "true", "false", "none", "True", "False", "None",
];
/// An operand is not complete while one of these follows it.
const POSTFIXES: [&str; 6] = [".", "(", "[", "|", "=", "is"];
/// With one of these, a template may cope with a value that is missing.
const GUARDS: [&str; 7] = ["default", "defined", "undefined", "if", "for", "and", "or"];

#[derive(Default)]
pub struct Rewritten {
    /// A template, or a bare expression when `is_expression`.
    pub source: String,
    /// Whether the original was exactly `{{ expression }}`.
    pub is_expression: bool,
    /// What it reads of `input` and `steps`.
    pub references: Vec<Reference>,
    /// Whether it may cope with a value that is missing.
    pub is_guarded: bool,
}

pub fn rewrite(template: &str) -> Result<Rewritten> {
    let mut rewriter = Rewriter {
        rest: template,
        output: Rewritten::default(),
        loop_variables: Vec::new(),
        token_count: 0,
    };
    while let Some(found) = OPENING.find(rewriter.rest) {
        let opening = found.as_str();
        rewriter.output.source += &rewriter.rest[..found.start()];
        rewriter.rest = &rewriter.rest[found.end()..];
        if opening.starts_with("{#") {
            rewriter.comment(opening)?;
        } else if opening.starts_with("{%") {
            rewriter.statement_tag(opening)?;
        } else {
            rewriter.expression_tag(opening)?;
        }
    }
    rewriter.output.source += rewriter.rest;
    Ok(rewriter.output)
}

struct Rewriter<'a> {
    /// The part of the template that has not been read yet.
    rest: &'a str,
    output: Rewritten,
    loop_variables: Vec<&'a str>,
    token_count: usize,
}

/// What follows the opening of a tag.
struct Tag<'a> {
    tokens: Vec<&'a str>,
    /// `}}` or `%}`, with its mark for white space if it has one.
    closing: &'a str,
}

impl<'a> Rewriter<'a> {
    /// Drops the comment's text and keeps its marks for white space.
    fn comment(&mut self, opening: &str) -> Result<()> {
        let Some((comment, rest)) = self.rest.split_once("#}") else {
            return Err(Error::invalid("a `{#` is never closed"));
        };
        let closing = if comment.ends_with('-') { "-#}" } else { "#}" };
        self.output.source += &format!("{opening} {closing}");
        self.rest = rest;
        Ok(())
    }

    fn statement_tag(&mut self, opening: &str) -> Result<()> {
        if opening == "{%"
            && let Some(raw) = RAW_BLOCK.captures(self.rest)
        {
            // As a string, the text cannot be taken for tags.
            let string = serde_json::Value::from(&raw[1]);
            self.output.source += &format!("{{{{ {string} }}}}");
            self.rest = &self.rest[raw[0].len()..];
            return Ok(());
        }
        let Tag { tokens, closing } = self.read_tag("%}")?;
        let statement = self.statement(&tokens)?;
        self.output.source += &format!("{opening} {statement} {closing}");
        Ok(())
    }

    fn expression_tag(&mut self, opening: &str) -> Result<()> {
        let Tag { tokens, closing } = self.read_tag("}}")?;
        let expression = self.expression(&tokens)?;
        let is_whole_template = self.output.source.is_empty() && self.rest.is_empty();
        if is_whole_template {
            self.output.is_expression = true;
            self.output.source = expression;
        } else {
            self.output.source += &format!("{opening} {expression} {closing}");
        }
        Ok(())
    }

    /// Reads up to the first `delimiter` that is outside all brackets.
    fn read_tag(&mut self, delimiter: &str) -> Result<Tag<'a>> {
        let mut tokens = Vec::new();
        let mut depth = 0;
        loop {
            let text = self.rest.trim_start();
            let after_mark = text.strip_prefix(['-', '+']).unwrap_or(text);
            if depth == 0
                && let Some(rest) = after_mark.strip_prefix(delimiter)
            {
                self.rest = rest;
                let closing = &text[..text.len() - rest.len()];
                return Ok(Tag { tokens, closing });
            }
            let Some(token) = TOKEN.find(text).map(|found| found.as_str()) else {
                return Err(unexpected(text, delimiter));
            };
            match token {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" if depth == 0 => return Err(unexpected(text, delimiter)),
                ")" | "]" | "}" => depth -= 1,
                _ => self.output.is_guarded |= GUARDS.contains(&token),
            }
            self.token_count += 1;
            if self.token_count > MAX_TOKENS {
                return Err(Error::invalid(format!(
                    "its tags hold more than {MAX_TOKENS} words and signs: split it"
                )));
            }
            tokens.push(token);
            self.rest = &text[token.len()..];
        }
    }

    fn statement(&mut self, tokens: &[&'a str]) -> Result<String> {
        let name = tokens.first().copied().unwrap_or_default();
        check_known("tag", name, STATEMENTS)?;
        let mut expression_start = 1;
        if name == "for" {
            let Some(in_position) = tokens.iter().position(|token| *token == "in") else {
                return Err(Error::invalid("`for` needs `in`"));
            };
            self.declare_loop_variables(&tokens[1..in_position])?;
            expression_start = in_position + 1;
        }
        let (head, expression) = tokens.split_at(expression_start);
        let expression = self.expression(expression)?;
        Ok(format!("{} {expression}", head.join(" ")))
    }

    fn declare_loop_variables(&mut self, tokens: &[&'a str]) -> Result<()> {
        for &token in tokens {
            if matches!(token, "(" | "," | ")") {
                continue;
            }
            if !is_word(token) || is_keyword(token) || VARIABLES.contains(&token) {
                return Err(Error::invalid(format!(
                    "`{}` cannot name a loop's variable",
                    excerpt(token, 40)
                )));
            }
            self.loop_variables.push(token);
        }
        Ok(())
    }

    /// Checks the names in an expression, and puts a filter after each of its operands.
    fn expression(&mut self, tokens: &[&str]) -> Result<String> {
        let mut output = Vec::new();
        // Whether the operand being read follows a `*`, and the same outside each open bracket.
        let mut follows_star = false;
        let mut outer_follows_star = Vec::new();
        for (index, &token) in tokens.iter().enumerate() {
            let before = &tokens[..index];
            let after = &tokens[index + 1..];
            let next = after.first().copied();
            // After `.` or `|`, a keyword is the name of a field or a filter, as in `input.in`.
            let is_operator = is_keyword(token) && !matches!(before, [.., "." | "|"]);
            let is_argument_name = next == Some("=");
            if is_word(token) && !is_operator && !is_argument_name {
                self.check_name(before, token, after)?;
            }
            output.push(token);
            match token {
                "*" => follows_star = true,
                "(" | "[" | "{" => outer_follows_star.push(mem::take(&mut follows_star)),
                ")" | "]" | "}" => follows_star = outer_follows_star.pop().unwrap_or_default(),
                _ => {}
            }
            let ends_value = (is_atom(token) && !is_operator) || matches!(token, ")" | "]" | "}");
            if ends_value && !next.is_some_and(continues_operand) {
                let is_multiplied = follows_star || next == Some("*");
                output.push("|");
                output.push(if is_multiplied { REQUIRE_NUMBER } else { METER });
                follows_star = false;
            }
        }
        Ok(output.join(" "))
    }

    /// minijinja would find an unknown name only on reaching it, after earlier steps have been paid
    /// for. A name that starts a [`Reference`] is recorded, for the graph to check.
    fn check_name(&mut self, before: &[&str], name: &str, after: &[&str]) -> Result<()> {
        match before {
            [.., "."] => Ok(()),
            [.., "|"] => check_known("filter", name, names(&FILTERS)),
            [.., "is"] | [.., "is", "not"] => check_known("test", name, names(&TESTS)),
            _ if name == "input" || name == "steps" => {
                self.output.references.push(Reference::parse(name, after));
                Ok(())
            }
            _ if VARIABLES.contains(&name) || self.loop_variables.contains(&name) => Ok(()),
            _ => {
                let variables = ["input", "steps", "none"].into_iter();
                check_known("name", name, variables.chain(names(&FUNCTIONS)))
            }
        }
    }
}

/// An atom can continue an operand as the argument of a test, as in `n is divisibleby 2`.
fn continues_operand(token: &str) -> bool {
    POSTFIXES.contains(&token) || (is_atom(token) && !is_keyword(token))
}

fn unexpected(rest: &str, delimiter: &str) -> Error {
    if rest.is_empty() {
        return Error::invalid(format!(
            "a tag is never closed: check its brackets, and end it with `{delimiter}`"
        ));
    }
    Error::invalid(format!("unexpected `{}`", excerpt(rest, 20)))
}
