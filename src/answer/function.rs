//! The named functions that a formula may call. Outside its real domain a trigonometric function has no value.

use std::f64::consts::E;

use super::scalar::{Complex, Scalar};

pub const FUNCTIONS: [&str; 17] = [
    "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "sin", "cos", "tan", "cot", "sec", "csc",
    "exp", "log", "ln", "sqrt", "abs",
];

/// Whether a word is mathematics and not prose.
pub fn is_function(word: &str) -> bool {
    word == "pi" || FUNCTIONS.contains(&word)
}

/// `base` is that of a logarithm, which is ten unless given.
pub fn apply(name: &str, x: &Scalar, base: Option<Scalar>) -> Option<Scalar> {
    let real = |function: fn(f64) -> f64| {
        x.map(|Complex(x, imaginary)| {
            let y = if imaginary == 0.0 {
                function(x)
            } else {
                f64::NAN
            };
            // sin(pi) is zero, not 1e-16.
            Complex(
                if y.abs() < 1e-15 * x.abs() && x.abs() < 100.0 {
                    0.0
                } else {
                    y
                },
                0.0,
            )
        })
    };
    match name {
        "sqrt" => x.pow(&Scalar::integer(1).over(&Scalar::integer(2))?),
        "abs" => x.map(Complex::abs),
        "exp" => Scalar::constant(E, 0.0).pow(x),
        "ln" => x.map(Complex::ln),
        "log" => x
            .map(Complex::ln)?
            .over(&base.unwrap_or(Scalar::integer(10)).map(Complex::ln)?),
        "sin" => real(f64::sin),
        "cos" => real(f64::cos),
        "tan" => real(f64::sin)?.over(&real(f64::cos)?),
        "cot" => real(f64::cos)?.over(&real(f64::sin)?),
        "sec" => Scalar::integer(1).over(&real(f64::cos)?),
        "csc" => Scalar::integer(1).over(&real(f64::sin)?),
        "sinh" => real(f64::sinh),
        "cosh" => real(f64::cosh),
        "tanh" => real(f64::tanh),
        "arcsin" => real(f64::asin),
        "arccos" => real(f64::acos),
        "arctan" => real(f64::atan),
        _ => None,
    }
}
