//! The words and signs around a quantity. Units are set aside, never converted.

use super::function::is_function;
use super::spelt;
use crate::answer::compare::unit::Unit;
use crate::answer::language::{WORDS, is_unspaced};

pub const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];
/// No suffix is longer, so a word can be put in lower case without allocating.
const MAX_SUFFIX_BYTES: usize = 16;

/// What follows a quantity.
#[derive(Clone, Copy, PartialEq)]
pub enum Suffix {
    Percent,
    /// A factor, as in "2 million" and "5 dozen".
    Scale(u64),
    /// The "square" of "5 square metres".
    Power(u8),
    Unit(&'static str),
    /// Fourths, or things such as coins.
    Quarters,
    /// A word that changes the value in a way that is not worked out, as in "5 factorial".
    Modifier,
}

/// The unit called `name`, as the words of `description` refine it.
pub fn refined(name: &'static str, description: &str) -> Unit {
    let mut words = description
        .split([' ', '°'])
        .filter(|word| !word.is_empty())
        .take(4);
    let mut unit = Unit { name, power: 1 };
    match name {
        "degree" => unit.name = words.find_map(temperature_scale).unwrap_or(name),
        "mm" | "cm" | "m" | "km" | "in" | "ft" | "yd" | "mi" => {
            unit.power = words.find_map(power_of_length).unwrap_or(1);
        }
        _ => {}
    }
    unit
}

fn temperature_scale(word: &str) -> Option<&'static str> {
    match word {
        "C" | "Celsius" | "celsius" => Some("°C"),
        "F" | "Fahrenheit" | "fahrenheit" => Some("°F"),
        _ => None,
    }
}

/// The power that a word such as "square", "cubed" or `m^{2}` gives.
fn power_of_length(word: &str) -> Option<u8> {
    if let Some(Suffix::Power(power)) = suffix(word) {
        return Some(power);
    }
    let word = word.trim_end_matches('}');
    if word == "squared" || word.ends_with('2') {
        Some(2)
    } else if word == "cubed" || word.ends_with('3') {
        Some(3)
    } else {
        None
    }
}

/// Whether a word of prose belongs to the quantity before it.
pub fn describes(word: &str) -> bool {
    let without_power = word.split(['^', '²', '³']).next().unwrap_or(word);
    suffix(without_power).is_some()
}

/// Whether the words after an amount carry it on: "hours and a half", "heures moins dix".
pub fn continues_number(description: &str) -> bool {
    let description = description.trim();
    let Some((first, rest)) = description.split_once(' ') else {
        return false;
    };
    let added = WORDS.minus.strip_from(rest).unwrap_or(rest).trim_start();
    let is_unit = matches!(suffix(first), Some(Suffix::Unit(_)));
    spelt::adds_fraction(description) || (is_unit && matches!(spelt::leading(added), Some((_, ""))))
}

/// What a word means after a number.
pub fn suffix(word: &str) -> Option<Suffix> {
    if let Some(suffix) = symbol(word) {
        return Some(suffix);
    }
    if word.starts_with(is_unspaced) {
        return unspaced(word);
    }
    // In a short word the case counts, and a final "s" is no plural.
    if word.len() <= 3 {
        return look_up(word);
    }
    let mut buffer = [0; MAX_SUFFIX_BYTES];
    let lower = buffer.get_mut(..word.len())?;
    lower.copy_from_slice(word.as_bytes());
    lower.make_ascii_lowercase();
    let lower = std::str::from_utf8(lower).ok()?;
    look_up(lower).or_else(|| {
        let singular = lower.strip_suffix('s')?;
        symbol(singular).or_else(|| look_up(singular))
    })
}

/// The signs and symbols that all languages share.
fn symbol(word: &str) -> Option<Suffix> {
    const UNITS: [&str; 16] = [
        "mm", "cm", "m", "km", "ft", "yd", "mi", "mg", "g", "kg", "oz", "ml", "s", "min", "h", "°C",
    ];
    let name = match word {
        "%" => return Some(Suffix::Percent),
        "‰" => return Some(Suffix::Modifier),
        "mL" => "ml",
        "L" => "l",
        "°F" => "°F",
        "°" => "degree",
        "$" | "USD" => "dollar",
        "€" | "EUR" => "euro",
        "£" => "pound",
        "¢" => "cent",
        "¥" => "yen",
        "₹" => "rupee",
        _ if is_scaled_currency(word) => return Some(Suffix::Modifier),
        _ => UNITS.into_iter().find(|unit| *unit == word)?,
    };
    Some(Suffix::Unit(name))
}

/// Whether a word is like `k€` or `kEUR`.
fn is_scaled_currency(word: &str) -> bool {
    let mut names = ["EUR", "USD", "euros"].iter();
    word.strip_suffix(CURRENCIES)
        .or_else(|| names.find_map(|name| word.strip_suffix(name)))
        .is_some_and(|scale| money_scale(scale).is_some())
}

