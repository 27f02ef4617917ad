//! Turns a phrase that is an answer, and nothing else, into a value of the wanted kind.
//! An answer's canonical text, read here again, gives the same answer.

use num_bigint::BigInt;
use unicode_normalization::UnicodeNormalization;

use super::expression::MAX_FORMULA_BYTES;
use super::literal::{self, Comma, Literal};
use super::notation::{self, braced, plain};
use super::scalar::Scalar;
use super::unit::{self, CURRENCIES, Suffix, Unit};
use super::value::Value;
use super::{Answer, Kind, choice, date, json, prose, qualifier, sentence, structure, verdict};

const MAX_TEXT_BYTES: usize = 2000;

/// Reads text that is known to be an answer: a box, a JSON field, a pattern's group or an expected answer.
pub fn isolated(text: &str, kind: Kind) -> Option<Answer> {
    let comma = if kind == Kind::Math {
        Comma::Group
    } else {
        Comma::GroupOrDecimal
    };
    match kind {
        Kind::Json => json::json_in(text)
            .ok()
            .map(|value| Answer::from_json(&value)),
        _ if text.len() > sentence::MAX_BYTES => None,
        Kind::Text => words(text),
        Kind::Choice => {
            let text = plain(text);
            choice::alone(&text)
                .or_else(|| choice::leading(&text, true))
                .or_else(|| choice::named_in(&text))
        }
        Kind::Number => match mathematics(hour(text).unwrap_or(text), comma) {
            Some(answer) => of_kind(answer, kind),
            None => prose::quantity(text, "").and_then(|found| of_kind(found.answer, kind)),
        },
        Kind::Math | Kind::Auto => recognised(text, comma).or_else(|| words(text)),
    }
}

/// Where a number is wanted, a time on the hour gives it: `3:00 pm` is 3.
fn hour(text: &str) -> Option<&str> {
    let (hour, period) = bare(text).split_once(":00")?;
    sentence::is_any(period.trim(), &["am", "pm", "a.m", "p.m"]).then_some(hour)
}

/// An option, a formula, a date or a JSON document that takes up the whole text.
pub fn recognised(text: &str, comma: Comma) -> Option<Answer> {
    let starts_with_digit = text.starts_with(|c: char| c.is_ascii_digit());
    let option = || choice::leading(plain(bare(text)).trim(), false);
    (!starts_with_digit && text.len() <= MAX_TEXT_BYTES)
        .then(option)
        .flatten()
        .or_else(|| mathematics(text, comma))
        .or_else(|| date::whole(bare(text)).and_then(|_| words(text)))
        .or_else(|| json::document(text).map(|value| Answer::from_json(&value)))
}

/// Where one number is wanted, `x = 5` is 5 and anything that is not a number is unreadable.
pub fn of_kind(mut answer: Answer, kind: Kind) -> Option<Answer> {
    if kind != Kind::Number {
        return Some(answer);
    }
    if let Value::Named { value, .. } = answer.value {
        answer.canonical = shown(&value).unwrap_or(answer.canonical);
        answer.value = *value;
    }
    let is_long_number = matches!(&answer.value, Value::Text(text) if text.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()));
    (answer.value.kind() == Kind::Number || is_long_number).then_some(answer)
}

/// Strips the emphasis, quotes, maths delimiters and punctuation around a phrase.
pub fn bare(text: &str) -> &str {
    let is_wrapping =
        |c: char| c.is_whitespace() || matches!(c, '*' | '`' | '"' | '“' | '”' | '«' | '»');
    let mut text = text;
    // Wrappers seldom nest deeper, and a fixed number of rounds keeps this linear.
    for _ in 0..4 {
        text = text
            .trim_start_matches(is_wrapping)
            .trim_end_matches(|c| is_wrapping(c) || matches!(c, '.' | ',' | ';' | ':'));
        if !text.starts_with(['$', '\\', '_']) {
            break;
        }
        let delimited = [("$", "$"), ("\\(", "\\)"), ("\\[", "\\]"), ("__", "__")]
            .into_iter()
            .find_map(|(open, close)| {
                text.strip_prefix(open)?
                    .strip_suffix(close)
                    .filter(|inner| !inner.trim_matches('$').contains(close))
            });
        let wrapped = || {
            let body = ["\\text", "\\textbf", "\\boxed"]
                .iter()
                .find_map(|name| braced(text.strip_prefix(name)?));
            body.filter(|(_, after)| after.is_empty())
                .map(|(inner, _)| inner)
        };
        let Some(inner) = delimited.or_else(wrapped) else {
            break;
        };
        text = if inner.starts_with('$') && inner.ends_with('$') {
            inner.trim_matches('$')
        } else {
            inner
        };
    }
    text
}

