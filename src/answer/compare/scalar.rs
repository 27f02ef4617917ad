//! The value of an expression. It is exact while it is rational. Otherwise it is evaluated in
//! floating point at a few fixed values of its variables, and two expressions that agree at all of
//! those points are taken to be equal.
//!
//! An operation that would overflow, or lose a term to rounding, gives `None` in place of a value
//! that would compare wrongly.

use std::array::from_fn;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};

use super::complex::Complex;

const POINTS: usize = 5;
const MAX_BITS: u64 = 4096;
const MAX_ROOT_DEGREE: u32 = 64;
const CONSTANT_TOLERANCE: f64 = 1e-13;
/// Expanded polynomials cancel more digits than constants do, and must agree at every point.
const VARIABLE_TOLERANCE: f64 = 1e-10;
/// A term that is this much smaller than the other one would vanish within the tolerance.
const LOST_TERM_RATIO: f64 = 1e-9;
/// Beyond this size, an approximate value cannot tell an integer from its neighbour.
const MAX_COMPARABLE_SIZE: f64 = 1e11;

type Points = [Complex; POINTS];

#[derive(Clone, Debug)]
pub enum Scalar {
    Exact(BigRational),
    Approximate(Points),
}

impl Scalar {
    pub fn integer(value: i32) -> Self {
        Self::Exact(BigInt::from(value).into())
    }

    pub fn constant(real: f64, imaginary: f64) -> Self {
        Self::Approximate([Complex::new(real, imaginary); POINTS])
    }

    /// A variable's values depend only on its name. They are small and large and of both signs, so
    /// that `|x - 5|` differs from `5 - x`.
    pub fn variable(letter: char, subscript: &str) -> Self {
        let mut random = NameRandom::new(std::iter::once(letter).chain(subscript.chars()));
        let sign = if random.fraction() < 0.5 { -1.0 } else { 1.0 };
        let scales = [0.45, 1.1, -0.7, 17.0 * sign, -13.0 * sign];
        Self::Approximate(scales.map(|scale| Complex::real(scale * (1.0 + random.fraction()))))
    }

    pub fn exact(&self) -> Option<&BigRational> {
        match self {
            Self::Exact(number) => Some(number),
            Self::Approximate(_) => None,
        }
    }

    /// The size of an exact value, which is what arithmetic on it costs.
    pub fn bits(&self) -> u64 {
        self.exact().map_or(0, bits)
    }

    pub fn is_constant(&self) -> bool {
        match self {
            Self::Exact(_) => true,
            Self::Approximate(points) => points.iter().all(|point| *point == points[0]),
        }
    }

    /// The value as a float, if it is a real constant.
    pub fn real(&self) -> Option<f64> {
        let first = self.points()?[0];
        (self.is_constant() && first.im == 0.0).then_some(first.re)
    }

    /// Returns `None` for an exact value that is too large or too small for a float.
    fn points(&self) -> Option<Points> {
        match self {
            Self::Exact(number) => {
                let float = number.to_f64()?;
                let fits = float.is_normal() || number.is_zero();
                fits.then_some([Complex::real(float); POINTS])
            }
            Self::Approximate(points) => Some(*points),
        }
    }

    fn checked_exact(number: BigRational) -> Option<Self> {
        (bits(&number) <= MAX_BITS).then_some(Self::Exact(number))
    }

    fn checked_approximate(points: Points) -> Option<Self> {
        let is_finite = points.iter().all(|point| point.norm().is_finite());
        is_finite.then_some(Self::Approximate(points))
    }

    pub fn map(&self, function: impl Fn(Complex) -> Complex) -> Option<Self> {
        Self::checked_approximate(self.points()?.map(function))
    }

