//! `thinktwice eval`: the flags, the progress bar and where the report goes.

use std::io::Write;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Outcome;
use crate::answer::Kind;
use crate::config::Settings;
use crate::eval::{self, Drawing, Options};
use crate::llm::Llm;
use crate::run::Budget;

#[derive(Args)]
pub struct Arguments {
    /// JSONL, JSON or CSV, gzipped or not, with a question and its gold answer in each row
    file: PathBuf,
    /// `single`, or bon, reflexion, refine, tree or auto with any arguments, as in `bon:n=16,early_stop=true`. Repeat
    /// it to compare several [default: one call and a range of votes]
    #[arg(long = "strategy", short, value_name = "SPEC")]
    strategies: Vec<String>,
    /// Use only the first N questions
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// For rows that name no kind: auto, number, math, choice, text or json
    #[arg(long, value_name = "KIND", value_parser = eval::kind_named, default_value = "auto")]
    answer_kind: Kind,
    /// Grade with each row's verifiers, but give none to the strategies
    #[arg(long)]
    hide_verifiers: bool,

    /// Answer from each row's recorded `samples`, with no call to a model
    #[arg(long, help_heading = "Samples", conflicts_with_all = ["record", "system", "temperature", "max_tokens", "seed"])]
    replay: bool,
    /// Save samples here as they arrive, for --replay. Those already in the file are not drawn again
    #[arg(long, help_heading = "Samples", value_name = "FILE")]
    record: Option<PathBuf>,
    /// The model to ask; with --replay, the one whose prices apply [default: the server's]
    #[arg(long, help_heading = "Samples", value_name = "NAME")]
    model: Option<String>,
    /// A system message to put before each question
    #[arg(long, help_heading = "Samples", value_name = "TEXT")]
    system: Option<String>,
    /// Sampling temperature [default: the model's]
    #[arg(long, help_heading = "Samples", value_name = "T", value_parser = amount)]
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
    #[arg(long, help_heading = "Limits", value_name = "USD", value_parser = amount)]
    max_cost_usd: Option<f64>,
    /// The time allowed to one strategy on one question [default: the server's]
    #[arg(long, help_heading = "Limits", value_name = "MS")]
    run_timeout_ms: Option<NonZeroU64>,
    /// Questions in progress at once [default: 8, or 1 for the embedded model]
    #[arg(long, help_heading = "Limits", value_name = "N")]
    concurrency: Option<NonZeroUsize>,

    /// The most points of accuracy that the recommendation may give up for a lower cost
    #[arg(long, help_heading = "Output", value_name = "POINTS", value_parser = amount, default_value = "0.5")]
    tolerance: f64,
    /// Print the report as JSON in place of the table
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Also write the report as one HTML page
    #[arg(long, help_heading = "Output", value_name = "FILE.html")]
    report: Option<PathBuf>,
}

fn amount(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number| (0.0..f64::INFINITY).contains(number))
        .ok_or("give a number from 0, such as 0.5")
}

pub async fn run(mut settings: Settings, arguments: Arguments) -> Outcome {
    let Arguments {
        model,
        system,
        temperature,
        max_tokens,
        seed,
        max_calls,
        max_total_tokens,
        max_cost_usd,
        ..
    } = arguments;
    if let Some(page) = &arguments.report {
        check_destination(
            page,
            [Some(&arguments.file), arguments.record.as_ref()]
                .into_iter()
                .flatten(),
        )?;
    }
    settings.budget.timeout_ms = arguments
        .run_timeout_ms
        .map(NonZeroU64::get)
        .or(settings.budget.timeout_ms);
    let options = Options {
        file: arguments.file,
        strategies: arguments.strategies,
        limit: arguments.limit,
        kind: arguments.answer_kind,
        hides_verifiers: arguments.hide_verifiers,
        is_replay: arguments.replay,
        record: arguments.record,
        drawing: Drawing {
            model,
            system,
            temperature,
            max_tokens,
            seed,
        },
        budget: Budget {
            max_calls,
            max_total_tokens,
            max_cost_usd,
            timeout_ms: None,
        },
        concurrency: arguments.concurrency,
        tolerance: arguments.tolerance / 100.0,
    };
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} questions, {eta} left {msg}")?;
    let progress = ProgressBar::no_length()
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    let interrupt = async {
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending().await
        }
    };
    let llm = Llm::new(settings.llm.clone())?;
    let report = eval::evaluate(settings, llm, options, progress, interrupt).await?;

    let printed = match arguments.json {
        true => writeln!(
            std::io::stdout(),
            "{}",
            serde_json::to_string_pretty(&report)?
        ),
        false => write!(std::io::stdout(), "{}", report.table()),
    };
    if arguments.json {
        report
            .notes
            .iter()
            .for_each(|note| eprintln!("note: {note}"));
    }
    if let Some(page) = &arguments.report {
        std::fs::write(page, report.page()?)
            .map_err(|error| format!("cannot write {}: {error}", page.display()))?;
    }
    match (printed, report.failure) {
        (_, Some(cause)) => Err(cause.into()),
        // A reader such as `head` has seen all that it wants.
        (Err(error), _) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Finds out before anything is spent that the page can be written, and that it would replace no input.
fn check_destination<'a>(page: &Path, mut inputs: impl Iterator<Item = &'a PathBuf>) -> Outcome {
    let resolved = |path: &Path| {
        path.canonicalize()
            .or_else(|_| std::path::absolute(path))
            .ok()
    };
    if page.is_dir() || inputs.any(|input| resolved(input) == resolved(page)) {
        return Err(format!(
            "--report {} is a folder or an input: name a new file",
            page.display()
        )
        .into());
    }
    if !page.exists() {
        let probe = std::fs::File::create_new(page).and_then(|_| std::fs::remove_file(page));
        probe.map_err(|error| format!("cannot write {}: {error}", page.display()))?;
    }
    Ok(())
}
