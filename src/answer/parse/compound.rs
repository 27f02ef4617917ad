//! Amounts that a unit runs through or ends: "12 € 50", "1 m 80", "45 k€" and "$5k".

use num_bigint::BigInt;

use super::literal::{self, Comma, Literal, split_digits};
use super::unit::{self, CURRENCIES, Suffix};
use crate::answer::language::WORDS;

/// Rewrites such an amount as a decimal and its unit, followed by the rest of the text.
pub fn as_decimal(text: &str) -> Option<String> {
    let unsigned = text.trim_start_matches(['-', '−']);
    let sign = &text[..text.len() - unsigned.len()];
    let (decimal, rest) = split_by_unit(unsigned).or_else(|| scaled_money(unsigned))?;
    let is_prose = !rest.contains(char::is_numeric) && !rest.starts_with(char::is_alphabetic);
    is_prose.then(|| format!("{sign}{decimal}{rest}"))
}

/// The "12.50 €" of "12 € 50", and what follows it.
pub fn split_by_unit(text: &str) -> Option<(String, &str)> {
    let (whole, rest) = Literal::scan(text, Comma::GroupOrDecimal)?;
    let (name, rest) = split_unit(rest)?;
    let symbol = WORDS.splitting_units.of(name)?;
    let after_and = WORDS.ands.strip_from(rest.trim_start());
    let (part, rest) = split_digits(after_and.unwrap_or(rest).trim_start());
    let places = if symbol.starts_with('k') { 3 } else { 2 };
    // Other minutes than 00 make a time, which is no decimal.
    if whole.places > 0 || part.len() != places || (symbol == "h" && part != "00") {
        return None;
    }
    // In "12 € 20 fois" and "12 € 30 jours", the second number counts something else.
    let (next_word, after_word) = split_unit(rest).unwrap_or(("", rest));
    let rest = match (symbol, unit::suffix(next_word)) {
        ("€" | "$" | "£", Some(Suffix::Unit("cent"))) | ("m", Some(Suffix::Unit("cm"))) => {
            after_word
        }
        ("kg", Some(Suffix::Unit("g"))) | ("km", Some(Suffix::Unit("m"))) => after_word,
        (_, None) if after_and.is_none() && !WORDS.times.has(next_word) => rest,
        _ => return None,
    };
    Some((format!("{}.{part} {symbol}", whole.digits), rest))
}

/// The word or currency sign that opens `text`, and what follows it.
pub fn split_unit(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let rest = text
        .strip_prefix(CURRENCIES)
        .unwrap_or_else(|| text.trim_start_matches(char::is_alphabetic));
    (rest.len() < text.len()).then(|| text.split_at(text.len() - rest.len()))
}

/// The "5000 $" of "$5k", and what follows it. Without a currency, the letter may be a variable.
fn scaled_money(text: &str) -> Option<(String, &str)> {
    // LaTeX escapes its dollars.
    let text = text.strip_prefix('\\').unwrap_or(text);
    let amount = text.strip_prefix(CURRENCIES).unwrap_or(text);
    let sign_before = &text[..text.len() - amount.len()];
    let (literal, rest) = Literal::scan(amount.trim_start(), Comma::GroupOrDecimal)?;
    let (letters, rest) = split_unit(rest)?;
    let factor = unit::money_scale(letters)?;
    let (currency, rest) = if sign_before.is_empty() {
        split_unit(rest).filter(|(word, _)| is_currency(word))?
    } else if rest.contains(['$', '+', '^', '=']) {
        // The dollar opened a formula.
        return None;
    } else {
        (sign_before, rest)
    };
    let value = literal.value()? * BigInt::from(factor);
    Some((format!("{} {currency}", literal::show(&value)), rest))
}

/// Whether `scale` and `next` are like the "k euros" of "45 k euros".
pub fn scales_currency(scale: &str, next: &str) -> bool {
    is_currency(next) && unit::money_scale(scale).is_some()
}

fn is_currency(word: &str) -> bool {
    matches!(
        unit::suffix(word),
        Some(Suffix::Unit("dollar" | "euro" | "yen" | "rupee"))
    ) || word == "£"
}

/// Whether dropping the currency signs would join two numbers into one, as in "12€5".
pub fn has_currency_inside(amount: &str) -> bool {
    amount.match_indices(CURRENCIES).any(|(at, sign)| {
        amount[..at].ends_with(char::is_numeric)
            && amount[at + sign.len()..].starts_with(char::is_numeric)
    })
}

/// "3 quarters" may be three fourths. "8 quarters" and "3 quarts of milk" are counts.
pub fn may_be_fourths(amount: &str, description: &str) -> bool {
    matches!(amount.trim(), "1" | "2" | "3") && !description.contains("quarts of")
}
