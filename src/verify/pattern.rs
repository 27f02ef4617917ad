//! The `regex` verifier. Matching is linear in the text, and the compiled size is capped.

use regex::{Regex, RegexBuilder};
use regex_syntax::ast;
use regex_syntax::hir::translate::Translator;
use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind};

use super::verdict::Verdict;

const MAX_COMPILED_BYTES: usize = 2 << 20;
/// A class that holds how one of these starts, as `[0-9]`, `[1-5]` and `[A-D]` do, is a range of
/// options. `[Cc]` and `[4-6]` point at an answer.
const ALPHABET_STARTS: [&str; 4] = ["012", "123", "ABC", "abc"];
/// A class with this many characters, such as `\p{Greek}`, points at no answer.
const LARGE_CLASS: usize = 64;

pub struct Pattern {
    regex: Regex,
    is_quotable: bool,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, regex::Error> {
        Ok(Self {
            regex: RegexBuilder::new(pattern)
                .size_limit(MAX_COMPILED_BYTES)
                .build()?,
            is_quotable: only_describes_a_form(pattern),
        })
    }

    pub fn verify(&self, text: &str) -> Verdict {
        if self.regex.is_match(text) {
            Verdict::PASS
        } else if self.is_quotable {
            Verdict::fail(format!(
                "The reply does not match the pattern `{}`.",
                self.regex
            ))
        } else {
            Verdict::fail("The reply does not contain what was required.")
        }
    }
}

/// Whether `pattern` may be shown to the model. `^\d{4}$` is a form, and helps the next attempt.
/// One that spells out any letter or digit, such as `(?i)paris\w*`, may be the answer itself.
pub fn only_describes_a_form(pattern: &str) -> bool {
    let Ok(parsed) = ast::parse::Parser::new().parse_with_comments(pattern) else {
        return false;
    };
    let Ok(meaning) = Translator::new().translate(pattern, &parsed.ast) else {
        return false;
    };
    parsed.comments.is_empty() && content_of(&meaning) == Content::Form
}

/// What a part of a pattern tells of the reply. A whole tells the most that any of its parts does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    /// Punctuation, spaces, anchors and wildcards. Alone, as in `^<=$`, they may be the answer.
    Signs,
    /// A kind of character or a count.
    Form,
    /// Particular letters, digits or symbols.
    Spelling,
}

fn content_of(part: &Hir) -> Content {
    match part.kind() {
        HirKind::Empty | HirKind::Look(_) => Content::Signs,
        HirKind::Literal(literal) if literal.0.iter().all(|byte| is_sign(char::from(*byte))) => {
            Content::Signs
        }
        HirKind::Literal(_) => Content::Spelling,
        HirKind::Class(Class::Unicode(class)) => content_of_class(class),
        HirKind::Class(Class::Bytes(class)) => match class.to_unicode_class() {
            Some(class) => content_of_class(&class),
            None => Content::Spelling,
        },
        HirKind::Repetition(repeated) if repeated.min > 1 || repeated.max > Some(1) => {
            content_of(&repeated.sub).max(Content::Form)
        }
        HirKind::Repetition(repeated) => content_of(&repeated.sub),
        HirKind::Capture(group) if group.name.is_some() => Content::Spelling,
        HirKind::Capture(group) => content_of(&group.sub),
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(content_of).max().unwrap_or(Content::Signs)
        }
    }
}

fn content_of_class(class: &ClassUnicode) -> Content {
    let is_wildcard = holds_all(class, "a0 <");
    let mut members = class.iter().flat_map(|range| range.start()..=range.end());
    if is_wildcard || members.all(|member| is_sign(member) || member.is_whitespace()) {
        return Content::Signs;
    }
    let size: usize = class.iter().map(|range| range.len()).sum();
    if size >= LARGE_CLASS || ALPHABET_STARTS.iter().any(|start| holds_all(class, start)) {
        Content::Form
    } else {
        Content::Spelling
    }
}

fn holds_all(class: &ClassUnicode, characters: &str) -> bool {
    characters.chars().all(|character| {
        class
            .iter()
            .any(|range| (range.start()..=range.end()).contains(&character))
    })
}

fn is_sign(character: char) -> bool {
    character.is_ascii_punctuation() || character.is_ascii_whitespace()
}
