//! The findings, as data. The table and the page only present them. A failed run counts as wrong, and is said to.

mod chart;
mod page;
mod summary;
mod table;

use serde::Serialize;
use serde_json::json;

use self::summary::Summary;
use super::Options;
use super::bench::{Marks, Trial};
use super::contender::Contender;
use super::recommend::{Entrant, Recommendation, recommend};
use super::stats::{mean, pass_at};
use crate::answer::Kind;
use crate::run::{Error, Result, Usage, excerpt};

/// A strategy that was cut short on more of the questions than this was not measured as its profile would run.
const MOST_CUT_SHORT: f64 = 0.05;

#[derive(Debug, Serialize)]
pub struct Report {
    pub questions: usize,
    pub strategies: Vec<Summary>,
    /// How many samples of each question stand behind `single` and `pass_at_k`.
    pub baseline_samples: usize,
    pub pass_at_k: Vec<PassAt>,
    pub recommendation: Recommendation,
    /// What this evaluation really spent. Shared and recorded samples make it less than the strategies' sum.
    pub spent: Usage,
    pub file: String,
    /// None under replay.
    pub model: Option<String>,
    pub notes: Vec<String>,
    /// The questions that any strategy missed.
    pub missed: Vec<Missed>,
    /// Why the command fails although it has a report.
    #[serde(skip)]
    pub failure: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct PassAt {
    pub k: usize,
    pub rate: f64,
}

#[derive(Debug, Serialize)]
pub struct Missed {
    number: usize,
    line: usize,
    id: Option<String>,
    question: String,
    gold: Option<String>,
    /// One for each strategy.
    results: Vec<Attempt>,
}

#[derive(Debug, Serialize)]
struct Attempt {
    score: f64,
    /// None where there is no one answer: it was unreadable, or the score is a mean.
    answer: Option<String>,
    error: Option<String>,
}

fn score(trials: &[Trial]) -> f64 {
    mean(trials.iter().map(|trial| f64::from(trial.is_right)))
}

fn is_miss(score: f64) -> bool {
    score < 0.5
}

impl Report {
    /// Fails when no run at all gave a reply.
    pub(super) fn new(
        options: &Options,
        model: Option<String>,
        contenders: &[Contender],
        marks: &[Marks],
        mut notes: Vec<String>,
        spent: Usage,
    ) -> Result<Self> {
        let mut trials = marks
            .iter()
            .flat_map(|marks| marks.trials.iter().flatten().chain(&marks.draws));
        if let Some(Some(cause)) = trials.try_fold(None, |first, trial| {
            Some(first.or(Some(trial.failure.as_ref()?)))
        }) {
            return Err(Error::upstream(format!("every run failed: {cause}")));
        }
        // The same number for every question: early stopping draws more where samples disagree, which would bias a mean.
        let answered = marks
            .iter()
            .filter(|marks| marks.draws.iter().any(|draw| draw.failure.is_none()));
        let depth = answered.map(|marks| marks.draws.len()).min().unwrap_or(0);
        let draws: Vec<&[Trial]> = marks
            .iter()
            .map(|marks| &marks.draws[..marks.draws.len().min(depth.max(1))])
            .collect();
        let baseline: Option<Vec<f64>> =
            (depth > 0).then(|| draws.iter().map(|draws| score(draws)).collect());

        let column = |index: usize| -> Vec<&[Trial]> {
            let own = marks
                .iter()
                .map(|marks| marks.trials[index].as_ref().map(std::slice::from_ref));
            own.zip(&draws)
                .map(|(own, draws)| own.unwrap_or(draws))
                .collect()
        };
        let columns: Vec<Vec<&[Trial]>> = (0..contenders.len()).map(column).collect();
        let summarise = |(contender, column): (&Contender, &Vec<&[Trial]>)| {
            Summary::new(
                &contender.name,
                marks,
                column,
                baseline.as_deref().filter(|_| !contender.is_plain()),
            )
        };
        let strategies: Vec<Summary> = contenders.iter().zip(&columns).map(summarise).collect();
        notes.extend(
            strategies
                .iter()
                .flat_map(|summary| summary.notes(options.is_replay)),
        );
        notes.extend(grading_note(marks));

        Ok(Self {
            questions: marks.len(),
            baseline_samples: depth,
            pass_at_k: pass_at_k(&draws, depth),
            recommendation: recommendation(options, contenders, &strategies, marks),
            strategies,
            spent,
            file: options
                .file
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            model,
            notes,
            missed: missed(marks, &columns),
            failure: None,
        })
    }

