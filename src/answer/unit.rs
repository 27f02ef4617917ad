//! The words and signs around a quantity. Units are set aside, never converted.

use super::function::is_function;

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
    /// A word that changes the value in a way that is not worked out, as in "2 and a half".
    Modifier,
}

/// A unit, with its power if it is a length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    name: &'static str,
    power: u8,
}

impl Unit {
    /// The unit called `name`, as the words of `description` refine it.
    pub fn new(name: &'static str, description: &str) -> Self {
        let mut words = description
            .split([' ', '°'])
            .filter(|word| !word.is_empty())
            .take(4);
        let mut unit = Self { name, power: 1 };
        match name {
            "degree" => unit.name = words.find_map(temperature_scale).unwrap_or(name),
            "mm" | "cm" | "m" | "km" | "in" | "ft" | "yd" | "mi" => {
                unit.power = words.find_map(power_of_length).unwrap_or(1);
            }
            _ => {}
        }
        unit
    }

    /// Plain degrees may be on either scale.
    pub fn agrees(self, other: Self) -> bool {
        match (self.name, other.name) {
            ("degree", "°C" | "°F") | ("°C" | "°F", "degree") => true,
            _ => self == other,
        }
    }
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

/// What a word means after a number.
pub fn suffix(word: &str) -> Option<Suffix> {
    // In a short symbol the case counts, and a final "s" is no plural.
    if word.len() <= 3 {
        return look_up(word);
    }
    let mut buffer = [0; MAX_SUFFIX_BYTES];
    let lower = buffer.get_mut(..word.len())?;
    lower.copy_from_slice(word.as_bytes());
    lower.make_ascii_lowercase();
    let lower = std::str::from_utf8(lower).ok()?;
    look_up(lower.strip_suffix('s').unwrap_or(lower))
}

/// A long word arrives without any final "s", so the tables have "plu" for "plus", "moi" for "mois"
/// and so on.
fn look_up(stem: &str) -> Option<Suffix> {
    Some(match stem {
        "%" | "percent" | "pourcent" => Suffix::Percent,
        "square" | "sq" | "carré" => Suffix::Power(2),
        "cubic" | "cube" => Suffix::Power(3),
        "dozen" | "douzaine" => Suffix::Scale(12),
        "hundred" => Suffix::Scale(100),
        "thousand" | "mille" => Suffix::Scale(1_000),
        "million" => Suffix::Scale(1_000_000),
        "billion" | "milliard" => Suffix::Scale(1_000_000_000),
        "trillion" => Suffix::Scale(1_000_000_000_000),
        "k€" | "m€" | "md€" | "k$" | "M$" => Suffix::Modifier,
        "half" | "demi" | "demie" | "third" | "tier" => Suffix::Modifier,
        "squared" | "cubed" | "factorial" | "plu" | "minu" => Suffix::Modifier,
        _ => Suffix::Unit(unit_name(stem)?),
    })
}

fn unit_name(stem: &str) -> Option<&'static str> {
    Some(match stem {
        "mm" | "millimeter" | "millimetre" | "millimètre" => "mm",
        "cm" | "centimeter" | "centimetre" | "centimètre" => "cm",
        "m" | "meter" | "metre" | "mètre" => "m",
        "km" | "kmph" | "kph" | "kilometer" | "kilometre" | "kilomètre" => "km",
        "inch" | "inche" | "pouce" => "in",
        "ft" | "foot" | "feet" | "pied" => "ft",
        "yd" | "yard" => "yd",
        "mi" | "mph" | "mile" => "mi",
        "mg" | "milligram" | "milligramme" => "mg",
        "g" | "gram" | "gramme" => "g",
        "kg" | "kgs" | "kilo" | "kilogram" | "kilogramme" => "kg",
        "oz" | "ounce" => "oz",
        "lb" | "lbs" | "pound" | "£" => "pound",
        "ml" | "mL" | "milliliter" | "millilitre" => "ml",
        "L" | "liter" | "litre" => "l",
        "s" | "sec" | "second" | "seconde" => "s",
        "min" | "minute" => "min",
        "h" | "hr" | "hrs" | "hour" | "heure" => "h",
        "day" | "jour" => "day",
        "week" | "semaine" => "week",
        "month" | "moi" => "month",
        "year" | "ans" | "année" => "year",
        "°C" | "celsiu" => "°C",
        "°F" | "fahrenheit" => "°F",
        "°" | "deg" | "degree" | "degré" => "degree",
        "rad" | "radian" => "radian",
        "$" | "USD" | "dollar" => "dollar",
        "€" | "EUR" | "euro" => "euro",
        "¢" | "cent" | "centime" => "cent",
        "¥" | "yen" => "yen",
        "₹" | "Rs" | "rupee" => "rupee",
        _ => return None,
    })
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
        let is_noun = is_spaced && letters > 2;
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
/// "5 dollars per hour" does not, although the "half" of "2 hours and a half" does.
pub fn suffixes(text: &str) -> impl Iterator<Item = Suffix> {
    let words = text
        .split([' ', '/', '^', '.', '-'])
        .filter(|word| !word.is_empty());
    words.enumerate().filter_map(|(index, word)| {
        let suffix = suffix(word)?;
        let reach = match suffix {
            Suffix::Modifier if matches!(word, "half" | "demi" | "demie") => 4,
            Suffix::Scale(_) | Suffix::Power(_) | Suffix::Unit(_) => 2,
            Suffix::Percent | Suffix::Modifier => 1,
        };
        (index < reach).then_some(suffix)
    })
}
