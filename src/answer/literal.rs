//! Numbers as people write them, in English and French, and as this module shows them. Both ways are exact.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

use super::notation::braced;

/// Arithmetic on longer numbers is slow; they are compared digit by digit.
pub const MAX_DIGITS: usize = 1200;
const MAX_SHOWN_PLACES: u64 = 40;
const GROUP_SEPARATORS: [&str; 7] = [",", " ", "\u{a0}", "\u{202f}", "\u{2009}", "'", "’"];

/// What a comma between digits may mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Comma {
    /// `1,250` is a thousand and more, and `3,5` is three and a half.
    GroupOrDecimal,
    /// `1,250` is one number and `3,5` is two.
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
        let (lead, mut rest) = split_digits(text);
        let mut digits = lead.to_owned();
        let mut separator = None;
        if (1..=3).contains(&lead.len()) && !lead.starts_with('0') {
            separator = group_separator(rest, comma);
            while let Some((group, after)) = separator.and_then(|separator| group(rest, separator))
            {
                digits.push_str(group);
                rest = after;
            }
        }
        let decimal_comma =
            comma == Comma::GroupOrDecimal && !lead.is_empty() && separator != Some(",");
        let after_mark = rest
            .strip_prefix('.')
            .or_else(|| rest.strip_prefix(',').filter(|_| decimal_comma));
        let mut places = 0;
        if let Some((decimals, after)) = after_mark
            .map(split_digits)
            .filter(|(decimals, _)| !decimals.is_empty())
        {
            digits.push_str(decimals);
            (places, rest) = (decimals.len(), after);
        }
        (!digits.is_empty()).then_some((Self { digits, places }, rest))
    }

    pub fn value(&self) -> Option<BigRational> {
        let digits: BigInt = match self.digits.parse::<u64>() {
            Ok(small) => small.into(),
            Err(_) => (self.digits.len() <= MAX_DIGITS).then(|| self.digits.parse().ok())??,
        };
        Some(if self.places == 0 {
            digits.into()
        } else {
            BigRational::new(digits, power_of_ten(self.places))
        })
    }
}

pub fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

pub fn power_of_ten(exponent: usize) -> BigInt {
    num_traits::pow(BigInt::from(10), exponent)
}

fn group<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    Some(split_digits(text.strip_prefix(separator)?)).filter(|(digits, _)| digits.len() == 3)
}

fn group_separator(text: &str, comma: Comma) -> Option<&'static str> {
    if let Some((_, after)) = group(text, ".") {
        // 1.250 is a decimal, but 1.250,50 and 1.250.000 are not.
        let decimals_follow = after
            .strip_prefix(',')
            .is_some_and(|after| !split_digits(after).0.is_empty());
        return (group(after, ".").is_some() || decimals_follow && comma == Comma::GroupOrDecimal)
            .then_some(".");
    }
    let separator = GROUP_SEPARATORS
        .into_iter()
        .find(|separator| group(text, separator).is_some())?;
    (separator != "," || comma != Comma::Separator || text.starts_with(",0")).then_some(separator)
}

/// A decimal where one is exact and short, else a fraction in lowest terms.
pub fn show(number: &BigRational) -> String {
    if number.is_integer() {
        return number.numer().to_string();
    }
    let twos = number.denom().trailing_zeros().unwrap_or(0);
    let (mut rest, mut fives) = (number.denom() >> twos, 0);
    while fives <= MAX_SHOWN_PLACES && (&rest % 5_u32).is_zero() {
        (rest, fives) = (rest / 5_u32, fives + 1);
    }
    if !rest.is_one() || twos.max(fives) > MAX_SHOWN_PLACES {
        return number.to_string();
    }
    let places = twos.max(fives) as usize;
    let digits = (number.numer().abs() * power_of_ten(places) / number.denom()).to_string();
    let digits = format!("{digits:0>width$}", width = places + 1);
    let (whole, decimals) = digits.split_at(digits.len() - places);
    format!(
        "{}{whole}.{decimals}",
        if number.is_negative() { "-" } else { "" }
    )
}

/// A whole number up to twenty, or a multiple of ten, spelt out in English or French.
pub fn spelt(word: &str) -> Option<usize> {
    const SMALL: [&str; 2] = [
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen \
         seventeen eighteen nineteen",
        "zéro un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize dix-sept \
         dix-huit dix-neuf",
    ];
    const TENS: [&str; 2] = [
        "twenty thirty forty fifty sixty seventy eighty ninety",
        "vingt trente quarante cinquante soixante soixante-dix quatre-vingts quatre-vingt-dix",
    ];
    let position = |lists: [&str; 2], word: &str| {
        lists.iter().find_map(|list| {
            list.split(' ')
                .position(|name| name.eq_ignore_ascii_case(word))
        })
    };
    let tens = |word| position(TENS, word).map(|index| 20 + 10 * index);
    position(SMALL, word).or_else(|| tens(word)).or_else(|| {
        let (first, second) = word.split_once('-')?;
        Some(tens(first)? + position(SMALL, second).filter(|ones| (1..10).contains(ones))?)
    })
}

/// The `3` of `0.\overline{3}` or `0.1\overline{3}`.
pub fn repeating_digits(text: &str, places: usize) -> Option<(&str, &str)> {
    let text = if places == 0 {
        text.strip_prefix('.')?
    } else {
        text
    }
    .strip_prefix("\\overline")?
    .trim_start();
    let (period, rest) = braced(text).or_else(|| text.split_at_checked(1))?;
    (split_digits(period).0 == period).then_some((period, rest))
}

/// The `-3` of `1.5e-3`.
pub fn scientific_exponent(text: &str) -> Option<(i32, &str)> {
    let text = text.strip_prefix(['e', 'E'])?;
    let rest = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text)).1;
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

/// The fraction of a mixed number: `1 4/5`, `1\frac{4}{5}` or `1\frac45`.
pub fn proper_fraction(text: &str) -> Option<([u32; 2], &str)> {
    fn argument(text: &str) -> Option<(&str, &str)> {
        braced(text.trim_start()).or_else(|| text.trim_start().split_at_checked(1))
    }
    let (above, (below, rest)) = match text.trim_start().strip_prefix("\\frac") {
        Some(arguments) => {
            argument(arguments).and_then(|(above, rest)| Some((above, argument(rest)?)))?
        }
        None => {
            let (above, rest) = split_digits(text.strip_prefix(' ')?);
            (above, split_digits(rest.strip_prefix('/')?))
        }
    };
    let (above, below) = (above.trim().parse().ok()?, below.trim().parse().ok()?);
    (above < below).then_some(([above, below], rest))
}
