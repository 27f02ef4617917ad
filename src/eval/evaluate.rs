//! Runs an evaluation from start to finish: load, check, run the questions, report.

use std::io::Write;
use std::num::NonZeroUsize;
use std::pin::pin;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::backend::{CachingBackend, Upstream};
use super::contender::Contender;
use super::evaluator::Evaluator;
use super::load::{QuestionSet, load_questions};
use super::options::{Options, SamplingOptions};
use super::question::Question;
use super::record::Record;
use super::report::{Report, without_control_characters};
use super::results::QuestionResult;
use crate::app::App;
use crate::config::Settings;
use crate::kernel::Registry;
use crate::llm::{LOCAL, Llm};
use crate::run::{Budget, Caller, Ctx, Error, ErrorKind, Result};

const DEFAULT_CONCURRENCY: usize = 8;
/// The model's name under replay. It has no price, so a cost is shown only where one was recorded.
const REPLAY_MODEL: &str = "recorded";

/// Compares the strategies that `options` name.
///
/// If the budget runs out, the provider goes down or `interrupt` resolves, the report covers the
/// questions that every strategy had finished.
pub async fn evaluate(
    mut settings: Settings,
    llm: Llm,
    mut options: Options,
    progress: ProgressBar,
    interrupt: impl Future<Output = ()>,
) -> Result<Report> {
    let QuestionSet {
        mut questions,
        mut notes,
        preview,
        reading,
    } = load_questions(&options).map_err(|error| error.at(options.file.display()))?;
    options.reading = reading;
    if options.is_replay {
        // A replay spends nothing, so the server's limits on a run do not apply.
        settings.budget = Budget::default();
    }
    let setup = Setup::new(&settings, &llm, &options).await?;
    let evaluator = Arc::new(setup.build_evaluator(&questions).await?);
    setup.check_before_spending(&evaluator, &questions).await?;
    if let Some(path) = &options.record {
        let record = Record::open(
            path,
            &setup.recorded_sampling(),
            &options.reading,
            &mut questions,
        )
        .map_err(|error| error.at(path.display()))?;
        evaluator.backend.start_recording(record);
    }

    if options.shows_preview {
        progress.suspend(|| show_preview(&preview, &notes));
    }
    let question_count = questions.len();
    progress.set_length(question_count as u64);
    setup
        .load_embedded_model(&evaluator.contenders, &progress)
        .await?;
    let Finished {
        results,
        stop_cause,
    } = setup
        .run_questions(&evaluator, questions, progress, interrupt)
        .await;
    evaluator.backend.finish_recording()?;

    let mut failure = None;
    if let Some(cause) = stop_cause {
        let stopped = describe_stop(&cause, results.len(), question_count, &options);
        if results.is_empty() {
            return Err(stopped);
        }
        notes.insert(0, stopped.to_string());
        // Reaching a budget that the user set is no failure.
        if stopped.kind != ErrorKind::BudgetExhausted {
            failure = Some(stopped);
        }
    }
    let model = (!options.is_replay).then_some(setup.model);
    let spent = setup.total.usage();
    let mut report = Report::new(
        &options,
        model,
        &evaluator.contenders,
        &results,
        notes,
        spent,
    )?;
    report.failure = failure;
    Ok(report)
}

/// The notes come before the first call too, while it is still free to act on them.
fn show_preview(preview: &str, notes: &[String]) {
    let mut text = preview.to_owned();
    for note in notes {
        text += &format!("Note: {note}\n");
    }
    // An evaluation whose standard error is closed still has its report to give.
    let _ = writeln!(std::io::stderr(), "{}", without_control_characters(&text));
}

/// What is settled before the first question is asked.
struct Setup<'a> {
    settings: &'a Settings,
    llm: &'a Llm,
    options: &'a Options,
    /// Holds the budget and the usage of the whole evaluation.
    total: Ctx,
    /// The model of the contenders that name none.
    model: String,
    is_model_embedded: bool,
}

struct Finished {
    /// The questions that every contender finished, in the file's order.
    results: Vec<QuestionResult>,
    /// Why the others were not finished.
    stop_cause: Option<Error>,
}

impl<'a> Setup<'a> {
    async fn new(settings: &'a Settings, llm: &'a Llm, options: &'a Options) -> Result<Self> {
        let total = Ctx::new("eval".into(), Caller::Operator, options.budget);
        let model = match options.sampling.model.as_deref() {
            Some(name) => name,
            None if options.is_replay => REPLAY_MODEL,
            None => llm.default_name().await?,
        };
        let is_model_embedded =
            !options.is_replay && llm.model(&total, Some(model)).await?.provider_name() == LOCAL;
        Ok(Self {
            settings,
            llm,
            options,
            total,
            model: model.into(),
            is_model_embedded,
        })
    }

    /// How many questions are in progress at once.
    fn concurrency(&self) -> usize {
        let default = if self.is_model_embedded {
            1
        } else {
            DEFAULT_CONCURRENCY
        };
        let wanted = self.options.concurrency.map_or(default, NonZeroUsize::get);
        wanted.min(self.settings.max_runs)
    }

