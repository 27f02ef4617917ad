//! Checks a reply against a known right answer.

use super::compare::value::Value;
use super::compare::{Answer, Kind};
use super::find::known;
use super::find::locate;
use super::find::reasoning::visible;
use super::find::yes_no;
use super::reader::Reader;

/// The expected answer is not of the kind that was asked for. The error does not hold the answer,
/// which must not leak.
#[derive(Debug, thiserror::Error)]
#[error(
    "the expected answer cannot be read as {}; correct it or choose another answer kind",
    describe(self.kind)
)]
pub struct ExpectedError {
    kind: Kind,
}

fn describe(kind: Kind) -> &'static str {
    match kind {
        Kind::Number => "one number, such as 50, 0.5 or 1/3",
        Kind::Choice => "one option letter, such as B",
        Kind::Json => "valid JSON",
        Kind::Auto | Kind::Math | Kind::Text => "a number, a formula or a short text",
    }
}

/// A known right answer.
#[derive(Clone, Debug)]
pub struct Expected {
    answer: Answer,
    /// Never [`Kind::Auto`], which is replaced by the kind that the answer turned out to be.
    kind: Kind,
}

impl Expected {
    pub fn new(expected: &str, kind: Kind) -> Result<Self, ExpectedError> {
        let answer = known::read(expected, kind).ok_or(ExpectedError { kind })?;
        let kind = match kind {
            Kind::Auto => answer.value.kind(),
            given => given,
        };
        Ok(Self { answer, kind })
    }

    /// Whether the reply's final answer is this one, and what was read. A reader of [`Kind::Auto`]
    /// that finds nothing, or another kind of answer, reads again for the kind that is expected.
    pub fn check(&self, reader: &Reader, reply: &str) -> (bool, Option<Answer>) {
        let mut found = reader.read(reply);
        if reader.kind == Kind::Auto && !found.as_ref().is_some_and(|found| self.suits(found)) {
            found = reader.read_as(self.kind, reply).or(found);
        }
        // "Yes, the capital is Paris" also gives Paris.
        if let Some(answer) = &found
            && self.is_unwanted_yes_no(answer)
            && let Some(opening) = yes_no::split(visible(reply))
        {
            found = reader.read_as(self.kind, opening.rest).or(found);
        }
        if found.as_ref().is_some_and(|found| self.matches(found)) {
            return (true, found);
        }
        // The right text may itself read like a refusal or a sentence: "Not mentioned".
        if self.kind == Kind::Text
            && !reader.has_pattern()
            && let Some(literal) = locate::literal_answer(visible(reply))
            && self.matches(&literal)
        {
            return (true, Some(literal));
        }
        (false, found)
    }

    /// Whether an answer is right, or at least of the right kind.
    fn suits(&self, answer: &Answer) -> bool {
        answer.value.kind() == self.kind || self.matches(answer)
    }

    fn is_unwanted_yes_no(&self, answer: &Answer) -> bool {
        matches!(answer.value, Value::YesNo { .. })
            && !matches!(self.answer.value, Value::YesNo { .. })
            && !self.matches(answer)
    }

    /// A unit, a direction or a variable's name must agree when both sides give one.
    fn matches(&self, answer: &Answer) -> bool {
        let expected = &self.answer;
        if !expected.agrees_in_unit(answer) {
            return false;
        }
        if let (Some(ours), Some(theirs)) = (expected.direction, answer.direction)
            && ours != theirs
        {
            return false;
        }
        // `x = 7` and `y = 7` are both shown as 7, so their canonical text proves nothing.
        let both_named = matches!(expected.value, Value::Named { .. })
            && matches!(answer.value, Value::Named { .. });
        let written_alike = !both_named && expected.canonical == answer.canonical;
        // Options may be expected as `c`, which reads as a variable, and several as `AC`.
        let spells_letters = matches!(&answer.value, Value::Choice(letters) if letters.eq_ignore_ascii_case(&expected.canonical));
        written_alike || spells_letters || expected.value.same(&answer.value)
    }
}
