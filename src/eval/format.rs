//! Writes figures, tables and long texts in the same way in every command.

use super::stats::Estimate;
use crate::run::Usage;

/// Of a longer text, only this much of each end is shown.
const CHARS_AT_EACH_END: usize = 800;

/// Rows of cells. The first row is the header.
pub type Table = Vec<Vec<String>>;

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

/// To go before "the cost", as in `2.5 times` or `30% of`.
pub fn multiple(ratio: f64) -> String {
    match ratio {
        1.0.. => format!("{ratio:.1} times"),
        ..0.01 => format!("{:.1}% of", 100.0 * ratio),
        _ => format!("{:.0}% of", 100.0 * ratio),
    }
}

/// The interval of a share, in percent.
pub fn interval(low: f64, high: f64) -> String {
    format!("{:.1} to {:.1}", 100.0 * low, 100.0 * high)
}

/// A difference between two shares, in points, with its interval.
pub fn points(gain: Estimate) -> String {
    let Estimate { mean, low, high } = gain.in_percentage_points();
    format!("{mean:+.1} ({low:+.1} to {high:+.1})")
}

/// Such as `12 calls, 3400 tokens, $0.02`.
pub fn spending(usage: &Usage) -> String {
    let cost = usage.cost_usd.map(|usd| format!(", {}", dollars(usd)));
    let (calls, tokens) = (usage.calls, usage.total_tokens());
    format!("{calls} calls, {tokens} tokens{}", cost.unwrap_or_default())
}

/// Aligns the first column to the left, and the others to the right.
pub fn align(table: &Table) -> String {
    let mut lines = vec![String::new(); table.len()];
    for column in 0..table[0].len() {
        let width = table
            .iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0);
        for (line, row) in lines.iter_mut().zip(table) {
            let cell = &row[column];
            if column == 0 {
                line.push_str(&format!("{cell:<width$}"));
            } else {
                line.push_str(&format!("  {cell:>width$}"));
            }
        }
    }
    lines.join("\n")
}

/// A question or a provider's message may hold escape codes, which must not reach the terminal.
pub fn without_control_characters(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', " ")
}

/// The end is kept too, because that is where a question follows a passage, and an answer its working.
pub fn without_middle(text: &str) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= 2 * CHARS_AT_EACH_END {
        return text.into();
    }
    let start = String::from_iter(&letters[..CHARS_AT_EACH_END]);
    let end = String::from_iter(&letters[letters.len() - CHARS_AT_EACH_END..]);
    format!("{start} […] {end}")
}
