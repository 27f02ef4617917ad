//! The mathematical functions that a formula may call by name.

use std::f64::consts::E;

use crate::answer::compare::complex::Complex;
use crate::answer::compare::scalar::Scalar;

pub const FUNCTIONS: [&str; 17] = [
    "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "sin", "cos", "tan", "cot", "sec", "csc",
    "exp", "log", "ln", "sqrt", "abs",
];

/// Whether a word names a function or pi, and so is mathematics and not prose.
pub fn is_function(word: &str) -> bool {
    word == "pi" || FUNCTIONS.contains(&word)
}

/// `base` is that of a logarithm, which is ten unless given.
pub fn apply(name: &str, x: &Scalar, base: Option<Scalar>) -> Option<Scalar> {
    match name {
        "sqrt" => x.pow(&Scalar::integer(2).reciprocal()?),
        "abs" => x.map(Complex::abs),
        "exp" => Scalar::constant(E, 0.0).pow(x),
        "ln" => x.map(Complex::ln),
        "log" => {
            let base = base.unwrap_or(Scalar::integer(10));
            x.map(Complex::ln)?.divided_by(&base.map(Complex::ln)?)
        }
        "sin" => apply_real(f64::sin, x),
        "cos" => apply_real(f64::cos, x),
        "tan" => apply_real(f64::sin, x)?.divided_by(&apply_real(f64::cos, x)?),
        "cot" => apply_real(f64::cos, x)?.divided_by(&apply_real(f64::sin, x)?),
        "sec" => apply_real(f64::cos, x)?.reciprocal(),
        "csc" => apply_real(f64::sin, x)?.reciprocal(),
        "sinh" => apply_real(f64::sinh, x),
        "cosh" => apply_real(f64::cosh, x),
        "tanh" => apply_real(f64::tanh, x),
        "arcsin" => apply_real(f64::asin, x),
        "arccos" => apply_real(f64::acos, x),
        "arctan" => apply_real(f64::atan, x),
        _ => None,
    }
}

/// Applies a function that has no value outside its real domain.
fn apply_real(function: fn(f64) -> f64, argument: &Scalar) -> Option<Scalar> {
    argument.map(|point| {
        if point.im != 0.0 {
            return Complex::real(f64::NAN);
        }
        let (x, y) = (point.re, function(point.re));
        // sin(pi) is zero, not 1e-16.
        let is_rounding_error = y.abs() < 1e-15 * x.abs() && x.abs() < 100.0;
        Complex::real(if is_rounding_error { 0.0 } else { y })
    })
}
