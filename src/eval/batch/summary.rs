//! What a batch did, for its user to read.

use std::path::{Path, PathBuf};

use super::answer::Columns;
use super::progress::Progress;
use crate::eval::format::{spending, without_control_characters};
use crate::eval::warnings::Warnings;
use crate::run::{Error, ErrorKind, Usage};

#[derive(Default)]
pub struct BatchSummary {
    output: PathBuf,
    pub rows: usize,
    pub answered: usize,
    to_review: usize,
    pub failed: usize,
    /// With its line.
    first_failure: Option<String>,
    /// The rows that this command put to the strategy.
    runs: usize,
    warnings: Warnings,
    pub spent: Usage,
    /// Why it did not come to every row.
    pub stop_cause: Option<Error>,
    /// Where an output that had been changed was copied to.
    pub backup: Option<PathBuf>,
}

impl BatchSummary {
    pub(super) fn new(output: &Path, rows: usize) -> Self {
        Self {
            output: output.into(),
            rows,
            ..Self::default()
        }
    }

    pub(super) fn add_run(&mut self, warnings: Vec<String>) {
        self.runs += 1;
        for warning in &warnings {
            self.warnings.add(warning, 1);
        }
    }

    pub(super) fn add_row(&mut self, line: usize, answer: Option<&Columns>) {
        let Some(answer) = answer else { return };
        match &answer.error {
            Some(cause) => {
                self.failed += 1;
                self.first_failure
                    .get_or_insert_with(|| format!("line {line}: {cause}"));
            }
            None => {
                self.answered += 1;
                self.to_review += usize::from(answer.needs_review);
            }
        }
    }

    pub fn text(&self) -> String {
        let mut lines = vec![
            format!(
                "Wrote {}. Rows: {}. Answered: {}. Of those, to review: {}.",
                self.output.display(),
                self.rows,
                self.answered,
                self.to_review
            ),
            format!(
                "Rows asked now: {}, for {}.",
                self.runs,
                spending(&self.spent)
            ),
            format!(
                "The answers are also kept in {}, so that none is paid for twice. Delete both \
                 files to start afresh.",
                Progress::path_for(&self.output).display()
            ),
        ];
        if let Some(copy) = &self.backup {
            lines.push(format!(
                "The output had been changed, so it was kept as {}.",
                copy.display()
            ));
        }
        lines.extend(self.warnings.lines());
        lines.extend(self.shortfall().filter(|_| !self.has_failed()));
        without_control_characters(&lines.join("\n")) + "\n"
    }

    /// Reaching a budget that the user set is no failure.
    pub fn failure(&self) -> Option<Error> {
        let message = self.shortfall().filter(|_| self.has_failed())?;
        Some(Error::upstream(without_control_characters(&message)))
    }

    fn has_failed(&self) -> bool {
        let stop = self.stop_cause.as_ref();
        self.failed > 0 || stop.is_some_and(|cause| cause.kind != ErrorKind::BudgetExhausted)
    }

    /// Says which rows have no answer, if any.
    fn shortfall(&self) -> Option<String> {
        let mut parts = Vec::new();
        if let Some(cause) = &self.stop_cause {
            let missing = self.rows.saturating_sub(self.answered + self.failed);
            parts.push(format!("Stopped: {cause}. Rows to go: {missing}."));
        }
        if let Some(first) = &self.first_failure {
            parts.push(format!(
                "Rows that failed: {}, the first at {first}.",
                self.failed
            ));
        }
        let cure = "Each has an `error`. Once its cause is gone, the same command asks only those.";
        (!parts.is_empty()).then(|| format!("{} {cure}", parts.join(" ")))
    }
}
