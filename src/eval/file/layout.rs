//! Where a file keeps its questions. A header is recognised by naming those columns.

use super::columns::{Column, DuplicateColumn, normalise_names, position_of_name};
use super::row::quote_names;

/// What the user has said of the file. By default, the columns are found by their usual names.
#[derive(Default)]
pub struct Layout {
    /// The columns that a template makes the question from.
    pub template_columns: Vec<String>,
    pub gold_column: Option<String>,
    pub sheet: Option<String>,
    /// Whether the file may have nothing to grade the replies with.
    pub is_key_optional: bool,
    pub keeps_originals: bool,
}

impl Layout {
    pub(super) fn names_question(&self, names: &[String]) -> bool {
        if self.template_columns.is_empty() {
            return Column::Question.is_in(&normalise_names(names));
        }
        self.missing_template_columns(names).is_empty()
    }

    /// Whether some column gives something to grade the replies with.
    pub(super) fn names_answer_key(&self, names: &[String]) -> bool {
        if let Some(gold) = &self.gold_column {
            return position_of_name(names, gold).is_some();
        }
        let names = self.normalised_outside_template(names);
        let has_tests = names.iter().any(|name| name == "entrypoint");
        has_tests
            || [Column::Gold, Column::Verifiers, Column::HiddenVerifiers]
                .iter()
                .any(|column| column.is_in(&names))
    }

    pub(super) fn gold_position(&self, names: &[String]) -> Result<Option<usize>, DuplicateColumn> {
        match &self.gold_column {
            Some(gold) => Ok(position_of_name(names, gold)),
            None => Column::Gold.position_in(&self.normalised_outside_template(names)),
        }
    }

    pub(super) fn question_positions(
        &self,
        names: &[String],
    ) -> Result<Vec<usize>, DuplicateColumn> {
        if self.template_columns.is_empty() {
            let position = Column::Question.position_in(&normalise_names(names))?;
            return Ok(position.into_iter().collect());
        }
        Ok(self.template_positions(names).collect())
    }

    /// Says what a header with these names lacks, and which flag makes up for it.
    pub(super) fn describe_missing(&self, names: &[String]) -> String {
        let mut missing = Vec::new();
        if !self.names_question(names) {
            missing.push(match self.missing_template_columns(names).as_slice() {
                [] => "a `question` column (or make the question from others, as in --template \
                       '{{ subject }}: {{ body }}')"
                    .to_owned(),
                columns => format!("{}, which --template uses", quote_names(columns)),
            });
        }
        if !self.names_answer_key(names) && !self.is_key_optional {
            missing.push(match &self.gold_column {
                Some(gold) => format!("`{gold}`, which --gold asks for"),
                None => "a `gold` or `answer` column (or name yours with --gold COLUMN)".into(),
            });
        }
        missing.join(" and ")
    }

    fn missing_template_columns(&self, names: &[String]) -> Vec<&String> {
        self.template_columns
            .iter()
            .filter(|column| position_of_name(names, column).is_none())
            .collect()
    }

    fn template_positions(&self, names: &[String]) -> impl Iterator<Item = usize> {
        self.template_columns
            .iter()
            .filter_map(|column| position_of_name(names, column))
    }

    /// A column that the template uses is part of the question, whatever its name.
    fn normalised_outside_template(&self, names: &[String]) -> Vec<String> {
        let mut normalised = normalise_names(names);
        for position in self.template_positions(names) {
            normalised[position].clear();
        }
        normalised
    }
}
