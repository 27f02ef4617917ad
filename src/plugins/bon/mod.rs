//! Best-of-N: draw samples at once, then choose among them.

#[cfg(test)]
mod tests;

use serde::Deserialize;
use utoipa::ToSchema;

use crate::kernel::{Info, Plugin};
use crate::run::{Ctx, Error, Result};
use crate::strategy::{
    DEFAULT_CONFIDENCE, Decision, Draw, Job, Leads, Method, Outcome, Sample, SampleCounts, Sampler,
    Select, Standing, Stop, StoppingRule, Strategy, Tally, check_names, count_turns, decide,
};

const PLUGIN: Plugin = Plugin {
    name: "bon",
    description: "Best-of-N: several samples, one winner.",
};
/// With verifiers, waves double up to this size: an easy task costs one call, and a hard one few
/// rounds.
const LARGEST_VERIFIED_WAVE: usize = 16;

#[derive(Deserialize, ToSchema)]
pub struct BestOfN {
    /// How many samples to draw; with `early_stop`, the most to draw. With `models`, it is by
    /// default their number.
    /// @samples
    #[schema(default = default_n, minimum = 1, maximum = 256)]
    n: Option<usize>,
    /// Models that take the samples in turn, in place of `model`. The first one judges.
    /// @model
    #[schema(min_items = 1, max_items = 64)]
    models: Option<Vec<String>>,
    /// Sample in waves, and stop once a sample passes the verifiers or, with none, once the vote is
    /// settled.
    #[serde(default)]
    #[schema(default = false)]
    early_stop: bool,
    /// How sure `early_stop` must be that the leading answer is the model's most frequent one. 0.95
    /// takes four votes to none. It is not the chance of being right.
    #[serde(default = "default_confidence")]
    #[schema(default = default_confidence, minimum = 0.5, maximum = 1)]
    confidence: f64,
    /// How to choose among the samples that the verifiers rank best. `auto` votes on final answers,
    /// and calls a judge for free text. `fields` builds an object from each field's majority.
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

impl Strategy for BestOfN {
    const NAME: &str = "bon";
    const INFO: Info = Info::new(
        PLUGIN,
        "best_of_n",
        "Draws several samples at once and returns the best: by the verifiers, by a vote on final \
         answers, or by a judge for free text. Suits questions with one right answer.",
        r#"{"prompt": "A baker has 12 muffins and bakes 8 more. How many muffins does she have now?",
            "n": 4}"#,
    );
    type Output = Outcome;

    async fn run(&self, cx: &Ctx, job: &Job) -> Result<Decision> {
        let models = job.models_named(cx, self.models()).await;
        let models = models.map_err(|error| error.at("models"))?;
        let mut turns = models.iter().cycle();
        let mut sampler = Sampler::for_vote(cx, job, self.select);
        let mut tally = Tally::new(job, self.select);
        let mut leads = Leads::default();
        let stop = loop {
            let size = self.wave_size(job, &leads, sampler.launched());
            let next = turns.by_ref().take(size);
            let draws = next.map(|model| Draw::new(model, job.prompt.clone()));
            let wave = sampler.draw_wave(draws.collect()).await?;
            let has_failed = wave.is_empty();
            for sample in wave {
                tally.add(cx, sample).await?;
            }
            if !self.early_stop {
                break Stop::Completed;
            }
            let remaining = self.n() - sampler.launched();
            let standing = tally.standing().await?;
            if let Some(stop) = self.reason_to_stop(job, sampler.samples(), &standing, remaining) {
                break stop;
            }
            if remaining == 0 || has_failed || cx.shortage().is_some() {
                break Stop::Exhausted;
            }
            leads = standing.leads;
        };
        tally.count_abandoned(sampler.abandoned());
        decide(cx, job, sampler.into_samples(), tally, stop).await
    }

    fn check(&self) -> Result<()> {
        check_names(self.models())
    }

    fn settle_model(&self, _cx: &Ctx, model: &mut Option<String>) -> Result<()> {
        if let Some(first) = self.models().first()
            && model.replace(first.clone()).is_some()
        {
            return Err(Error::invalid("give either `model` or `models`, not both"));
        }
        Ok(())
    }

    fn most_samples(&self) -> Option<usize> {
        Some(self.n())
    }

    fn samples_for_replay(&self) -> Option<SampleCounts<'_>> {
        // A vote that stops early makes do with the samples that there are.
        let least = self.n().min(self.models().len());
        let n = if self.early_stop { least } else { self.n() };
        let mut counts = SampleCounts::new();
        count_turns(&mut counts, self.models(), n);
        (self.select != Select::Judge).then_some(counts)
    }
}

impl BestOfN {
    fn n(&self) -> usize {
        let one_each = self.models.as_ref().map(Vec::len);
        self.n.or(one_each).unwrap_or_else(default_n)
    }

    fn models(&self) -> &[String] {
        self.models.as_deref().unwrap_or_default()
    }

    fn rule(&self) -> StoppingRule {
        StoppingRule {
            confidence: self.confidence,
        }
    }

    fn wave_size(&self, job: &Job, leads: &Leads, launched: usize) -> usize {
        let remaining = self.n() - launched;
        if !self.early_stop {
            remaining
        } else if job.has_verifiers() {
            (launched + 1).min(LARGEST_VERIFIED_WAVE).min(remaining)
        } else {
            leads.next_wave(self.rule(), remaining)
        }
    }

    fn reason_to_stop(
        &self,
        job: &Job,
        samples: &[Sample],
        standing: &Standing,
        remaining: usize,
    ) -> Option<Stop> {
        let are_several = samples.len() > 1;
        if job.has_verifiers() {
            if samples.iter().any(Sample::has_passed) {
                return Some(Stop::Verified);
            }
            // While a verifier is down, no further sample could pass.
            let are_unchecked = samples.iter().all(|sample| sample.verdict.is_none());
            return (are_several && are_unchecked).then_some(Stop::Exhausted);
        }
        // No number of further samples would settle a vote on free text.
        if are_several && standing.is_beyond_a_vote {
            return Some(Stop::Completed);
        }
        if standing.leads.are_settled(self.rule(), remaining) {
            return Some(match standing.method {
                // To agree that there is no answer is no consensus on one.
                Method::Decline => Stop::Completed,
                _ => Stop::Consensus,
            });
        }
        // More samples would only be cut off too.
        (are_several && samples.iter().all(Sample::is_cut_off)).then_some(Stop::Exhausted)
    }
}
