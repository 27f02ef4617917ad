//! The flags that `eval`, `tune` and `batch` share.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use clap::Args;

use crate::answer::Kind;
use crate::config::Settings;
use crate::eval::{self, ColumnOptions, GoldForm, Options, ReadingOptions, SamplingOptions};
use crate::run::Budget;

#[derive(Args)]
pub struct QuestionArguments {
    /// JSONL, JSON, CSV or .xlsx, with a question in each row
    pub file: PathBuf,
    /// Use only the first N questions
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    #[command(flatten)]
    columns: ColumnArguments,
    #[command(flatten)]
    reading: ReadingArguments,
    #[command(flatten)]
    sampling: SamplingArguments,
    #[command(flatten)]
    limits: LimitArguments,
}

impl QuestionArguments {
    /// The options that these flags give. One of them is a setting instead.
    pub fn options(&self, settings: &mut Settings) -> Options {
        let (sampling, limits) = (&self.sampling, &self.limits);
        if let Some(timeout_ms) = limits.run_timeout_ms {
            settings.budget.timeout_ms = Some(timeout_ms.get());
        }
        Options {
            file: self.file.clone(),
            limit: self.limit,
            columns: self.columns.options(),
            answer_kind: self.reading.answer_kind,
            reading: self.reading.options(),
            sampling: SamplingOptions {
                model: None,
                system: sampling.system.clone(),
                temperature: sampling.temperature,
                max_tokens: sampling.max_tokens,
                seed: sampling.seed,
            },
            budget: Budget {
                max_calls: limits.max_calls,
                max_total_tokens: limits.max_total_tokens,
                max_cost_usd: limits.max_cost_usd,
                timeout_ms: None,
            },
            concurrency: limits.concurrency,
            shows_preview: true,
            ..Options::default()
        }
    }
}

#[derive(Args)]
struct SamplingArguments {
    /// A system message to put before each question
    #[arg(long, help_heading = "Samples", value_name = "TEXT")]
    system: Option<String>,
    /// Sampling temperature [default: the model's]
    #[arg(long, help_heading = "Samples", value_name = "T", value_parser = parse_amount)]
    temperature: Option<f64>,
    /// The most tokens in each sample
    #[arg(long, help_heading = "Samples", value_name = "N")]
    max_tokens: Option<u64>,
    /// Makes sampling repeatable where the model allows
    #[arg(
        long,
        help_heading = "Samples",
        value_name = "N",
        allow_negative_numbers = true
    )]
    seed: Option<i64>,
}

#[derive(Args)]
struct LimitArguments {
    /// The most calls in the whole command
    #[arg(long, help_heading = "Limits", value_name = "N")]
    max_calls: Option<u64>,
    /// The most tokens in the whole command
    #[arg(long, help_heading = "Limits", value_name = "N")]
    max_total_tokens: Option<u64>,
    /// The most US dollars in the whole command
    #[arg(long, help_heading = "Limits", value_name = "USD", value_parser = parse_amount)]
    max_cost_usd: Option<f64>,
    /// The time allowed to one strategy on one question [default: the server's]
    #[arg(long, help_heading = "Limits", value_name = "MS")]
    run_timeout_ms: Option<NonZeroU64>,
    /// Questions in progress at once [default: 8, or 1 for the embedded model]
    #[arg(long, help_heading = "Limits", value_name = "N")]
    concurrency: Option<NonZeroUsize>,
}

#[derive(Debug, thiserror::Error)]
#[error("give a number from 0, such as 0.5")]
pub struct InvalidAmount;

pub fn parse_amount(text: &str) -> Result<f64, InvalidAmount> {
    match text.parse::<f64>() {
        Ok(number) if number.is_finite() && number >= 0.0 => Ok(number),
        _ => Err(InvalidAmount),
    }
}

#[derive(Args)]
struct ColumnArguments {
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
    fn options(&self) -> ColumnOptions {
        ColumnOptions {
            template: self.template.clone(),
            gold: self.gold.clone(),
            gold_form: self.gold_form,
            sheet: self.sheet.clone(),
        }
    }
}

#[derive(Args)]
struct ReadingArguments {
    /// For rows that name no kind, and all those of a record: auto, number, math, choice, text or
    /// json
    #[arg(long, help_heading = "Answers", value_name = "KIND", value_parser = eval::parse_kind)]
    answer_kind: Option<Kind>,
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
    fn options(&self) -> ReadingOptions {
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
