//! `thinktwice tune`: its own flags, and where the report and the profile go.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use super::console::{ReportArguments, ctrl_c, progress_bar};
use super::error::CommandResult;
use super::question_flags::QuestionArguments;
use crate::config::{DEFAULT_FILE, ProfileFile, Settings};
use crate::eval::{self, KeyUse, Options, TuneOptions};
use crate::llm::Llm;

#[derive(Args)]
pub struct Arguments {
    /// The models to choose among, each with a price in the settings [default with --replay: those
    /// recorded]
    #[arg(
        long,
        value_name = "A,B,C",
        value_delimiter = ',',
        value_parser = parse_model,
        required_unless_present = "replay"
    )]
    models: Vec<String>,
    /// The model to measure against. Its answers stand in where the file has none [default: the
    /// most expensive]
    #[arg(long, value_name = "MODEL", value_parser = parse_model)]
    reference: Option<String>,
    /// The highest mean cost, as a share of one call to the reference
    #[arg(long, value_name = "RATIO", value_parser = parse_ratio, default_value = "0.5")]
    cost_ratio: f64,
    /// How often the answers that are not sent to review may be wrong, as in 0.1
    #[arg(long, value_name = "RATE", value_parser = parse_rate)]
    max_error: Option<f64>,
    #[command(flatten)]
    questions: QuestionArguments,

    /// Samples of each model on each question, which is how often a cascade may ask it
    #[arg(
        long,
        help_heading = "Samples",
        value_name = "N",
        value_parser = clap::value_parser!(u8).range(1..=16),
        default_value = "2"
    )]
    samples: u8,
    /// Where samples are saved as they arrive. Those already there are not drawn again [default:
    /// NAME.samples.jsonl in this folder, after the question file]
    #[arg(long, help_heading = "Samples", value_name = "FILE")]
    record: Option<PathBuf>,
    /// Use each row's recorded `samples`, with no call to a model
    #[arg(long, help_heading = "Samples", conflicts_with = "record")]
    replay: bool,
    /// Ask no model for log-probabilities, and use none that were recorded
    #[arg(long, help_heading = "Samples")]
    no_logprobs: bool,

    /// The profile's name
    #[arg(
        long,
        help_heading = "Output",
        value_parser = NonEmptyStringValueParser::new(),
        default_value = "tuned"
    )]
    name: String,
    /// Write the profile into the settings file, in place of any of that name
    #[arg(long, help_heading = "Output")]
    save: bool,
    #[command(flatten)]
    output: ReportArguments,
}

#[derive(Debug, thiserror::Error)]
enum InvalidValue {
    #[error("a model's name is empty")]
    Model,
    #[error("give a number above 0, such as 0.5 for half the cost")]
    Ratio,
    #[error("give a number between 0 and 1, such as 0.1 for one answer in ten")]
    Rate,
}

fn parse_model(text: &str) -> Result<String, InvalidValue> {
    let name = Some(text.trim()).filter(|name| !name.is_empty());
    name.map(Into::into).ok_or(InvalidValue::Model)
}

fn parse_ratio(text: &str) -> Result<f64, InvalidValue> {
    let ratio = text
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite() && *it > 0.0);
    ratio.ok_or(InvalidValue::Ratio)
}

fn parse_rate(text: &str) -> Result<f64, InvalidValue> {
    let rate = text.parse().ok().filter(|it: &f64| 0.0 < *it && *it < 1.0);
    rate.ok_or(InvalidValue::Rate)
}

pub async fn run(mut settings: Settings, arguments: Arguments) -> CommandResult {
    let (questions, output) = (&arguments.questions, &arguments.output);
    let record = arguments
        .record
        .unwrap_or_else(|| record_for(&questions.file));
    let settings_file = settings.file.clone().unwrap_or(DEFAULT_FILE.into());
    output.check(&[Some(&questions.file), Some(&record), Some(&settings_file)])?;
    let saves_to = arguments.save.then(|| ProfileFile::open(&settings_file));
    let saves_to = saves_to.transpose()?;

    let options = Options {
        key_use: KeyUse::Optional,
        is_replay: arguments.replay,
        shows_preview: !arguments.replay,
        record: (!arguments.replay).then_some(record),
        ..questions.options(&mut settings)
    };
    let tuning = TuneOptions {
        models: arguments.models,
        reference: arguments.reference,
        cost_ratio: arguments.cost_ratio,
        max_error: arguments.max_error,
        samples: arguments.samples.into(),
        wants_logprobs: !arguments.no_logprobs,
        name: arguments.name,
    };
    let llm = Llm::new(settings.llm.clone())?;
    let report = eval::tune(settings, llm, options, tuning, progress_bar()?, ctrl_c()).await?;

    // Each is tried even if another fails, since the result has been paid for.
    let printed = output.print(&report, &report.table(), &report.notes);
    let written = output.write_page(|| report.page());
    let name = &report.name;
    match saves_to {
        Some(file) => {
            file.save(name, &report.profile_arguments)?;
            eprintln!(
                "\nSaved in {}, whatever the verdict. To use it, run `batch --profile {name}`, or \
                 restart the server and call router/solve with \"profile\": {name:?}.",
                file.path().display()
            );
        }
        None => eprintln!("\nTo keep this profile, add --save. No sample is drawn twice."),
    }
    written.and(printed)
}

/// `data/tickets.csv.gz` gives `tickets.samples.jsonl`.
fn record_for(file: &Path) -> PathBuf {
    let name = Path::new(file.file_name().unwrap_or_default());
    let name = match name.extension().is_some_and(|it| it == "gz") {
        true => name.with_extension(""),
        false => name.into(),
    };
    name.with_extension("samples.jsonl")
}
