//! Answers one row, or finds the answer that it already has.

use std::sync::Arc;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::answer::RowAnswer;
use super::progress::{Progress, RowKey};
use crate::eval::cache::SampleCache;
use crate::eval::contender::Contender;
use crate::eval::question::Question;
use crate::eval::runner::Runner;
use crate::plugins::{Plan, Process};
use crate::run::{ErrorKind, Result};

pub struct Answerer {
    pub runner: Runner,
    pub contender: Contender,
    pub progress: Progress,
    /// The hash of all that decides an answer, apart from the row.
    pub settings_hash: Vec<u8>,
}

impl Answerer {
    /// `process` is the contender's definition, if it is a process of the settings.
    pub fn new(
        runner: Runner,
        contender: Contender,
        process: Option<&Process>,
        progress: Progress,
    ) -> Self {
        let mut answerer = Self {
            runner,
            contender,
            progress,
            settings_hash: Vec::new(),
        };
        // With a profile's own arguments, so that one that was tuned again answers anew.
        let plan = answerer.contender.plan.as_ref();
        let mut arguments = plan.map(|plan| plan.arguments.clone()).unwrap_or_default();
        arguments.shift_remove("verifiers");
        let process = json!(process);
        let settings = json!({
            "strategy": plan.map(|plan| plan.strategy.kind.name),
            "arguments": answerer.deciding(arguments.into()),
            "escalate_to": plan.map(|plan| &plan.escalate_to),
            "models": answerer.weights_behind_names(&process.to_string()),
            "process": process,
        });
        answerer.settings_hash = Sha256::digest(settings.to_string()).to_vec();
        answerer
    }

    /// A row is known by what is asked and not by its place, so the file may be sorted or added to
    /// between two commands.
    pub async fn look_up(&self, question: &Question) -> Result<(RowKey, Option<RowAnswer>)> {
        let input = self.deciding(self.contender.input(question, 0));
        let hash = Sha256::new_with_prefix(&self.settings_hash).chain_update(input.to_string());
        let (key, mut answer) = self.progress.next_row(&hash.finalize()).await?;
        if let (Some(answer), Some(plan)) = (&mut answer, self.plan_that_only_marks()) {
            answer.review_at(plan.task.review_below);
        }
        Ok((key, answer))
    }

    /// Returns the run's warnings. Fails only if the command has halted.
    pub async fn answer(&self, question: Question, key: RowKey) -> Result<Vec<String>> {
        let reader = self.contender.reader(question.kind);
        let cache = SampleCache::new(&question, reader, Some(self.progress.samples_store(&key)));
        for (sample_key, sample) in self.progress.samples(&key).await? {
            cache.insert(sample_key, sample);
        }
        let cache = Arc::new(cache);
        let run = self.runner.run(&self.contender, &question, &cache, 0);
        let run = run.await?;
        let answer = RowAnswer::new(&run);
        self.progress.save_answer(&key, &answer).await?;
        // Samples are kept for another try, unless they may be what failed this one.
        let are_at_fault = run.result.as_ref().is_err_and(|error| {
            error.kind != ErrorKind::DeadlineExceeded && run.view.first_failure().is_none()
        });
        if answer.columns.error.is_none() || are_at_fault {
            self.progress.drop_samples(&key).await?;
        }
        Ok(run.result.map(|reply| reply.warnings).unwrap_or_default())
    }

    /// The plan, if its `review_below` changes no answer. With `escalate_to` it does.
    fn plan_that_only_marks(&self) -> Option<&Plan> {
        let plan = self.contender.plan.as_ref();
        plan.filter(|plan| plan.escalate_to.is_none())
    }

    /// Those of the arguments that decide an answer, in a fixed order.
    fn deciding(&self, mut arguments: Value) -> Value {
        if let (Some(fields), Some(_)) = (arguments.as_object_mut(), self.plan_that_only_marks()) {
            fields.shift_remove("review_below");
        }
        arguments.sort_all_objects();
        arguments
    }

    /// The provider's name for each model that may be asked, since the settings can point one of our
    /// names at another model. A process may ask the default one, and any that its text names.
    fn weights_behind_names(&self, process: &str) -> Vec<&str> {
        let configured = &self.runner.llm.settings().models;
        let mut names = self.contender.models();
        if self.contender.plan.is_none() {
            let mentioned = configured.keys().filter(|name| process.contains(*name));
            names.extend(mentioned.map(|name| Some(name.as_str())).chain([None]));
        }
        let default = &self.runner.default_model;
        let mut behind = Vec::new();
        for name in names {
            let name = name.unwrap_or(&default.name);
            behind.push(default.name_in_record(name));
            behind.extend(configured.get(name).and_then(|it| it.name.as_deref()));
        }
        behind.sort_unstable();
        behind
    }
}