/// The factor that the likes of `k` and `M` stand for beside a currency.
pub fn money_scale(letters: &str) -> Option<u64> {
    WORDS.money_scales.number(&letters.to_ascii_lowercase())
}

fn look_up(word: &str) -> Option<Suffix> {
    if let Some(name) = WORDS.units.of(word) {
        Some(Suffix::Unit(name))
    } else if let Some(factor) = WORDS.scales.number(word) {
        Some(Suffix::Scale(factor))
    } else if let Some(power) = WORDS.powers.number(word) {
        Some(Suffix::Power(u8::try_from(power).ok()?))
    } else if WORDS.percent.has(word) {
        Some(Suffix::Percent)
    } else if WORDS.quarters.has(word) {
        Some(Suffix::Quarters)
    } else {
        let is_plural_part = word.ends_with('s') && WORDS.denominators.of(word).is_some();
        (is_plural_part || WORDS.modifiers.has(word)).then_some(Suffix::Modifier)
    }
}

/// In Chinese and Japanese, the suffix is only the start of what follows a number.
fn unspaced(text: &str) -> Option<Suffix> {
    if WORDS.modifiers.opens(text)
        || WORDS.trailing_bounds.occurs_in(text)
        || WORDS.rejections.occurs_in(text)
    {
        return Some(Suffix::Modifier);
    }
    // 千米 and 千克 are kilometres and kilograms, and not thousands of anything.
    if text.starts_with("千米") || text.starts_with("千克") {
        return None;
    }
    // Each of their characters takes three bytes, and a scale is one or two of them.
    let factor = [6, 3]
        .into_iter()
        .find_map(|end| WORDS.scales.number(text.get(..end)?))?;
    Some(Suffix::Scale(factor))
}

/// Splits plain notation such as `2.5 million km^2` into the amount and the words after it.
///
/// It walks back over the final words. The amount ends before the earliest of them that cannot be
/// mathematics.
pub fn split(text: &str) -> (&str, &str) {
    const OPERATORS: [char; 8] = ['+', '-', '*', '/', '=', ',', '^', '√'];
    let mut amount_end = text.len();
    let mut rest = text;
    while let Some((before, word)) = split_last_word(rest) {
        let letters = word.chars().count();
        let is_spaced = before.ends_with(' ');
        // A single letter that touches a number is a variable, as in 5m.
        let is_suffix =
            suffix(word).is_some() && (is_spaced || letters > 1 || word.starts_with(is_unit_sign));
        let is_rate = before.ends_with('/') && (letters > 3 || (letters > 1 && is_suffix));
        let is_noun = is_spaced && (letters > 2 || word.starts_with(is_unspaced));
        if is_rate {
            // The slash of 10/day goes with the unit.
            amount_end = before.len() - 1;
        } else if (is_suffix || is_noun) && !before.trim_end().ends_with(OPERATORS) {
            amount_end = before.len();
        }
        rest = before;
    }
    (text[..amount_end].trim(), &text[amount_end..])
}

/// Splits off the word or unit sign that ends `text`, ignoring its power. Returns `None` if there
/// is none, if nothing precedes it, or if it is certainly mathematics.
fn split_last_word(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_end_matches([' ', '/', '-', '.', '\'', '’']);
    let text = ["^2", "^3", "^{2}", "^{3}"]
        .iter()
        .find_map(|power| text.strip_suffix(power))
        .unwrap_or(text);
    let before = match text.strip_suffix(is_unit_sign) {
        Some(before) => before,
        None => text.trim_end_matches(char::is_alphabetic),
    };
    let word = &text[before.len()..];
    if word.is_empty() || before.trim().is_empty() || before.ends_with('\\') || is_function(word) {
        return None;
    }
    // The degree sign of cos 60° is part of the formula.
    if word == "°" && before.split(|c: char| !c.is_alphabetic()).any(is_function) {
        return None;
    }
    Some((before, word))
}

fn is_unit_sign(c: char) -> bool {
    matches!(c, '%' | '°' | '¢') || CURRENCIES.contains(&c)
}

/// The suffixes among the words after an amount. Only the nearest words describe it: the "hour" of
/// "5 dollars per hour" does not.
pub fn suffixes(text: &str) -> impl Iterator<Item = Suffix> {
    let words = text
        .split([' ', '/', '^', '.', '-'])
        .filter(|word| !word.is_empty());
    words.enumerate().filter_map(|(index, word)| {
        let suffix = suffix(word)?;
        let reach = match suffix {
            Suffix::Scale(_) | Suffix::Power(_) | Suffix::Unit(_) => 2,
            Suffix::Percent | Suffix::Quarters | Suffix::Modifier => 1,
        };
        (index < reach).then_some(suffix)
    })
}