/// A formula, with any currency, unit or percent sign.
pub fn mathematics(text: &str, comma: Comma) -> Option<Answer> {
    let mut text = bare(text);
    // The left of 45 + 5 = 50 need not be worked out.
    let is_arithmetic = |byte: u8| byte.is_ascii_digit() || b" +-*/().=$".contains(&byte);
    if let Some((_, result)) = text
        .rsplit_once('=')
        .filter(|(left, right)| left.bytes().all(is_arithmetic) && right.contains(char::is_numeric))
    {
        text = bare(result);
    }
    if let Some(answer) = plain_number(text, comma) {
        return Some(answer);
    }
    if date::opens(text) {
        return None;
    }
    if let Some((part, total)) = text
        .split_once(" out of ")
        .or_else(|| text.split_once(" sur "))
        && [part, total]
            .iter()
            .all(|count| count.parse::<u64>().is_ok())
    {
        return mathematics(&format!("{part}/{total}"), comma);
    }
    // 10-15 and 2024-01-15 are a range and a date, not subtractions.
    if text.split(['-', '–']).nth(1).is_some()
        && text
            .split(['-', '–'])
            .all(|part| part.parse::<u64>().is_ok())
    {
        return None;
    }
    let notation = (text.len() <= MAX_FORMULA_BYTES).then(|| plain(text))?;
    let notation = notation.trim();
    if !notation
        .contains(|c: char| !c.is_alphabetic() && !matches!(c, ' ' | '-' | '\'' | ',' | '!'))
    {
        return lettered(text, notation);
    }
    quantity(text, notation, comma).or_else(|| {
        // A left side that is not mathematics only labels the result: "Total cost = 50".
        let (label, result) = text
            .rsplit_once(['=', '≈'])
            .or_else(|| text.rsplit_once("\\approx"))?;
        let relates = label.ends_with(['<', '>', '!'])
            || label.contains('=') && (label.contains(", ") || label.contains(" or "));
        mathematics(result, comma).filter(|answer| !relates && answer.value.kind() == Kind::Number)
    })
}

/// The commonest answer by far, and the only one with no limit on its length.
fn plain_number(text: &str, comma: Comma) -> Option<Answer> {
    let unsigned = text.strip_prefix(['-', '−']);
    let (literal, _) = Literal::scan(unsigned.unwrap_or(text), comma)
        .filter(|(literal, rest)| rest.is_empty() && literal.places == 0)?;
    let digits = literal.digits.trim_start_matches('0');
    let sign = if unsigned.is_some() && !digits.is_empty() {
        "-"
    } else {
        ""
    };
    let canonical = [sign, if digits.is_empty() { "0" } else { digits }].concat();
    let value = match literal.value() {
        Some(number) => Value::Scalar(Scalar::Exact(if unsigned.is_some() {
            -number
        } else {
            number
        })),
        None => Value::Text(canonical.clone()),
    };
    Some(Answer::new(canonical, value))
}

/// Letters alone are words, except for a spelt number and for `x`, `p - q` or `xy`. A product must be in alphabetical
/// order, so that two anagrams are never equal.
fn lettered(text: &str, notation: &str) -> Option<Answer> {
    if let Some(number) = literal::spelt(notation) {
        return plain_number(&number.to_string(), Comma::Group);
    }
    let is_product = |word: &str| {
        word.chars().count() <= 2
            && word.chars().is_sorted()
            && word != "no"
            && !word.contains(char::is_uppercase)
    };
    let is_symbol = |word: &str| {
        word.chars().count() <= 1 || super::function::is_function(word.trim_start_matches('\\'))
    };
    let all_symbols = notation
        .split([' ', '-', ','])
        .all(|word| is_symbol(word) || is_product(word) || word.contains('π'));
    all_symbols.then(|| quantity(text, notation, Comma::Group))?
}

