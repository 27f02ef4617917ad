//! Numbers in words: "seventy-one", "deux cent mille", "two thirds", "one and a half".

use num_rational::Ratio;

use crate::answer::language::{Meanings, WORDS};

const MAX_WORDS: usize = 16;
/// The longest phrase in the table's rows of numbers: "and three quarters".
const MAX_PHRASE_WORDS: usize = 3;

/// A whole number is under ten thousand trillions, so sums and fractions of them cannot overflow.
pub type Number = Ratio<i128>;

/// The number that opens `text`, and what follows it. It starts with digits only where words make
/// a fraction of them, as in "2 thirds".
pub fn leading(text: &str) -> Option<(Number, &str)> {
    let mut reader = Reader::new(text);
    let number = reader.fraction().or_else(|| reader.mixed_number())?;
    Some((number, &text[reader.words[reader.at - 1].end..]))
}

/// Whether one of the first words of `text` opens "and a half" or the like.
pub fn adds_fraction(text: &str) -> bool {
    let mut reader = Reader::new(text);
    (0..3).any(|at| {
        reader.at = at;
        reader.phrase(&WORDS.added_fractions).is_some()
    })
}

struct Word {
    lower_case: String,
    /// Where it ends in the text.
    end: usize,
}

/// Each method that returns `None` leaves the reader where it was.
struct Reader {
    words: Vec<Word>,
    at: usize,
}

impl Reader {
    fn new(text: &str) -> Self {
        let mut words = Vec::new();
        let mut start = 0;
        for word in text.split([' ', '-']).take(MAX_WORDS) {
            let end = start + word.len();
            words.push(Word {
                lower_case: word.to_lowercase(),
                end,
            });
            start = end + 1;
        }
        Self { words, at: 0 }
    }

    fn peek(&self) -> &str {
        self.words.get(self.at).map_or("", |word| &word.lower_case)
    }

    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.at;
        let found = read(self);
        if found.is_none() {
            self.at = start;
        }
        found
    }

    /// Reads the longest phrase of a row.
    fn phrase(&mut self, row: &Meanings) -> Option<Number> {
        let onwards = self.words.get(self.at..)?;
        let words: Vec<&str> = onwards
            .iter()
            .take(MAX_PHRASE_WORDS)
            .map(|word| &*word.lower_case)
            .collect();
        let (length, meaning) = (1..=words.len())
            .rev()
            .find_map(|length| Some((length, row.of(&words[..length].join(" "))?)))?;
        let number = meaning.parse().ok()?;
        self.at += length;
        Some(number)
    }

    fn skip_and(&mut self) -> Option<()> {
        WORDS.ands.has(self.peek()).then(|| self.at += 1)
    }

    fn digits(&mut self) -> Option<i128> {
        let number: u32 = self.peek().parse().ok()?;
        self.at += 1;
        Some(number.into())
    }

    fn fraction(&mut self) -> Option<Number> {
        self.phrase(&WORDS.fractions)
            .or_else(|| self.attempt(Self::counted_parts))
    }

    fn counted_parts(&mut self) -> Option<Number> {
        let in_digits = self.digits();
        let count = in_digits.or_else(|| self.below_hundred())?;
        let part = self.peek();
        let denominator = i128::from(WORDS.denominators.number(part)?);
        // "Twenty third" is a rank. "3 quarters" and "nine quarters" may be coins.
        let agrees = count == 1 || part.ends_with('s');
        let may_be_things = match in_digits {
            Some(_) => count >= denominator || WORDS.quarters.has(part),
            None => count >= denominator && WORDS.quarters.has(part),
        };
        self.at += 1;
        (agrees && !may_be_things).then(|| Number::new(count, denominator))
    }

    fn mixed_number(&mut self) -> Option<Number> {
        let in_digits = self.digits();
        let whole = Number::from(in_digits.or_else(|| self.whole_number())?);
        // The half of "un million et demi" is half a million.
        let scale = Self::scale_of(&self.words[self.at - 1].lower_case).unwrap_or(1);
        let part = self
            .phrase(&WORDS.added_fractions)
            .map(|part| part * i128::from(scale))
            .or_else(|| self.attempt(|reader| reader.skip_and().and_then(|()| reader.fraction())));
        match part {
            Some(part) => Some(whole + part),
            None => in_digits.is_none().then_some(whole),
        }
    }

    /// Reads groups below a thousand, each with a smaller scale than the one before.
    fn whole_number(&mut self) -> Option<i128> {
        let mut total = None;
        let mut last_scale = u64::MAX;
        loop {
            let group = self.attempt(|reader| {
                if total.is_some() {
                    reader.skip_and();
                }
                reader.below_thousand()
            });
            // Only "mille" needs no count.
            let scale = self.scale().filter(|scale| {
                (1000..last_scale).contains(scale) && (group.is_some() || *scale == 1000)
            });
            let Some(scale) = scale else {
                return group.map_or(total, |group| Some(total.unwrap_or(0) + group));
            };
            self.at += 1;
            last_scale = scale;
            total = Some(total.unwrap_or(0) + group.unwrap_or(1) * i128::from(scale));
        }
    }

    /// The scale that comes next, which is not consumed.
    fn scale(&self) -> Option<u64> {
        Self::scale_of(self.peek())
    }

    fn scale_of(word: &str) -> Option<u64> {
        WORDS.scales.number(word.trim_end_matches('s'))
    }

    fn below_thousand(&mut self) -> Option<i128> {
        let hundreds = match self.number_in(100..1000) {
            Some(hundreds) => hundreds,
            None => {
                let count = self
                    .below_hundred()
                    .or_else(|| self.attempt(Self::article_before_scale))?;
                if self.scale() != Some(100) {
                    return Some(count);
                }
                self.at += 1;
                count * 100
            }
        };
        let rest = self.attempt(|reader| {
            reader.skip_and();
            reader.below_hundred()
        });
        Some(hundreds + rest.unwrap_or(0))
    }

    /// The "a" of "a hundred".
    fn article_before_scale(&mut self) -> Option<i128> {
        (self.peek() == "a").then(|| self.at += 1)?;
        self.scale().and(Some(1))
    }

    fn below_hundred(&mut self) -> Option<i128> {
        let first = self.number_in(0..100)?;
        if first < 20 {
            return Some(first);
        }
        // French counts on to nineteen from sixty and from eighty, and joins only one and eleven
        // with "et".
        let end = if matches!(first, 60 | 80) { 20 } else { 10 };
        let ones = self.attempt(|reader| {
            let is_joined = reader.skip_and().is_some();
            reader
                .number_in(1..end)
                .filter(|ones| !is_joined || ones % 10 == 1)
        });
        Some(first + ones.unwrap_or(0))
    }

    fn number_in(&mut self, range: std::ops::Range<i128>) -> Option<i128> {
        self.attempt(|reader| {
            Some(reader.phrase(&WORDS.numbers)?.to_integer()).filter(|n| range.contains(n))
        })
    }
}
