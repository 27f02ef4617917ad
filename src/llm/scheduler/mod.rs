//! Decides when each of a provider's calls leaves.
//!
//! A call waits for three things in order: for the cache to be warm, if it shares a long prompt;
//! for its model's throttle, since providers limit each model apart; and for one of the provider's
//! slots. Runs take turns at the last two. The request's body is built only after that.

mod pace;
#[cfg(test)]
mod tests;
mod throttle;
mod warm_up;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::{Instant, sleep_until};
use tower::{Layer, Service};

use self::throttle::Throttle;
pub(super) use self::warm_up::{CacheGate, CacheGates};
use super::backend::{Call, EmbeddingCall};
use super::fault::{Fault, Remedy};
use super::meter::ReservedCall;
use super::retry::LONGEST_WAIT;
use super::settings::Traffic;
use crate::run::{Ctx, Error};
use crate::turns::{Turn, Turns};

/// How long a call waits for a provider that serves no one. A limit for each minute lifts within it.
const PATIENCE: Duration = Duration::from_secs(65);
/// How often a waiting call looks at whether the provider still serves anyone.
const CHECK_INTERVAL: Duration = Duration::from_secs(2);
/// A call gives up this long before its deadline, so that its error names the rate limit.
const DEADLINE_MARGIN: Duration = Duration::from_millis(20);
/// Callers choose models' names, so idle throttles are forgotten when there are this many.
const MAX_THROTTLES: usize = 1024;

/// A request that can wait for its turn.
pub trait Scheduled: Send + 'static {
    fn ticket(&self) -> Ticket;

    /// The request as a chat, if it is one.
    fn chat(&mut self) -> Option<&mut Call>;
}

/// What the scheduler needs to know of a request.
pub struct Ticket {
    cx: Ctx,
    /// The provider's name for the model.
    model: Arc<str>,
    /// When the first attempt was asked for.
    asked_at: Instant,
    has_fallback: bool,
}

impl Ticket {
    /// How long it waits for a provider that serves no one.
    fn patience(&self) -> Duration {
        if !self.has_fallback {
            return PATIENCE;
        }
        PATIENCE.min((self.cx.deadline() - self.asked_at) / 3)
    }
}

impl Scheduled for ReservedCall {
    fn ticket(&self) -> Ticket {
        Ticket {
            cx: self.call.cx.clone(),
            model: self.call.model.clone(),
            asked_at: self.call.asked_at,
            has_fallback: self.call.chat.has_fallback,
        }
    }

    fn chat(&mut self) -> Option<&mut Call> {
        Some(&mut *self.call)
    }
}

impl Scheduled for EmbeddingCall {
    fn ticket(&self) -> Ticket {
        Ticket {
            cx: self.cx.clone(),
            model: self.model.clone(),
            asked_at: self.asked_at,
            has_fallback: false,
        }
    }

    fn chat(&mut self) -> Option<&mut Call> {
        None
    }
}

/// All the services that one layer makes share its slots.
#[derive(Clone)]
pub struct SchedulerLayer(Arc<Schedule>);

impl SchedulerLayer {
    pub fn new(provider: Arc<str>, traffic: Traffic) -> Self {
        Self(Arc::new(Schedule {
            provider,
            traffic,
            slots: Turns::new(traffic.concurrency),
            throttles: Mutex::default(),
            refusing_since: Mutex::default(),
        }))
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
            let mut warming = None;
            if schedule.traffic.warms_cache
                && let Some(call) = request.chat()
                && call.chat.has_long_prefix()
            {
                let gate = call.chat.prompt.prefix().cache_gates.of(&call.model_name);
                if let Some(permit) = Box::pin(gate.pass(ticket.cx.deadline())).await {
                    call.warms = Some(gate.clone());
                    warming = Some((gate, permit));
                }
            }
            let departure = schedule.wait_for_turn(&ticket).await?;
            std::future::poll_fn(|cx| inner.poll_ready(cx)).await?;
            let mut result = inner.call(request).await;
            match &mut result {
                Ok(_) => schedule.served(&departure),
                Err(fault) => schedule.failed(&ticket, &departure, fault),
            }
            if let (Ok(_), Some((gate, _))) = (&result, &warming) {
                gate.open();
            }
            result
        })
    }
}

