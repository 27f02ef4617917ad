//! `thinktwice batch`: its own flags.

use std::path::PathBuf;

use clap::Args;

use super::console::{ctrl_c, is_same_file, print, progress_bar};
use super::error::{CommandError, CommandResult};
use super::question_flags::QuestionArguments;
use crate::config::Settings;
use crate::eval::{self, BatchOptions, KeyUse, Options};
use crate::llm::Llm;
use crate::plugins::AUTO;

#[derive(Args)]
pub struct Arguments {
    /// Where the rows go with their answers: a .csv, .tsv or .jsonl file
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// As for eval, such as `single` or `bon:n=5`
    #[arg(long, short, value_name = "SPEC", default_value = AUTO)]
    strategy: String,
    /// A profile of the settings, such as one that tune saved
    #[arg(long, value_name = "NAME", conflicts_with = "strategy")]
    profile: Option<String>,
    #[command(flatten)]
    questions: QuestionArguments,
    /// The model to ask [default: the server's]
    #[arg(long, help_heading = "Samples", value_name = "NAME")]
    model: Option<String>,
}

pub async fn run(mut settings: Settings, arguments: Arguments) -> CommandResult {
    let output = arguments.output;
    if output.is_dir() || is_same_file(&output, &arguments.questions.file) {
        return Err(CommandError::PathTaken("--output", output).into());
    }
    let mut options = Options {
        key_use: KeyUse::Ignored,
        ..arguments.questions.options(&mut settings)
    };
    options.sampling.model = arguments.model;
    let profile = arguments.profile.map(|name| format!("profile:{name}"));
    let batch = BatchOptions {
        spec: profile.unwrap_or(arguments.strategy),
        output,
    };
    let llm = Llm::new(settings.llm.clone())?;
    let summary = eval::batch(settings, llm, options, batch, progress_bar()?, ctrl_c()).await?;
    let printed = print(&summary.text());
    match summary.failure() {
        Some(failure) => Err(failure.into()),
        None => printed,
    }
}
