//! What a strategy's author writes.

use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

use super::job::Job;
use super::models::SampleCounts;
use super::outcome::{Decision, OutcomeWithLesson};
use crate::kernel::Info;
use crate::run::{Ctx, Result};

/// A way to spend calls on a task. The type's fields are its own arguments, beside those of every
/// [`Task`](super::Task), and their doc comments are published.
pub trait Strategy: DeserializeOwned + ToSchema + Send + Sync + 'static {
    /// Its name in the router, in a profile, in an eval spec and in a model's name.
    const NAME: &str;
    /// The function that runs it.
    const INFO: Info;
    /// False for a strategy that reworks text, and so cannot return a tool call.
    const SUPPORTS_TOOLS: bool = true;
    /// [`Outcome`](super::Outcome), or [`OutcomeWithLesson`] for a strategy that learns.
    type Output: From<OutcomeWithLesson> + Serialize + ToSchema + Send;

    fn run(&self, cx: &Ctx, job: &Job) -> impl Future<Output = Result<Decision>> + Send;

    /// Refuses arguments whose faults no schema can see.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// For a strategy that names models of its own: settles which of them is the task's, before the
    /// default model is looked for. `model` is the caller's.
    fn settle_model(&self, _cx: &Ctx, _model: &mut Option<String>) -> Result<()> {
        Ok(())
    }

    /// The most samples that it draws, where its schema alone cannot hold that to `limits.n`.
    fn most_samples(&self) -> Option<usize> {
        None
    }

    /// The recorded samples of a question that it needs in order to run without a model. None when
    /// it makes calls that depend on earlier replies.
    fn samples_for_replay(&self) -> Option<SampleCounts<'_>> {
        None
    }
}
