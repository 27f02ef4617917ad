//! Accounts for each attempt, in two layers with the scheduler between them. The outer one reserves,
//! so that a call which the budget refuses never queues. The inner one counts the call as it leaves,
//! and settles.
//!
//! Both sit below the retry layer, so that every attempt is counted and a backoff holds no slot.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use metrics::{Counter, counter};
use tokio::time::Instant;
use tower::{Layer, Service, ServiceExt};

use super::backend::{Call, EmbeddingCall, Embeddings};
use super::completion::Completion;
use super::cutoff::Cutoff;
use super::fault::{Bill, Fault};
use crate::run::{Claim, Event, Reservation, Spend};

/// A call that the budget has room for.
pub struct ReservedCall {
    pub call: Box<Call>,
    reservation: Box<Reservation>,
}

#[derive(Clone)]
pub struct Reserve<S>(pub S);

impl<S> Service<Box<Call>> for Reserve<S>
where
    S: Service<ReservedCall, Response = Completion, Error = Fault, Future: Send>,
    S: Clone + Send + 'static,
{
    type Response = Completion;
    type Error = Fault;
    type Future = BoxFuture<'static, Result<Completion, Fault>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Fault>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut call: Box<Call>) -> Self::Future {
        let inner = self.0.clone();
        Box::pin(async move {
            let claim = Claim {
                model: call.model_name.clone(),
                prompt_tokens: call.chat.estimated_prompt_tokens(),
                max_tokens: call.chat.sampling.max_tokens,
                price: call.price,
                peers: call.chat.peers.max(1) as u64,
            };
            let reservation = Box::new(call.cx.reserve(claim).await?);
            call.cx.announce_start();
            if let Some(index) = call.chat.candidate {
                call.cx.emit_detail(|| Event::Sampling {
                    index,
                    model: call.model_name.to_string(),
                });
            }
            call.token_limit = reservation.token_limit();
            inner.oneshot(ReservedCall { call, reservation }).await
        })
    }
}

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

impl<S> Service<ReservedCall> for Meter<S>
where
    S: Service<Box<Call>, Response = Completion, Error = Fault, Future: Send + 'static>,
{
    type Response = Completion;
    type Error = Fault;
    type Future = BoxFuture<'static, Result<Completion, Fault>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Fault>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, reserved: ReservedCall) -> Self::Future {
        let ReservedCall {
            call,
            mut reservation,
        } = reserved;
        // The deadline itself frees slots, by cancelling the calls that held them.
        if let Err(error) = call.cx.check_deadline() {
            return Box::pin(async { Err(error.into()) });
        }
        let (counters, price, cutoff) =
            (self.counters.clone(), call.price, call.chat.cutoff.clone());
        reservation.mark_sent();
        counters.calls.increment(1);
        call.cx.emit_detail(|| Event::Call {
            model: call.model_name.to_string(),
        });
        let sent_at = Instant::now();
        let reply = self.inner.call(call);
        Box::pin(async move {
            let result = tokio::select! {
                biased;
                result = reply => result,
                fault = abandonment(cutoff, sent_at) => Err(fault),
            };
            match result {
                Ok(mut completion) => {
                    let spend = completion
                        .spend
                        .unwrap_or_else(|| reservation.estimate(completion.estimated_tokens()));
                    completion.cost_usd = spend.cost(price);
                    completion.took = sent_at.elapsed();
                    reservation.settle(spend);
                    tracing::debug!(spend.prompt_tokens, spend.completion_tokens, "call ended");
                    Ok(completion)
                }
                Err(fault) => {
                    counters.faults.increment(1);
                    settle_fault(*reservation, fault.bill);
                    Err(fault)
                }
            }
        })
    }
}

async fn abandonment(cutoff: Option<Cutoff>, sent_at: Instant) -> Fault {
    match cutoff {
        Some(cutoff) => cutoff.passed(sent_at).await,
        None => std::future::pending().await,
    }
}

fn settle_fault(reservation: Reservation, bill: Bill) {
    match bill {
        Bill::Unsent => reservation.refund(),
        Bill::Refused => reservation.settle(Spend::default()),
        Bill::Spent(spend) => reservation.settle(spend),
        // With nothing to go by, the ledger makes its own estimate.
        Bill::Unknown { written: 0 } => drop(reservation),
        Bill::Unknown { written } => {
            let spend = reservation.estimate(written);
            reservation.settle(spend);
        }
    }
}

/// An embedding is outside the budget and the count of calls, so only its tokens are recorded.
impl<S> Service<EmbeddingCall> for Meter<S>
where
    S: Service<EmbeddingCall, Response = Embeddings, Error = Fault, Future: Send + 'static>,
{
    type Response = Embeddings;
    type Error = Fault;
    type Future = BoxFuture<'static, Result<Embeddings, Fault>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Fault>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, call: EmbeddingCall) -> Self::Future {
        let cx = call.cx.clone();
        let embedding = self.inner.call(call);
        Box::pin(async move {
            let embedding = embedding.await?;
            if let Some(tokens) = embedding.tokens {
                cx.add_embedding_tokens(tokens);
            }
            tracing::debug!(tokens = embedding.tokens, "call ended");
            Ok(embedding)
        })
    }
}
