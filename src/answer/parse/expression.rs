//! Evaluates one expression in plain notation while parsing it by recursive descent. Depth and
//! big-number work are capped, and whatever is not understood gives `None`.

use std::f64::consts::{E, PI};

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive};

use super::function::{FUNCTIONS, apply};
use super::literal::{self, Comma, Literal, power_of_ten};
use super::notation::split_argument;
use crate::answer::compare::complex::Complex;
use crate::answer::compare::scalar::Scalar;
use crate::answer::language::WORDS;
use crate::answer::text::sentence::MAX_FORMULA_BYTES;

const MAX_DEPTH: usize = 40;
/// The total size of the exact values that one formula may work through.
const MAX_WORK_BITS: u64 = 1 << 16;
const MAX_SMALL_INTEGER: u32 = 500;
const SIGNS: [char; 4] = ['+', '-', '±', '∓'];

/// How `±` is read. `∓` is read the other way.
#[derive(Clone, Copy, PartialEq)]
pub enum PlusMinus {
    Plus,
    Minus,
}

pub struct Parser<'a> {
    /// The text that is still to be parsed.
    pub rest: &'a str,
    pub comma: Comma,
    pub plus_minus: PlusMinus,
    /// Every number met so far, for the `expression` verifier.
    pub numbers: Vec<BigRational>,
    depth: usize,
    work_bits: u64,
    /// Within a function's operand, degrees are converted to radians.
    in_function: bool,
    /// Within `|...|`, the next bar closes the absolute value and does not open another.
    in_bars: bool,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, comma: Comma) -> Option<Self> {
        if text.len() > MAX_FORMULA_BYTES {
            return None;
        }
        Some(Self {
            rest: text,
            comma,
            plus_minus: PlusMinus::Plus,
            numbers: Vec::new(),
            depth: 0,
            work_bits: 0,
            in_function: false,
            in_bars: false,
        })
    }

    fn skip_spaces(&mut self) {
        self.rest = self.rest.trim_start_matches(' ');
    }

    fn peek(&mut self) -> Option<char> {
        self.skip_spaces();
        self.rest.chars().next()
    }

    /// The "and" or "or" that comes next. One of a single letter is taken for a variable.
    pub fn peek_conjunction(&mut self) -> Option<&'a str> {
        self.skip_spaces();
        let (word, _) = self.rest.split_once(' ')?;
        let is_conjunction = word.len() > 1 && (WORDS.ands.has(word) || WORDS.ors.has(word));
        // In capitals, its letters are points or sets.
        (is_conjunction && !word.starts_with(char::is_uppercase)).then_some(word)
    }

    pub fn is_at_end(&mut self) -> bool {
        self.peek().is_none()
    }

    /// Consumes `token` if it comes next, and says whether it did.
    pub fn eat(&mut self, token: &str) -> bool {
        self.skip_spaces();
        let Some(rest) = self.rest.strip_prefix(token) else {
            return false;
        };
        self.rest = rest;
        true
    }

    pub fn eat_any(&mut self, chars: &[char]) -> Option<char> {
        let next = self.peek().filter(|next| chars.contains(next))?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    /// Every recursion goes through here, so that its depth is capped.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth >= MAX_DEPTH || self.work_bits > MAX_WORK_BITS {
            return None;
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Counts a computed value against the cap on work.
    fn charge(&mut self, value: Scalar) -> Option<Scalar> {
        self.work_bits += value.bits();
        (self.work_bits <= MAX_WORK_BITS).then_some(value)
    }

    /// Parses a whole expression. Each term consumes its own sign, so all of them are added.
    pub fn sum(&mut self) -> Option<Scalar> {
        let mut sum = self.product()?;
        while self.peek().is_some_and(|next| SIGNS.contains(&next)) {
            let term = self.product()?;
            sum = self.charge(sum.plus(&term)?)?;
        }
        Some(sum)
    }

    fn product(&mut self) -> Option<Scalar> {
        let mut product = self.signed()?;
        loop {
            let next = match self.eat_any(&['*', '/']) {
                Some('*') => product.times(&self.signed()?)?,
                Some(_) => product.divided_by(&self.signed()?)?,
                None if self.implicit_factor_follows() => product.times(&self.power()?)?,
                None => return Some(product),
            };
            product = self.charge(next)?;
        }
    }

    /// Whether a factor follows with no operator before it, as in `2x` and `(a)(b)`.
    fn implicit_factor_follows(&mut self) -> bool {
        match self.peek() {
            Some('\\') => !self.rest.starts_with("\\\\") && !self.rest.starts_with("\\end"),
            Some('|') => !self.in_bars,
            Some('(' | '{' | '√' | '⌊' | '⌈') => true,
            Some(c) => c.is_alphabetic() && self.peek_conjunction().is_none(),
            None => false,
        }
    }

    fn signed(&mut self) -> Option<Scalar> {
        let mut is_negative = false;
        while let Some(sign) = self.eat_any(&SIGNS) {
            if let ('-', _) | ('±', PlusMinus::Minus) | ('∓', PlusMinus::Plus) =
                (sign, self.plus_minus)
            {
                is_negative = !is_negative;
            }
        }
        let value = self.nested(Self::power)?;
        Some(if is_negative { value.negated() } else { value })
    }

    /// Parses an atom with any factorial, degree sign and exponent after it.
    fn power(&mut self) -> Option<Scalar> {
        let mut base = self.atom()?;
        if self.eat("!") {
            base = Scalar::Exact(factorial(&base)?);
        }
        if self.eat("°") && self.in_function {
            base = base.times(&Scalar::constant(PI / 180.0, 0.0))?;
        }
        if self.eat("^") {
            base = base.pow(&self.signed()?)?;
        }
        self.charge(base)
    }

    fn atom(&mut self) -> Option<Scalar> {
        if let Some(open) = self.eat_any(&['(', '[', '{', '|', '⌊', '⌈']) {
            return self.bracketed(open);
        }
        if self.eat("\\frac") {
            return self.argument()?.divided_by(&self.argument()?);
        }
        if self.eat("\\binom") {
            let (n, k) = (self.argument()?, self.argument()?);
            let arrangements = falling_factorial(n.exact()?, small_integer(&k)?)?;
            return Some(Scalar::Exact(arrangements / factorial(&k)?));
        }
        if self.eat("√") {
            let degree = if self.eat("[") {
                self.bracketed('[')?
            } else {
                Scalar::integer(2)
            };
            return self.nested(Self::atom)?.pow(&degree.reciprocal()?);
        }
        if let Some(name) = self.peek_function() {
            self.rest = &self.rest.trim_start_matches('\\')[name.len()..];
            return self.nested(|parser| parser.call(name));
        }
        if self.peek()?.is_alphabetic() {
            self.symbol()
        } else {
            self.number()
        }
    }

    /// Parses what follows the bracket `open`, up to and including its partner.
    fn bracketed(&mut self, open: char) -> Option<Scalar> {
        let was_in_bars = std::mem::replace(&mut self.in_bars, open == '|');
        let inner = self.nested(Self::sum)?;
        self.in_bars = was_in_bars;
        let close = self.eat_any(&[')', ']', '}', '|', '⌋', '⌉'])?;
        match (open, close) {
            ('(', ')') | ('[', ']') | ('{', '}') => Some(inner),
            ('|', '|') => match inner.exact() {
                Some(number) => Some(Scalar::Exact(number.abs())),
                None => inner.map(Complex::abs),
            },
            ('⌊', '⌋') => Some(Scalar::Exact(inner.exact()?.floor())),
            ('⌈', '⌉') => Some(Scalar::Exact(inner.exact()?.ceil())),
            _ => None,
        }
    }

    /// Parses an argument of a LaTeX command: a group, or one character as in `\frac12`.
    fn argument(&mut self) -> Option<Scalar> {
        let Some(digit) = self.peek()?.to_digit(10) else {
            return self.nested(Self::atom);
        };
        self.rest = &self.rest[1..];
        self.numbers.push(BigInt::from(digit).into());
        Some(Scalar::integer(digit as i32))
    }

    /// Parses a named constant, or a variable with any subscript.
    fn symbol(&mut self) -> Option<Scalar> {
        if self.eat("π") || self.eat("pi") {
            return Some(Scalar::constant(PI, 0.0));
        }
        if opens_with_word(self.rest) {
            return None;
        }
        let letter = self.peek()?;
        self.rest = &self.rest[letter.len_utf8()..];
        let mut subscript = "";
        if let Some(rest) = self.rest.strip_prefix('_') {
            (subscript, self.rest) = split_argument(rest)?;
        }
        Some(match (letter, subscript) {
            ('e', "") => Scalar::constant(E, 0.0),
            ('i', "") => Scalar::constant(0.0, 1.0),
            _ => Scalar::variable(letter, subscript),
        })
    }

    /// Parses a decimal with any repeating digits, exponent or fraction after it.
    fn number(&mut self) -> Option<Scalar> {
        let (literal, rest) = Literal::scan(self.rest, self.comma)?;
        let mut number = literal.value()?;
        self.numbers.push(number.clone());
        self.rest = rest;
        if let Some((period, rest)) = literal::repeating_digits(rest, literal.places) {
            self.rest = rest;
            let nines = power_of_ten(period.len()) - 1;
            number += BigRational::new(period.parse().ok()?, nines * power_of_ten(literal.places));
        } else if let Some((exponent, rest)) = literal::scientific_exponent(rest) {
            self.rest = rest;
            let scale = Scalar::integer(10).pow(&Scalar::integer(exponent))?;
            return Scalar::Exact(number).times(&scale);
        } else if literal.places == 0
            && let Some((fraction, rest)) = literal::proper_fraction(rest)
        {
            self.rest = rest;
            self.numbers.push(BigInt::from(fraction.numerator).into());
            self.numbers.push(BigInt::from(fraction.denominator).into());
            number += BigRational::new(fraction.numerator.into(), fraction.denominator.into());
        }
        Some(Scalar::Exact(number))
    }

    fn peek_function(&self) -> Option<&'static str> {
        let text = self.rest.strip_prefix('\\').unwrap_or(self.rest);
        let letters = text.bytes().take_while(u8::is_ascii_alphabetic).count();
        FUNCTIONS.into_iter().find(|name| *name == &text[..letters])
    }

    /// Parses what follows a function's name: any base and exponent, then its operand.
    fn call(&mut self, name: &str) -> Option<Scalar> {
        let mut base = None;
        if name == "log" && self.eat("_") {
            base = Some(self.argument()?);
        }
        let mut exponent = None;
        if self.eat("^") {
            let power = self.argument()?;
            // sin^2 is a power, but sin^{-1} is the inverse function, which is not read.
            small_integer(&power)?;
            exponent = Some(power);
        }
        let was_in_function = std::mem::replace(&mut self.in_function, true);
        let operand = self.operand()?;
        self.in_function = was_in_function;
        let result = apply(name, &operand, base)?;
        match exponent {
            Some(exponent) => result.pow(&exponent),
            None => Some(result),
        }
    }

    /// Parses what a function applies to: `(x)` in `sin(x) y`, and `2x` in `sin 2x cos x`.
    fn operand(&mut self) -> Option<Scalar> {
        if matches!(self.peek()?, '(' | '{') {
            return self.atom();
        }
        let mut operand = self.power()?;
        while self.implicit_factor_follows() && self.peek_function().is_none() {
            operand = operand.times(&self.power()?)?;
        }
        Some(operand)
    }
}

/// Four letters, or three that are out of alphabetical order, are a word and not a product.
fn opens_with_word(text: &str) -> bool {
    let letters = text.bytes().take(4).take_while(u8::is_ascii_alphabetic);
    match letters.clone().count() {
        4 => true,
        3 => !letters.is_sorted(),
        _ => false,
    }
}

/// The value as a whole number that is not negative, and whose factorial is cheap.
fn small_integer(value: &Scalar) -> Option<u32> {
    let integer = value.exact().filter(|number| number.is_integer())?;
    integer.to_u32().filter(|n| *n <= MAX_SMALL_INTEGER)
}

fn factorial(n: &Scalar) -> Option<BigRational> {
    falling_factorial(n.exact()?, small_integer(n)?)
}

/// `n (n - 1) ...`, with `count` factors.
fn falling_factorial(n: &BigRational, count: u32) -> Option<BigRational> {
    if !n.is_integer() {
        return None;
    }
    let n = i64::from(n.to_i32()?);
    let factors = (0..i64::from(count)).map(|step| BigInt::from(n - step));
    Some(factors.product::<BigInt>().into())
}
