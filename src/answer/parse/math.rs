//! Reads a number or a formula, with any currency, unit or percent sign around it.

use num_bigint::BigInt;

use super::direction;
use super::function::is_function;
use super::literal::{self, Comma, Literal};
use super::notation::{self, plain};
use super::unit::{self, CURRENCIES, Suffix};
use super::{compound, spelt};
use super::{date, structure};
use crate::answer::compare::scalar::Scalar;
use crate::answer::compare::value::Value;
use crate::answer::compare::{Answer, Kind};
use crate::answer::language::WORDS;
use crate::answer::text::markup::strip_markup;
use crate::answer::text::sentence::MAX_FORMULA_BYTES;

/// Returns `None` unless the whole text is mathematics.
pub fn read(text: &str, comma: Comma) -> Option<Answer> {
    let text = skip_calculation(strip_markup(text));
    if let Some(answer) = read_integer(text, comma) {
        return Some(answer);
    }
    if date::starts_with_date(text) {
        return None;
    }
    if let Some(fraction) = out_of_as_fraction(text) {
        return read(&fraction, comma);
    }
    if is_range(text) || text.len() > MAX_FORMULA_BYTES {
        return None;
    }
    let notation = plain(text);
    let notation = notation.trim();
    if notation.chars().all(belongs_in_words) {
        return read_letters(text, notation);
    }
    if let Some(decimal) = compound::as_decimal(text).or_else(|| compound::as_decimal(notation)) {
        return read(&decimal, comma);
    }
    read_quantity(text, notation, comma)
        .or_else(|| read_labelled_number(text, comma))
        .or_else(|| match spelt::leading(notation)? {
            (fraction, "") => read(&fraction.to_string(), comma),
            _ => None,
        })
}

/// The `50` of `45 + 5 = 50`, whose left side need not be worked out. Other text is unchanged.
fn skip_calculation(text: &str) -> &str {
    if let Some((left, result)) = text.rsplit_once('=')
        && left.bytes().all(is_arithmetic)
        && result.contains(char::is_numeric)
    {
        return strip_markup(result);
    }
    text
}

fn is_arithmetic(byte: u8) -> bool {
    byte.is_ascii_digit() || b" +-*/().=$".contains(&byte)
}

fn belongs_in_words(c: char) -> bool {
    c.is_alphabetic() || matches!(c, ' ' | '-' | '\'' | ',' | '!')
}

/// Rewrites "3 out of 4" as `3/4`.
fn out_of_as_fraction(text: &str) -> Option<String> {
    let (part, rest) = text.split_once(' ')?;
    let total = WORDS.out_of.strip_from(rest)?.strip_prefix(' ')?;
    (is_count(part) && is_count(total)).then(|| format!("{part}/{total}"))
}

/// `10-15` is a range and `2024-01-15` a date. Neither is a subtraction.
fn is_range(text: &str) -> bool {
    const DASHES: [char; 2] = ['-', '–'];
    text.contains(DASHES) && text.split(DASHES).all(is_count)
}

fn is_count(text: &str) -> bool {
    text.parse::<u64>().is_ok()
}

/// An integer is the commonest answer by far, and the only one with no limit on its length.
fn read_integer(text: &str, comma: Comma) -> Option<Answer> {
    let after_minus = text.strip_prefix(['-', '−']);
    let is_negative = after_minus.is_some();
    let (literal, rest) = Literal::scan(after_minus.unwrap_or(text), comma)?;
    if !rest.is_empty() || literal.places > 0 {
        return None;
    }
    let canonical = match literal.digits.trim_start_matches('0') {
        "" => "0".to_owned(),
        digits if is_negative => format!("-{digits}"),
        digits => digits.to_owned(),
    };
    let value = match literal.value() {
        Some(number) if is_negative => Value::Scalar(Scalar::Exact(-number)),
        Some(number) => Value::Scalar(Scalar::Exact(number)),
        None => Value::Text(canonical.clone()),
    };
    Some(Answer::new(canonical, value))
}

/// Letters alone are words, except for a spelt number and for the likes of `x`, `p - q` and `xy`.
fn read_letters(text: &str, notation: &str) -> Option<Answer> {
    if let Some((number, "")) = spelt::leading(notation) {
        return read(&number.to_string(), Comma::Group);
    }
    if !notation.split([' ', '-', ',']).all(is_symbolic) {
        return None;
    }
    read_quantity(text, notation, Comma::Group)
}

/// Whether a word is a variable, a function or a product. A product must be in alphabetical order,
/// so that two anagrams are never equal.
fn is_symbolic(word: &str) -> bool {
    let letters = word.chars().count();
    let is_product = letters == 2
        && word.chars().is_sorted()
        && word != "no"
        && !word.contains(char::is_uppercase);
    letters <= 1 || is_product || is_function(word.trim_start_matches('\\')) || word.contains('π')
}

