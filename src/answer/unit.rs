//! The words and signs around a quantity. Units are set aside, never converted.

use super::function::is_function;

pub const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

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
        match name {
            "degree" => {
                let scale = words.find_map(|word| match word {
                    "C" | "Celsius" | "celsius" => Some("°C"),
                    "F" | "Fahrenheit" | "fahrenheit" => Some("°F"),
                    _ => None,
                });
                Self {
                    name: scale.unwrap_or(name),
                    power: 1,
                }
            }
            "mm" | "cm" | "m" | "km" | "in" | "ft" | "yd" | "mi" => {
                let power =
                    words.find_map(|word| match (word.trim_end_matches('}'), suffix(word)) {
                        (_, Some(Suffix::Power(power))) => Some(power),
                        (word, _) if word == "squared" || word.ends_with('2') => Some(2),
                        (word, _) => (word == "cubed" || word.ends_with('3')).then_some(3),
                    });
                Self {
                    name,
                    power: power.unwrap_or(1),
                }
            }
            _ => Self { name, power: 1 },
        }
    }

    /// Plain degrees may be on either scale.
    pub fn agrees(self, other: Self) -> bool {
        self == other
            || matches!(
                (self.name, other.name),
                ("degree", "°C" | "°F") | ("°C" | "°F", "degree")
            )
    }
}

/// Whether a word of prose belongs to the quantity before it.
pub fn describes(word: &str) -> bool {
    suffix(word.split(['^', '²', '³']).next().unwrap_or(word)).is_some()
}

pub fn suffix(word: &str) -> Option<Suffix> {
    let mut buffer = [0; 16];
    let lower = buffer.get_mut(..word.len())?;
    lower.copy_from_slice(word.as_bytes());
    lower.make_ascii_lowercase();
    let lower = std::str::from_utf8(lower).ok()?;
    let singular = if word.len() > 3 {
        lower.strip_suffix('s').unwrap_or(lower)
    } else {
        word
    };
    Some(Suffix::Unit(match singular {
        "%" | "percent" | "pourcent" => return Some(Suffix::Percent),
        "square" | "sq" | "carré" => return Some(Suffix::Power(2)),
        "cubic" | "cube" => return Some(Suffix::Power(3)),
        "dozen" | "douzaine" => return Some(Suffix::Scale(12)),
        "k€" | "m€" | "md€" | "k$" | "M$" => return Some(Suffix::Modifier),
        "hundred" => return Some(Suffix::Scale(100)),
        "thousand" | "mille" => return Some(Suffix::Scale(1_000)),
        "million" => return Some(Suffix::Scale(1_000_000)),
        "billion" | "milliard" => return Some(Suffix::Scale(1_000_000_000)),
        "trillion" => return Some(Suffix::Scale(1_000_000_000_000)),
        "half" | "demi" | "demie" | "third" | "tier" | "squared" | "cubed" | "factorial"
        | "plu" | "minu" => {
            return Some(Suffix::Modifier);
        }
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
    }))
}

/// Splits plain notation such as `2.5 million km^2` into the quantity and the words that describe it.
pub fn split(text: &str) -> (&str, impl Iterator<Item = Suffix>) {
    let is_sign = |c| matches!(c, '%' | '°' | '¢') || CURRENCIES.contains(&c);
    let (mut cut, mut end) = (text.len(), text.len());
    // Walks back over words; the quantity ends before the earliest one that cannot be mathematics.
    loop {
        let before = text[..end].trim_end_matches([' ', '/', '-', '.', '\'', '’']);
        let before = ["^2", "^3", "^{2}", "^{3}"]
            .iter()
            .find_map(|power| before.strip_suffix(power))
            .unwrap_or(before);
        let stem = before
            .strip_suffix(is_sign)
            .unwrap_or_else(|| before.trim_end_matches(char::is_alphabetic));
        let word = &before[stem.len()..];
        if word.is_empty() || stem.trim().is_empty() || stem.ends_with('\\') || is_function(word) {
            break;
        }
        if word == "°" && stem.split(|c: char| !c.is_alphabetic()).any(is_function) {
            break; // the angle of cos 60°
        }
        let (spaced, letters) = (stem.ends_with(' '), word.chars().count());
        let known = suffix(word).is_some() && (spaced || letters > 1 || word.starts_with(is_sign));
        let follows_operator = stem
            .trim_end()
            .ends_with(['+', '-', '*', '/', '=', ',', '^', '√']);
        if stem.ends_with('/') && (letters > 3 || letters > 1 && known) {
            cut = stem.len() - 1; // a rate, as in 10/day
        } else if (known || spaced && letters > 2) && !follows_operator {
            cut = stem.len();
        }
        end = stem.len();
    }
    let words = text[cut..]
        .split([' ', '/', '^', '.', '-'])
        .filter(|word| !word.is_empty());
    // Only the first two words describe the quantity, unless a later one changes it: "5 dollars per hour".
    let suffixes = words.enumerate().filter_map(|(index, word)| {
        suffix(word).filter(|suffix| match suffix {
            Suffix::Percent => index == 0,
            Suffix::Modifier => {
                index == 0 || index < 4 && matches!(word, "half" | "demi" | "demie")
            }
            Suffix::Scale(_) | Suffix::Power(_) | Suffix::Unit(_) => index < 2,
        })
    });
    (text[..cut].trim(), suffixes)
}
