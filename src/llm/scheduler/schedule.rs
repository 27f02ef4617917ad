//! One provider's slots and throttles, and when a call stops waiting out its rate limit.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::throttle::Throttle;
use super::ticket::{Lane, Ticket};
use crate::llm::fault::{Fault, Remedy};
use crate::llm::retry::LONGEST_WAIT;
use crate::llm::settings::Traffic;
use crate::run::{Error, Upstream};
use crate::sync::lock;
use crate::turns::{Turn, Turns};

/// How long a call waits for a provider that serves no one. A limit for each minute lifts within it.
const PATIENCE: Duration = Duration::from_secs(65);
/// How often a waiting call looks at whether the provider still serves anyone.
const CHECK_INTERVAL: Duration = Duration::from_secs(2);
/// A call gives up this long before its deadline, so that its error names the rate limit.
const DEADLINE_MARGIN: Duration = Duration::from_millis(20);
/// Callers choose models' names, so idle throttles are forgotten when there are this many.
const MAX_THROTTLES: usize = 1024;

pub struct Schedule {
    provider: Arc<str>,
    pub traffic: Traffic,
    slots: Turns,
    throttles: Mutex<HashMap<Lane, Turns<Throttle>>>,
    /// The first rate limit since the provider last served a call.
    refusing_since: Mutex<Option<Instant>>,
}

/// What a call holds while it is in flight.
pub struct Departure {
    throttle: Turns<Throttle>,
    _turn: Turn<Throttle>,
    _slot: Turn,
}

impl Schedule {
    pub fn new(provider: Arc<str>, traffic: Traffic) -> Self {
        Self {
            provider,
            traffic,
            slots: Turns::new(traffic.concurrency),
            throttles: Mutex::default(),
            refusing_since: Mutex::default(),
        }
    }

    pub async fn wait_for_turn(&self, ticket: &Ticket) -> Result<Departure, Fault> {
        let throttle = self.throttle_of(&ticket.lane);
        let turn = tokio::select! {
            biased;
            turn = throttle.take() => turn,
            reason = self.reason_to_give_up(ticket, &throttle) => {
                let error = Error::upstream(format!("provider `{}` {reason}", self.provider));
                return Err(error.caused_by(Upstream::rate_limit()).into());
            }
        };
        Ok(Departure {
            throttle,
            _turn: turn,
            _slot: self.slots.take().await,
        })
    }

    pub fn served(&self, departure: &Departure) {
        *lock(&self.refusing_since) = None;
        departure
            .throttle
            .with_limit(|throttle, _| throttle.served());
    }

    /// Learns from a fault that is the provider pushing back, and may change its remedy.
    pub fn failed(&self, ticket: &Ticket, departure: &Departure, fault: &mut Fault) {
        let throttle = &departure.throttle;
        match fault.remedy {
            Remedy::SlowDown(asked) => {
                let asked = asked.unwrap_or_default();
                // Such a call is not tried again, and is no reason to hold up the others.
                if asked > LONGEST_WAIT {
                    return;
                }
                self.slow_down(throttle, asked);
                let Some(waited) = self.time_unserved(ticket, throttle, 1) else {
                    return;
                };
                // With no fallback a first wait is honoured however long, but not one after another.
                let ahead = if ticket.has_fallback {
                    asked
                } else {
                    asked.min(waited)
                };
                if waited + ahead >= patience_of(ticket) {
                    fault.give_up(format_args!("it {}", served_no_one(waited)));
                }
            }
            Remedy::TakeTurns => throttle.with_limit(|throttle, in_flight| {
                throttle.overflowed(in_flight);
                // With no other call of ours to wait for, only luck can help.
                if in_flight == 1 {
                    fault.remedy = Remedy::Retry(None);
                }
            }),
            _ => {}
        }
    }

    fn throttle_of(&self, lane: &Lane) -> Turns<Throttle> {
        let mut throttles = lock(&self.throttles);
        if throttles.len() >= MAX_THROTTLES {
            throttles.retain(|_, throttle| !throttle.is_unused());
        }
        let new = || Turns::new(Throttle::new(self.traffic.concurrency));
        throttles.entry(lane.clone()).or_insert_with(new).clone()
    }

    fn slow_down(&self, throttle: &Turns<Throttle>, asked: Duration) {
        lock(&self.refusing_since).get_or_insert(Instant::now());
        if throttle.with_limit(|throttle, _| throttle.refused(asked)) {
            let provider = &*self.provider;
            tracing::warn!(
                provider,
                "the provider limits the rate, so calls are being paced"
            );
        }
    }

    /// Ends once there is no point in waiting, and never while the provider serves someone.
    async fn reason_to_give_up(&self, ticket: &Ticket, throttle: &Turns<Throttle>) -> String {
        let last_moment = ticket.cx.deadline() - DEADLINE_MARGIN;
        let mut now = Instant::now();
        while now < last_moment {
            let pause_ends = throttle.with_limit(|throttle, _| throttle.paused_until());
            if pause_ends > last_moment {
                let seconds = (pause_ends - now).as_secs_f64();
                return format!(
                    "limits the rate, and there is no time for its wait of {seconds:.1} s"
                );
            }
            sleep_until(last_moment.min(now + CHECK_INTERVAL)).await;
            now = Instant::now();
            if let Some(waited) = self.time_unserved(ticket, throttle, 0)
                && (waited >= patience_of(ticket) || now >= last_moment)
            {
                return served_no_one(waited);
            }
        }
        std::future::pending().await
    }

    /// How long this call has waited while everyone was refused. None while any call but its `own`
    /// is in flight, since that one may be being served.
    fn time_unserved(
        &self,
        ticket: &Ticket,
        throttle: &Turns<Throttle>,
        own: usize,
    ) -> Option<Duration> {
        // Its fallback may well be another model of this provider, so only its own lane counts.
        let (since, in_flight) = if ticket.has_fallback {
            throttle.with_limit(|throttle, in_flight| (throttle.refusing_since, in_flight))
        } else {
            let since = *lock(&self.refusing_since);
            (since, self.slots.in_progress())
        };
        let waited = since?.max(ticket.asked_at).elapsed();
        (in_flight <= own).then_some(waited)
    }
}

fn patience_of(ticket: &Ticket) -> Duration {
    if !ticket.has_fallback {
        return PATIENCE;
    }
    PATIENCE.min((ticket.cx.deadline() - ticket.asked_at) / 3)
}

fn served_no_one(waited: Duration) -> String {
    let seconds = waited.as_secs_f64();
    format!("has met every call with a rate limit for {seconds:.0} s")
}
