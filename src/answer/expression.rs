//! Evaluates one expression in plain notation while parsing it. Depth and big-number work are capped, and whatever is
//! not understood gives `None`.

use std::f64::consts::{E, PI};

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive};

use super::function::{FUNCTIONS, apply};
use super::literal::{
    Comma, Literal, power_of_ten, proper_fraction, repeating_digits, scientific_exponent,
};
use super::notation::braced;
use super::scalar::{Complex, Scalar};

pub const MAX_FORMULA_BYTES: usize = 2000;
const MAX_DEPTH: usize = 40;
/// The total size of the exact values that one formula may work through.
const MAX_WORK_BITS: u64 = 1 << 16;
const MAX_FACTORIAL: u32 = 500;

pub struct Parser<'a> {
    pub rest: &'a str,
    pub comma: Comma,
    /// Every number met so far, for the `expression` verifier.
    pub numbers: Vec<BigRational>,
    /// Whether `±` is read as minus on this pass.
    pub lower_sign: bool,
    depth: usize,
    work: u64,
    in_function: bool,
    in_bars: bool,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, comma: Comma) -> Option<Self> {
        let (numbers, lower_sign, in_function, in_bars) = (Vec::new(), false, false, false);
        let parser = Self {
            rest: text,
            comma,
            numbers,
            lower_sign,
            depth: 0,
            work: 0,
            in_function,
            in_bars,
        };
        (text.len() <= MAX_FORMULA_BYTES).then_some(parser)
    }

    pub fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start_matches(' ');
        self.rest.chars().next()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.peek();
        self.rest
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    pub fn eat_any(&mut self, chars: &[char]) -> Option<char> {
        let next = self.peek().filter(|next| chars.contains(next))?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    /// Every recursion goes through here.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let parsed = if self.depth <= MAX_DEPTH && self.work <= MAX_WORK_BITS {
            parse(self)
        } else {
            None
        };
        self.depth -= 1;
        parsed
    }

    fn charged(&mut self, value: Option<Scalar>) -> Option<Scalar> {
        self.work += value.as_ref()?.bits();
        value.filter(|_| self.work <= MAX_WORK_BITS)
    }

    pub fn sum(&mut self) -> Option<Scalar> {
        let mut sum = self.product()?;
        while matches!(self.peek(), Some('+' | '-' | '±' | '∓')) {
            let term = self.product()?;
            sum = self.charged(sum.plus(&term))?;
        }
        Some(sum)
    }

    fn product(&mut self) -> Option<Scalar> {
        let mut product = self.signed()?;
        loop {
            let next = match self.eat_any(&['*', '/']) {
                Some('*') => product.times(&self.signed()?),
                Some(_) => product.over(&self.signed()?),
                None if self.factor_follows() => product.times(&self.power()?),
                None => return Some(product),
            };
            product = self.charged(next)?;
        }
    }

    fn factor_follows(&mut self) -> bool {
        match self.peek() {
            Some('\\') => !self.rest.starts_with("\\\\") && !self.rest.starts_with("\\end"),
            Some('|') => !self.in_bars,
            Some('(' | '{' | '√' | '⌊' | '⌈') => true,
            Some(c) => c.is_alphabetic() && self.conjunction().is_none(),
            None => false,
        }
    }

    pub fn conjunction(&self) -> Option<&'static str> {
        ["and ", "or ", "et ", "ou "]
            .into_iter()
            .find(|word| self.rest.starts_with(word))
    }

    fn signed(&mut self) -> Option<Scalar> {
        let mut negative = false;
        while let Some(sign) = self.eat_any(&['+', '-', '±', '∓']) {
            negative ^= sign == '-' || sign == if self.lower_sign { '±' } else { '∓' };
        }
        let value = self.nested(Self::power)?;
        Some(if negative { value.negated() } else { value })
    }

    fn power(&mut self) -> Option<Scalar> {
        let mut base = self.atom()?;
        if self.eat("!") {
            base = Scalar::Exact(falling(base.exact()?, small(&base)?)?);
        }
        if self.eat("°") && self.in_function {
            base = base.times(&Scalar::constant(PI / 180.0, 0.0))?;
        }
        if self.eat("^") {
            base = base.pow(&self.signed()?)?;
        }
        self.charged(Some(base))
    }

    fn atom(&mut self) -> Option<Scalar> {
        if let Some(open) = self.eat_any(&['(', '[', '{', '|', '⌊', '⌈']) {
            return self.enclosed(open);
        }
        if self.eat("\\frac") {
            return self.argument()?.over(&self.argument()?);
        }
        if self.eat("\\binom") {
            let (n, k) = (self.argument()?, self.argument()?);
            return Some(Scalar::Exact(
                falling(n.exact()?, small(&k)?)? / falling(k.exact()?, small(&k)?)?,
            ));
        }
        if self.eat("√") {
            let degree = if self.eat("[") {
                self.enclosed('[')?
            } else {
                Scalar::integer(2)
            };
            return self
                .nested(Self::atom)?
                .pow(&Scalar::integer(1).over(&degree)?);
        }
        if let Some(name) = self.function_name() {
            self.rest = &self.rest.trim_start_matches('\\')[name.len()..];
            return self.nested(|parser| parser.call(name));
        }
        if self.peek()?.is_alphabetic() {
            self.symbol()
        } else {
            self.number()
        }
    }

    fn enclosed(&mut self, open: char) -> Option<Scalar> {
        let outer = std::mem::replace(&mut self.in_bars, open == '|');
        let inner = self.nested(Self::sum);
        self.in_bars = outer;
        let inner = inner?;
        match (
            open,
            self.eat_any(&[')', ']', '}', '|', '⌋', '⌉'])?,
            inner.exact(),
        ) {
            ('(', ')', _) | ('[', ']', _) | ('{', '}', _) => Some(inner),
            ('|', '|', Some(number)) => Some(Scalar::Exact(number.abs())),
            ('|', '|', None) => inner.map(Complex::abs),
            ('⌊', '⌋', Some(number)) => Some(Scalar::Exact(number.floor())),
            ('⌈', '⌉', Some(number)) => Some(Scalar::Exact(number.ceil())),
            _ => None,
        }
    }

    /// An argument of a LaTeX command: a group, or one character as in `\frac12`.
    fn argument(&mut self) -> Option<Scalar> {
        let Some(digit) = self.peek()?.to_digit(10) else {
            return self.nested(Self::atom);
        };
        self.rest = &self.rest[1..];
        self.numbers.push(BigInt::from(digit).into());
        Some(Scalar::integer(digit as i32))
    }

    fn symbol(&mut self) -> Option<Scalar> {
        if self.eat("π") || self.eat("pi") {
            return Some(Scalar::constant(PI, 0.0));
        }
        // Three letters out of alphabetical order, or more, are a word and not a product.
        let letters = self
            .rest
            .bytes()
            .take(4)
            .take_while(u8::is_ascii_alphabetic);
        if matches!(
            (letters.clone().count(), letters.is_sorted()),
            (3, false) | (4, _)
        ) {
            return None;
        }
        let letter = self.peek()?;
        self.rest = &self.rest[letter.len_utf8()..];
        let mut subscript = "";
        if let Some(rest) = self.rest.strip_prefix('_') {
            (subscript, self.rest) = braced(rest).or_else(|| rest.split_at_checked(1))?;
        }
        Some(match (letter, subscript) {
            ('e', "") => Scalar::constant(E, 0.0),
            ('i', "") => Scalar::constant(0.0, 1.0),
            _ => Scalar::variable([letter].into_iter().chain(subscript.chars())),
        })
    }

    fn number(&mut self) -> Option<Scalar> {
        let (literal, rest) = Literal::scan(self.rest, self.comma)?;
        let mut number = literal.value()?;
        self.numbers.push(number.clone());
        self.rest = rest;
        if let Some((period, rest)) = repeating_digits(rest, literal.places) {
            let nines = power_of_ten(period.len()) - 1;
            number += BigRational::new(period.parse().ok()?, nines * power_of_ten(literal.places));
            self.rest = rest;
        } else if let Some((exponent, rest)) = scientific_exponent(rest) {
            self.rest = rest;
            return Scalar::Exact(number)
                .times(&Scalar::integer(10).pow(&Scalar::integer(exponent))?);
        } else if let Some(([above, below], rest)) =
            proper_fraction(rest).filter(|_| literal.places == 0)
        {
            self.numbers
                .extend([above, below].map(|part| BigRational::from(BigInt::from(part))));
            number += BigRational::new(above.into(), below.into());
            self.rest = rest;
        }
        Some(Scalar::Exact(number))
    }

    fn function_name(&self) -> Option<&'static str> {
        let text = self.rest.strip_prefix('\\').unwrap_or(self.rest);
        let letters = text.bytes().take_while(u8::is_ascii_alphabetic).count();
        FUNCTIONS.into_iter().find(|name| *name == &text[..letters])
    }

    fn call(&mut self, name: &str) -> Option<Scalar> {
        let base = if name == "log" && self.eat("_") {
            Some(self.argument()?)
        } else {
            None
        };
        // Only a positive power is one: sin^{-1} is the inverse function.
        let exponent = if self.eat("^") {
            Some(self.argument().filter(|power| small(power).is_some())?)
        } else {
            None
        };
        let outer = std::mem::replace(&mut self.in_function, true);
        let operand = self.operand();
        self.in_function = outer;
        let result = apply(name, &operand?, base)?;
        exponent.map_or(Some(result.clone()), |exponent| result.pow(&exponent))
    }

    /// What a function applies to: `(x)` in `sin(x) y`, and `2x` in `sin 2x cos x`.
    fn operand(&mut self) -> Option<Scalar> {
        if matches!(self.peek()?, '(' | '{') {
            return self.atom();
        }
        let mut operand = self.power()?;
        while self.factor_follows() && self.function_name().is_none() {
            operand = operand.times(&self.power()?)?;
        }
        Some(operand)
    }
}

fn small(value: &Scalar) -> Option<u32> {
    value
        .exact()
        .filter(|number| number.is_integer())?
        .to_u32()
        .filter(|n| *n <= MAX_FACTORIAL)
}

/// `n (n - 1) ...`, with `count` factors.
fn falling(n: &BigRational, count: u32) -> Option<BigRational> {
    let n = i64::from(n.is_integer().then(|| n.to_i32())??);
    Some(
        (0..i64::from(count))
            .map(|step| BigInt::from(n - step))
            .product::<BigInt>()
            .into(),
    )
}
