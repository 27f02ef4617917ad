//! Puts one question to every contender and grades the replies.
//!
//! The answer key is used only after a run has ended.

mod grading;

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use self::grading::compare_reply;
use super::backend::CachingBackend;
use super::cache::{CacheView, SampleCache};
use super::contender::Contender;
use super::options::Options;
use super::question::Question;
use super::results::{QuestionResult, Trial};
use crate::answer::Kind;
use crate::app::App;
use crate::kernel::{Entry, Envelope, Failure};
use crate::run::{Caller, Error, Result};
use crate::strategy::{Outcome, Stop};

/// Keeps the questions' seeds under one `--seed` far from those under the next.
const SEED_STRIDE: i64 = 1_000_003;

pub struct Evaluator {
    app: App,
    pub backend: Arc<CachingBackend>,
    pub contenders: Vec<Contender>,
    default_model: Arc<str>,
    /// What the command line gives every strategy.
    common_arguments: Map<String, Value>,
    /// The part of those that grading follows too.
    reading_arguments: Map<String, Value>,
    baseline: Contender,
    /// The function that runs an answer key's verifiers.
    verify_function: Arc<Entry>,
}

/// A run of a strategy, before it is graded.
struct Run {
    view: Arc<CacheView>,
    result: Result<Envelope, Failure>,
    lacked_judge: bool,
}

/// What the runs on one question share.
struct QuestionState {
    question: Question,
    cache: Arc<SampleCache>,
    /// Whether each text so far passed the answer key's verifiers, which may be slow or paid for.
    verdicts: HashMap<String, bool>,
}

impl Evaluator {
    /// The models of `app` must be served by `backend`.
    pub fn new(
        app: App,
        backend: Arc<CachingBackend>,
        contenders: Vec<Contender>,
        default_model: &str,
        options: &Options,
    ) -> Result<Self> {
        Ok(Self {
            baseline: Contender::baseline(&app, options)?,
            verify_function: app.registry.find("verify/check")?.clone(),
            app,
            backend,
            contenders,
            default_model: default_model.into(),
            common_arguments: options.common_arguments(),
            reading_arguments: options.reading.arguments(),
        })
    }

    /// Fails if the evaluation halts before the question is finished.
    pub async fn run_question(&self, mut question: Question) -> Result<QuestionResult> {
        self.backend.ensure_not_halted()?;
        let cache = Arc::new(SampleCache::new(self.default_model.clone(), &mut question));
        let mut state = QuestionState {
            question,
            cache,
            verdicts: HashMap::new(),
        };
        let mut trials = Vec::new();
        for contender in &self.contenders {
            if contender.is_plain() {
                trials.push(None);
            } else {
                trials.push(Some(self.run_trial(contender, &mut state, 0).await?));
            }
        }

        // The baseline goes last, when it has the most samples and they cost nothing more.
        let mut indexes = state.cache.baseline_indexes();
        if indexes.is_empty() && self.contenders.iter().any(Contender::is_plain) {
            indexes.push(0);
        }
        let mut baseline_trials = Vec::new();
        for index in indexes {
            baseline_trials.push(self.run_trial(&self.baseline, &mut state, index).await?);
        }
        Ok(QuestionResult {
            question: state.question,
            trials,
            baseline_trials,
        })
    }

    /// Runs a contender on the question's samples from `first_index` on, and grades its reply.
    async fn run_trial(
        &self,
        contender: &Contender,
        state: &mut QuestionState,
        first_index: usize,
    ) -> Result<Trial> {
        let Run {
            view,
            result,
            lacked_judge,
        } = self.run_strategy(contender, state, first_index).await;
        if view.was_denied_a_call() {
            self.backend.ensure_not_halted()?;
        }
        let envelope = match result {
            Ok(envelope) => envelope,
            Err(failure) => {
                return Ok(Trial {
                    comparison: compare_reply(contender, &state.question, ""),
                    needs_review: true,
                    is_always_reviewed: true,
                    failure: Some(failure.error.detail),
                    usage: failure.usage.unwrap_or_default(),
                    ..Trial::default()
                });
            }
        };

        let output: Outcome =
            serde_json::from_str(envelope.output.get()).map_err(Error::internal)?;
        let graded = self.grade(contender, state, &output).await?;
        let ran_out = matches!(output.stop, Stop::Budget | Stop::Deadline);
        let had_nothing_to_vote_on = lacked_judge && output.support.is_none();
        Ok(Trial {
            agreement: output.agreement,
            support: output.support,
            needs_review: output.needs_review,
            is_always_reviewed: output.declined
                || output.unchecked
                || output.verified == Some(false),
            usage: envelope.usage,
            elapsed_ms: view
                .time_saved_ms()
                .map(|saved_ms| saved_ms.saturating_add(envelope.elapsed_ms)),
            is_cut_short: ran_out || had_nothing_to_vote_on || view.was_denied_a_call(),
            lacked_judge: lacked_judge && !had_nothing_to_vote_on,
            warnings: output.warnings,
            ..graded
        })
    }

    /// A replay cannot group or judge samples, so a run that asks for that is made again as a plain
    /// vote.
    async fn run_strategy(
        &self,
        contender: &Contender,
        state: &QuestionState,
        first_index: usize,
    ) -> Run {
        let mut input = self.strategy_input(contender, &state.question);
        let mut lacked_judge = false;
        loop {
            let sampling_key = contender.sampling_key.clone();
            let view = CacheView::new(state.cache.clone(), sampling_key, first_index);
            let view = Arc::new(view);
            let function = &contender.spec.function;
            let result = self.invoke(function, input.clone(), view.clone()).await;
            if lacked_judge || !view.was_denied_a_judge() {
                return Run {
                    view,
                    result,
                    lacked_judge,
                };
            }
            lacked_judge = true;
            input["select"] = "vote".into();
        }
    }

    /// Builds the input, which is all that a strategy learns of a question.
    fn strategy_input(&self, contender: &Contender, question: &Question) -> Value {
        let mut input = self.common_arguments.clone();
        let prompt = &question.prompt;
        input.insert(prompt.argument_name().into(), json!(prompt));
        // Left out, `auto` gives way to a profile's kind.
        if question.kind != Kind::Auto {
            input.insert("answer_kind".into(), json!(question.kind));
        }
        if !question.shown_verifiers.is_empty() && !contender.is_one_call() {
            input.insert("verifiers".into(), json!(question.shown_verifiers));
        }
        input.extend(contender.spec.arguments.clone());
        // With one seed for all, a question that is asked twice would get the same samples twice.
        if let Some(seed) = input.get("seed").and_then(Value::as_i64) {
            let own_seed = seed
                .wrapping_mul(SEED_STRIDE)
                .wrapping_add(question.number as i64);
            input.insert("seed".into(), json!(own_seed));
        }
        input.into()
    }

    async fn invoke(
        &self,
        function: &Entry,
        input: Value,
        view: Arc<CacheView>,
    ) -> Result<Envelope, Failure> {
        let run = self
            .app
            .admission
            .admit(Caller::Operator, function, input)?;
        self.backend
            .serve_run(run.id().into(), view, run.finish())
            .await
    }
}
