//! The `expression` verifier: does the reply's last arithmetic expression have a given exact value,
//! using given numbers? Feedback says what the expression does, and never what the target is.

use num_rational::BigRational;

use super::find::aside;
use super::find::mark::{Mark, marks};
use super::find::reasoning::visible;
use super::parse::expression::Parser;
use super::parse::literal::{Comma, show};
use super::parse::notation::plain;
use super::parse::{json, math};
use super::text::sentence::MAX_FORMULA_BYTES;

const MAX_NUMBERS: usize = 100;
/// How many lines from the end of a reply are searched for an expression.
const MAX_LINES: usize = 50;
const MAX_LINE_BYTES: usize = 4 * MAX_FORMULA_BYTES;
/// While an expression is being looked for, a backslash stands for `\frac`.
const OPERATORS: [char; 8] = ['+', '-', '*', '/', '^', '!', '√', '\\'];

/// Why the verifier cannot be built from its arguments.
#[derive(Debug, thiserror::Error)]
pub enum ArithmeticError {
    #[error("`equals` must be an exact number, such as 24, 0.5 or 1/3")]
    InexactTarget,
    #[error("`numbers` must list 1 to {MAX_NUMBERS} numbers; leave it out to allow any")]
    NumberCount,
    #[error("`numbers[{index}]` must be an integer or a decimal")]
    InvalidNumber { index: usize },
}

/// Why a reply does not pass. The message is feedback for the model.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error(
        "The reply has no arithmetic expression. \
         End with a line that holds only the expression, after \"Answer:\"."
    )]
    NoExpression,
    #[error(
        "{expression} has no exact value. \
         Check its brackets and operators, and do not divide by zero."
    )]
    NoValue { expression: String },
    #[error("{expression} {}.", describe_all(.faults))]
    Wrong {
        expression: String,
        faults: Vec<Fault>,
    },
}

/// One thing that is wrong with an expression. The message continues a sentence about it.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("may only use + - * / and brackets")]
    ForbiddenOperator,
    #[error("leaves out {}", show_all(.0))]
    Unused(Vec<BigRational>),
    #[error("uses {} too often", show_all(.0))]
    Reused(Vec<BigRational>),
    #[error("uses {}, not among the given numbers", show_all(.0))]
    NotGiven(Vec<BigRational>),
    #[error("equals {}, which is not the target", show(.0))]
    WrongValue(BigRational),
}

fn describe_all(faults: &[Fault]) -> String {
    let faults: Vec<String> = faults.iter().map(Fault::to_string).collect();
    faults.join("; it ")
}

fn show_all(numbers: &[BigRational]) -> String {
    let numbers: Vec<String> = numbers.iter().map(show).collect();
    numbers.join(", ")
}

#[derive(Clone, Debug)]
pub struct Arithmetic {
    target: BigRational,
    numbers: Option<Vec<BigRational>>,
}

impl Arithmetic {
    /// With `numbers`, the expression must use each of them once, with only `+ - * /` and brackets.
    pub fn new(equals: &str, numbers: Option<&[String]>) -> Result<Self, ArithmeticError> {
        let target = exact_number(equals).ok_or(ArithmeticError::InexactTarget)?;
        let numbers = numbers.map(given_numbers).transpose()?;
        Ok(Self { target, numbers })
    }

    /// Returns the expression if it passes.
    pub fn check(&self, reply: &str) -> Result<String, Rejection> {
        let reply = visible(reply);
        let result = self.check_text(aside::trim(reply));
        // A trailing check that reaches the target with the given numbers is itself a solution.
        if result.is_err()
            && self.numbers.is_some()
            && let Ok(expression) = self.check_text(reply)
        {
            return Ok(expression);
        }
        result
    }

    fn check_text(&self, text: &str) -> Result<String, Rejection> {
        let expression = self.find_expression(text).ok_or(Rejection::NoExpression)?;
        let Some(Evaluated { value, numbers }) = evaluate(&expression) else {
            return Err(Rejection::NoValue { expression });
        };
        let mut faults = Vec::new();
        if let Some(given) = &self.numbers {
            if expression.contains(['^', '!', '√']) {
                faults.push(Fault::ForbiddenOperator);
            }
            faults.extend(number_faults(given, numbers));
        }
        if value != self.target {
            faults.push(Fault::WrongValue(value));
        }
        if !faults.is_empty() {
            return Err(Rejection::Wrong { expression, faults });
        }
        Ok(expression)
    }

    /// The expression given as the answer, else the last one in the reply.
    fn find_expression(&self, reply: &str) -> Option<String> {
        marks(reply)
            .find_map(|mark| self.marked_expression(mark))
            .or_else(|| in_last_lines(reply, Operator::Required))
            .or_else(|| in_last_lines(reply, Operator::Optional))
    }

