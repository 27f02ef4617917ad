//! How fast and how many at once the calls of one lane leave.

use std::time::Duration;

use tokio::time::Instant;

use super::pace::Pace;
use crate::turns::{Limit, Opening};

/// Once each call that may run at once has been served this many times, one more may run.
const REPLIES_TO_WIDEN: usize = 4;
/// After this long without a call, the prompts that filled a context are taken to be gone, and
/// so are the connections.
const IDLE_TIME: Duration = Duration::from_secs(60);
/// A call that takes the number in flight to a new height needs a new connection, which costs a
/// handshake and some 30 kB. Past this many they open at a steady rate, so that a burst does not
/// flood the provider, and its later calls can use the connections of its first.
const CONNECTIONS_AT_ONCE: usize = 256;
const CONNECTIONS_IN_A_STEP: usize = 32;
const TIME_BETWEEN_STEPS: Duration = Duration::from_millis(8);

pub struct Throttle {
    pace: Pace,
    /// The first rate limit since a call was last served.
    pub refusing_since: Option<Instant>,
    concurrency: usize,
    /// The calls that may run at once, which is `concurrency` until they overflow a context.
    width: usize,
    replies_at_width: usize,
    last_active: Instant,
    /// The calls that may be in flight without the next step in opening connections.
    connections: usize,
    next_step: Instant,
}

impl Throttle {
    pub fn new(concurrency: usize) -> Self {
        let now = Instant::now();
        Self {
            pace: Pace::new(now),
            refusing_since: None,
            concurrency,
            width: concurrency,
            replies_at_width: 0,
            last_active: now,
            connections: CONNECTIONS_AT_ONCE,
            next_step: now,
        }
    }

    pub fn paused_until(&self) -> Instant {
        self.pace.paused_until
    }

    /// `asked` is the wait that the provider asked for. True when this refusal begins the pacing.
    pub fn refused(&mut self, asked: Duration) -> bool {
        let now = Instant::now();
        self.refusing_since.get_or_insert(now);
        self.pace.refused(now, asked)
    }

    /// `in_flight` calls have filled the context that they share.
    pub fn overflowed(&mut self, in_flight: usize) {
        self.width = (self.width.min(in_flight) / 2).max(1);
        self.replies_at_width = 0;
        self.last_active = Instant::now();
    }

    pub fn served(&mut self) {
        self.refusing_since = None;
        self.last_active = Instant::now();
        if self.width == self.concurrency {
            return;
        }
        self.replies_at_width += 1;
        if self.replies_at_width >= REPLIES_TO_WIDEN * self.width {
            self.width += 1;
            self.replies_at_width = 0;
        }
    }
}

impl Limit for Throttle {
    fn try_begin(&mut self, in_progress: usize) -> Opening {
        let now = Instant::now();
        if in_progress == 0 && now - self.last_active > IDLE_TIME {
            self.width = self.concurrency;
            self.connections = CONNECTIONS_AT_ONCE;
        }
        if in_progress >= self.width {
            return Opening::Full;
        }
        if in_progress >= self.connections {
            if now < self.next_step {
                return Opening::At(self.next_step);
            }
            self.connections += CONNECTIONS_IN_A_STEP;
            self.next_step = now + TIME_BETWEEN_STEPS;
        }
        match self.pace.try_send(now) {
            Ok(()) => Opening::Now,
            Err(time) => Opening::At(time),
        }
    }
}
