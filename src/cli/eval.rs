//! `thinktwice eval`: its own flags, and where the report goes.

use std::path::PathBuf;

use clap::Args;

use super::console::{ReportArguments, ctrl_c, progress_bar};
use super::error::CommandResult;
use super::question_flags::{QuestionArguments, parse_amount};
use crate::config::Settings;
use crate::eval::{self, Options};
use crate::llm::Llm;

#[derive(Args)]
pub struct Arguments {
    /// `single`; or bon, cascade, reflexion, refine, tree or auto with any arguments, as in
    /// `bon:n=16,early_stop=true`; or `profile:NAME` or `process:NAME`. Repeat it to compare several
    /// [default: one call and a range of votes]
    #[arg(long = "strategy", short, value_name = "SPEC")]
    strategies: Vec<String>,
    /// A profile to compare, as `--strategy profile:NAME`
    #[arg(long = "profile", value_name = "NAME")]
    profiles: Vec<String>,
    /// Grade with each row's verifiers, but give none to the strategies
    #[arg(long)]
    hide_verifiers: bool,
    #[command(flatten)]
    questions: QuestionArguments,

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
    /// The model to ask; with --replay, the one whose samples or prices apply [default: the server's]
    #[arg(long, help_heading = "Samples", value_name = "NAME")]
    model: Option<String>,

    /// The most points of accuracy that the recommendation may give up for a lower cost
    #[arg(
        long,
        help_heading = "Output",
        value_name = "POINTS",
        value_parser = parse_amount,
        default_value = "0.5"
    )]
    tolerance: f64,
    #[command(flatten)]
    output: ReportArguments,
}

pub async fn run(mut settings: Settings, arguments: Arguments) -> CommandResult {
    let (questions, output) = (&arguments.questions, &arguments.output);
    output.check(&[
        Some(&questions.file),
        arguments.record.as_deref(),
        settings.file.as_deref(),
    ])?;
    let mut strategies = arguments.strategies;
    strategies.extend(arguments.profiles.iter().map(|it| format!("profile:{it}")));
    let mut options = Options {
        strategies,
        hides_verifiers: arguments.hide_verifiers,
        is_replay: arguments.replay,
        record: arguments.record,
        tolerance: arguments.tolerance / 100.0,
        shows_preview: !arguments.replay,
        ..questions.options(&mut settings)
    };
    options.sampling.model = arguments.model;
    let llm = Llm::new(settings.llm.clone())?;
    let report = eval::evaluate(settings, llm, options, progress_bar()?, ctrl_c()).await?;

    // A failure to print is returned last, so that the page of a paid evaluation is still written.
    let printed = output.print(&report, &report.table(), &report.notes);
    output.write_page(|| report.page())?;
    match report.failure {
        Some(failure) => Err(failure.into()),
        None => printed,
    }
}
