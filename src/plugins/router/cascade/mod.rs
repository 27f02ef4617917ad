//! `router/cascade`: cheap models first, and dearer ones only while the answer is in doubt.
//!
//! Written by hand, each stage holds a vote of its own (`by_support`). With the weights that `tune`
//! writes, all the samples so far are weighed together (`by_chance`).

mod arguments;
mod by_chance;
mod by_support;
mod climb;
#[cfg(test)]
mod tests;

use serde::Deserialize;
use utoipa::ToSchema;

use self::arguments::{Stage, check_weights, read_weights};
use self::climb::{Climb, prepare_stages};
use super::plugin::PLUGIN;
use crate::kernel::Info;
use crate::run::{Ctx, Result};
use crate::strategy::weights::Weights;
use crate::strategy::{Decision, Job, Outcome, SampleCounts, Strategy, count_turns};

#[derive(Deserialize, ToSchema)]
pub struct Cascade {
    /// Cheapest first. The last stage is final.
    #[schema(min_items = 1, max_items = 16)]
    stages: Vec<Stage>,
    /// What `thinktwice tune` writes into a profile. With it the outcome has a `chance`, which is
    /// what `accept` is compared with.
    /// @caller_only
    #[serde(default, deserialize_with = "read_weights")]
    #[schema(value_type = Option<Object>)]
    weights: Option<Weights>,
}

impl Strategy for Cascade {
    const NAME: &str = "cascade";
    const INFO: Info = Info::new(
        PLUGIN,
        "cascade",
        "Asks stage after stage of models, and stops at the first that agrees or passes the \
         verifiers. A stage that fails is passed over.",
        r#"{"prompt": "A baker has 12 muffins and bakes 8 more. How many muffins does she have now?",
            "stages": [{"n": 2}, {"n": 3}]}"#,
    );
    type Output = Outcome;

    async fn run(&self, cx: &Ctx, job: &Job) -> Result<Decision> {
        let stages = prepare_stages(cx, job, &self.stages).await?;
        let climb = Climb::new(cx, job, &stages);
        match &self.weights {
            Some(weights) => by_chance::run(cx, job, climb, weights).await,
            None => by_support::run(cx, climb).await,
        }
    }

    fn check(&self) -> Result<()> {
        for (index, stage) in self.stages.iter().enumerate() {
            let checked = stage.check();
            checked.map_err(|error| error.at(format_args!("stages[{index}]")))?;
        }
        match &self.weights {
            Some(weights) => check_weights(weights, &self.stages),
            None => Ok(()),
        }
    }

    fn settle_model(&self, cx: &Ctx, model: &mut Option<String>) -> Result<()> {
        if self.stages.iter().all(|stage| !stage.models().is_empty())
            && model.replace(self.stages[0].models()[0].clone()).is_some()
        {
            cx.warn("`model` was not used: every stage names its own.");
        }
        Ok(())
    }

    fn most_samples(&self) -> Option<usize> {
        Some(self.stages.iter().map(Stage::n).sum())
    }

    fn samples_for_replay(&self) -> Option<SampleCounts<'_>> {
        let mut counts = SampleCounts::new();
        for stage in &self.stages {
            count_turns(&mut counts, stage.models(), stage.n());
        }
        Some(counts)
    }
}
