//! `tune`: records each model's samples once, and fits a cascade to them.
//!
//! `collect` draws and grades the samples, and `dataset` lays them out as figures. The fit itself is
//! the module `tuning`. `findings` holds the result, which `wording`, `terminal` and `page` present.

mod collect;
mod dataset;
mod findings;
mod page;
mod plan;
mod profile;
mod terminal;
#[cfg(test)]
mod tests;
mod wording;

use std::sync::Arc;

use indicatif::ProgressBar;

use self::collect::{Collector, QuestionSamples};
use self::dataset::Dataset;
pub use self::findings::TuneReport;
use super::cache::DefaultModel;
use super::contender::Contender;
use super::evaluate::REPLAY_MODEL;
use super::evaluator::Evaluator;
use super::load::load_questions;
use super::options::Options;
use super::question::Question;
use super::runner::{Runner, describe_stop};
use crate::config::Settings;
use crate::llm::Llm;
use crate::run::{Error, ErrorKind, Result};

pub struct TuneOptions {
    /// Under replay it may be empty, for all the recorded ones.
    pub models: Vec<String>,
    /// By default, the dearest.
    pub reference: Option<String>,
    pub cost_ratio: f64,
    pub max_error: Option<f64>,
    /// Of each model, on each question.
    pub samples: usize,
    pub wants_logprobs: bool,
    /// The profile's.
    pub name: String,
}

/// If the budget runs out, the cascade is fitted to the questions that were finished. Any other stop
/// is an error, and the record keeps what was drawn.
pub async fn tune(
    mut settings: Settings,
    llm: Llm,
    mut options: Options,
    tuning: TuneOptions,
    progress: ProgressBar,
    interrupt: impl Future<Output = ()>,
) -> Result<TuneReport> {
    let set = load_questions(&mut options);
    let mut set = set.map_err(|error| error.at(options.file.display()))?;
    let models = plan::models(&tuning, &options, &set.questions)?;
    dataset::ensure_enough(set.questions.iter().map(|it| it.text.as_str()))?;
    if !options.is_replay {
        plan::check_prices(&llm, &models, &tuning)?;
    }

    // No profile is used here, and a broken one must not stop the command that would mend it.
    settings.plugins.profiles.clear();
    // Every call names its model, so the default one is only a placeholder.
    let default_model = DefaultModel {
        name: REPLAY_MODEL.into(),
        recorded_as: None,
    };
    let runner = Runner::new(settings, llm, &options, default_model, progress)?;
    let mut contenders = Vec::new();
    for model in &models {
        let contender = Contender::single(&runner.app, model, &options, tuning.wants_logprobs);
        contenders.push(contender?);
    }
    let evaluator = Evaluator::new(runner, contenders, &options, &mut set.questions).await?;
    let collector = Arc::new(Collector::new(evaluator, &tuning));
    let runner = &collector.evaluator.runner;
    if options.shows_preview {
        runner.show_preview(&set.preview, &set.notes);
        runner.say(&plan::estimate(&collector, &options, &set.questions)?);
    }

    let mut notes = set.notes;
    let samples = collect(&collector, set.questions, &mut notes, interrupt).await?;
    runner.progress.set_message("(fitting)");
    let max_calls = runner.app.services.max_samples;
    let dataset = Dataset::new(models, samples, &tuning, max_calls, &mut notes)?;
    let spent = runner.total.usage();
    let report = move || TuneReport::new(&dataset, &options, &tuning, notes, spent);
    tokio::task::spawn_blocking(report)
        .await
        .map_err(Error::internal)
}

/// The samples of the questions that were finished, in the file's order.
async fn collect(
    collector: &Arc<Collector>,
    questions: Vec<Question>,
    notes: &mut Vec<String>,
    interrupt: impl Future<Output = ()>,
) -> Result<Vec<QuestionSamples>> {
    let evaluator = &collector.evaluator;
    let question_count = questions.len();
    let jobs = questions
        .into_iter()
        .map(|question| collector.clone().samples_of(question));
    let (mut finished, stop_cause) = evaluator.run_jobs(jobs, interrupt).await?;
    finished.sort_by_key(|samples| samples.number);

    if let Some(cause) = stop_cause {
        let can_resume = !evaluator.runner.backend.is_replay();
        let stopped = describe_stop(&cause, finished.len(), question_count, can_resume);
        let are_enough = dataset::ensure_enough(finished.iter().map(|it| it.text.as_str())).is_ok();
        if stopped.kind != ErrorKind::BudgetExhausted || !are_enough {
            return Err(stopped);
        }
        notes.insert(0, stopped.to_string());
    }
    Ok(finished)
}
