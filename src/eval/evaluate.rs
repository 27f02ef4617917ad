//! `eval` from start to finish: load, check, run the questions, report.

use std::collections::BTreeSet;
use std::sync::Arc;

use indicatif::ProgressBar;

use super::cache::DefaultModel;
use super::evaluator::Evaluator;
use super::lineup::lineup;
use super::load::{QuestionSet, load_questions};
use super::options::Options;
use super::report::Report;
use super::runner::{Runner, describe_stop, live_default_model};
use crate::config::Settings;
use crate::llm::Llm;
use crate::run::{ErrorKind, Result};

/// The default model's name where a replay has no other for it. It has no price, so a cost is shown
/// only where one was recorded.
pub const REPLAY_MODEL: &str = "recorded";

/// Compares the strategies that `options` name.
///
/// If the budget runs out, the provider goes down or `interrupt` resolves, the report covers the
/// questions that every strategy had finished.
pub async fn evaluate(
    settings: Settings,
    llm: Llm,
    mut options: Options,
    progress: ProgressBar,
    interrupt: impl Future<Output = ()>,
) -> Result<Report> {
    let set = load_questions(&mut options);
    let mut set = set.map_err(|error| error.at(options.file.display()))?;
    let default_model = match options.is_replay {
        true => replayed_model(&options, &mut set),
        false => live_default_model(&llm, &options).await?,
    };
    let runner = Runner::new(settings, llm, &options, default_model, progress)?;
    let contenders = lineup(&runner, &options, &set.questions)?;
    let evaluator = Evaluator::new(runner, contenders, &options, &mut set.questions).await?;
    let (evaluator, mut notes) = (Arc::new(evaluator), set.notes);
    let runner = &evaluator.runner;

    if options.shows_preview {
        runner.show_preview(&set.preview, &notes);
    }
    let question_count = set.questions.len();
    let questions = set.questions.into_iter();
    let jobs = questions.map(|question| evaluator.clone().compare(question));
    let (mut results, stop_cause) = evaluator.run_jobs(jobs, interrupt).await?;
    results.retain(|result| !runner.backend.was_hit_by_halt(result.question.number));
    results.sort_by_key(|result| result.question.number);

    let mut failure = None;
    if let Some(cause) = stop_cause {
        let can_resume = options.record.is_some();
        let stopped = describe_stop(&cause, results.len(), question_count, can_resume);
        if results.is_empty() {
            return Err(stopped);
        }
        notes.insert(0, stopped.to_string());
        // Reaching a budget that the user set is no failure.
        if stopped.kind != ErrorKind::BudgetExhausted {
            failure = Some(stopped);
        }
    }
    let model = (!options.is_replay).then(|| evaluator.models().join(", "));
    // A profile must name the model that was measured, where that is nobody's default.
    if set.drawn_with.is_some_and(|flags| flags.model.is_none()) {
        options.sampling.model = runner.default_model.recorded_as.clone();
    }
    let spent = runner.total.usage();
    let contenders = &evaluator.contenders;
    let mut report = Report::new(&options, model, contenders, &results, notes, spent)?;
    report.failure = failure;
    Ok(report)
}

/// `--model` picks its own samples if the file has any. Otherwise it only gives the prices.
fn replayed_model(options: &Options, set: &mut QuestionSet) -> DefaultModel {
    let slots = set.questions.iter().flat_map(|question| &question.samples);
    let mut names = slots.filter_map(|slot| slot.model.as_ref());
    let models: BTreeSet<&String> = names.clone().collect();
    let asked = options.sampling.model.as_ref();
    // A record of `tune` has no default model, so its first one is taken.
    let of_record = set.drawn_with.as_ref();
    let of_record = of_record.and_then(|it| it.model.as_ref().or(names.next()));
    let mut candidates = [asked, of_record].into_iter().flatten();
    let recorded_as = candidates.find(|model| models.contains(model));
    let count = models.len();
    match recorded_as {
        Some(model) if count > 1 && asked != recorded_as => set.notes.push(format!(
            "The samples are from {count} models. A strategy that names none gets those of \
             `{model}`: for another, pass --model."
        )),
        None if count > 1 => set.notes.push(format!(
            "The samples are from {count} models. A strategy that names none takes them all, in \
             the file's order, which its profile would not do: to replay one, pass --model."
        )),
        _ => {}
    }
    DefaultModel {
        name: asked
            .or(recorded_as)
            .map_or(REPLAY_MODEL, String::as_str)
            .into(),
        recorded_as: recorded_as.cloned(),
    }
}
