//! Puts one question to every contender and grades the replies.
//!
//! The answer key is used only after a run has ended.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::backend::CachingBackend;
use super::cache::{CacheView, SampleCache};
use super::contender::Contender;
use super::options::SamplingOptions;
use super::question::Question;
use super::results::{QuestionResult, Trial};
use crate::answer::Kind;
use crate::app::App;
use crate::kernel::{Arguments, Entry, Envelope, Failure};
use crate::llm::Params;
use crate::run::{Budget, Caller, Ctx, Error, Result, excerpt};
use crate::strategy::{Outcome, Stop};
use crate::verify::{Author, VerifierSpec};

const MAX_ANSWER_CHARS: usize = 80;
/// Keeps the questions' seeds under one `--seed` far from those under the next.
const SEED_STRIDE: i64 = 1_000_003;

pub struct Evaluator {
    app: App,
    pub backend: Arc<CachingBackend>,
    pub contenders: Vec<Contender>,
    default_model: Arc<str>,
    sampling: SamplingOptions,
    baseline: Contender,
    /// The function that runs an answer key's verifiers.
    verify_function: Arc<Entry>,
}

struct Grade {
    is_right: bool,
    answer: Option<String>,
    /// Why the reply could not be graded.
    failure: Option<String>,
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
        sampling: SamplingOptions,
    ) -> Result<Self> {
        Ok(Self {
            baseline: Contender::baseline(&app)?,
            verify_function: app.registry.find("verify/check")?.clone(),
            app,
            backend,
            contenders,
            default_model: default_model.into(),
            sampling,
        })
    }

    /// Fails if any of the question's verifiers could not do its work.
    pub async fn check_verifiers(&self, question: &Question) -> Result<()> {
        let verifiers = question.answer_key.all_verifiers();
        if verifiers.is_empty() {
            return Ok(());
        }
        let mut arguments = json!({"text": "", "verifiers": verifiers});
        self.verify_function.arguments.check(&mut arguments)?;
        let specs: Vec<VerifierSpec> = Arguments::typed(arguments["verifiers"].take())?;
        let has_judge = specs
            .iter()
            .any(|spec| matches!(spec, VerifierSpec::Judge { .. }));
        if has_judge && self.backend.is_replay() {
            return Err(Error::invalid(
                "a `judge` verifier needs fresh calls: run without --replay",
            ));
        }
        let cx = Ctx::new("eval".into(), Caller::Operator, Budget::default());
        let author = Author {
            model: None,
            params: &Params::default(),
        };
        self.app
            .services
            .verifiers
            .compile(&cx, &specs, question.kind, author)
            .await?;
        Ok(())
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
        let sampling_key = contender.sampling_key.clone();
        let view = Arc::new(CacheView::new(
            state.cache.clone(),
            sampling_key,
            first_index,
        ));
        let input = self.strategy_input(contender, &state.question);
        let result = self
            .invoke(&contender.spec.function, input, view.clone())
            .await;
        if view.was_denied_a_call() {
            self.backend.ensure_not_halted()?;
        }
        let envelope = match result {
            Ok(envelope) => envelope,
            Err(failure) => {
                return Ok(Trial {
                    failure: Some(failure.error.detail),
                    usage: failure.usage.unwrap_or_default(),
                    ..Trial::default()
                });
            }
        };

        let output: Outcome =
            serde_json::from_str(envelope.output.get()).map_err(Error::internal)?;
        let grade = self.grade(contender, state, &output).await?;
        let ran_out = matches!(output.stop, Stop::Budget | Stop::Deadline);
        Ok(Trial {
            is_right: grade.is_right,
            answer: grade
                .answer
                .map(|answer| excerpt(&answer, MAX_ANSWER_CHARS).into()),
            agreement: output.agreement,
            usage: envelope.usage,
            elapsed_ms: view
                .time_saved_ms()
                .map(|saved_ms| saved_ms.saturating_add(envelope.elapsed_ms)),
            failure: grade.failure,
            is_cut_short: ran_out || view.was_denied_a_call(),
            warnings: output.warnings,
        })
    }

    /// Builds the input, which is all that a strategy learns of a question.
    fn strategy_input(&self, contender: &Contender, question: &Question) -> Value {
        let mut input = self.sampling.arguments();
        input.insert("prompt".into(), json!(question.text));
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

    /// A reply is right if it is whole, gives the expected answer and passes the verifiers.
    async fn grade(
        &self,
        contender: &Contender,
        state: &mut QuestionState,
        output: &Outcome,
    ) -> Result<Grade> {
        let mut grade = Grade {
            is_right: false,
            answer: output.answer.clone(),
            failure: None,
        };
        if output.reply.cut_off {
            return Ok(grade);
        }
        if let Some(expected) = &state.question.answer_key.expected {
            let reader = contender.reader(state.question.kind)?;
            let (is_match, found) = expected.check(&reader, &output.reply.text);
            grade.answer = found.map(|answer| answer.canonical().into());
            if !is_match {
                return Ok(grade);
            }
        }
        match self.passes_verifiers(state, &output.reply.text).await {
            Ok(passed) => grade.is_right = passed,
            Err(error) => {
                self.backend.ensure_not_halted()?;
                grade.failure = Some(format!("the reply could not be graded: {error}"));
            }
        }
        Ok(grade)
    }

    async fn passes_verifiers(&self, state: &mut QuestionState, text: &str) -> Result<bool> {
        let question = &state.question;
        let verifiers = question.answer_key.all_verifiers();
        if verifiers.is_empty() {
            return Ok(true);
        }
        if let Some(passed) = state.verdicts.get(text) {
            return Ok(*passed);
        }
        let input = json!({
            "text": text,
            "verifiers": verifiers,
            "prompt": question.text,
            "answer_kind": question.kind,
        });
        let view = Arc::new(CacheView::new(state.cache.clone(), Arc::default(), 0));
        let envelope = self
            .invoke(&self.verify_function, input, view)
            .await
            .map_err(|failure| failure.error)?;
        let output: Value = serde_json::from_str(envelope.output.get()).map_err(Error::internal)?;
        let passed = output["passed"] == true;
        state.verdicts.insert(text.into(), passed);
        Ok(passed)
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
