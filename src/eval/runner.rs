//! Puts questions to strategies for `eval`, `tune` and `batch`: several at once, under one budget,
//! with a progress bar, until all are done or something stops them.

use std::io::Write;
use std::num::NonZeroUsize;
use std::pin::pin;
use std::sync::Arc;

use futures_util::{Stream, StreamExt};
use indicatif::ProgressBar;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::backend::{CachingBackend, Upstream};
use super::cache::{DefaultModel, SampleCache};
use super::contender::Contender;
use super::format::{spending, without_control_characters};
use super::options::Options;
use super::question::Question;
use super::reply::Reply;
use super::view::CacheView;
use crate::app::App;
use crate::config::Settings;
use crate::kernel::{Entry, Envelope, Failure};
use crate::llm::{LOCAL, Llm};
use crate::run::{Budget, Caller, Ctx, Error, ErrorKind, Result, Usage};

const DEFAULT_CONCURRENCY: usize = 8;
/// Keeps the seeds of a question's samples that are drawn one by one far from other questions'.
const SAMPLE_SEED_STRIDE: i64 = 1 << 40;

pub struct Runner {
    /// Its every model is served by `backend`.
    pub app: App,
    pub backend: Arc<CachingBackend>,
    pub default_model: DefaultModel,
    /// The real models.
    pub llm: Llm,
    /// Holds the budget and the usage of the whole command.
    pub total: Ctx,
    pub progress: ProgressBar,
    /// How many questions are in progress at once.
    concurrency: usize,
    max_runs: usize,
    /// The names of the embedded models that the contenders ask.
    embedded_models: Vec<String>,
}

/// One run of a contender on a question.
pub struct Run {
    pub view: Arc<CacheView>,
    pub result: Result<Reply>,
    pub usage: Usage,
    pub elapsed_ms: u64,
    /// Whether a plain vote stood in for a call to group or judge, which a replay cannot make.
    pub lacked_judge: bool,
}

impl Runner {
    pub fn new(
        mut settings: Settings,
        llm: Llm,
        options: &Options,
        default_model: DefaultModel,
        progress: ProgressBar,
    ) -> Result<Self> {
        let total = Ctx::new("eval".into(), Caller::Operator, options.budget);
        let upstream = (!options.is_replay).then(|| Upstream::new(llm.clone(), total.clone()));
        if options.is_replay {
            // A replay spends nothing, so the server's limits on a run do not apply.
            settings.budget = Budget::default();
        }
        // A sample may serve several strategies, and none is in a hurry.
        settings.straggler_wait = None;
        let backend = Arc::new(CachingBackend::new(upstream));
        let models = &llm.settings().models;
        let cached_llm = Llm::standing_in(backend.clone(), &default_model.name, models)?;
        Ok(Self {
            app: App::with(&settings, cached_llm)?,
            backend,
            default_model,
            llm,
            total,
            progress,
            concurrency: 1,
            max_runs: settings.max_runs,
            embedded_models: Vec::new(),
        })
    }

    /// Fails on a contender or a model that cannot be used, and settles how many questions run at
    /// once. The provider counts as down when calls fail on `patience` more questions than that with
    /// no reply in between.
    pub async fn prepare(
        &mut self,
        contenders: &[Contender],
        options: &Options,
        patience: usize,
    ) -> Result<()> {
        let cx = Ctx::new("eval".into(), Caller::Operator, Budget::default());
        for plan in contenders.iter().filter_map(|it| it.plan.as_ref()) {
            let mut task = plan.task.clone();
            task.request.prompt = Some("?".into());
            plan.strategy.check_task(&cx, task).await?;
        }
        self.embedded_models = self.find_embedded_models(contenders).await?;
        let is_embedded = !self.embedded_models.is_empty();
        let default = if is_embedded { 1 } else { DEFAULT_CONCURRENCY };
        let wanted = options.concurrency.map_or(default, NonZeroUsize::get);
        self.concurrency = wanted.min(self.max_runs);
        self.backend
            .set_failure_threshold(self.concurrency + patience);
        Ok(())
    }

    /// Loads the embedded models now, so that no run is timed with the loading.
    pub async fn load_models(&self) -> Result<()> {
        for name in &self.embedded_models {
            self.progress.set_message("(loading the model)");
            self.llm.named(name)?.prepare(&self.total).await?;
        }
        Ok(())
    }

    /// Fails if any of the contenders' models cannot be used within the budget.
    async fn find_embedded_models(&self, contenders: &[Contender]) -> Result<Vec<String>> {
        let mut embedded = Vec::new();
        if self.backend.is_replay() {
            return Ok(embedded);
        }
        for name in contenders.iter().flat_map(Contender::models) {
            let name = name.unwrap_or(&self.default_model.name);
            if self
                .llm
                .model(&self.total, Some(name))
                .await?
                .provider_name()
                == LOCAL
            {
                embedded.push(name.into());
            }
        }
        Ok(embedded)
    }