/// Reads "Total cost = 50", whose left side is not mathematics and only labels the result.
fn read_labelled_number(text: &str, comma: Comma) -> Option<Answer> {
    let (label, result) = text
        .rsplit_once(['=', '≈'])
        .or_else(|| text.rsplit_once("\\approx"))?;
    let is_inequality = label.ends_with(['<', '>', '!']);
    let lists_equations = label.contains('=') && (label.contains(", ") || label.contains(" or "));
    if is_inequality || lists_equations {
        return None;
    }
    read(result, comma).filter(|answer| answer.value.kind() == Kind::Number)
}

/// Reads an amount and the words that describe it. `notation` is `text` in plain notation.
fn read_quantity(text: &str, notation: &str, comma: Comma) -> Option<Answer> {
    let (amount, suffix_words) = unit::split(notation);
    let description = notation.strip_prefix(amount).unwrap_or("");
    if compound::has_currency_inside(amount) || unit::continues_number(description) {
        return None;
    }
    let amount = amount.replace(CURRENCIES, "");

    let mut value = read_amount(&amount, comma)?;
    let mut unit_name = currency(text);
    // The "cent" of "20 per cent" is no unit.
    let suffix_words = if WORDS.percent.opens(suffix_words) {
        "%"
    } else {
        suffix_words
    };
    for suffix in unit::suffixes(suffix_words) {
        match suffix {
            Suffix::Unit(name) => unit_name = unit_name.or(Some(name)),
            Suffix::Power(_) => {}
            Suffix::Scale(factor) => value = scaled(&value, factor)?,
            Suffix::Percent => value = as_percentage(&value)?,
            Suffix::Quarters if compound::may_be_fourths(&amount, description) => return None,
            Suffix::Quarters => {}
            Suffix::Modifier => return None,
        }
    }
    // Words after a variable are a sentence and not a unit, as in "I cannot say".
    let has_number = amount.contains(|c: char| c.is_ascii_digit() || c == 'π');
    if amount.len() < notation.len() && !has_number {
        return None;
    }

    let canonical = match &value {
        Value::Named { value, .. } if names_one_letter(&amount) => canonical_text(value),
        value => canonical_text(value),
    };
    let mut answer = Answer::new(canonical.unwrap_or_else(|| text.to_owned()), value);
    answer.unit = unit_name.map(|name| unit::refined(name, description));
    Some(answer.with_direction(direction::after(description.split(' '))))
}

fn read_amount(amount: &str, comma: Comma) -> Option<Value> {
    // The commas of `1,2,3` cannot be decimal marks.
    let is_tight_list = amount.matches(',').count() > 1 && !amount.contains([' ', ';']);
    let comma = if is_tight_list { Comma::Group } else { comma };
    let amount = notation::rewrite_french_power(amount);
    structure::parse(&notation::rewrite_french_intervals(&amount), comma)
}

/// The unit of the first currency sign after any `=`. Two dollar signs delimit LaTeX, and are not
/// money.
fn currency(text: &str) -> Option<&'static str> {
    if text.matches('$').count() >= 2 {
        return None;
    }
    let result = text.rsplit('=').next()?;
    match unit::suffix(result.matches(CURRENCIES).next()?)? {
        Suffix::Unit(name) => Some(name),
        _ => None,
    }
}

fn scaled(value: &Value, factor: u64) -> Option<Value> {
    let factor = Scalar::Exact(BigInt::from(factor).into());
    Some(Value::Scalar(value.scalar()?.times(&factor)?))
}

fn as_percentage(value: &Value) -> Option<Value> {
    let points = match value {
        Value::Named { value, .. } => value.scalar()?,
        value => value.scalar()?,
    };
    Some(Value::Percent {
        share: points.divided_by(&Scalar::integer(100))?,
        points: points.clone(),
    })
}

/// Whether the left side is a single letter, as in `x = 5`.
fn names_one_letter(equation: &str) -> bool {
    let name = equation.split_once('=').map_or(equation, |(name, _)| name);
    name.trim().chars().count() == 1
}

/// The canonical text of a rational value. Other values have none, and are shown as written.
pub fn canonical_text(value: &Value) -> Option<String> {
    let text = match value {
        Value::Percent { points, .. } => literal::show(points.exact()?) + "%",
        value => literal::show(value.scalar()?.exact()?),
    };
    // Beyond this length, only an integer could be read back.
    let can_be_read_back = text.len() <= literal::MAX_DIGITS || !text.contains(['/', '.', '%']);
    can_be_read_back.then_some(text)
}
