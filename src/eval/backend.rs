//! The backend that stands in for every model while a command runs on a question file.
//!
//! A cached sample is served again with its first usage, so each strategy is charged what it would
//! have spent alone. Any other call goes to the real model, under the command's total budget.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use futures_util::future::BoxFuture;
use tokio::time::Instant;

use super::cache::SampleKey;
use super::view::{CacheView, Origin};
use crate::llm::{Backend, Call, Completion, Fault, Llm, Wanted};
use crate::run::{Ctx, Error, ErrorKind, Result};
use crate::sync::lock;

pub struct CachingBackend {
    /// None under replay.
    upstream: Option<Upstream>,
    failure_threshold: AtomicUsize,
    /// The view of each run in progress. The key is the run's id, since two questions may have the
    /// same text.
    views: Mutex<HashMap<String, Arc<CacheView>>>,
    /// The error that halted the evaluation, once there is one.
    halt: OnceLock<Error>,
}

/// The real models.
pub struct Upstream {
    llm: Llm,
    /// Holds the budget and the usage of the whole evaluation.
    total: Ctx,
    /// The numbers of the questions whose calls have failed since the last reply.
    failing_questions: Mutex<HashSet<usize>>,
}

impl Upstream {
    pub fn new(llm: Llm, total: Ctx) -> Self {
        Self {
            llm,
            total,
            failing_questions: Mutex::default(),
        }
    }

    /// Whether the call's token limit comes from the total budget, for want of any other.
    fn budget_sets_token_limit(&self, call: &Call) -> bool {
        let model = self.llm.settings().models.get(&*call.model);
        let model_has_limit = model.is_some_and(|model| model.max_tokens.is_some());
        let budget = self.total.budget();
        let budget_has_limit = budget.max_total_tokens.is_some() || budget.max_cost_usd.is_some();
        call.token_limit.is_none() && !model_has_limit && budget_has_limit
    }
}

impl CachingBackend {
    pub fn new(upstream: Option<Upstream>) -> Self {
        Self {
            upstream,
            failure_threshold: usize::MAX.into(),
            views: Mutex::default(),
            halt: OnceLock::new(),
        }
    }

    pub fn is_replay(&self) -> bool {
        self.upstream.is_none()
    }

    /// Sets how many failing questions mean that the provider is down.
    pub fn set_failure_threshold(&self, questions: usize) {
        self.failure_threshold.store(questions, Relaxed);
    }

    /// Fails once the evaluation cannot go on.
    pub fn ensure_not_halted(&self) -> Result<()> {
        match self.halt.get() {
            Some(cause) => Err(cause.clone()),
            None => Ok(()),
        }
    }

    /// Whether this question's failures were among those that halted the evaluation. If so, they
    /// say nothing about a strategy.
    pub fn was_hit_by_halt(&self, question_number: usize) -> bool {
        let Some(upstream) = &self.upstream else {
            return false;
        };
        self.halt.get().is_some() && lock(&upstream.failing_questions).contains(&question_number)
    }

    /// Awaits `run`, and meanwhile answers its calls through `view`.
    pub async fn serve_run<T>(
        &self,
        run_id: String,
        view: Arc<CacheView>,
        run: impl Future<Output = T>,
    ) -> T {
        lock(&self.views).insert(run_id.clone(), view);
        let result = run.await;
        lock(&self.views).remove(&run_id);
        result
    }

    async fn answer(&self, call: &Call) -> Result<Completion> {
        let view = lock(&self.views).get(call.cx.run_id()).cloned();
        let view = view.ok_or_else(|| Error::internal("a call belongs to no question"))?;
        let Some(key) = view.key_for(call) else {
            if self.is_replay() {
                view.log_denied_judge();
            }
            return self.call_upstream(call, &view).await;
        };
        let Some(cached) = view.cache.get(&key) else {
            return self.draw_sample(call, &view, key).await;
        };
        let sample = cached?;
        view.log_served(call, &sample, Origin::Cache);
        Ok(sample.into_completion())
    }

    /// Gets a new sample from the real model, caches it and stores it.
    async fn draw_sample(
        &self,
        call: &Call,
        view: &CacheView,
        key: SampleKey,
    ) -> Result<Completion> {
        let started = Instant::now();
        let reply = match self.call_upstream(call, view).await {
            Ok(reply) => reply,
            Err(error) => {
                if error.kind == ErrorKind::UpstreamFailed {
                    view.cache.insert_failure(key, error.clone());
                }
                return Err(error);
            }
        };
        let elapsed_ms = started.elapsed().as_millis() as u64;
        let sample = view.cache.sample_of(&reply, elapsed_ms).await?;
        view.log_served(call, &sample, Origin::Provider);

        let is_cut_off_by_budget = reply.is_cut_off()
            && self
                .upstream
                .as_ref()
                .is_some_and(|upstream| upstream.budget_sets_token_limit(call));
        if is_cut_off_by_budget {
            // It is not recorded, since it would spoil later evaluations, whatever their budget.
            call.cx
                .warn("The total budget's limit for one call cut a reply off: set --max-tokens.");
            view.log_denied_call();
        } else if let Some(store) = &view.cache.store
            // A sample keeps only text, so a tool call would come back empty.
            && reply.tool_calls.is_empty()
            && let Err(error) = store.save(&key, &sample).await
        {
            self.halt_with(error);
        }
        view.cache.insert(key, sample);
        Ok(reply)
    }

    /// Halts the evaluation if the total budget is spent or the provider seems to be down.
    async fn call_upstream(&self, call: &Call, view: &CacheView) -> Result<Completion> {
        let Some(upstream) = &self.upstream else {
            view.log_denied_call();
            return Err(ErrorKind::Unavailable.because("the record holds no reply to this call"));
        };
        if let Err(cause) = self.ensure_not_halted() {
            view.log_denied_call();
            return Err(cause);
        }
        let model = upstream
            .llm
            .model(&upstream.total, Some(&call.model))
            .await?;
        let mut chat = call.chat.clone();
        chat.sampling.max_tokens = call.token_limit;
        // Such a reply has been paid for, so it is cached with its bill before it is refused.
        chat.wanted = Wanted::Anything;
        let result = model.chat(&upstream.total, chat).await;

        let mut failing_questions = lock(&upstream.failing_questions);
        match &result {
            Ok(_) => failing_questions.clear(),
            Err(error) => {
                view.log_failure(error);
                failing_questions.insert(view.cache.question_number);
                let is_provider_down =
                    failing_questions.len() >= self.failure_threshold.load(Relaxed);
                if error.kind == ErrorKind::BudgetExhausted || is_provider_down {
                    self.halt_with(error.clone());
                    view.log_denied_call();
                }
            }
        }
        result
    }

    /// Lets the calls in flight end, and denies any more. Only the first cause is kept.
    pub fn halt_with(&self, cause: Error) {
        self.halt.get_or_init(|| cause);
    }
}

impl Backend for CachingBackend {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Completion, Fault>> {
        Box::pin(async move { self.answer(call).await.map_err(into_fault) })
    }
}

/// A call that the provider failed still counts among the strategy's calls.
fn into_fault(error: Error) -> Fault {
    if error.kind == ErrorKind::UpstreamFailed {
        Fault::refused(error)
    } else {
        error.into()
    }
}
