//! Accounts for each attempt: reserve, wait for the provider's slot, send, settle.
//!
//! It sits below the retry layer, so that every attempt is counted and a backoff holds no slot.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use metrics::{Counter, counter};
use tower::{Layer, Service, ServiceExt};

use super::backend::{Call, Embedding, EmbeddingCall};
use super::completion::Completion;
use super::fault::{Bill, Fault};
use crate::run::{Claim, Spend};

#[derive(Clone)]
pub struct MeterLayer(Arc<Counters>);

struct Counters {
    calls: Counter,
    faults: Counter,
}

impl MeterLayer {
    pub fn new(provider: &str) -> Self {
        let labels = [("provider", provider.to_owned())];
        Self(Arc::new(Counters {
            calls: counter!("thinktwice_upstream_calls_total", &labels),
            faults: counter!("thinktwice_upstream_faults_total", &labels),
        }))
    }
}

impl<S> Layer<S> for MeterLayer {
    type Service = Meter<S>;

    fn layer(&self, inner: S) -> Meter<S> {
        let counters = self.0.clone();
        Meter { inner, counters }
    }
}

#[derive(Clone)]
pub struct Meter<S> {
    inner: S,
    counters: Arc<Counters>,
}

impl<S> Service<Call> for Meter<S>
where
    S: Service<Call, Response = Completion, Error = Fault, Future: Send> + Clone + Send + 'static,
{
    type Response = Completion;
    type Error = Fault;
    type Future = BoxFuture<'static, Result<Completion, Fault>>;

    // The slot is awaited after the reservation: a call that the budget refuses should not queue.
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Fault>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut call: Call) -> Self::Future {
        let Self {
            mut inner,
            counters,
        } = self.clone();
        Box::pin(async move {
            let cx = call.cx.clone();
            let claim = Claim {
                model: call.model_name.clone(),
                prompt_tokens: call.chat.estimated_prompt_tokens(),
                max_tokens: call.chat.sampling.max_tokens,
                price: call.price,
                peers: call.chat.peers.max(1) as u64,
            };
            let mut reservation = cx.reserve(claim.clone()).await?;
            cx.announce_start();
            let token_limit = reservation.token_limit();
            call.token_limit = token_limit;

            inner.ready().await?;
            // The deadline itself frees slots, by cancelling the calls that held them.
            cx.check_deadline()?;
            reservation.mark_sent();
            counters.calls.increment(1);
            match inner.call(call).await {
                Ok(mut completion) => {
                    let spend = completion.spend.unwrap_or_else(|| {
                        estimate(&claim, token_limit, completion.estimated_tokens())
                    });
                    completion.cost_usd = spend.cost(claim.price);
                    reservation.settle(spend);
                    tracing::debug!(spend.prompt_tokens, spend.completion_tokens, "call ended");
                    Ok(completion)
                }
                Err(fault) => {
                    counters.faults.increment(1);
                    match fault.bill {
                        Bill::Unsent => reservation.refund(),
                        Bill::Refused => reservation.settle(Spend::default()),
                        Bill::Spent(spend) => reservation.settle(spend),
                        // With nothing to go by, the ledger makes its own estimate.
                        Bill::Unknown { written: 0 } => drop(reservation),
                        Bill::Unknown { written } => {
                            reservation.settle(estimate(&claim, token_limit, written));
                        }
                    }
                    Err(fault)
                }
            }
        })
    }
}

/// The spend of a call that wrote about `written` tokens, and that the provider did not count.
fn estimate(claim: &Claim, token_limit: Option<u64>, written: u64) -> Spend {
    Spend {
        prompt_tokens: claim.prompt_tokens,
        completion_tokens: written.min(token_limit.unwrap_or(u64::MAX)),
        estimated: true,
        ..Spend::default()
    }
}

/// An embedding is outside the budget and the count of calls, so only its tokens are recorded.
impl<S> Service<EmbeddingCall> for Meter<S>
where
    S: Service<EmbeddingCall, Response = Embedding, Error = Fault, Future: Send>,
    S: Clone + Send + 'static,
{
    type Response = Embedding;
    type Error = Fault;
    type Future = BoxFuture<'static, Result<Embedding, Fault>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Fault>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, call: EmbeddingCall) -> Self::Future {
        let inner = self.inner.clone();
        Box::pin(async move {
            let cx = call.cx.clone();
            let embedding = inner.oneshot(call).await?;
            if let Some(tokens) = embedding.tokens {
                cx.add_embedding_tokens(tokens);
            }
            tracing::debug!(tokens = embedding.tokens, "call ended");
            Ok(embedding)
        })
    }
}
