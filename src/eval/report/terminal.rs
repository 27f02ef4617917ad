//! Presents the report as text for a terminal.

use super::findings::Report;
use super::misses::{MissedQuestion, StrategyResult};
use super::sections::sections;
use super::tables;
use crate::ballot::collapse_spacing;
use crate::eval::format::{align, percent, without_control_characters};
use crate::eval::warnings::Warnings;
use crate::run::excerpt;

const MAX_MISSED_SHOWN: usize = 5;
const MAX_LINE_CHARS: usize = 90;

impl Report {
    pub fn table(&self) -> String {
        let profile = self.recommendation.profile.as_deref();
        let sections = [
            Some(tables::subject(self)),
            Some(figures_section(self)),
            pass_at_k_section(self),
            agreement_section(self),
            breakdown_sections(self),
            missed_section(self),
            notes_section(self),
            Some(self.recommendation.reason.clone()),
            profile.map(|toml| toml.trim_end().into()),
        ];
        let sections: Vec<String> = sections.into_iter().flatten().collect();
        without_control_characters(&sections.join("\n\n")) + "\n"
    }
}

fn figures_section(report: &Report) -> String {
    let table = align(&tables::figures(report));
    format!("{table}\n{}", tables::legend(report))
}

fn pass_at_k_section(report: &Report) -> Option<String> {
    if report.pass_at_k.len() < 2 {
        return None;
    }
    let mut rates = Vec::new();
    for pass in &report.pass_at_k {
        rates.push(format!("pass@{} {}", pass.k, percent(pass.rate)));
    }
    Some(format!(
        "A right answer among k samples: {}",
        rates.join(", ")
    ))
}

fn agreement_section(report: &Report) -> Option<String> {
    let table = align(&tables::agreement(report)?);
    Some(format!("Accuracy by agreement (questions)\n{table}"))
}

fn breakdown_sections(report: &Report) -> Option<String> {
    let mut texts = Vec::new();
    for section in sections(report) {
        let table = align(&section.table);
        texts.push(format!("{}\n{table}\n{}", section.title, section.caption));
    }
    (!texts.is_empty()).then(|| texts.join("\n\n"))
}

/// The recommended strategy's misses or, with none recommended, those of every strategy.
fn missed_section(report: &Report) -> Option<String> {
    let recommended = report.recommendation.strategy.as_deref();
    let mut names = report.strategies.iter().map(|summary| &*summary.name);
    let column = names.position(|name| Some(name) == recommended);
    let is_shown = |missed: &&MissedQuestion| match column {
        Some(column) => missed.results[column].is_miss(),
        None => missed.results.iter().all(StrategyResult::is_miss),
    };
    let shown: Vec<&MissedQuestion> = report.missed.iter().filter(is_shown).collect();
    if shown.is_empty() {
        return None;
    }
    let mut section = format!(
        "Missed by {}: {} (--report and --json list every miss, with its reply)",
        recommended.unwrap_or("every strategy"),
        shown.len()
    );
    for missed in shown.into_iter().take(MAX_MISSED_SHOWN) {
        let why = missed.results[column.unwrap_or(0)].why.as_deref();
        section += &format!("\n  line {}: {}", missed.line, one_line(&missed.question));
        section += &format!("\n    {}", one_line(why.unwrap_or_default()));
        if let Some(gold) = &missed.gold {
            section += &format!(" (expected {})", one_line(gold));
        }
    }
    Some(section)
}

fn one_line(text: &str) -> String {
    excerpt(&collapse_spacing(text), MAX_LINE_CHARS).into()
}

fn notes_section(report: &Report) -> Option<String> {
    let mut lines = Vec::new();
    for note in &report.notes {
        lines.push(format!("Note: {note}"));
    }
    let mut warnings = Warnings::default();
    for warning in report.strategies.iter().flat_map(|it| &it.warnings) {
        warnings.add(&warning.text, warning.runs);
    }
    lines.extend(warnings.lines());
    (!lines.is_empty()).then(|| lines.join("\n"))
}
