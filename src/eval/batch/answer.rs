//! Answers one row, and keeps the answer.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::progress::{Progress, RowKey};
use crate::eval::cache::SampleCache;
use crate::eval::contender::Contender;
use crate::eval::question::Question;
use crate::eval::runner::{Run, Runner};
use crate::run::Result;

/// The columns that are added to a row, in order.
#[derive(Default, Serialize, Deserialize)]
pub struct RowAnswer {
    pub answer: Option<String>,
    pub support: Option<f64>,
    pub chance: Option<f64>,
    pub needs_review: bool,
    pub text: Option<String>,
    pub calls: u64,
    pub cost_usd: Option<f64>,
    pub error: Option<String>,
    /// Whether an earlier command left this `error`, so that this one is to try again.
    #[serde(skip)]
    pub is_earlier_failure: bool,
}

impl RowAnswer {
    pub fn failed(cause: String) -> Self {
        Self {
            needs_review: true,
            error: Some(cause),
            ..Self::default()
        }
    }

    /// For a row that the command did not come to.
    pub fn missing() -> Self {
        Self::failed("not answered yet: the same command goes on from here".into())
    }

    fn new(run: &Run) -> Self {
        let answer = match &run.result {
            Ok(reply) => Self {
                answer: reply.answer.clone(),
                support: reply.assurance.support,
                chance: reply.assurance.chance,
                needs_review: reply.assurance.needs_review,
                text: Some(reply.text.clone()),
                ..Self::default()
            },
            Err(error) => Self::failed(error.detail.clone()),
        };
        Self {
            calls: run.usage.calls,
            cost_usd: run.usage.cost_usd,
            ..answer
        }
    }
}

pub struct Answerer {
    pub runner: Runner,
    pub contender: Contender,
    pub progress: Progress,
    /// Has been fed all that decides an answer, apart from the row.
    settings_hash: Sha256,
}

impl Answerer {
    pub fn new(runner: Runner, contender: Contender, progress: Progress) -> Self {
        // With the profile's own arguments, so that a profile that was tuned again answers anew.
        let plan = contender.plan.as_ref();
        let mut arguments = plan.map(|plan| plan.arguments.clone()).unwrap_or_default();
        arguments.shift_remove("verifiers");
        let uses_default = plan.is_none() || contender.models().contains(&None);
        let mut settings = json!({
            "strategy": plan.map(|plan| plan.strategy.kind.name),
            "arguments": arguments,
            "escalate_to": plan.map(|plan| &plan.escalate_to),
            "model": runner.default_model.recorded_as.as_ref().filter(|_| uses_default),
        });
        settings.sort_all_objects();
        Self {
            settings_hash: Sha256::new_with_prefix(settings.to_string()),
            runner,
            contender,
            progress,
        }
    }

    /// A row is known by what is asked and not by its place, so the file may be sorted or added to
    /// between two commands.
    pub async fn look_up(&self, question: &Question) -> Result<(RowKey, Option<RowAnswer>)> {
        let mut input: Value = self.contender.input(question, 0);
        input.sort_all_objects();
        let hash = self.settings_hash.clone().chain_update(input.to_string());
        self.progress.next_row(&hash.finalize()).await
    }

    /// Returns the run's warnings. Fails only if the command has halted.
    pub async fn answer(&self, question: Question, key: RowKey) -> Result<Vec<String>> {
        let reader = self.contender.reader(question.kind);
        let cache = SampleCache::new(&question, reader, Some(self.progress.samples_store(&key)));
        for (sample_key, sample) in self.progress.samples(&key).await? {
            cache.insert(sample_key, sample);
        }
        let cache = Arc::new(cache);
        let run = self
            .runner
            .run(&self.contender, &question, &cache, 0)
            .await?;
        self.progress
            .save_answer(&key, &RowAnswer::new(&run))
            .await?;
        Ok(run.result.map(|reply| reply.warnings).unwrap_or_default())
    }
}
