//! Best-of-N: draw samples at once, then choose among them.

#[cfg(test)]
mod tests;

use serde::Deserialize;
use utoipa::ToSchema;

use crate::kernel::{Function, Info, Plugin};
use crate::run::{Ctx, Result};
use crate::strategy::{
    DEFAULT_CONFIDENCE, Job, Outcome, Sample, Select, Stop, StoppingRule, Tally, Task, select,
};
use crate::verify::Verifiers;

const PLUGIN: Plugin = Plugin {
    name: "bon",
    description: "Best-of-N: several samples, one winner.",
};
/// With verifiers, waves double up to this size: an easy task costs one call, and a hard one few rounds.
const LARGEST_VERIFIED_WAVE: usize = 16;

pub struct BestOfN(pub Verifiers);

#[derive(Deserialize, ToSchema)]
pub struct Input {
    #[serde(flatten)]
    task: Task,
    /// How many samples to draw; with `early_stop`, the most to draw.
    #[serde(default = "default_n")]
    #[schema(default = default_n, minimum = 1, maximum = 256)]
    n: usize,
    /// Sample in waves, and stop once a sample passes the verifiers or, with none, once the vote is settled.
    #[serde(default)]
    #[schema(default = false)]
    early_stop: bool,
    /// How sure `early_stop` must be that the leading answer is the model's most frequent one. 0.95 takes four votes
    /// to none. It is not the chance of being right.
    #[serde(default = "default_confidence")]
    #[schema(default = default_confidence, minimum = 0.5, maximum = 1)]
    confidence: f64,
    /// How to choose among the samples that the verifiers rank best. `auto` votes on final answers, and calls a
    /// judge for free text.
    #[serde(default)]
    #[schema(default = "auto")]
    select: Select,
}

fn default_n() -> usize {
    3
}

fn default_confidence() -> f64 {
    DEFAULT_CONFIDENCE
}

impl Function for BestOfN {
    const INFO: Info = Info::new(
        PLUGIN,
        "best_of_n",
        "Draws several samples at once and returns the best: by the verifiers, by a vote on final answers, or by a \
         judge for free text. Suits questions with one right answer.",
        r#"{"prompt": "A baker has 12 muffins and bakes 8 more. How many muffins does she have now?", "n": 4}"#,
    );
    type Input = Input;
    type Output = Outcome;

    async fn call(
        &self,
        cx: &Ctx,
        Input {
            task,
            n,
            early_stop,
            confidence,
            select: how,
        }: Input,
    ) -> Result<Outcome> {
        let job = Job::new(cx, &self.0, task).await?;
        let rule = StoppingRule { confidence };
        let (mut samples, mut drawn) = (Vec::new(), 0);
        let stop = loop {
            let size = match (early_stop, job.checks.is_empty()) {
                (false, _) => n,
                (true, true) => rule.next_wave(Tally::of(&samples).top_two(), n - drawn),
                (true, false) => (drawn + 1).min(LARGEST_VERIFIED_WAVE).min(n - drawn),
            };
            let has_grown = job
                .add_wave(cx, &mut samples, vec![job.prompt.clone(); size], drawn)
                .await?;
            drawn += size;
            if !early_stop {
                break Stop::Completed;
            }
            if let Some(stop) = reason_to_stop(&job, &samples, rule, how, n - drawn) {
                break stop;
            }
            if drawn == n || !has_grown || cx.shortage().is_some() {
                break Stop::Exhausted;
            }
        };
        Ok(select(cx, &job, samples, how, stop).await)
    }
}

fn reason_to_stop(
    job: &Job,
    samples: &[Sample],
    rule: StoppingRule,
    how: Select,
    remaining: usize,
) -> Option<Stop> {
    if !job.checks.is_empty() {
        // Samples that a broken verifier cannot check could never pass.
        let is_blind = samples.len() > 1 && samples.iter().all(|sample| sample.verdict.is_none());
        return samples
            .iter()
            .any(Sample::has_passed)
            .then_some(Stop::Verified)
            .or(is_blind.then_some(Stop::Exhausted));
    }
    let tally = Tally::of(samples);
    // With nothing left to draw any lead is safe, but only a confident one is a consensus.
    if rule.is_settled(
        tally.top_two(),
        if remaining == 0 {
            usize::MAX
        } else {
            remaining
        },
    ) {
        return Some(Stop::Consensus);
    }
    // No number of further samples would settle a vote on free text.
    if how != Select::Vote
        && samples.len() > 1
        && Select::Auto.calls_for_judge(job, samples, &tally)
    {
        return Some(Stop::Completed);
    }
    // Nor would more that the token limit cuts off.
    (samples.len() > 1 && samples.iter().all(|sample| sample.completion.cut_off))
        .then_some(Stop::Exhausted)
}
