//! When a long decimal stands for a value that no decimal can write.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero, pow};

use super::scalar::Scalar;

/// Whether `value` gives `rounded` when it is rounded to so many `places`, or when a program prints
/// it. An integer never does: 4.9999999 is not 5.
pub fn rounds_to(value: &Scalar, rounded: &Scalar, places: usize) -> bool {
    if let (Some(value), Some(rounded)) = (value.exact(), rounded.exact()) {
        return fraction_rounds_to(value, rounded, places);
    }
    let (Some(value), Some(rounded)) = (value.real(), rounded.real()) else {
        return false;
    };
    let half_step = 0.5 * 0.1_f64.powi(places as i32);
    let float_error = value.abs() * 1e-15;
    (value - rounded).abs() + float_error < half_step
}

fn fraction_rounds_to(value: &BigRational, rounded: &BigRational, places: usize) -> bool {
    let scale = pow(BigInt::from(10), places);
    // A value that so many places can write exactly was not rounded.
    if (&scale % value.denom()).is_zero() {
        return false;
    }
    // Multiplying across avoids reducing fractions, which is slow for long ones.
    let gap = (value.numer() * rounded.denom() - rounded.numer() * value.denom()).abs();
    gap * scale * 2 < value.denom() * rounded.denom() || is_printed_float(value, rounded, places)
}

/// The last digit of a float may be off: programs print 2/3 as 0.6666666666666666.
fn is_printed_float(value: &BigRational, rounded: &BigRational, places: usize) -> bool {
    let Some(float) = value.to_f64().filter(|float| float.is_normal()) else {
        return false;
    };
    rounded.to_f64() == Some(float)
        && float
            .to_string()
            .split_once('.')
            .is_some_and(|(_, decimals)| decimals.len() == places)
}
