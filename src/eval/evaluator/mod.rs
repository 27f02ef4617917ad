//! Puts a question to contenders and grades their replies, for `eval` and `tune`.
//!
//! The answer key is used only after a run has ended.

mod grading;

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::stream;
use serde_json::{Map, Value};

use self::grading::compare_reply;
use super::cache::SampleCache;
use super::contender::Contender;
use super::options::Options;
use super::question::Question;
use super::record::Record;
use super::results::{Miss, QuestionResult, Trial};
use super::runner::Runner;
use super::spec::SINGLE;
use crate::kernel::Entry;
use crate::run::{Error, Result};
use crate::strategy::Stop;

/// One question may fail for a reason of its own, and so may all those that are in flight before the
/// first reply comes. Only more failures than that show the provider to be down.
const PATIENCE: usize = 2;

pub struct Evaluator {
    pub runner: Runner,
    pub contenders: Vec<Contender>,
    record: Option<Arc<Record>>,
    /// The command line's arguments that grading follows.
    reading_arguments: Map<String, Value>,
    /// One call, drawn as the command line says.
    baseline: Contender,
    /// The function that runs an answer key's verifiers.
    verify_function: Arc<Entry>,
}

/// What the runs on one question share.
pub struct QuestionState {
    pub question: Question,
    pub cache: Arc<SampleCache>,
    /// For each text so far, why it failed the answer key's verifiers, if it did. They may be slow or
    /// paid for.
    verdicts: HashMap<String, Option<String>>,
}

impl Evaluator {
    /// Refuses whatever can be refused before the first call. Then it opens the record, and gives the
    /// questions the samples that they have there.
    pub async fn new(
        mut runner: Runner,
        contenders: Vec<Contender>,
        options: &Options,
        questions: &mut [Question],
    ) -> Result<Self> {
        runner.prepare(&contenders, options, PATIENCE).await?;
        let mut evaluator = Self {
            baseline: Contender::parse(&runner.app, SINGLE, options, false)?,
            verify_function: runner.app.registry.find("verify/check")?.clone(),
            runner,
            contenders,
            record: None,
            reading_arguments: options.reading.arguments(),
        };
        for question in &*questions {
            if let Err(error) = evaluator.check_verifiers(question).await {
                let file = options.file.display();
                return Err(error.at(format!("{file}: line {}", question.line)));
            }
        }
        if let Some(path) = &options.record {
            let record = Record::open(path, options, &evaluator.runner.default_model, questions);
            evaluator.record = Some(record.map_err(|error| error.at(path.display()))?);
        }
        Ok(evaluator)
    }

    /// Runs one job for each question, and then closes the record. Returns the results as they came,
    /// and why it stopped, if that was before every job had one.
    pub async fn run_jobs<T: Send + 'static>(
        &self,
        jobs: impl ExactSizeIterator<Item = impl Future<Output = Result<T>> + Send + 'static>,
        interrupt: impl Future<Output = ()>,
    ) -> Result<(Vec<T>, Option<Error>)> {
        let runner = &self.runner;
        runner.progress.set_length(jobs.len() as u64);
        runner.load_models().await?;
        let mut results = Vec::new();
        let stop_cause = runner
            .run_all(stream::iter(jobs), interrupt, |result| results.push(result))
            .await;
        if let Some(record) = &self.record {
            record.close()?;
        }
        Ok((results, stop_cause))
    }

    /// The models that the contenders ask, each once. A process, whose models only its run shows, goes
    /// by its own name.
    pub fn models(&self) -> Vec<&str> {
        let mut models = Vec::new();
        for contender in &self.contenders {
            let process = contender.plan.is_none().then_some(Some(&*contender.name));
            for model in contender.models().into_iter().chain(process) {
                let model = model.unwrap_or(&self.runner.default_model.name);
                if !models.contains(&model) {
                    models.push(model);
                }
            }
        }
        models
    }

    pub fn begin(&self, mut question: Question) -> QuestionState {
        let store = self.record.as_ref().map(|record| record.row(&question));
        let cache = SampleCache::new(&question, self.baseline.reader(question.kind), store);
        cache.take_recorded(&mut question, &self.runner.default_model);
        QuestionState {
            question,
            cache: Arc::new(cache),
            verdicts: HashMap::new(),
        }
    }

    /// Tries every contender. Fails if the evaluation halts before the question is finished.
    pub async fn compare(self: Arc<Self>, question: Question) -> Result<QuestionResult> {
        let mut state = self.begin(question);
        let mut trials = Vec::new();
        for contender in &self.contenders {
            if contender.is_plain() {
                trials.push(None);
            } else {
                trials.push(Some(self.run_trial(contender, &mut state, 0).await?));
            }
        }

        // The baseline goes last, when it has the most samples and they cost nothing more.
        let mut indexes = state.cache.plain_indexes(&self.runner.default_model.name);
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
    pub async fn run_trial(
        &self,
        contender: &Contender,
        state: &mut QuestionState,
        first_index: usize,
    ) -> Result<Trial> {
        let (question, cache) = (&state.question, &state.cache);
        let run = self.runner.run(contender, question, cache, first_index);
        let run = run.await?;
        let reply = match run.result {
            Ok(reply) => reply,
            Err(error) => {
                return Ok(Trial {
                    comparison: compare_reply(contender, question, ""),
                    needs_review: true,
                    is_always_reviewed: true,
                    miss: Some(Miss::failed(error.detail)),
                    usage: run.usage,
                    ..Trial::default()
                });
            }
        };

        let graded = self.grade(contender, state, &reply).await?;
        let assurance = reply.assurance;
        let ran_out = matches!(reply.stop, Stop::Budget | Stop::Deadline);
        let had_nothing_to_vote_on = run.lacked_judge && assurance.support.is_none();
        let saved_ms = run.view.time_saved_ms();
        Ok(Trial {
            answer: reply.answer,
            agreement: assurance.agreement,
            certainty: assurance.certainty(),
            has_chance: assurance.chance.is_some(),
            needs_review: assurance.needs_review,
            is_always_reviewed: assurance.is_always_reviewed(),
            usage: run.usage,
            elapsed_ms: saved_ms.map(|saved_ms| saved_ms.saturating_add(run.elapsed_ms)),
            is_cut_short: ran_out || had_nothing_to_vote_on || run.view.was_denied_a_call(),
            lacked_judge: run.lacked_judge && !had_nothing_to_vote_on,
            warnings: reply.warnings,
            ..graded
        })
    }
}