fn quantity(text: &str, notation: &str, comma: Comma) -> Option<Answer> {
    let (amount, suffixes) = unit::split(notation);
    let description = notation.strip_prefix(amount).unwrap_or("");
    let currency = text
        .trim_start_matches(['-', '\\'])
        .matches(CURRENCIES)
        .next()
        .filter(|_| text.matches('$').count() < 2);
    let mut unit = currency.and_then(unit::suffix).and_then(|suffix| {
        if let Suffix::Unit(name) = suffix {
            Some(name)
        } else {
            None
        }
    });
    let amount = amount.replace(CURRENCIES, "");
    // With more than one comma and no decimal point between them, as in 1,2,3, they separate items.
    let comma = if amount.matches(',').count() > 1 && !amount.contains([' ', ';']) {
        Comma::Group
    } else {
        comma
    };
    let mut value = structure::formula(&notation::intervals(&amount), comma)?;
    for suffix in suffixes {
        match suffix {
            Suffix::Unit(name) => unit = unit.or(Some(name)),
            Suffix::Power(_) => {}
            Suffix::Scale(factor) => {
                value = Value::Scalar(
                    value
                        .scalar()?
                        .times(&Scalar::Exact(BigInt::from(factor).into()))?,
                );
            }
            Suffix::Percent => {
                let points = if let Value::Named { value, .. } = &value {
                    value
                } else {
                    &value
                }
                .scalar()?
                .clone();
                value = Value::Percent {
                    share: points.over(&Scalar::integer(100))?,
                    points,
                };
            }
            Suffix::Modifier => return None,
        }
    }
    // Words after a variable are a sentence, not a unit: "I cannot say".
    if amount.len() < notation.len() && !amount.contains(|c: char| c.is_ascii_digit() || c == 'π')
    {
        return None;
    }
    let canonical = match &value {
        Value::Named { value, .. }
            if amount
                .split('=')
                .next()
                .is_some_and(|name| name.trim().chars().count() == 1) =>
        {
            shown(value)
        }
        value => shown(value),
    };
    let unit = unit.map(|name| Unit::new(name, description));
    let answer = Answer {
        unit,
        ..Answer::new(canonical.unwrap_or_else(|| text.to_owned()), value)
    };
    Some(answer.directed(qualifier::direction_after(description.split(' '))))
}

/// The canonical text of a rational value; other values are shown as they were written.
fn shown(value: &Value) -> Option<String> {
    match value {
        Value::Percent { points, .. } => Some(literal::show(points.exact()?) + "%"),
        value => Some(literal::show(value.scalar()?.exact()?)),
    }
    .filter(|shown| shown.len() <= literal::MAX_DIGITS || !shown.contains(['/', '.', '%']))
}

/// Short text. Case, spacing and a leading article do not count in words; only spacing does not count in a formula.
pub fn words(text: &str) -> Option<Answer> {
    let text = bare(text);
    if text.len() > MAX_TEXT_BYTES {
        return None;
    }
    if let Some(value) = verdict::alone(text.trim_end_matches(['!', ' ']))
        .or_else(|| date::whole(text).map(Value::Text))
    {
        return Some(Answer::new(text, value));
    }
    let key = if text.contains(['\\', '^', '=']) {
        plain(text).replace(' ', "")
    } else {
        let folded = text
            .nfc()
            .collect::<String>()
            .to_lowercase()
            .replace('’', "'");
        let exclaimed = folded
            .strip_suffix('!')
            .filter(|rest| rest.trim_end().ends_with(char::is_alphabetic));
        let words: Vec<_> = exclaimed.unwrap_or(&folded).split_whitespace().collect();
        match &words[..] {
            ["the" | "a" | "an" | "le" | "la" | "les", noun @ ..]
                if noun.first().is_some_and(|word| word.len() > 2) =>
            {
                noun.join(" ")
            }
            _ => words.join(" "),
        }
    };
    (!key.is_empty()).then(|| Answer::new(text, Value::Text(key)))
}