struct Schedule {
    provider: Arc<str>,
    traffic: Traffic,
    slots: Turns,
    throttles: Mutex<HashMap<Arc<str>, Turns<Throttle>>>,
    /// The first rate limit since the provider last served a call.
    refusing_since: Mutex<Option<Instant>>,
}

/// What a call holds while it is in flight.
struct Departure {
    turn: Turn<Throttle>,
    _slot: Turn,
}

impl Schedule {
    async fn wait_for_turn(&self, ticket: &Ticket) -> Result<Departure, Fault> {
        let throttle = self.throttle_of(&ticket.model);
        let turn = tokio::select! {
            biased;
            turn = throttle.take() => turn,
            fault = self.wait_in_vain(ticket) => return Err(fault),
        };
        let _slot = self.slots.take().await;
        Ok(Departure { turn, _slot })
    }

    fn throttle_of(&self, model: &Arc<str>) -> Turns<Throttle> {
        let mut throttles = lock(&self.throttles);
        if throttles.len() >= MAX_THROTTLES {
            throttles.retain(|_, throttle| !throttle.is_unused());
        }
        let new = || Turns::new(Throttle::new(self.traffic.concurrency));
        throttles.entry(model.clone()).or_insert_with(new).clone()
    }

    /// Ends once the provider has served no one for too long, and never while it serves someone.
    async fn wait_in_vain(&self, ticket: &Ticket) -> Fault {
        let last_moment = ticket.cx.deadline() - DEADLINE_MARGIN;
        while Instant::now() < last_moment {
            sleep_until(last_moment.min(Instant::now() + CHECK_INTERVAL)).await;
            if let Some(waited) = self.time_unserved(ticket, 0)
                && (waited >= ticket.patience() || Instant::now() >= last_moment)
            {
                let cause = format!("provider `{}` {}", self.provider, served_no_one(waited));
                return Error::upstream(cause).into();
            }
        }
        std::future::pending().await
    }

    /// How long this call has waited while the provider refused everyone. None while any call but
    /// its `own` is in flight, since that one may be being served.
    fn time_unserved(&self, ticket: &Ticket, own: usize) -> Option<Duration> {
        let since = (*lock(&self.refusing_since))?;
        (self.slots.in_progress() <= own).then(|| since.max(ticket.asked_at).elapsed())
    }

    fn served(&self, departure: &Departure) {
        *lock(&self.refusing_since) = None;
        departure.turn.update_limit(|throttle, _| throttle.served());
    }

    /// Learns from a fault that is the provider pushing back, and may change its remedy.
    fn failed(&self, ticket: &Ticket, departure: &Departure, fault: &mut Fault) {
        match fault.remedy {
            Remedy::SlowDown(asked) => {
                let asked = asked.unwrap_or_default();
                // Such a call is not tried again, and is no reason to hold up the others.
                if asked > LONGEST_WAIT {
                    return;
                }
                self.slow_down(departure, asked);
                // A first wait is honoured however long it is, but not one after another.
                if let Some(waited) = self.time_unserved(ticket, 1)
                    && waited + asked.min(waited) >= ticket.patience()
                {
                    fault.give_up(format_args!("it {}", served_no_one(waited)));
                }
            }
            Remedy::TakeTurns => departure.turn.update_limit(|throttle, in_flight| {
                throttle.overflowed(in_flight);
                // With no other call of ours to wait for, only luck can help.
                if in_flight == 1 {
                    fault.remedy = Remedy::Retry(None);
                }
            }),
            _ => {}
        }
    }

    fn slow_down(&self, departure: &Departure, asked: Duration) {
        let now = Instant::now();
        lock(&self.refusing_since).get_or_insert(now);
        let turn = &departure.turn;
        if turn.update_limit(|throttle, _| throttle.pace.refused(now, asked)) {
            let provider = &*self.provider;
            tracing::warn!(
                provider,
                "the provider limits the rate, so calls are being paced"
            );
        }
    }
}

fn served_no_one(waited: Duration) -> String {
    let seconds = waited.as_secs_f64();
    format!("has met every call with a rate limit for {seconds:.0} s")
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