    /// Builds an app whose every model is served by the caching backend, and the contenders on it.
    async fn build_evaluator(&self, questions: &[Question]) -> Result<Evaluator> {
        let backend = Arc::new(CachingBackend::new(self.upstream(questions.len())));
        let cached_llm =
            Llm::standing_in(backend.clone(), &self.model, &self.llm.settings().models)?;

        let app = App::with(self.settings, cached_llm)?;
        let contenders = Contender::all(&app, self.options, questions)?;
        check_profiles(&app.registry, &contenders).await?;
        Evaluator::new(app, backend, contenders, &self.model, self.options)
    }

    fn upstream(&self, question_count: usize) -> Option<Upstream> {
        if self.options.is_replay {
            return None;
        }
        // One question may fail for a reason of its own, and so may all those that are in flight
        // before the first reply comes. Only more failures than that show the provider to be down.
        let failure_threshold = (self.concurrency() + 2).min(question_count);
        Some(Upstream::new(
            self.llm.clone(),
            self.total.clone(),
            failure_threshold,
        ))
    }

    /// Fails on a verifier that cannot work, or on a model that cannot be used.
    async fn check_before_spending(
        &self,
        evaluator: &Evaluator,
        questions: &[Question],
    ) -> Result<()> {
        for question in questions {
            if let Err(error) = evaluator.check_verifiers(question).await {
                let file = self.options.file.display();
                return Err(error.at(format!("{file}: line {}", question.line)));
            }
        }
        if !self.options.is_replay {
            for name in evaluator.contenders.iter().flat_map(Contender::models) {
                self.llm.model(&self.total, Some(name)).await?;
            }
        }
        Ok(())
    }

    /// The sampling options as a record stores them, which always names the model.
    fn recorded_sampling(&self) -> SamplingOptions {
        let model = match &self.settings.llm.hub.chat_model {
            // The embedded model's own name does not say which weights it has.
            Some(weights) if self.is_model_embedded => weights,
            _ => &self.model,
        };
        SamplingOptions {
            model: Some(model.clone()),
            ..self.options.sampling.clone()
        }
    }

    /// Loads the embedded model now if it will be used, so that no run is timed with the loading.
    async fn load_embedded_model(
        &self,
        contenders: &[Contender],
        progress: &ProgressBar,
    ) -> Result<()> {
        let is_used = contenders
            .iter()
            .any(|contender| !contender.spec.arguments.contains_key("model"));
        if self.is_model_embedded && is_used {
            progress.set_message("(loading the model)");
            self.llm.named(&self.model)?.prepare(&self.total).await?;
        }
        Ok(())
    }

    async fn run_questions(
        &self,
        evaluator: &Arc<Evaluator>,
        questions: Vec<Question>,
        progress: ProgressBar,
        interrupt: impl Future<Output = ()>,
    ) -> Finished {
        let mut running = stream::iter(questions)
            .map(|question| run_on_own_task(evaluator.clone(), question))
            .buffer_unordered(self.concurrency());
        let mut interrupt = pin!(interrupt);
        let mut results = Vec::new();
        let mut stop_cause = None;
        progress.tick();
        loop {
            let next = tokio::select! {
                next = running.next() => next,
                () = &mut interrupt => {
                    stop_cause = Some(ErrorKind::Unavailable.because("interrupted"));
                    break;
                }
            };
            match next {
                Some(Ok(result)) => results.push(result),
                // The loop goes on after a halt, because the calls in flight have been paid for.
                // The questions that have not started end at once.
                Some(Err(cause)) => stop_cause = stop_cause.or(Some(cause)),
                None => break,
            }
            progress.set_message(format!("({} calls)", self.total.usage().calls));
            progress.set_position(results.len() as u64);
        }
        drop(running);
        results.retain(|result| !evaluator.backend.was_hit_by_halt(result.question.number));
        results.sort_by_key(|result| result.question.number);
        Finished {
            results,
            stop_cause,
        }
    }
}

/// Each question has a task of its own, because a replay is bound by the processor.
async fn run_on_own_task(evaluator: Arc<Evaluator>, question: Question) -> Result<QuestionResult> {
    let task = tokio::spawn(async move { evaluator.run_question(question).await });
    AbortOnDropHandle::new(task)
        .await
        .map_err(Error::internal)?
}

/// Fails if a contender names a profile that could not be run.
async fn check_profiles(registry: &Registry, contenders: &[Contender]) -> Result<()> {
    for contender in contenders {
        if let Some(profile) = contender.spec.arguments.get("profile") {
            let cx = Ctx::new("eval".into(), Caller::Operator, Budget::default());
            let input = json!({"prompt": "?", "profile": profile});
            registry.find("router/choose")?.call(&cx, input).await?;
        }
    }
    Ok(())
}

fn describe_stop(cause: &Error, finished: usize, total: usize, options: &Options) -> Error {
    let mut message = format!("Stopped after {finished} of {total} questions: {cause}.");
    if options.record.is_some() {
        message.push_str(" The same command resumes from the record.");
    }
    cause.kind.because(message)
}
