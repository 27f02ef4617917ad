//! The `expression` verifier: does the reply's last arithmetic expression have a given exact value, using given numbers?
//! Feedback says what the expression does, and never what the target is.

use num_rational::BigRational;

use super::expression::{MAX_FORMULA_BYTES, Parser};
use super::literal::{Comma, show};
use super::locate::{Mark, marks};
use super::notation::plain;
use super::{aside, json, phrase, visible};

const MAX_NUMBERS: usize = 100;
const MAX_LINES: usize = 50;

#[derive(Clone, Debug)]
pub struct Arithmetic {
    equals: BigRational,
    numbers: Option<Vec<BigRational>>,
}

impl Arithmetic {
    /// With `numbers`, the expression must use each of them once, with only `+ - * /` and brackets.
    pub fn new(equals: &str, numbers: Option<&[String]>) -> Result<Self, String> {
        let exact = |text: &str| {
            phrase::mathematics(text, Comma::GroupOrDecimal)?
                .value
                .scalar()?
                .exact()
                .cloned()
        };
        let equals =
            exact(equals).ok_or("`equals` must be an exact number, such as 24, 0.5 or 1/3")?;
        if numbers.is_some_and(|numbers| !(1..=MAX_NUMBERS).contains(&numbers.len())) {
            return Err(format!(
                "`numbers` must list 1 to {MAX_NUMBERS} numbers; leave it out to allow any"
            ));
        }
        // A sign is an operator in the reply, so -3 is used wherever 3 is written.
        let unsigned = |(index, text): (usize, &String)| {
            let number = exact(text.trim().trim_start_matches('-'))
                .filter(|number| !show(number).contains('/'));
            number.ok_or_else(|| format!("`numbers[{index}]` must be an integer or a decimal"))
        };
        let numbers = numbers
            .map(|numbers| numbers.iter().enumerate().map(unsigned).collect())
            .transpose()?;
        Ok(Self { equals, numbers })
    }

    /// The expression if it passes; otherwise what is wrong with it.
    pub fn check(&self, reply: &str) -> Result<String, String> {
        let reply = visible(reply);
        self.judge(aside::trimmed(reply)).or_else(|fault| {
            // A check that reaches the target with the given numbers is itself a solution.
            self.numbers
                .as_ref()
                .and_then(|_| self.judge(reply).ok())
                .ok_or(fault)
        })
    }

    fn judge(&self, reply: &str) -> Result<String, String> {
        let expression = self.find(reply).ok_or(
            "The reply has no arithmetic expression. End with a line that holds only the expression, after \"Answer:\".",
        )?;
        let (value, used) = evaluate(&expression).ok_or_else(|| {
            format!("{expression} has no exact value. Check its brackets and operators, and do not divide by zero.")
        })?;
        let mut faults = Vec::new();
        if let Some(given) = &self.numbers {
            if expression.contains(['^', '!', '√']) {
                faults.push("may only use + - * / and brackets".to_owned());
            }
            faults.extend(misuse(given, used));
        }
        if value != self.equals {
            faults.push(format!("equals {}, which is not the target", show(&value)));
        }
        if faults.is_empty() {
            Ok(expression)
        } else {
            Err(format!("{expression} {}.", faults.join("; it ")))
        }
    }

    /// The expression given as the answer, else the last one in the reply.
    fn find(&self, reply: &str) -> Option<String> {
        let marked = marks(reply).find_map(|mark| {
            let text = match mark {
                Mark::Field(text) => json::field_value(text)?,
                Mark::Enclosed(text, _) | Mark::Announced(text, _) => text.to_owned(),
            };
            last_expression(&text, true)
                .or_else(|| last_expression(&text, false).filter(|_| self.numbers.is_none()))
        });
        let in_lines = |operator| {
            reply
                .lines()
                .rev()
                .take(MAX_LINES)
                .find_map(|line| last_expression(line, operator))
        };
        marked
            .or_else(|| in_lines(true))
            .or_else(|| in_lines(false))
    }
}

/// The last run of arithmetic in a line. Of `(1 + 2) * 8 = 3 * 8 = 24` it is the first side, which is the fullest.
fn last_expression(line: &str, needs_operator: bool) -> Option<String> {
    const OPERATORS: [char; 8] = ['+', '-', '*', '/', '^', '!', '√', '\\'];
    // Bold marks are dropped, unless ** stands between two operands as a power.
    let is_power = |(at, _): (usize, &str)| {
        line[..at]
            .trim_end()
            .ends_with(|c: char| c.is_ascii_digit() || c == ')')
            && line[at + 2..]
                .trim_start()
                .starts_with(|c: char| c.is_ascii_digit() || c == '(')
    };
    let line = (line.len() <= 4 * MAX_FORMULA_BYTES).then_some(line)?;
    let line = if line.match_indices("**").any(is_power) {
        line.to_owned()
    } else {
        line.replace("**", "")
    };
    let line = plain(&line).replace(" x ", " * ").replace("\\frac", "\\");
    let is_arithmetic =
        |c: char| c.is_ascii_digit() || OPERATORS.contains(&c) || " .=()[]{}".contains(c);
    let expression = line
        .rsplit(|c| !is_arithmetic(c))
        .flat_map(|run| run.rsplit(". "))
        .find_map(|run| {
            let mut sides = run.split('=').map(|side| {
                let side = side
                    .trim()
                    .trim_start_matches("- ")
                    .trim_start_matches("* ")
                    .trim_start_matches([')', ' ']);
                let side = side.trim_end_matches(['.', '(', ' ']);
                side.strip_suffix('!')
                    .filter(|side| side.ends_with(')'))
                    .unwrap_or(side)
            });
            let has_digit = |side: &str| side.contains(|c: char| c.is_ascii_digit());
            sides.find(|side| {
                has_digit(side)
                    && (!needs_operator || side.trim_matches(['-', '!']).contains(OPERATORS))
            })
        })?;
    Some(expression.replace('\\', "\\frac"))
}

fn evaluate(expression: &str) -> Option<(BigRational, Vec<BigRational>)> {
    let mut parser = Parser::new(expression, Comma::Separator)?;
    let value = parser.sum()?.exact()?.clone();
    parser.peek().is_none().then_some((value, parser.numbers))
}

fn misuse(given: &[BigRational], used: Vec<BigRational>) -> impl Iterator<Item = String> {
    let (mut unused, mut reused, mut foreign) = (given.to_vec(), Vec::new(), Vec::new());
    for number in used {
        match unused.iter().position(|candidate| *candidate == number) {
            Some(index) => drop(unused.remove(index)),
            None if given.contains(&number) => reused.push(number),
            None => foreign.push(number),
        }
    }
    let faults = [
        ("leaves out", unused, ""),
        ("uses", reused, " too often"),
        ("uses", foreign, ", not among the given numbers"),
    ];
    faults
        .into_iter()
        .filter(|(_, numbers, _)| !numbers.is_empty())
        .map(|(verb, numbers, why)| {
            format!(
                "{verb} {}{why}",
                numbers.iter().map(show).collect::<Vec<_>>().join(", ")
            )
        })
}
