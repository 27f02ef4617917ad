//! The report for a terminal, and the cells that the page shares with it.

use super::summary::{BANDS, Band, Summary, most_frequent};
use super::{Missed, Report};
use crate::run::excerpt;

const MAX_MISSED_SHOWN: usize = 5;
const UNKNOWN: &str = "-";

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// To the cent, or to two significant digits where that is finer.
pub fn dollars(usd: f64) -> String {
    let places = if usd > 0.0 {
        (1.0 - usd.log10().floor()).clamp(2.0, 9.0) as usize
    } else {
        2
    };
    format!("${usd:.places$}")
}

impl Report {
    pub fn table(&self) -> String {
        let mut parts = vec![
            self.subject(),
            aligned(&self.figures()) + "\n" + &self.legend(),
        ];
        if self.pass_at_k.len() > 1 {
            let rates = self
                .pass_at_k
                .iter()
                .map(|pass| format!("pass@{} {}", pass.k, percent(pass.rate)));
            parts.push(format!(
                "A right answer among k samples: {}",
                rates.collect::<Vec<_>>().join(", ")
            ));
        }
        parts.extend(
            self.agreement()
                .map(|rows| format!("Accuracy by agreement (questions)\n{}", aligned(&rows))),
        );
        parts.extend(self.missed_by_all());
        let all = self.strategies.iter().flat_map(|summary| &summary.warnings);
        let warnings = most_frequent(all.map(|warning| (&*warning.text, warning.runs))).into_iter();
        let warnings = warnings.map(|warning| {
            format!(
                "Warning in {} of the runs, such as: {}",
                warning.runs, warning.text
            )
        });
        let remarks: Vec<String> = self
            .notes
            .iter()
            .map(|note| format!("Note: {note}"))
            .chain(warnings)
            .collect();
        parts.extend((!remarks.is_empty()).then(|| remarks.join("\n")));
        parts.push(self.recommendation.reason.clone());
        parts.extend(
            self.recommendation
                .profile
                .as_deref()
                .map(|profile| profile.trim_end().into()),
        );
        // Questions and a provider's messages must not drive the terminal.
        parts
            .join("\n\n")
            .replace(|letter: char| letter.is_control() && letter != '\n', " ")
            + "\n"
    }

    /// A header, then a row for each strategy, without the columns that would be empty.
    pub(super) fn figures(&self) -> Vec<Vec<String>> {
        let header = [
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
        let row = |summary: &Summary| {
            let gain = summary
                .gain
                .map(|gain| [gain.mean, gain.low, gain.high].map(|share| 100.0 * share));
            vec![
                summary.name.clone(),
                percent(summary.accuracy),
                format!(
                    "{:.1} to {:.1}",
                    100.0 * summary.accuracy_low,
                    100.0 * summary.accuracy_high
                ),
                gain.map_or(UNKNOWN.into(), |[mean, low, high]| {
                    format!("{mean:+.1} ({low:+.1} to {high:+.1})")
                }),
                format!("{:.1}", summary.mean_calls),
                format!(
                    "{}{:.0}",
                    if summary.tokens_estimated { "~" } else { "" },
                    summary.mean_tokens
                ),
                summary.mean_cost_usd.map_or(UNKNOWN.into(), dollars),
                summary
                    .mean_elapsed_ms
                    .map_or(UNKNOWN.into(), |ms| format!("{:.1} s", ms / 1000.0)),
                summary.failed.to_string(),
            ]
        };
        let rows: Vec<Vec<String>> = self.strategies.iter().map(row).collect();
        let says_something = |column: &usize| {
            rows.iter()
                .any(|row| ![UNKNOWN, "0"].contains(&&*row[*column]))
        };
        let columns: Vec<usize> = (0..header.len()).filter(says_something).collect();
        let all = std::iter::once(header.map(String::from).into()).chain(rows);
        all.map(|row: Vec<String>| columns.iter().map(|column| row[*column].clone()).collect())
            .collect()
    }

    pub(super) fn legend(&self) -> String {
        let mut legend = String::from("Gains are in points, and costs are means per question.");
        if self
            .strategies
            .iter()
            .any(|summary| summary.tokens_estimated)
        {
            legend += " ~ marks an estimate.";
        }
        if self.baseline_samples > 1 {
            legend += &format!(
                " One call is the mean over {} samples.",
                self.baseline_samples
            );
        }
        legend
    }

    /// A header, then a row for each strategy that votes.
    pub(super) fn agreement(&self) -> Option<Vec<Vec<String>>> {
        let cell = |band: &Band| {
            band.accuracy.map_or(UNKNOWN.into(), |share| {
                format!("{} ({})", percent(share), band.questions)
            })
        };
        let mut rows: Vec<Vec<String>> = vec![
            ["Strategy"]
                .into_iter()
                .chain(BANDS.map(|(name, _)| name))
                .map(String::from)
                .collect(),
        ];
        for summary in self
            .strategies
            .iter()
            .filter(|summary| !summary.by_agreement.is_empty())
        {
            rows.push(
                [summary.name.clone()]
                    .into_iter()
                    .chain(summary.by_agreement.iter().map(cell))
                    .collect(),
            );
        }
        (rows.len() > 1).then_some(rows)
    }

    fn missed_by_all(&self) -> Option<String> {
        let is_by_all = |missed: &&Missed| {
            missed
                .results
                .iter()
                .all(|result| super::is_miss(result.score))
        };
        let count = self.missed.iter().filter(is_by_all).count();
        let line = |missed: &Missed| {
            let question = missed
                .question
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ");
            format!("\n  line {}: {}", missed.line, excerpt(&question, 90))
        };
        let lines: String = self
            .missed
            .iter()
            .filter(is_by_all)
            .take(MAX_MISSED_SHOWN)
            .map(line)
            .collect();
        (count > 0).then(|| {
            format!(
                "Missed by every strategy: {count} (--report and --json list every miss){lines}"
            )
        })
    }
}

/// The first column to the left, and the others to the right.
fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let cell = |(column, text): (usize, &String)| match column {
        0 => format!("{text:<0$}", width(0)),
        _ => format!("  {text:>0$}", width(column)),
    };
    rows.iter()
        .map(|row| row.iter().enumerate().map(cell).collect::<String>())
        .collect::<Vec<_>>()
        .join("\n")
}
