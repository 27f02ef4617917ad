//! Decides when each of a provider's calls leaves.
//!
//! A call waits for three things in order: for the cache to be warm, if it shares a long prompt;
//! for the throttle of its lane; and for one of the provider's slots. Runs take turns at the last
//! two. The request's body is built only after that.

mod pace;
mod schedule;
#[cfg(test)]
mod tests;
mod throttle;
mod ticket;
mod warm_up;

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use tower::{Layer, Service, ServiceExt};

use self::schedule::Schedule;
use self::ticket::Scheduled;
pub(super) use self::warm_up::{CacheGate, CacheGates};
use super::fault::Fault;
use super::settings::Traffic;

/// All the services that one layer makes share its slots.
#[derive(Clone)]
pub struct SchedulerLayer(Arc<Schedule>);

impl SchedulerLayer {
    pub fn new(provider: Arc<str>, traffic: Traffic) -> Self {
        Self(Arc::new(Schedule::new(provider, traffic)))
    }
}

impl<S> Layer<S> for SchedulerLayer {
    type Service = Scheduler<S>;

    fn layer(&self, inner: S) -> Scheduler<S> {
        let schedule = self.0.clone();
        Scheduler { inner, schedule }
    }
}

#[derive(Clone)]
pub struct Scheduler<S> {
    inner: S,
    schedule: Arc<Schedule>,
}

impl<S, Request> Service<Request> for Scheduler<S>
where
    Request: Scheduled,
    S: Service<Request, Error = Fault, Response: Send, Future: Send> + Clone + Send + 'static,
{
    type Response = S::Response;
    type Error = Fault;
    type Future = BoxFuture<'static, Result<S::Response, Fault>>;

    // Whose turn it is depends on the request, so the waiting is done in `call`.
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Fault>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: Request) -> Self::Future {
        let Self {
            mut inner,
            schedule,
        } = self.clone();
        Box::pin(async move {
            let ticket = request.ticket();
            let mut warm_up = None;
            if schedule.traffic.warms_cache
                && let Some(call) = request.chat()
                && call.chat.has_long_prefix()
            {
                warm_up = Box::pin(warm_up::wait_for_cache(call)).await;
            }
            let departure = schedule.wait_for_turn(&ticket).await?;
            let mut result = inner.ready().await?.call(request).await;
            match &mut result {
                Ok(_) => schedule.served(&departure),
                Err(fault) => schedule.failed(&ticket, &departure, fault),
            }
            if let (Ok(_), Some(warm_up)) = (&result, warm_up) {
                warm_up.succeed();
            }
            result
        })
    }
}
