//! The flags that say how a question file, and the replies to it, are read.

use clap::Args;

use crate::eval::{ColumnOptions, GoldForm, ReadingOptions};

#[derive(Args)]
pub struct ColumnArguments {
    /// Make the question from columns, as in '{{ subject }}: {{ body }}'
    #[arg(long, help_heading = "Columns", value_name = "TEXT")]
    template: Option<String>,
    /// The column that holds the expected answer
    #[arg(long, help_heading = "Columns", value_name = "COLUMN")]
    gold: Option<String>,
    /// How that column gives the answer, where the file does not settle it
    #[arg(long, help_heading = "Columns", value_name = "FORM")]
    gold_form: Option<GoldForm>,
    /// The sheet to read, in a workbook where several hold questions
    #[arg(long, help_heading = "Columns", value_name = "NAME")]
    sheet: Option<String>,
}

impl ColumnArguments {
    pub fn options(&self) -> ColumnOptions {
        ColumnOptions {
            template: self.template.clone(),
            gold: self.gold.clone(),
            gold_form: self.gold_form,
            sheet: self.sheet.clone(),
        }
    }
}

#[derive(Args)]
pub struct ReadingArguments {
    /// The only answers allowed, as in billing,login
    #[arg(
        long,
        help_heading = "Answers",
        value_name = "A,B,C",
        value_delimiter = ','
    )]
    labels: Vec<String>,
    /// The field of a JSON reply that is its answer, as in /category
    #[arg(long, help_heading = "Answers", value_name = "POINTER")]
    answer_path: Option<String>,
    /// Fields that count neither in a vote nor in grading, as in /summary,/lines/*/note
    #[arg(
        long,
        help_heading = "Answers",
        value_name = "POINTERS",
        value_delimiter = ','
    )]
    ignore_fields: Vec<String>,
}

impl ReadingArguments {
    pub fn options(&self) -> ReadingOptions {
        ReadingOptions {
            labels: trimmed(&self.labels),
            answer_path: self.answer_path.clone(),
            ignore_fields: trimmed(&self.ignore_fields),
        }
    }
}

/// None for a flag that was not given.
fn trimmed(items: &[String]) -> Option<Vec<String>> {
    (!items.is_empty()).then(|| items.iter().map(|item| item.trim().into()).collect())
}
