//! Lays the graded samples out as the cases that a fit takes, and refuses what cannot be fitted.

use std::collections::HashSet;

use super::TuneOptions;
use super::collect::{Graded, QuestionSamples};
use super::plan::{free_reference, unpriced};
use crate::answer::Kind;
use crate::eval::stats::{mean, shuffled_by_text};
use crate::run::{Error, Result};
use crate::strategy::weights::{Evidence, confidence};
use crate::tuning::{Case, Goal, Observation};

/// With fewer, there is nothing to both fit on and test on.
const MIN_QUESTIONS: usize = 5;
/// Ten folds fit on more of the questions than five, which matters only while there are few.
const MANY_QUESTIONS: usize = 500;

pub struct Dataset {
    pub models: Vec<String>,
    pub cases: Vec<Case>,
    /// For each case, the part of the cases that it is held out with.
    pub folds: Vec<usize>,
    pub kinds: Vec<Kind>,
    pub goal: Goal,
}

/// What the samples show of one model.
struct ModelSamples {
    name: String,
    /// Its index among the models.
    index: usize,
    /// How many samples it has on most of the questions.
    count: usize,
    mean_cost: f64,
}

pub fn ensure_enough<'a>(questions: impl Iterator<Item = &'a str>) -> Result<()> {
    let count = questions.collect::<HashSet<_>>().len();
    if count >= MIN_QUESTIONS {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "too few questions to tune on: there are {count} different ones that can be used, and it \
         takes {MIN_QUESTIONS} to run and about 200 to trust"
    )))
}

impl Dataset {
    pub fn new(
        names: Vec<String>,
        mut questions: Vec<QuestionSamples>,
        tuning: &TuneOptions,
        max_calls: usize,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let mut models = Vec::new();
        for (index, name) in names.into_iter().enumerate() {
            models.push(ModelSamples::new(name, index, &questions, notes)?);
        }
        let reference = find_reference(&models, tuning)?;
        let has_gold = questions[0].has_gold;
        // A sample that is its own answer key is always right, so the reference's last is set aside
        // for that if it has another.
        let stand_in = models[reference].count - 1;
        if !has_gold {
            models[reference].count = stand_in.max(1);
        }

        let total = questions.len();
        questions.retain(|question| match has_gold {
            true => question.samples[reference][0].is_ok(),
            false => answer_of(&question.samples[reference][stand_in]).is_some(),
        });
        if questions.len() < total {
            notes.push(format!(
                "{} of {total} questions are left out, because the reference gave no answer to them.",
                total - questions.len()
            ));
        }
        let texts: Vec<&str> = questions.iter().map(|it| it.text.as_str()).collect();
        ensure_enough(texts.iter().copied()).map_err(|error| match questions.len() < total {
            true => error.at("the reference gave few answers"),
            false => error,
        })?;
        check_readable(&questions, notes)?;

        let case_of = |question: &QuestionSamples| {
            let truth = answer_of(&question.samples[reference][stand_in]).filter(|_| !has_gold);
            let samples = models.iter().map(|it| it.observations(question, truth));
            Case {
                samples: samples.collect(),
            }
        };
        Ok(Self {
            cases: questions.iter().map(case_of).collect(),
            folds: folds(&texts),
            kinds: questions.iter().map(|question| question.kind).collect(),
            models: models.into_iter().map(|model| model.name).collect(),
            goal: Goal {
                reference,
                cost_ratio: tuning.cost_ratio,
                max_error: tuning.max_error,
                max_calls,
                has_gold,
            },
        })
    }
}

impl ModelSamples {
    fn new(
        name: String,
        index: usize,
        questions: &[QuestionSamples],
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let rows = || questions.iter().map(|question| &question.samples[index]);
        let is_usual = |repeat: &usize| {
            2 * rows().filter(|row| row[*repeat].is_ok()).count() > questions.len()
        };
        let asked = questions[0].samples[index].len();
        let count = (0..asked).take_while(is_usual).count();
        let used = || rows().flat_map(|row| &row[..count.max(1)]);
        let failures: Vec<&String> = used().filter_map(|it| it.as_ref().err()).collect();
        if let Some(cause) = failures.first() {
            let (failed, all) = (failures.len(), used().count());
            let lack = format!("`{name}` lacks {failed} of its {all} samples");
            if count == 0 {
                return Err(Error::invalid(format!(
                    "{lack}: mend that, or leave it out of --models. First: {cause}"
                )));
            }
            notes.push(format!(
                "{lack}, which count as failed calls. First: {cause}"
            ));
        }
        let costs: Option<Vec<f64>> = used().flatten().map(|sample| sample.cost_usd).collect();
        Ok(Self {
            mean_cost: mean(costs.ok_or_else(|| unpriced(&name))?),
            name,
            index,
            count,
        })
    }

    /// `truth` is the answer that stands in for a gold one, if any does.
    fn observations(&self, question: &QuestionSamples, truth: Option<usize>) -> Vec<Observation> {
        let observe = |sample: &Result<Graded, String>| {
            let sample = sample.as_ref().ok();
            Observation {
                evidence: sample.map(|sample| Evidence {
                    model: self.index,
                    answer: sample.answer,
                    confidence: sample.logprob.map(confidence),
                }),
                is_right: sample.is_some_and(|sample| match truth {
                    Some(_) => sample.answer == truth,
                    None => sample.is_right,
                }),
                // A failed call may well be billed, and a free one would flatter its model.
                cost: sample.and_then(|it| it.cost_usd).unwrap_or(self.mean_cost),
            }
        };
        let samples = question.samples[self.index].iter();
        samples.take(self.count).map(observe).collect()
    }
}

fn answer_of(sample: &Result<Graded, String>) -> Option<usize> {
    sample.as_ref().ok()?.answer
}

/// The one that was named, or else the dearest.
fn find_reference(models: &[ModelSamples], tuning: &TuneOptions) -> Result<usize> {
    let is_allowed = |it: &&ModelSamples| {
        tuning
            .reference
            .as_ref()
            .is_none_or(|name| *name == it.name)
    };
    let allowed = models.iter().filter(is_allowed);
    let dearest = allowed.max_by(|a, b| a.mean_cost.total_cmp(&b.mean_cost));
    let paid = dearest.filter(|model| model.mean_cost > 0.0);
    paid.map(|model| model.index).ok_or_else(free_reference)
}

/// A cascade goes by which answers agree, so it has nothing to go by in replies that give none.
fn check_readable(questions: &[QuestionSamples], notes: &mut Vec<String>) -> Result<()> {
    let samples = questions
        .iter()
        .flat_map(|it| it.samples.iter().flatten().flatten());
    let unread = samples.clone().filter(|it| it.answer.is_none()).count();
    let all = samples.count();
    let message = format!(
        "{unread} of the {all} replies were cut off, declined, or hold no answer that could be \
         read: check --labels, --answer-kind and --max-tokens, or ask for a short answer with \
         --system"
    );
    if 10 * unread > 9 * all {
        return Err(Error::invalid(format!(
            "there is nothing to tune on, since {message}"
        )));
    }
    if 5 * unread > all {
        notes.push(message + ".");
    }
    Ok(())
}

/// Copies of a question share a fold, or the fit would see what it is tested on.
fn folds(texts: &[&str]) -> Vec<usize> {
    let count = if texts.len() < MANY_QUESTIONS { 10 } else { 5 };
    let order = shuffled_by_text(texts);
    let mut folds = vec![0; texts.len()];
    for (number, copies) in order.chunk_by(|a, b| texts[*a] == texts[*b]).enumerate() {
        for index in copies {
            folds[*index] = number % count;
        }
    }
    folds
}