    /// Applies a product, quotient or power at each point. For those, a result of zero from
    /// operands that are not zero is an underflow.
    fn combine(&self, other: &Self, operation: fn(Complex, Complex) -> Complex) -> Option<Self> {
        let (a, b) = (self.points()?, other.points()?);
        let result = from_fn(|i| operation(a[i], b[i]));
        let underflows = (0..POINTS)
            .all(|i| !result[i].norm().is_normal() && a[i].norm() > 0.0 && b[i].norm() > 0.0);
        if underflows {
            return None;
        }
        Self::checked_approximate(result)
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::Exact(number) => Self::Exact(-number),
            Self::Approximate(points) => Self::Approximate(points.map(|point| -point)),
        }
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        if let (Self::Exact(a), Self::Exact(b)) = (self, other) {
            return Self::checked_exact(a + b);
        }
        let (a, b) = (self.points()?, other.points()?);
        if is_lost_beside(&a, &b) || is_lost_beside(&b, &a) {
            return None;
        }
        Self::checked_approximate(from_fn(|i| a[i] + b[i]))
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.plus(&other.negated())
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Exact(a), Self::Exact(b)) => Self::checked_exact(a * b),
            _ => self.combine(other, |a, b| a * b),
        }
    }

    pub fn divided_by(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Exact(_), Self::Exact(b)) if b.is_zero() => None,
            (Self::Exact(a), Self::Exact(b)) => Self::checked_exact(a / b),
            _ => self.combine(other, |a, b| a * b.inverse()),
        }
    }

    pub fn reciprocal(&self) -> Option<Self> {
        Self::integer(1).divided_by(self)
    }

    pub fn pow(&self, exponent: &Self) -> Option<Self> {
        if let (Self::Exact(base), Self::Exact(fraction)) = (self, exponent) {
            let power = fraction.numer().to_i32()?;
            let degree = fraction.denom().to_u32()?;
            // An odd root of a negative number is the real one: the cube root of -8 is -2.
            if base.is_negative() && degree > 1 && degree % 2 == 1 {
                let magnitude = self.negated().pow(exponent)?;
                if power % 2 == 0 {
                    return Some(magnitude);
                }
                return Some(magnitude.negated());
            }
            if let Some(root) = exact_root(base, degree) {
                let least_bits = (bits(&root) - 1) * u64::from(power.unsigned_abs());
                let is_undefined = root.is_zero() && power <= 0;
                if is_undefined || least_bits > MAX_BITS {
                    return None;
                }
                return Self::checked_exact(root.pow(power));
            }
        }
        self.combine(exponent, Complex::pow)
    }

    pub fn same(&self, other: &Self) -> bool {
        if let (Self::Exact(a), Self::Exact(b)) = (self, other) {
            return a.numer() == b.numer() && a.denom() == b.denom();
        }
        let (Some(a), Some(b)) = (self.points(), other.points()) else {
            return false;
        };
        let sizes: [f64; POINTS] = from_fn(|i| a[i].norm().max(b[i].norm()));
        let one_is_exact = self.exact().is_some() || other.exact().is_some();
        if one_is_exact && sizes[0] > MAX_COMPARABLE_SIZE {
            return false;
        }
        let tolerance = if self.is_constant() && other.is_constant() {
            CONSTANT_TOLERANCE
        } else {
            VARIABLE_TOLERANCE
        };
        // Near a root the rounding error dwarfs the value, so the other points set a least size.
        let least_size = median(sizes).min(100.0);
        (0..POINTS).all(|i| a[i].distance(b[i]) <= tolerance * sizes[i].max(least_size))
    }

    /// Whether one is a constant multiple of the other, as two forms of one equation are.
    pub fn is_multiple_of(&self, other: &Self) -> bool {
        let (Self::Approximate(a), Self::Approximate(b)) = (self, other) else {
            return false;
        };
        if self.is_constant() || other.is_constant() {
            return false;
        }
        // Multiplying each by the other's first value cancels the constant.
        match (self.map(|p| p * b[0]), other.map(|p| p * a[0])) {
            (Some(ours), Some(theirs)) => ours.same(&theirs),
            _ => false,
        }
    }

    /// Whether one is a positive multiple of the other, as two forms of one inequality are.
    pub fn is_positive_multiple_of(&self, other: &Self) -> bool {
        let (Self::Approximate(a), Self::Approximate(b)) = (self, other) else {
            return false;
        };
        a[0].re * b[0].re > 0.0 && self.is_multiple_of(other)
    }
}

/// Pseudo-random numbers that are seeded by a name, and so are the same in every process.
struct NameRandom {
    state: u64,
}

impl NameRandom {
    fn new(name: impl Iterator<Item = char>) -> Self {
        const FNV_PRIME: u64 = 0x0100_0000_01b3;
        let mut state = 0_u64;
        for c in name {
            state = (state ^ u64::from(c)).wrapping_mul(FNV_PRIME);
        }
        Self { state }
    }

    /// The next number, from 0 up to 1.
    fn fraction(&mut self) -> f64 {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let mixed = self.state ^ (self.state >> 29);
        self.state = mixed.wrapping_add(1).wrapping_mul(GOLDEN_RATIO);
        (self.state >> 11) as f64 / (1_u64 << 53) as f64
    }
}

fn bits(number: &BigRational) -> u64 {
    number.numer().bits().max(number.denom().bits())
}

fn median(mut values: [f64; POINTS]) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    values[POINTS / 2]
}

/// Whether adding `small` to `large` would leave no trace at any point.
fn is_lost_beside(small: &Points, large: &Points) -> bool {
    (0..POINTS).all(|i| {
        let size = small[i].norm();
        size > 0.0 && size < large[i].norm() * LOST_TERM_RATIO
    })
}

fn exact_root(number: &BigRational, degree: u32) -> Option<BigRational> {
    match degree {
        1 => Some(number.clone()),
        2..=MAX_ROOT_DEGREE if !number.is_negative() => {
            let numerator = integer_root(number.numer(), degree)?;
            let denominator = integer_root(number.denom(), degree)?;
            Some(BigRational::new_raw(numerator, denominator))
        }
        _ => None,
    }
}

fn integer_root(number: &BigInt, degree: u32) -> Option<BigInt> {
    let root = number.nth_root(degree);
    (root.pow(degree) == *number).then_some(root)
}
