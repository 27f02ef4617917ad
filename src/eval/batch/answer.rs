//! What is kept of a row's run, and the columns that it gives.

use serde::{Deserialize, Serialize};

use crate::eval::reply::Assurance;
use crate::eval::runner::Run;
use crate::strategy::{Stop, is_in_doubt};

/// Added to a row, in this order.
#[derive(Default, Serialize, Deserialize)]
pub struct Columns {
    pub answer: Option<String>,
    pub support: Option<f64>,
    pub chance: Option<f64>,
    pub needs_review: bool,
    pub text: Option<String>,
    pub calls: u64,
    pub cost_usd: Option<f64>,
    pub error: Option<String>,
}

/// These fields are part of the format of a batch's progress.
#[derive(Serialize, Deserialize)]
pub struct RowAnswer {
    pub columns: Columns,
    assurance: Assurance,
    /// Whether an earlier command left an `error`, so that this one is to try again.
    #[serde(skip)]
    pub is_earlier_failure: bool,
}

impl Columns {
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
}

impl RowAnswer {
    pub fn new(run: &Run) -> Self {
        let (columns, assurance) = match &run.result {
            Ok(reply) => {
                let error = why_unfinished(run, reply.stop);
                let columns = Columns {
                    answer: reply.answer.clone(),
                    support: reply.assurance.support,
                    chance: reply.assurance.chance,
                    needs_review: reply.assurance.needs_review || error.is_some(),
                    text: Some(reply.text.clone()),
                    error,
                    ..Columns::default()
                };
                (columns, reply.assurance.clone())
            }
            Err(error) => (Columns::failed(error.detail.clone()), Assurance::default()),
        };
        Self {
            columns: Columns {
                calls: run.usage.calls,
                cost_usd: run.usage.cost_usd,
                ..columns
            },
            assurance,
            is_earlier_failure: false,
        }
    }

    /// Decides `needs_review` again, as a strategy with this `review_below` would.
    pub fn review_at(&mut self, review_below: Option<f64>) {
        let assurance = &self.assurance;
        self.columns.needs_review = self.columns.error.is_some()
            || assurance.is_always_reviewed()
            || is_in_doubt(assurance.certainty(), assurance.verified, review_below);
    }
}

/// A run that an outage or the clock kept from its goal has an answer, but not its final one.
fn why_unfinished(run: &Run, stop: Stop) -> Option<String> {
    let cause = match (stop, run.view.first_failure()) {
        (Stop::Deadline, _) => "the run's time ran out",
        (Stop::Exhausted, Some(failure)) => &failure.detail,
        _ => return None,
    };
    Some(format!("this is only the best answer so far: {cause}"))
}
