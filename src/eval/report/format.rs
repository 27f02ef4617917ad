//! Writes shares and amounts of money in the same way throughout the report.

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// Rounds to the cent, or to two significant digits where that is finer.
pub fn dollars(usd: f64) -> String {
    let places = if usd > 0.0 {
        (1.0 - usd.log10().floor()).clamp(2.0, 9.0) as usize
    } else {
        2
    };
    format!("${usd:.places$}")
}
