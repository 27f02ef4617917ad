//! Where every run begins: it takes one of a limited number of slots, and its budget is held to the
//! operator's.

use std::sync::Arc;

use metrics::counter;
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::arguments::Arguments;
use super::execution::AdmittedRun;
use super::registry::{Entry, Invocation};
use super::reporter::Reporter;
use super::schema::input_schema;
use super::stored::StoredRuns;
use crate::run::{Budget, Buffers, Caller, Ctx, ErrorKind, Result};

pub struct Admission {
    slots: Arc<Semaphore>,
    max_runs: usize,
    max_budget: Budget,
    budget_fields: Arguments,
    pub buffers: Buffers,
    pub stored_runs: Arc<StoredRuns>,
    closed: CancellationToken,
}

impl Admission {
    pub fn new(
        max_runs: usize,
        max_budget: Budget,
        buffer_bytes: usize,
        stored_runs: Arc<StoredRuns>,
    ) -> Self {
        Self {
            slots: Arc::new(Semaphore::new(max_runs)),
            max_runs,
            max_budget,
            budget_fields: Arguments::new(input_schema::<Budget>()),
            buffers: Buffers::new(buffer_bytes),
            stored_runs,
            closed: CancellationToken::new(),
        }
    }

    /// Ends every run as its deadline would, so that each caller gets the best answer so far.
    pub fn close(&self) {
        self.closed.cancel();
    }

    pub fn runs_in_flight(&self) -> usize {
        self.max_runs - self.slots.available_permits()
    }

    /// Admits a run of `function`. `input` is its arguments, with an optional `budget` beside them.
    pub fn admit(&self, caller: Caller, function: &Entry, mut input: Value) -> Result<AdmittedRun> {
        let budget = input
            .as_object_mut()
            .and_then(|fields| fields.remove("budget"));
        self.admit_work(caller, function.id.clone(), budget, |cx| {
            function.bind(cx, input)
        })
    }

    /// Admits work that is not a registered function. `name` labels its metrics, so it must come
    /// from a fixed set.
    pub fn admit_work<T>(
        &self,
        caller: Caller,
        name: Arc<str>,
        budget: Option<Value>,
        bind: impl FnOnce(Ctx) -> Result<Invocation<T>>,
    ) -> Result<AdmittedRun<T>> {
        let slot = self.take_slot()?;
        let asked = self
            .read_budget(budget)
            .map_err(|error| error.at("budget"))?;
        let (budget, warnings) = asked.within(self.max_budget);
        let cx = Ctx::within(&self.buffers, name, caller, budget);
        for warning in warnings {
            cx.warn(warning);
        }
        let invocation = bind(cx.clone())?;
        Ok(AdmittedRun {
            invocation,
            reporter: Reporter::new(cx, slot),
            closed: self.closed.child_token(),
            stored_runs: self.stored_runs.clone(),
            record: None,
        })
    }

    fn take_slot(&self) -> Result<OwnedSemaphorePermit> {
        self.slots.clone().try_acquire_owned().map_err(|_| {
            counter!("thinktwice_runs_refused_total").increment(1);
            ErrorKind::Overloaded.because(format!(
                "all {} runs are in use (THINKTWICE_MAX_RUNS); try again shortly",
                self.max_runs
            ))
        })
    }

    fn read_budget(&self, budget: Option<Value>) -> Result<Budget> {
        let Some(mut budget) = budget.filter(|budget| !budget.is_null()) else {
            return Ok(Budget::default());
        };
        self.budget_fields.check(&mut budget)?;
        Arguments::typed(budget)
    }
}
