//! Finds the rate at which a provider takes calls, from the calls that it refuses.
//!
//! Calls are counted in rounds of a second. A refusal comes at once and a reply may take minutes,
//! so a call that was not refused within its round counts as accepted.

use std::time::Duration;

use tokio::time::Instant;

const ROUND: Duration = Duration::from_secs(1);
/// In calls a second. To start too fast wastes a few free calls, and to start too slowly wastes time.
const LEAST_FIRST_RATE: f64 = 10.0;
const LEAST_RATE: f64 = 0.1;
/// What the rate gains after a clean round. The gain doubles with each further one, up to the most.
const FIRST_GAIN: f64 = 0.05;
const MOST_GAIN: f64 = 1.0;
/// Some providers refuse the odd call whatever the rate, so a round is clean from this share on.
const CLEAN_SHARE: f64 = 0.95;
const LONGEST_PROBE_GAP: Duration = Duration::from_secs(4);
/// The pace is lifted after this long without push-back, or after [`CALM_CALLS`] at a slow pace.
const CALM_TIME: Duration = Duration::from_secs(10);
const CALM_CALLS: u32 = 8;
/// A timer may be this late, which would otherwise cap the rate at one call for each of its ticks.
const TIMER_LAG: Duration = Duration::from_millis(2);

pub struct Pace {
    mode: Mode,
    round: Round,
    /// The calls of the round before this one, if it ended only just now.
    sent_before: u32,
    last_sent: Instant,
    last_refusal: Option<Instant>,
    /// Nothing is sent before this, because the provider asked for a wait.
    pub paused_until: Instant,
}

enum Mode {
    Free,
    /// The provider has begun to push back. Nothing is sent until the round shows how much it took.
    Measuring,
    Paced(Rate),
}

struct Round {
    ends: Instant,
    sent: u32,
    refused: u32,
}

struct Rate {
    per_second: f64,
    gain: f64,
    /// The time between single calls while all are refused. That says little about the rate, since
    /// a limit for each minute refuses everything until the minute is over.
    probe_gap: Duration,
    last_push_back: Instant,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self {
            mode: Mode::Free,
            round: Round::beginning(now),
            sent_before: 0,
            last_sent: now,
            last_refusal: None,
            paused_until: now,
        }
    }

    /// Counts a call as sent, or else says when to ask again.
    pub fn try_send(&mut self, now: Instant) -> Result<(), Instant> {
        self.advance_to(now);
        let due = self.paused_until.max(match &self.mode {
            Mode::Free => now,
            Mode::Measuring => self.round.ends,
            Mode::Paced(rate) => self.last_sent + rate.interval(),
        });
        if due > now {
            // The round's result may bring the call forward.
            return Err(due.min(self.round.ends));
        }
        self.round.sent += 1;
        self.last_sent = due.max(now.checked_sub(TIMER_LAG).unwrap_or(now));
        Ok(())
    }

    /// `asked` is the wait that the provider asked for. True when this refusal begins the pacing.
    pub fn refused(&mut self, now: Instant, asked: Duration) -> bool {
        self.advance_to(now);
        self.round.refused += 1;
        let earlier = self.last_refusal.replace(now);
        let begins = matches!(self.mode, Mode::Free)
            && earlier.is_some_and(|earlier| now - earlier < CALM_TIME)
            && 10 * self.round.refused > self.round.sent.max(self.sent_before);
        if begins {
            self.mode = Mode::Measuring;
        }
        // `Retry-After` is rounded up to a second, and near the limit a call is refused now and
        // then. To stop everyone for that second each time would halve what gets through.
        let pause = if begins {
            asked
        } else {
            asked.saturating_sub(ROUND)
        };
        self.paused_until = self.paused_until.max(now + pause);
        begins
    }

    fn advance_to(&mut self, now: Instant) {
        if now >= self.round.ends || self.round.is_empty() {
            let round = std::mem::replace(&mut self.round, Round::beginning(now));
            if !round.is_empty() {
                self.sent_before = if now < round.ends + ROUND {
                    round.sent
                } else {
                    0
                };
                self.learn_from(&round);
            }
        }
        if let Mode::Paced(rate) = &self.mode
            && now > rate.last_push_back.max(self.paused_until) + rate.time_to_calm()
        {
            self.mode = Mode::Free;
        }
    }

    fn learn_from(&mut self, round: &Round) {
        match &mut self.mode {
            Mode::Free => {}
            Mode::Measuring => self.mode = Mode::Paced(Rate::first(round)),
            Mode::Paced(rate) => rate.adjust(round),
        }
    }
}

impl Round {
    fn beginning(now: Instant) -> Self {
        Self {
            ends: now + ROUND,
            sent: 0,
            refused: 0,
        }
    }

    fn is_empty(&self) -> bool {
        self.sent == 0 && self.refused == 0
    }

    fn accepted(&self) -> u32 {
        self.sent.saturating_sub(self.refused)
    }
}

impl Rate {
    fn first(round: &Round) -> Self {
        let is_shut = round.accepted() == 0;
        Self {
            per_second: f64::from(round.accepted()).max(LEAST_FIRST_RATE),
            // Nothing suggests that the limit is near this rate, so it rises fast.
            gain: if is_shut { MOST_GAIN } else { FIRST_GAIN },
            probe_gap: if is_shut { ROUND } else { Duration::ZERO },
            last_push_back: round.ends,
        }
    }

    fn adjust(&mut self, round: &Round) {
        let share = f64::from(round.accepted()) / f64::from(round.sent.max(1));
        let was_probing = !self.probe_gap.is_zero();
        self.probe_gap = match round.accepted() {
            0 => (2 * self.probe_gap).clamp(ROUND, LONGEST_PROBE_GAP),
            _ => Duration::ZERO,
        };
        if share < CLEAN_SHARE {
            self.last_push_back = round.ends;
        }
        if was_probing {
            return;
        }
        if share >= CLEAN_SHARE {
            self.per_second *= 1.0 + self.gain;
            self.gain = (2.0 * self.gain).min(MOST_GAIN);
        } else {
            self.per_second = (self.per_second * slowing_for(share)).max(LEAST_RATE);
            self.gain = FIRST_GAIN;
        }
    }

    fn interval(&self) -> Duration {
        Duration::from_secs_f64(1.0 / self.per_second).max(self.probe_gap)
    }

    fn time_to_calm(&self) -> Duration {
        CALM_TIME.max(CALM_CALLS * self.interval())
    }
}

/// What the rate is multiplied by when this share of a round was accepted. It settles where about
/// one call in ten is refused. The root is for a provider that wants its calls evenly spaced, and so
/// refuses every other one at a rate that is only just too high.
fn slowing_for(share: f64) -> f64 {
    if share == 0.0 {
        0.75
    } else {
        1.05 * share.sqrt()
    }
}
