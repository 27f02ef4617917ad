//! Numbers as people write them in digits, and as this module shows them. Reading and
//! showing are both exact.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

use super::notation::split_argument;

/// Arithmetic on longer numbers is slow, so they are compared digit by digit.
pub const MAX_DIGITS: usize = 1200;
const MAX_SHOWN_PLACES: u64 = 40;
const GROUP_SEPARATORS: [&str; 7] = [",", " ", "\u{a0}", "\u{202f}", "\u{2009}", "'", "’"];

/// What a comma between digits may mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Comma {
    /// `1,250` is 1250, and `3,5` is three and a half.
    GroupOrDecimal,
    /// `1,250` is one number, and `3,5` is two.
    Group,
    /// Inside brackets, `1,250` is two numbers.
    Separator,
}

/// An unsigned decimal number.
pub struct Literal {
    pub digits: String,
    /// How many of the digits follow the decimal mark.
    pub places: usize,
}

impl Literal {
    /// The number that opens `text`, and what follows it.
    pub fn scan(text: &str, comma: Comma) -> Option<(Self, &str)> {
        let (first_group, mut rest) = split_digits(text);
        let mut digits = first_group.to_owned();

        let may_be_grouped = (1..=3).contains(&first_group.len()) && !first_group.starts_with('0');
        let separator = if may_be_grouped {
            group_separator(rest, comma)
        } else {
            None
        };
        while let Some(separator) = separator
            && let Some((group, after)) = split_group(rest, separator)
        {
            digits.push_str(group);
            rest = after;
        }

        let comma_is_decimal =
            comma == Comma::GroupOrDecimal && !first_group.is_empty() && separator != Some(",");
        let mut places = 0;
        if rest.starts_with('.') || (comma_is_decimal && rest.starts_with(',')) {
            let (decimals, after) = split_digits(&rest[1..]);
            if !decimals.is_empty() {
                digits.push_str(decimals);
                places = decimals.len();
                rest = after;
            }
        }
        if digits.is_empty() {
            return None;
        }
        Some((Self { digits, places }, rest))
    }

    /// Returns `None` for a number that is too long for arithmetic.
    pub fn value(&self) -> Option<BigRational> {
        let digits: BigInt = match self.digits.parse::<u64>() {
            Ok(small) => small.into(),
            Err(_) if self.digits.len() <= MAX_DIGITS => self.digits.parse().ok()?,
            Err(_) => return None,
        };
        if self.places == 0 {
            return Some(digits.into());
        }
        Some(BigRational::new(digits, power_of_ten(self.places)))
    }
}

/// The digits that open `text`, and what follows them.
pub fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

pub fn is_all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn power_of_ten(exponent: usize) -> BigInt {
    num_traits::pow(BigInt::from(10), exponent)
}

/// The three digits after the `separator` that opens `text`, and what follows them.
fn split_group<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let (digits, rest) = split_digits(text.strip_prefix(separator)?);
    (digits.len() == 3).then_some((digits, rest))
}

/// The thousands separator that opens `text`, which follows a number's first digits.
fn group_separator(text: &str, comma: Comma) -> Option<&'static str> {
    if let Some((_, after)) = split_group(text, ".") {
        // The point is a decimal mark in 1.250, but not in 1.250.000 or 1.250,50.
        let group_follows = split_group(after, ".").is_some();
        let decimals_follow =
            comma == Comma::GroupOrDecimal && matches!(after.as_bytes(), [b',', b'0'..=b'9', ..]);
        return (group_follows || decimals_follow).then_some(".");
    }
    let separator = GROUP_SEPARATORS
        .into_iter()
        .find(|separator| split_group(text, separator).is_some())?;
    // Even inside brackets 1,000 is one number, since no item starts with a zero.
    if separator == "," && comma == Comma::Separator && !text.starts_with(",0") {
        return None;
    }
    Some(separator)
}

/// A decimal where one is exact and short, else a fraction in lowest terms.
pub fn show(number: &BigRational) -> String {
    if number.is_integer() {
        return number.numer().to_string();
    }
    let Some(places) = decimal_places(number.denom()) else {
        return number.to_string();
    };
    let digits = (number.numer().abs() * power_of_ten(places) / number.denom()).to_string();
    let digits = format!("{digits:0>width$}", width = places + 1);
    let (whole, decimals) = digits.split_at(digits.len() - places);
    let sign = if number.is_negative() { "-" } else { "" };
    format!("{sign}{whole}.{decimals}")
}

/// How many places a fraction's decimal takes, unless that is too many. It ends only if the
/// denominator is a product of twos and fives.
fn decimal_places(denominator: &BigInt) -> Option<usize> {
    let twos = denominator.trailing_zeros().unwrap_or(0);
    let mut rest = denominator >> twos;
    let mut fives = 0;
    while fives <= MAX_SHOWN_PLACES && (&rest % 5_u32).is_zero() {
        rest /= 5_u32;
        fives += 1;
    }
    let places = twos.max(fives);
    (rest.is_one() && places <= MAX_SHOWN_PLACES).then_some(places as usize)
}

/// The `3` of `0.\overline{3}` or `0.1\overline{3}`, and what follows it. `text` is what comes
/// after a literal that has so many `places`.
pub fn repeating_digits(mut text: &str, places: usize) -> Option<(&str, &str)> {
    if places == 0 {
        text = text.strip_prefix('.')?;
    }
    let (period, rest) = split_argument(text.strip_prefix("\\overline")?.trim_start())?;
    is_all_digits(period).then_some((period, rest))
}

/// The `-3` of `1.5e-3`, and what follows it.
pub fn scientific_exponent(text: &str) -> Option<(i32, &str)> {
    let signed = text.strip_prefix(['e', 'E'])?;
    let (_, rest) = split_digits(signed.strip_prefix(['+', '-']).unwrap_or(signed));
    let exponent = signed[..signed.len() - rest.len()].parse().ok()?;
    Some((exponent, rest))
}

pub struct Fraction {
    pub numerator: u32,
    pub denominator: u32,
}

/// The fraction of a mixed number (`1 4/5`, `1\frac{4}{5}` or `1\frac45`), and what follows it.
pub fn proper_fraction(text: &str) -> Option<(Fraction, &str)> {
    let (numerator, after_numerator, denominator, rest);
    if let Some(arguments) = text.trim_start().strip_prefix("\\frac") {
        (numerator, after_numerator) = split_argument(arguments.trim_start())?;
        (denominator, rest) = split_argument(after_numerator.trim_start())?;
    } else {
        (numerator, after_numerator) = split_digits(text.strip_prefix(' ')?);
        (denominator, rest) = split_digits(after_numerator.strip_prefix('/')?);
    }
    let fraction = Fraction {
        numerator: numerator.trim().parse().ok()?,
        denominator: denominator.trim().parse().ok()?,
    };
    (fraction.numerator < fraction.denominator).then_some((fraction, rest))
}