    /// One sentence on what was measured, and what that cost.
    fn subject(&self) -> String {
        let Usage {
            calls,
            prompt_tokens,
            completion_tokens,
            cost_usd,
            ..
        } = self.spent;
        let questions = format!(
            "{} question{} of {}",
            self.questions,
            if self.questions == 1 { "" } else { "s" },
            self.file
        );
        let cost = cost_usd
            .map(|usd| format!(", {}", table::dollars(usd)))
            .unwrap_or_default();
        match &self.model {
            None => format!("{questions}, replayed from recorded samples at no cost."),
            Some(model) => {
                let tokens = prompt_tokens.saturating_add(completion_tokens);
                format!("{questions}, put to {model}. Spent: {calls} calls, {tokens} tokens{cost}.")
            }
        }
    }
}

/// Dollars when every strategy has a price, and otherwise calls. Says which.
fn costs(strategies: &[Summary]) -> (Vec<f64>, bool) {
    match strategies
        .iter()
        .map(|summary| summary.mean_cost_usd.filter(|usd| *usd > 0.0))
        .collect()
    {
        Some(dollars) => (dollars, true),
        None => (
            strategies
                .iter()
                .map(|summary| summary.mean_calls)
                .collect(),
            false,
        ),
    }
}

fn recommendation(
    options: &Options,
    contenders: &[Contender],
    strategies: &[Summary],
    marks: &[Marks],
) -> Recommendation {
    let mut common = options.drawing.arguments();
    common.shift_remove("seed");
    let kind = marks[0].question.kind;
    if kind != Kind::Auto && marks.iter().all(|marks| marks.question.kind == kind) {
        common.insert("answer_kind".into(), json!(kind));
    }
    let entrants: Vec<Entrant> = (contenders.iter().zip(strategies).zip(costs(strategies).0))
        .filter(|((_, summary), _)| summary.cut_short as f64 <= MOST_CUT_SHORT * marks.len() as f64)
        .map(|((contender, summary), cost)| Entrant {
            name: &summary.name,
            is_one_call: contender.is_one_call(),
            cost,
            scores: &summary.scores,
            profile: contender.profile(&common),
        })
        .collect();
    recommend(
        &entrants,
        &marks
            .iter()
            .map(|marks| &*marks.question.text)
            .collect::<Vec<_>>(),
        options.tolerance,
    )
}

/// For the powers of two below `depth`, and for `depth`.
fn pass_at_k(draws: &[&[Trial]], depth: usize) -> Vec<PassAt> {
    let right: Vec<usize> = draws
        .iter()
        .map(|draws| draws.iter().filter(|draw| draw.is_right).count())
        .collect();
    let ks = (0..)
        .map(|power| 1 << power)
        .take_while(|k| *k < depth)
        .chain((depth > 0).then_some(depth));
    ks.map(|k| PassAt {
        k,
        rate: mean(right.iter().map(|right| pass_at(k, depth, *right))),
    })
    .collect()
}

fn grading_note(marks: &[Marks]) -> Option<String> {
    let is_all_shown = |marks: &&Marks| {
        marks.question.key.expected.is_none()
            && marks.question.shown.len() == marks.question.key.all_verifiers().len()
    };
    let count = marks.iter().filter(is_all_shown).count();
    (count > 0).then(|| {
        format!(
            "On {count} questions the strategies were given the very verifiers that grade them, so accuracy there means \
             passing those. To hold some back, use `hidden_verifiers` or --hide-verifiers."
        )
    })
}

fn missed(marks: &[Marks], columns: &[Vec<&[Trial]>]) -> Vec<Missed> {
    let attempt = |trials: &[Trial]| Attempt {
        score: score(trials),
        answer: if let [only] = trials {
            only.answer.clone()
        } else {
            None
        },
        error: trials.iter().find_map(|trial| trial.failure.clone()),
    };
    let describe = |(index, Marks { question, .. }): (usize, &Marks)| {
        columns
            .iter()
            .any(|column| is_miss(score(column[index])))
            .then(|| Missed {
                number: question.number,
                line: question.line,
                id: question.id.clone(),
                question: excerpt(&question.text, 2000).into(),
                gold: question
                    .key
                    .gold
                    .as_deref()
                    .map(|gold| excerpt(gold, 200).into()),
                results: columns
                    .iter()
                    .map(|column| attempt(column[index]))
                    .collect(),
            })
    };
    marks.iter().enumerate().filter_map(describe).collect()
}
