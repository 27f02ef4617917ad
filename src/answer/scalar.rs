//! The value of an expression: exact while it is rational, otherwise its complex value at a few fixed points.
//! An operation that would overflow, or lose a term to rounding, gives `None` in place of a value that compares wrongly.

use std::array::from_fn;
use std::ops::{Add, Mul};

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};

const POINTS: usize = 5;
const MAX_BITS: u64 = 4096;
const CONSTANT_TOLERANCE: f64 = 1e-13;
/// Expanded polynomials cancel more digits than constants do, and must agree at every point.
const VARIABLE_TOLERANCE: f64 = 1e-10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Complex(pub f64, pub f64);

impl Complex {
    fn norm(self) -> f64 {
        if self.1 == 0.0 {
            self.0.abs()
        } else {
            self.0.hypot(self.1)
        }
    }

    fn distance(self, other: Self) -> f64 {
        Self(self.0 - other.0, self.1 - other.1).norm()
    }

    fn inverse(self) -> Self {
        let norm = self.norm();
        Self(self.0 / norm / norm, -self.1 / norm / norm)
    }

    pub fn ln(self) -> Self {
        // Adding zero turns -0.0 into 0.0, which keeps negative numbers on the principal branch.
        Self(self.norm().ln(), (self.1 + 0.0).atan2(self.0))
    }

    pub fn abs(self) -> Self {
        Self(self.norm(), 0.0)
    }

    fn pow(self, exponent: Self) -> Self {
        if self.1 == 0.0 && exponent.1 == 0.0 && (self.0 >= 0.0 || exponent.0.fract() == 0.0) {
            return Self(self.0.powf(exponent.0), 0.0);
        }
        let Self(log_norm, angle) = self.ln() * exponent;
        Self(log_norm.exp() * angle.cos(), log_norm.exp() * angle.sin())
    }
}

impl Add for Complex {
    type Output = Self;

    /// What cancels down to rounding error is zero.
    fn add(self, other: Self) -> Self {
        let sum = Self(self.0 + other.0, self.1 + other.1);
        if sum.norm() < self.norm() * 1e-14 {
            Self(0.0, 0.0)
        } else {
            sum
        }
    }
}

impl Mul for Complex {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(
            self.0 * other.0 - self.1 * other.1,
            self.0 * other.1 + self.1 * other.0,
        )
    }
}

#[derive(Clone, Debug)]
pub enum Scalar {
    Exact(BigRational),
    Sampled([Complex; POINTS]),
}

impl Scalar {
    pub fn integer(value: i32) -> Self {
        Self::Exact(BigInt::from(value).into())
    }

    pub fn constant(real: f64, imaginary: f64) -> Self {
        Self::Sampled([Complex(real, imaginary); POINTS])
    }

    /// Takes small and large values of both signs, so that `|x - 5|` differs from `5 - x`.
    pub fn variable(name: impl Iterator<Item = char>) -> Self {
        let mut state = name.fold(0_u64, |hash, c| {
            (hash ^ u64::from(c)).wrapping_mul(0x0100_0000_01b3)
        });
        let mut draw = || {
            state = (state ^ (state >> 29))
                .wrapping_add(1)
                .wrapping_mul(0x9e37_79b9_7f4a_7c15);
            (state >> 11) as f64 / (1_u64 << 53) as f64
        };
        let sign = if draw() < 0.5 { -1.0 } else { 1.0 };
        Self::Sampled(
            [0.45, 1.1, -0.7, 17.0 * sign, -13.0 * sign]
                .map(|scale| Complex(scale * (1.0 + draw()), 0.0)),
        )
    }

    pub fn exact(&self) -> Option<&BigRational> {
        match self {
            Self::Exact(number) => Some(number),
            Self::Sampled(_) => None,
        }
    }

    pub fn bits(&self) -> u64 {
        self.exact()
            .map_or(0, |number| number.numer().bits().max(number.denom().bits()))
    }

    pub fn is_constant(&self) -> bool {
        match self {
            Self::Exact(_) => true,
            Self::Sampled(points) => points.iter().all(|point| *point == points[0]),
        }
    }

    pub fn real(&self) -> Option<f64> {
        let Complex(real, imaginary) = self.points()?[0];
        (self.is_constant() && imaginary == 0.0).then_some(real)
    }

    fn points(&self) -> Option<[Complex; POINTS]> {
        match self {
            Self::Exact(number) => {
                let float = number
                    .to_f64()
                    .filter(|float| float.is_normal() || number.is_zero())?;
                Some([Complex(float, 0.0); POINTS])
            }
            Self::Sampled(points) => Some(*points),
        }
    }

