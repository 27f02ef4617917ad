//! Complex numbers in floating point, with the few operations that formulas need.

use std::ops::{Add, Mul, Neg};

/// A sum that is this much smaller than its first term is only rounding error.
const CANCELLATION_RATIO: f64 = 1e-14;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Complex {
    pub re: f64,
    pub im: f64,
}

impl Complex {
    pub fn new(re: f64, im: f64) -> Self {
        Self { re, im }
    }

    pub fn real(re: f64) -> Self {
        Self::new(re, 0.0)
    }

    pub fn norm(self) -> f64 {
        if self.im == 0.0 {
            self.re.abs()
        } else {
            self.re.hypot(self.im)
        }
    }

    pub fn distance(self, other: Self) -> f64 {
        Self::new(self.re - other.re, self.im - other.im).norm()
    }

    pub fn inverse(self) -> Self {
        let norm = self.norm();
        Self::new(self.re / norm / norm, -self.im / norm / norm)
    }

    pub fn ln(self) -> Self {
        // Adding zero turns -0.0 into 0.0, which keeps negative numbers on the principal branch.
        Self::new(self.norm().ln(), (self.im + 0.0).atan2(self.re))
    }

    pub fn abs(self) -> Self {
        Self::real(self.norm())
    }

    pub fn pow(self, exponent: Self) -> Self {
        let are_real = self.im == 0.0 && exponent.im == 0.0;
        if are_real && (self.re >= 0.0 || exponent.re.fract() == 0.0) {
            return Self::real(self.re.powf(exponent.re));
        }
        let logarithm = self.ln() * exponent;
        let (norm, angle) = (logarithm.re.exp(), logarithm.im);
        Self::new(norm * angle.cos(), norm * angle.sin())
    }
}

impl Add for Complex {
    type Output = Self;

    /// What cancels down to rounding error is zero.
    fn add(self, other: Self) -> Self {
        let sum = Self::new(self.re + other.re, self.im + other.im);
        if sum.norm() < self.norm() * CANCELLATION_RATIO {
            Self::real(0.0)
        } else {
            sum
        }
    }
}

impl Mul for Complex {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(
            self.re * other.re - self.im * other.im,
            self.re * other.im + self.im * other.re,
        )
    }
}

impl Neg for Complex {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.re, -self.im)
    }
}
