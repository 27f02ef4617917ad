//! `thinktwice eval`: the flags, the progress bar and where the report goes.

use std::io::Write;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::error::{CommandError, CommandResult};
use super::question_flags::{ColumnArguments, ReadingArguments};
use crate::answer::Kind;
use crate::config::Settings;
use crate::eval::{self, Options, Report, SamplingOptions};
use crate::llm::Llm;
use crate::run::Budget;

#[derive(Args)]
pub struct Arguments {
    /// JSONL, JSON, CSV or .xlsx, with a question and its gold answer in each row
    file: PathBuf,
    /// `single`, or bon, reflexion, refine, tree or auto with any arguments, as in
    /// `bon:n=16,early_stop=true`. Repeat it to compare several [default: one call and a range of
    /// votes]
    #[arg(long = "strategy", short, value_name = "SPEC")]
    strategies: Vec<String>,
    /// Use only the first N questions
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// For rows that name no kind: auto, number, math, choice, text or json
    #[arg(long, value_name = "KIND", value_parser = eval::parse_kind, default_value = "auto")]
    answer_kind: Kind,
    /// Grade with each row's verifiers, but give none to the strategies
    #[arg(long)]
    hide_verifiers: bool,

    #[command(flatten)]
    columns: ColumnArguments,
    #[command(flatten)]
    reading: ReadingArguments,

    /// Answer from each row's recorded `samples`, with no call to a model
    #[arg(
        long,
        help_heading = "Samples",
        conflicts_with_all = ["record", "system", "temperature", "max_tokens", "seed"]
    )]
    replay: bool,
    /// Save samples here as they arrive, for --replay. Those already in the file are not drawn
    /// again
    #[arg(long, help_heading = "Samples", value_name = "FILE")]
    record: Option<PathBuf>,
    /// The model to ask; with --replay, the one whose prices apply [default: the server's]
    #[arg(long, help_heading = "Samples", value_name = "NAME")]
    model: Option<String>,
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

    /// The most calls in the whole evaluation
    #[arg(long, help_heading = "Limits", value_name = "N")]
    max_calls: Option<u64>,
    /// The most tokens in the whole evaluation
    #[arg(long, help_heading = "Limits", value_name = "N")]
    max_total_tokens: Option<u64>,
    /// The most US dollars in the whole evaluation
    #[arg(long, help_heading = "Limits", value_name = "USD", value_parser = parse_amount)]
    max_cost_usd: Option<f64>,
    /// The time allowed to one strategy on one question [default: the server's]
    #[arg(long, help_heading = "Limits", value_name = "MS")]
    run_timeout_ms: Option<NonZeroU64>,
    /// Questions in progress at once [default: 8, or 1 for the embedded model]
    #[arg(long, help_heading = "Limits", value_name = "N")]
    concurrency: Option<NonZeroUsize>,

    /// The most points of accuracy that the recommendation may give up for a lower cost
    #[arg(
        long,
        help_heading = "Output",
        value_name = "POINTS",
        value_parser = parse_amount,
        default_value = "0.5"
    )]
    tolerance: f64,
    /// Print the report as JSON in place of the table
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Also write the report as one HTML page
    #[arg(long, help_heading = "Output", value_name = "FILE.html")]
    report: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("give a number from 0, such as 0.5")]
struct InvalidAmount;

fn parse_amount(text: &str) -> Result<f64, InvalidAmount> {
    match text.parse::<f64>() {
        Ok(number) if number.is_finite() && number >= 0.0 => Ok(number),
        _ => Err(InvalidAmount),
    }
}

impl Arguments {
    fn options(&self) -> Options {
        Options {
            file: self.file.clone(),
            columns: self.columns.options(),
            strategies: self.strategies.clone(),
            limit: self.limit,
            default_kind: self.answer_kind,
            hides_verifiers: self.hide_verifiers,
            is_replay: self.replay,
            record: self.record.clone(),
            sampling: SamplingOptions {
                model: self.model.clone(),
                system: self.system.clone(),
                temperature: self.temperature,
                max_tokens: self.max_tokens,
                seed: self.seed,
            },
            reading: self.reading.options(),
            budget: Budget {
                max_calls: self.max_calls,
                max_total_tokens: self.max_total_tokens,
                max_cost_usd: self.max_cost_usd,
                timeout_ms: None,
            },
            concurrency: self.concurrency,
            tolerance: self.tolerance / 100.0,
            shows_preview: !self.replay,
        }
    }

    fn is_input(&self, path: &Path) -> bool {
        is_same_file(&self.file, path)
            || self
                .record
                .as_ref()
                .is_some_and(|record| is_same_file(record, path))
    }
}

pub async fn run(mut settings: Settings, arguments: Arguments) -> CommandResult {
    if let Some(path) = &arguments.report {
        check_report_path(path, &arguments)?;
    }
    if let Some(timeout_ms) = arguments.run_timeout_ms {
        settings.budget.timeout_ms = Some(timeout_ms.get());
    }
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} questions, {eta} left {msg}")?;
    let progress = ProgressBar::no_length()
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    let llm = Llm::new(settings.llm.clone())?;
    let report = eval::evaluate(settings, llm, arguments.options(), progress, ctrl_c()).await?;

    // A failure to print is returned last, so that the page of a paid evaluation is still written.
    let printed = if arguments.json {
        print_json(&report)
    } else {
        write!(std::io::stdout(), "{}", report.table())
    };
    if let Some(path) = &arguments.report {
        std::fs::write(path, report.page()?).map_err(|cause| unwritable(path, cause))?;
    }
    if let Some(failure) = report.failure {
        return Err(failure.into());
    }
    match printed {
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

/// Resolves when the user presses Ctrl-C, and never if that cannot be listened for.
async fn ctrl_c() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

/// The notes also go to standard error, where a user who pipes the JSON will see them.
fn print_json(report: &Report) -> std::io::Result<()> {
    let json = serde_json::to_string_pretty(report)?;
    let printed = writeln!(std::io::stdout(), "{json}");
    for note in &report.notes {
        eprintln!("note: {note}");
    }
    printed
}

/// Checks, before anything is spent, that the page can be written and would replace no input.
fn check_report_path(path: &Path, arguments: &Arguments) -> Result<(), CommandError> {
    if path.is_dir() || arguments.is_input(path) {
        return Err(CommandError::ReportPathTaken(path.into()));
    }
    if !path.exists() {
        std::fs::File::create_new(path).map_err(|cause| unwritable(path, cause))?;
        std::fs::remove_file(path).map_err(|cause| unwritable(path, cause))?;
    }
    Ok(())
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    resolve(first) == resolve(second)
}

/// Follows links if the file exists, and otherwise only makes the path absolute.
fn resolve(path: &Path) -> Option<PathBuf> {
    path.canonicalize()
        .or_else(|_| std::path::absolute(path))
        .ok()
}

fn unwritable(path: &Path, cause: std::io::Error) -> CommandError {
    CommandError::Unwritable {
        path: path.into(),
        cause,
    }
}