    fn marked_expression(&self, mark: Mark) -> Option<String> {
        let text = match mark {
            Mark::Field(text) => &json::field_value(text)?,
            Mark::Enclosed(enclosure) => enclosure.inside,
            Mark::Announced { text, .. } => text,
        };
        let expression = last_expression(text, Operator::Required);
        // Where numbers are given, "the answer is 24" only repeats the target.
        if expression.is_some() || self.numbers.is_some() {
            return expression;
        }
        last_expression(text, Operator::Optional)
    }
}

fn exact_number(text: &str) -> Option<BigRational> {
    let answer = math::read(text, Comma::GroupOrDecimal)?;
    answer.value.scalar()?.exact().cloned()
}

fn given_numbers(texts: &[String]) -> Result<Vec<BigRational>, ArithmeticError> {
    if !(1..=MAX_NUMBERS).contains(&texts.len()) {
        return Err(ArithmeticError::NumberCount);
    }
    let mut numbers = Vec::new();
    for (index, text) in texts.iter().enumerate() {
        // A sign is an operator in the reply, so -3 is used wherever 3 is written.
        match exact_number(text.trim().trim_start_matches('-')) {
            Some(number) if !show(&number).contains('/') => numbers.push(number),
            _ => return Err(ArithmeticError::InvalidNumber { index }),
        }
    }
    Ok(numbers)
}

/// Whether an expression must have an operator, or may be a lone number.
#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Required,
    Optional,
}

fn in_last_lines(reply: &str, operator: Operator) -> Option<String> {
    let mut lines = reply.lines().rev().take(MAX_LINES);
    lines.find_map(|line| last_expression(line, operator))
}

/// The last stretch of arithmetic in a line. Of `(1 + 2) * 8 = 3 * 8 = 24` it is the first side,
/// which is the fullest.
fn last_expression(line: &str, operator: Operator) -> Option<String> {
    if line.len() > MAX_LINE_BYTES {
        return None;
    }
    let line = plain(&without_bold(line))
        .replace(" x ", " * ")
        .replace("\\frac", "\\");
    for stretch in line.rsplit(|c| !is_arithmetic(c)) {
        for calculation in stretch.rsplit(". ") {
            let mut sides = calculation.split('=').map(without_punctuation);
            if let Some(side) = sides.find(|side| is_expression(side, operator)) {
                return Some(side.replace('\\', "\\frac"));
            }
        }
    }
    None
}

/// Drops the marks of bold text, unless `**` stands between two operands as a power.
fn without_bold(line: &str) -> String {
    for (at, _) in line.match_indices("**") {
        let (left, right) = (line[..at].trim_end(), line[at + 2..].trim_start());
        if left.ends_with(|c: char| c.is_ascii_digit() || c == ')')
            && right.starts_with(|c: char| c.is_ascii_digit() || c == '(')
        {
            return line.to_owned();
        }
    }
    line.replace("**", "")
}

fn is_arithmetic(c: char) -> bool {
    c.is_ascii_digit() || OPERATORS.contains(&c) || " .=()[]{}".contains(c)
}

/// Drops the bullet, stray brackets and punctuation that the prose around an expression leaves.
fn without_punctuation(side: &str) -> &str {
    let side = side
        .trim()
        .trim_start_matches("- ")
        .trim_start_matches("* ")
        .trim_start_matches([')', ' '])
        .trim_end_matches(['.', '(', ' ']);
    // After a closing bracket, "!" is an exclamation and not a factorial.
    match side.strip_suffix('!') {
        Some(bracketed) if bracketed.ends_with(')') => bracketed,
        _ => side,
    }
}

fn is_expression(side: &str, operator: Operator) -> bool {
    let has_operator = side.trim_matches(['-', '!']).contains(OPERATORS);
    side.contains(|c: char| c.is_ascii_digit()) && (has_operator || operator == Operator::Optional)
}

struct Evaluated {
    value: BigRational,
    /// The numbers that the expression is written with.
    numbers: Vec<BigRational>,
}

fn evaluate(expression: &str) -> Option<Evaluated> {
    let mut parser = Parser::new(expression, Comma::Separator)?;
    let value = parser.sum()?.exact()?.clone();
    if !parser.is_at_end() {
        return None;
    }
    let numbers = parser.numbers;
    Some(Evaluated { value, numbers })
}

/// How the numbers that were `used` differ from those that were `given`.
fn number_faults(given: &[BigRational], used: Vec<BigRational>) -> Vec<Fault> {
    let mut unused = given.to_vec();
    let mut reused = Vec::new();
    let mut not_given = Vec::new();
    for number in used {
        if let Some(index) = unused.iter().position(|left| *left == number) {
            unused.remove(index);
        } else if given.contains(&number) {
            reused.push(number);
        } else {
            not_given.push(number);
        }
    }
    let mut faults = Vec::new();
    if !unused.is_empty() {
        faults.push(Fault::Unused(unused));
    }
    if !reused.is_empty() {
        faults.push(Fault::Reused(reused));
    }
    if !not_given.is_empty() {
        faults.push(Fault::NotGiven(not_given));
    }
    faults
}