    /// Writes to standard error, above the progress bar.
    pub fn say(&self, text: &str) {
        let text = without_control_characters(text);
        // A command whose standard error is closed still has its result to give.
        let _ = self
            .progress
            .suspend(|| writeln!(std::io::stderr(), "{text}"));
    }

    /// The notes come before the first call too, while it is still free to act on them.
    pub fn show_preview(&self, preview: &str, notes: &[String]) {
        let notes: String = notes.iter().map(|note| format!("Note: {note}\n")).collect();
        self.say(&format!("{preview}{notes}"));
    }

    /// Runs one job for each question and hands over each result. Returns why it stopped, if that
    /// was before every job had one.
    pub async fn run_all<T: Send + 'static>(
        &self,
        jobs: impl Stream<Item = impl Future<Output = Result<T>> + Send + 'static>,
        interrupt: impl Future<Output = ()>,
        mut on_result: impl FnMut(T),
    ) -> Option<Error> {
        // The jobs in flight go on after a halt, because their calls have been paid for.
        let running = jobs
            .take_while(|_| std::future::ready(self.backend.ensure_not_halted().is_ok()))
            // Each has a task of its own, because a replay is bound by the processor.
            .map(|job| AbortOnDropHandle::new(tokio::spawn(job)))
            .buffer_unordered(self.concurrency);
        let (mut running, mut interrupt) = (pin!(running), pin!(interrupt));
        self.progress.tick();
        loop {
            let next = tokio::select! {
                next = running.next() => next,
                () = &mut interrupt => return Some(ErrorKind::Unavailable.because("interrupted")),
            };
            match next.map(|joined| joined.map_err(Error::internal).flatten()) {
                Some(Ok(result)) => {
                    on_result(result);
                    self.progress.inc(1);
                }
                Some(Err(cause)) => self.backend.halt_with(cause),
                None => return self.backend.ensure_not_halted().err(),
            }
            let spent = spending(&self.total.usage());
            self.progress.set_message(format!("({spent})"));
        }
    }

    /// Runs a contender on the question's samples from `first_index` on. Fails only if the command
    /// halted before the run had all its calls.
    pub async fn run(
        &self,
        contender: &Contender,
        question: &Question,
        cache: &Arc<SampleCache>,
        first_index: usize,
    ) -> Result<Run> {
        // With one seed for all, a question that is asked twice would get the same samples twice.
        let seed_offset = question.number as i64 + first_index as i64 * SAMPLE_SEED_STRIDE;
        let mut input = contender.input(question, seed_offset);
        let function = &contender.spec.function;
        let mut lacked_judge = false;
        let (view, result) = loop {
            let sampling_key = contender.sampling_key.clone();
            let view = Arc::new(CacheView::new(cache.clone(), sampling_key, first_index));
            let result = self.invoke(function, input.clone(), view.clone()).await;
            // A replay cannot group or judge, so a run that asks for that is made again as a plain
            // vote. One with no such choice has fallen back on a vote by itself.
            let is_first_denial = !lacked_judge && view.was_denied_a_judge();
            lacked_judge |= is_first_denial;
            if !is_first_denial || !contender.takes("select") {
                break (view, result);
            }
            input["select"] = "vote".into();
        };
        if view.was_denied_a_call() {
            self.backend.ensure_not_halted()?;
        }
        let (result, usage, elapsed_ms) = match result {
            Ok(envelope) => {
                let reply = Reply::new(&envelope.output, contender, question.kind).await;
                (reply, envelope.usage, envelope.elapsed_ms)
            }
            Err(failure) => (Err(failure.error), *failure.usage.unwrap_or_default(), 0),
        };
        Ok(Run {
            view,
            result,
            usage,
            elapsed_ms,
            lacked_judge,
        })
    }

    pub async fn invoke(
        &self,
        function: &Entry,
        input: Value,
        view: Arc<CacheView>,
    ) -> Result<Envelope, Failure> {
        let admission = &self.app.admission;
        let run = admission.admit(Caller::Operator, function, input)?;
        self.backend
            .serve_run(run.id().into(), view, run.finish())
            .await
    }
}

/// The model that a live command asks when its strategy names none.
pub async fn live_default_model(llm: &Llm, options: &Options) -> Result<DefaultModel> {
    let name = match options.sampling.model.as_deref() {
        Some(name) => name,
        None => llm.default_name().await?,
    };
    let recorded_as = match &llm.settings().hub.chat_model {
        // The embedded model's own name does not say which weights it has.
        Some(weights) if llm.named(name)?.provider_name() == LOCAL => weights,
        _ => name,
    };
    Ok(DefaultModel {
        name: name.into(),
        recorded_as: Some(recorded_as.into()),
    })
}

/// Says how far a command came before `cause` stopped it, and how to go on.
pub fn describe_stop(cause: &Error, finished: usize, total: usize, can_resume: bool) -> Error {
    let mut message = format!("Stopped after {finished} of {total} questions: {cause}.");
    if can_resume {
        message.push_str(" The same command resumes from the record.");
    }
    cause.kind.because(message)
}
