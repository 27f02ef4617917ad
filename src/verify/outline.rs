//! What a model may be told of a pattern that its reply did not match.
//!
//! `^\d{4}$` is a form, and helps the next attempt. Whatever a pattern spells out, as
//! `(?i)paris\w*` does, may be the answer itself.

use std::ops::Range;

use regex_syntax::ast::{self, Ast, GroupKind, RepetitionKind, RepetitionRange, Span};
use regex_syntax::hir::{Class, ClassUnicode, HirKind};

const MASK: &str = "…";
/// Words that mark where an answer stands.
const FORMAT_WORDS: [&str; 9] = [
    "answer",
    "final",
    "result",
    "solution",
    "réponse",
    "finale",
    "résultat",
    "boxed",
    "frac",
];
/// A class that holds how one of these starts, as `[0-9]`, `[1-5]` and `[A-D]` do, is a range of
/// options. `[Cc]` and `[4-6]` point at an answer.
const ALPHABET_STARTS: [&str; 4] = ["012", "123", "ABC", "abc"];
/// A class with this many characters, such as `\p{Greek}`, points at no answer.
const LARGE_CLASS: usize = 64;
/// Excluding fewer characters than the ten digits, as `[^ABC]` does, may leave only the answer.
const FEWEST_EXCLUDED: usize = 10;

/// The pattern in backticks, with all that it spells out masked. None when it leaves nothing open
/// for the model to fill in, since then even its punctuation may be the answer, as in `^<=$`.
pub fn outline(pattern: &str) -> Option<String> {
    let parsed = ast::parse::Parser::new()
        .parse_with_comments(pattern)
        .ok()?;
    let mut findings = Findings {
        pattern,
        literals: Vec::new(),
        has_open_part: false,
    };
    findings.add(&parsed.ast, true);
    if !findings.has_open_part || !parsed.comments.is_empty() {
        return None;
    }
    let mut masked = pattern.to_owned();
    for range in findings.literals.into_iter().rev() {
        let word = pattern[range.clone()].to_lowercase();
        if !FORMAT_WORDS.contains(&word.as_str()) {
            masked.replace_range(range, MASK);
        }
    }
    if masked == pattern {
        return Some(format!("`{pattern}`"));
    }
    Some(format!("`{masked}` ({MASK} hides a part of it)"))
}

/// What has been found in a pattern so far.
struct Findings<'a> {
    pattern: &'a str,
    /// Where it spells something out, in order. Neighbouring letters make one range.
    literals: Vec<Range<usize>>,
    /// Whether a match must hold some text that the pattern does not fix.
    has_open_part: bool,
}

impl Findings<'_> {
    /// `is_required` is false inside a part that may be left out.
    fn add(&mut self, part: &Ast, is_required: bool) {
        match part {
            Ast::Empty(_) | Ast::Flags(_) | Ast::Assertion(_) => {}
            Ast::Literal(literal) if is_punctuation(literal.c) => {}
            Ast::Literal(literal) => self.add_literal(&literal.span),
            Ast::Dot(_) => self.has_open_part |= is_required,
            Ast::ClassUnicode(_) | Ast::ClassPerl(_) | Ast::ClassBracketed(_) => {
                self.add_class(part, is_required);
            }
            Ast::Repetition(repeated) => {
                self.add(
                    &repeated.ast,
                    is_required && !may_be_empty(&repeated.op.kind),
                );
            }
            Ast::Group(group) => {
                if let GroupKind::CaptureName { name, .. } = &group.kind {
                    self.add_literal(&name.span);
                }
                self.add(&group.ast, is_required);
            }
            Ast::Alternation(choice) => choice
                .asts
                .iter()
                .for_each(|part| self.add(part, is_required)),
            Ast::Concat(series) => series
                .asts
                .iter()
                .for_each(|part| self.add(part, is_required)),
        }
    }

    fn add_class(&mut self, part: &Ast, is_required: bool) {
        let span = part.span();
        let Some(mut listed) = characters_of(&self.pattern[span.start.offset..span.end.offset])
        else {
            return self.add_literal(span);
        };
        // What `[^...]` spells out is the characters that it excludes.
        let is_negated = matches!(part, Ast::ClassBracketed(class) if class.negated);
        if is_negated {
            listed.negate();
        }
        if listed
            .iter()
            .flat_map(|range| range.start()..=range.end())
            .all(is_punctuation)
        {
            self.has_open_part |= is_required && is_negated;
        } else if is_general(&listed) && !(is_negated && size(&listed) < FEWEST_EXCLUDED) {
            self.has_open_part |= is_required;
        } else {
            self.add_literal(span);
        }
    }

    fn add_literal(&mut self, span: &Span) {
        match self.literals.last_mut() {
            Some(last) if last.end == span.start.offset => last.end = span.end.offset,
            _ => self.literals.push(span.start.offset..span.end.offset),
        }
    }
}

fn may_be_empty(repetition: &RepetitionKind) -> bool {
    use RepetitionRange::{AtLeast, Bounded, Exactly};
    match repetition {
        RepetitionKind::ZeroOrOne | RepetitionKind::ZeroOrMore => true,
        RepetitionKind::OneOrMore => false,
        RepetitionKind::Range(Exactly(min) | AtLeast(min) | Bounded(min, _)) => *min == 0,
    }
}

/// None for a class of one character.
fn characters_of(class: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(class).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(characters)) => Some(characters),
        _ => None,
    }
}

fn is_general(class: &ClassUnicode) -> bool {
    size(class) >= LARGE_CLASS
        || ALPHABET_STARTS
            .iter()
            .any(|start| start.chars().all(|letter| holds(class, letter)))
}

fn size(class: &ClassUnicode) -> usize {
    class.iter().map(|range| range.len()).sum()
}

fn holds(class: &ClassUnicode, character: char) -> bool {
    class
        .iter()
        .any(|range| (range.start()..=range.end()).contains(&character))
}

fn is_punctuation(character: char) -> bool {
    character.is_ascii_punctuation() || character.is_whitespace() || "€£°".contains(character)
}
