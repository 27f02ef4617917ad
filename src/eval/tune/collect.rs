//! Draws each model's samples of a question, grades them, and finds out which of them agree.

use std::sync::{Arc, Mutex};

use super::TuneOptions;
use crate::answer::Kind;
use crate::ballot::{Ballot, Content};
use crate::eval::cache::SampleKey;
use crate::eval::contender::Contender;
use crate::eval::evaluator::{Evaluator, QuestionState};
use crate::eval::question::Question;
use crate::eval::results::Trial;
use crate::run::{Error, Result};
use crate::strategy::{Sample, Select, Tally, read};
use crate::sync::lock;

/// A model whose calls fail this often in a row is down, and the others are not worth paying for.
const MAX_FAILURES_IN_A_ROW: usize = 20;

pub struct Collector {
    /// It has a contender for each model, of one call.
    pub evaluator: Evaluator,
    /// Of each model, on each question.
    pub samples: usize,
    uses_logprobs: bool,
    /// By model.
    failures_in_a_row: Mutex<Vec<usize>>,
}

pub struct QuestionSamples {
    pub number: usize,
    pub text: String,
    pub kind: Kind,
    pub has_gold: bool,
    /// By model, in launch order. An error says why a sample did not come.
    pub samples: Vec<Vec<Result<Graded, String>>>,
}

pub struct Graded {
    /// A number that it shares with the question's samples that agree with it.
    pub answer: Option<usize>,
    pub is_right: bool,
    pub logprob: Option<f64>,
    pub cost_usd: Option<f64>,
}

impl Collector {
    pub fn new(evaluator: Evaluator, tuning: &TuneOptions) -> Self {
        Self {
            failures_in_a_row: Mutex::new(vec![0; evaluator.contenders.len()]),
            evaluator,
            samples: tuning.samples,
            uses_logprobs: tuning.wants_logprobs,
        }
    }

    pub async fn samples_of(self: Arc<Self>, question: Question) -> Result<QuestionSamples> {
        let evaluator = &self.evaluator;
        let mut state = evaluator.begin(question);
        let mut tally = Tally::with_rules(Select::Vote, state.question.kind, false);
        let mut samples = Vec::new();
        for (model, contender) in evaluator.contenders.iter().enumerate() {
            let mut own = Vec::new();
            for index in 0..self.samples {
                let trial = evaluator.run_trial(contender, &mut state, index).await?;
                self.count_failure(model, &trial)?;
                own.push(match trial.failure() {
                    Some(cause) => Err(cause.to_owned()),
                    None => Ok(self
                        .add(&mut tally, contender, &state, index, trial)
                        .await?),
                });
            }
            samples.push(own);
        }
        let came = samples.iter_mut().flatten().flatten();
        for (sample, group) in came.zip(tally.groups().await?) {
            sample.answer = group;
        }
        let question = state.question;
        Ok(QuestionSamples {
            number: question.number,
            has_gold: !question.answer_key.is_empty(),
            text: question.text,
            kind: question.kind,
            samples,
        })
    }

    /// Adds the sample behind `trial` to the question's tally.
    async fn add(
        &self,
        tally: &mut Tally,
        contender: &Contender,
        state: &QuestionState,
        index: usize,
        trial: Trial,
    ) -> Result<Graded> {
        let cached = state.cache.get(&SampleKey::plain(&contender.name, index));
        let cached = cached.ok_or_else(|| Error::internal("a graded sample was not kept"))??;
        let logprob = cached.details.logprob.filter(|_| self.uses_logprobs);
        let reply = cached.into_completion();
        let mut ballot = read(contender.reader(state.question.kind), &reply).await?;
        // What reads as a refusal may be an option of the question, such as "unknown".
        if let (Content::Refusal, Some(option)) = (&ballot.content, &trial.answer) {
            ballot = Ballot::reported(&option.as_str().into());
        }
        let sample = Sample {
            ballot,
            ..Sample::unread(reply)
        };
        tally.add(&self.evaluator.runner.total, &sample).await?;
        Ok(Graded {
            answer: None,
            is_right: trial.is_right(),
            logprob,
            cost_usd: trial.usage.cost_usd,
        })
    }

    fn count_failure(&self, model: usize, trial: &Trial) -> Result<()> {
        let mut counts = lock(&self.failures_in_a_row);
        let is_live = !self.evaluator.runner.backend.is_replay();
        let Some(cause) = trial.failure().filter(|_| is_live) else {
            counts[model] = 0;
            return Ok(());
        };
        counts[model] += 1;
        if counts[model] < MAX_FAILURES_IN_A_ROW {
            return Ok(());
        }
        let name = &self.evaluator.contenders[model].name;
        let hint = match self.uses_logprobs {
            true => " (if it refuses log-probabilities, pass --no-logprobs)",
            false => "",
        };
        Err(Error::upstream(format!(
            "the model `{name}` keeps failing{hint}: {cause}"
        )))
    }
}