    fn bounded(self) -> Option<Self> {
        let sound = match &self {
            Self::Exact(_) => self.bits() <= MAX_BITS,
            Self::Sampled(points) => points.iter().all(|point| point.norm().is_finite()),
        };
        sound.then_some(self)
    }

    pub fn map(&self, function: impl Fn(Complex) -> Complex) -> Option<Self> {
        Self::Sampled(self.points()?.map(function)).bounded()
    }

    /// For products and powers, where zero from operands that are not zero is an underflow.
    fn combine(
        &self,
        other: &Self,
        operation: impl Fn(Complex, Complex) -> Complex,
    ) -> Option<Self> {
        let (a, b) = (self.points()?, other.points()?);
        let result = from_fn(|i| operation(a[i], b[i]));
        let underflows = (0..POINTS)
            .all(|i| !result[i].norm().is_normal() && a[i].norm() > 0.0 && b[i].norm() > 0.0);
        Self::Sampled(result).bounded().filter(|_| !underflows)
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::Exact(number) => Self::Exact(-number),
            Self::Sampled(points) => Self::Sampled(points.map(|point| Complex(-point.0, -point.1))),
        }
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        if let (Self::Exact(a), Self::Exact(b)) = (self, other) {
            return Self::Exact(a + b).bounded();
        }
        let (a, b) = (self.points()?, other.points()?);
        let lost = |small: &[Complex], large: &[Complex]| {
            small
                .iter()
                .zip(large)
                .all(|(small, large)| small.norm() > 0.0 && small.norm() < large.norm() * 1e-9)
        };
        Self::Sampled(from_fn(|i| a[i] + b[i]))
            .bounded()
            .filter(|_| !lost(&a, &b) && !lost(&b, &a))
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.plus(&other.negated())
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Exact(a), Self::Exact(b)) => Self::Exact(a * b).bounded(),
            _ => self.combine(other, Complex::mul),
        }
    }

    pub fn over(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Exact(a), Self::Exact(b)) => {
                (!b.is_zero()).then(|| Self::Exact(a / b))?.bounded()
            }
            _ => self.combine(other, |a, b| a * b.inverse()),
        }
    }

    pub fn pow(&self, exponent: &Self) -> Option<Self> {
        if let (Self::Exact(base), Self::Exact(power)) = (self, exponent) {
            let (times, degree) = (power.numer().to_i32()?, power.denom().to_u32()?);
            if base.is_negative() && degree > 1 && degree % 2 == 1 {
                let magnitude = self.negated().pow(exponent)?;
                return Some(if times % 2 == 0 {
                    magnitude
                } else {
                    magnitude.negated()
                });
            }
            if let Some(root) = exact_root(base, degree) {
                let bits = (Self::Exact(root.clone()).bits() - 1) * u64::from(times.unsigned_abs());
                let defined = !root.is_zero() || times > 0;
                return (defined && bits <= MAX_BITS)
                    .then(|| Self::Exact(root.pow(times)))?
                    .bounded();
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
        let constants = self.is_constant() && other.is_constant();
        let tolerance = if constants {
            CONSTANT_TOLERANCE
        } else {
            VARIABLE_TOLERANCE
        };
        // Beyond this size a float cannot tell an integer from its neighbour.
        let blurred = (self.exact().is_some() || other.exact().is_some())
            && a[0].norm().max(b[0].norm()) > 1e11;
        // Near a root the rounding error dwarfs the value, so the other points set a floor under its size.
        let sizes: [f64; POINTS] = from_fn(|i| a[i].norm().max(b[i].norm()));
        let mut sorted = sizes;
        sorted.sort_unstable_by(f64::total_cmp);
        !blurred
            && (0..POINTS).all(|i| {
                a[i].distance(b[i]) <= tolerance * sizes[i].max(sorted[POINTS / 2].min(100.0))
            })
    }

    /// Whether one is a constant multiple of the other, as the two forms of one equation are.
    pub fn proportional(&self, other: &Self, positively: bool) -> bool {
        let (Self::Sampled(a), Self::Sampled(b)) = (self, other) else {
            return false;
        };
        let aligned = !positively || a[0].0 * b[0].0 > 0.0;
        let crossed = Self::Sampled(a.map(|point| point * b[0]))
            .bounded()
            .zip(other.map(|point| point * a[0]));
        aligned
            && !self.is_constant()
            && !other.is_constant()
            && crossed.is_some_and(|(a, b)| a.same(&b))
    }
}

fn exact_root(number: &BigRational, degree: u32) -> Option<BigRational> {
    let root = |n: &BigInt| Some(n.nth_root(degree)).filter(|root| root.pow(degree) == *n);
    match degree {
        1 => Some(number.clone()),
        2..=64 if !number.is_negative() => Some(BigRational::new_raw(
            root(number.numer())?,
            root(number.denom())?,
        )),
        _ => None,
    }
}
