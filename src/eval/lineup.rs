//! The contenders of an evaluation: those that the user names, or else a default set.

use super::cache::DefaultModel;
use super::contender::Contender;
use super::options::Options;
use super::question::Question;
use super::runner::Runner;
use super::spec::SINGLE;
use crate::plugins::AUTO;
use crate::run::{Error, Result, excerpt};

/// The largest vote of the default set, when its samples have to be paid for.
const LIVE_VOTE: usize = 8;

pub fn lineup(
    runner: &Runner,
    options: &Options,
    questions: &[Question],
) -> Result<Vec<Contender>> {
    let recorded = Recorded {
        questions,
        default_model: &runner.default_model,
    };
    let has_verifiers = questions.iter().any(|it| !it.shown_verifiers.is_empty());
    let mut specs = options.strategies.clone();
    if specs.is_empty() {
        let counts = recorded.counts(&runner.default_model.name);
        let available = match options.is_replay {
            true => counts[counts.len() / 2],
            false => LIVE_VOTE,
        };
        let largest = available.min(runner.app.services.max_samples);
        specs = default_specs(largest, has_verifiers, options.is_replay);
    }
    let mut contenders = Vec::new();
    for spec in specs {
        let contender = Contender::parse(&runner.app, &spec, options, has_verifiers)?;
        if options.is_replay
            && let Some(obstacle) = recorded.obstacle_to_replay(&contender)
        {
            return Err(Error::invalid(format!(
                "strategy `{}`: cannot be replayed, because {obstacle}",
                excerpt(&spec, 80)
            )));
        }
        contenders.push(contender);
    }
    Ok(contenders)
}

/// One call, votes of rising size, and the largest stopped early. They all share the largest one's
/// samples.
fn default_specs(largest: usize, has_verifiers: bool, is_replay: bool) -> Vec<String> {
    let mut specs = vec![SINGLE.to_owned()];
    if largest > 1 {
        for n in [3, 8].into_iter().filter(|n| *n < largest).chain([largest]) {
            specs.push(format!("bon:n={n}"));
        }
        let early_stop = format!("bon:n={largest},early_stop=true");
        // With verifiers a pass stops the sampling, whatever the confidence.
        if !has_verifiers {
            specs.push(format!("{early_stop},confidence=0.8"));
            specs.push(format!("{early_stop},confidence=0.9"));
        }
        specs.push(early_stop);
    }
    if has_verifiers && !is_replay {
        specs.push("reflexion".into());
    }
    specs
}

/// The samples that the questions came with.
struct Recorded<'a> {
    questions: &'a [Question],
    default_model: &'a DefaultModel,
}

impl Recorded<'_> {
    /// How many of the model's samples each question has, fewest first.
    fn counts(&self, model: &str) -> Vec<usize> {
        let count = |question| self.default_model.samples_of(model, question).count();
        let mut counts: Vec<usize> = self.questions.iter().map(count).collect();
        counts.sort_unstable();
        counts
    }

    fn obstacle_to_replay(&self, contender: &Contender) -> Option<String> {
        let plan = contender.plan.as_ref();
        let plan = plan.filter(|plan| plan.escalate_to.is_none());
        let Some(needed) = plan.and_then(|plan| plan.strategy.samples_for_replay()) else {
            return Some(
                "it needs fresh calls that depend on earlier replies: run it without --replay"
                    .into(),
            );
        };
        if !contender.sampling_key.is_empty() {
            let arguments = excerpt(&contender.sampling_key, 200);
            return Some(format!(
                "{arguments} needs fresh samples: run it without --replay"
            ));
        }
        for model in contender.models().into_iter().flatten() {
            if self.counts(model).last() == Some(&0) {
                return Some(format!(
                    "the file has no samples of `{model}`: record some, or run it without --replay"
                ));
            }
        }
        let tasks_model = plan?.task.request.model.as_deref();
        for (model, needed) in needed {
            let name = model.or(tasks_model).unwrap_or(&self.default_model.name);
            let most = self.counts(name).pop().unwrap_or(0);
            // The router may choose more samples than the user asked for, and then makes do.
            if needed > most && contender.spec.strategy != AUTO {
                let of_model = model.map(|it| format!(" of `{it}`")).unwrap_or_default();
                return Some(format!(
                    "it needs {needed} samples{of_model} and no question has more than {most}: \
                     lower n, or record more"
                ));
            }
        }
        None
    }
}
