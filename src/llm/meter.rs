//! Per attempt: reserve, wait for the provider's slot, send, settle. It sits below the retry layer, so that every
//! attempt is counted and a backoff holds no slot.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use metrics::{Counter, counter};
use tower::{Service, ServiceExt};

use super::backend::Bill;
use super::{Call, Completion, Fault};
use crate::run::{Claim, Spend};

#[derive(Clone)]
pub struct Meter<S> {
    inner: S,
    counters: Arc<Counters>,
}

struct Counters {
    calls: Counter,
    faults: Counter,
}

impl<S> Meter<S> {
    pub fn new(inner: S, provider: &str) -> Self {
        let labels = [("provider", provider.to_owned())];
        let counters = Counters {
            calls: counter!("thinktwice_upstream_calls_total", &labels),
            faults: counter!("thinktwice_upstream_faults_total", &labels),
        };
        Self {
            inner,
            counters: Arc::new(counters),
        }
    }
}

impl<S> Service<Call> for Meter<S>
where
    S: Service<Call, Response = Completion, Error = Fault, Future: Send> + Clone + Send + 'static,
{
    type Response = Completion;
    type Error = Fault;
    type Future = BoxFuture<'static, Result<Completion, Fault>>;

    // The slot is awaited inside the call, after the reservation: a call that the budget refuses should not queue.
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
            let prompt_tokens = call.chat.estimated_prompt_tokens();
            let peers = call.chat.peers.max(1) as u64;
            let claim = Claim {
                prompt_tokens,
                max_tokens: call.chat.sampling.max_tokens,
                price: call.price,
                peers,
            };
            let mut reservation = cx.reserve(claim).await?;
            cx.begin();
            let token_limit = reservation.token_limit();
            call.token_limit = token_limit;

            inner.ready().await?;
            // The deadline itself frees slots, by cancelling the calls that held them.
            cx.check_deadline()?;
            reservation.mark_sent();
            counters.calls.increment(1);
            let result = inner.call(call).await;

            let estimate = |written: u64| Spend {
                prompt_tokens,
                completion_tokens: written.min(token_limit.unwrap_or(u64::MAX)),
                estimated: true,
                ..Spend::default()
            };
            match &result {
                Ok(reply) => reservation.settle(
                    reply
                        .spend
                        .unwrap_or_else(|| estimate(reply.estimated_tokens())),
                ),
                Err(fault) => {
                    counters.faults.increment(1);
                    match fault.bill {
                        Bill::Unsent => reservation.refund(),
                        Bill::Refused => reservation.settle(Spend::default()),
                        Bill::Spent(spend) => reservation.settle(spend),
                        Bill::Unknown { written: 0 } => drop(reservation),
                        Bill::Unknown { written } => reservation.settle(estimate(written)),
                    }
                }
            }
            result
        })
    }
}
