//! The tables and captions that the terminal and the page both show.

use super::findings::Report;
use super::summary::{AGREEMENT_RANGES, Band, Summary};
use crate::eval::format::{Table, dollars, interval, percent, points, spending};

pub const UNKNOWN: &str = "-";
const FIGURE_HEADINGS: [&str; 9] = [
    "Strategy",
    "Accuracy",
    "95% interval",
    "Gain over one call",
    "Calls",
    "Tokens",
    "Cost",
    "Time",
    "Failed",
];

/// Says what was measured, and what that cost.
pub fn subject(report: &Report) -> String {
    let plural = if report.questions == 1 { "" } else { "s" };
    let questions = format!("{} question{plural} of {}", report.questions, report.file);
    let Some(model) = &report.model else {
        return format!("{questions}, replayed from recorded samples at no cost.");
    };
    format!(
        "{questions}, put to {model}. Spent: {}.",
        spending(&report.spent)
    )
}

/// The main table, with a row for each strategy. Columns that would say nothing are left out.
pub fn figures(report: &Report) -> Table {
    let rows: Vec<_> = report.strategies.iter().map(figure_cells).collect();
    let mut table = vec![Vec::new(); 1 + rows.len()];
    for (column, heading) in FIGURE_HEADINGS.into_iter().enumerate() {
        if rows
            .iter()
            .all(|row| row[column] == UNKNOWN || row[column] == "0")
        {
            continue;
        }
        table[0].push(heading.to_owned());
        for (shown, row) in table[1..].iter_mut().zip(&rows) {
            shown.push(row[column].clone());
        }
    }
    table
}

fn figure_cells(summary: &Summary) -> [String; FIGURE_HEADINGS.len()] {
    let estimate_mark = if summary.tokens_estimated { "~" } else { "" };
    [
        summary.name.clone(),
        percent(summary.accuracy),
        interval(summary.accuracy_low, summary.accuracy_high),
        summary.gain.map_or(UNKNOWN.into(), points),
        format!("{:.1}", summary.mean_calls),
        format!("{estimate_mark}{:.0}", summary.mean_tokens),
        summary.mean_cost_usd.map_or(UNKNOWN.into(), dollars),
        summary.mean_elapsed_ms.map_or(UNKNOWN.into(), time_cell),
        summary.failed.to_string(),
    ]
}

fn time_cell(elapsed_ms: f64) -> String {
    format!("{:.1} s", elapsed_ms / 1000.0)
}

/// The caption of the main table.
pub fn legend(report: &Report) -> String {
    let mut legend = String::from("Gains are in points, and costs are means per question.");
    if report
        .strategies
        .iter()
        .any(|summary| summary.tokens_estimated)
    {
        legend += " ~ marks an estimate.";
    }
    let samples = report.baseline_samples;
    if samples > 1 {
        legend += &format!(" One call is the mean over {samples} samples.");
    }
    legend
}

/// Accuracy by agreement, with a row for each strategy that votes. None if no strategy does.
pub fn agreement(report: &Report) -> Option<Table> {
    let mut header = vec!["Strategy".to_owned()];
    header.extend(AGREEMENT_RANGES.map(|range| range.label.to_owned()));
    let mut table = vec![header];
    for summary in &report.strategies {
        if !summary.by_agreement.is_empty() {
            let mut row = vec![summary.name.clone()];
            row.extend(summary.by_agreement.iter().map(band_cell));
            table.push(row);
        }
    }
    (table.len() > 1).then_some(table)
}

fn band_cell(band: &Band) -> String {
    match band.accuracy {
        Some(accuracy) => format!("{} ({})", percent(accuracy), band.questions),
        None => UNKNOWN.into(),
    }
}
