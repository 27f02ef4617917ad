//! Presents the report as text for a terminal.

use super::findings::{MissedQuestion, Report};
use super::format::percent;
use super::sections::sections;
use super::summary::most_frequent;
use super::tables::{self, Table};
use crate::run::excerpt;

const MAX_MISSED_SHOWN: usize = 5;
const MAX_QUESTION_CHARS: usize = 90;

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

fn missed_section(report: &Report) -> Option<String> {
    let missed_by_all: Vec<&MissedQuestion> = report
        .missed
        .iter()
        .filter(|missed| missed.is_missed_by_all())
        .collect();
    let count = missed_by_all.len();
    if count == 0 {
        return None;
    }
    let mut section =
        format!("Missed by every strategy: {count} (--report and --json list every miss)");
    for missed in missed_by_all.into_iter().take(MAX_MISSED_SHOWN) {
        let words: Vec<&str> = missed.question.split_whitespace().collect();
        let one_line = words.join(" ");
        let question = excerpt(&one_line, MAX_QUESTION_CHARS);
        section += &format!("\n  line {}: {question}", missed.line);
    }
    Some(section)
}

fn notes_section(report: &Report) -> Option<String> {
    let mut lines = Vec::new();
    for note in &report.notes {
        lines.push(format!("Note: {note}"));
    }
    let warnings = report
        .strategies
        .iter()
        .flat_map(|summary| summary.warnings.clone());
    for warning in most_frequent(warnings) {
        lines.push(format!(
            "Warning in {} of the runs, such as: {}",
            warning.runs, warning.text
        ));
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// Aligns the first column to the left, and the others to the right.
fn align(table: &Table) -> String {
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
