//! How fast and how many at once one model is called. Nothing is held back until it pushes back.

use std::time::Duration;

use tokio::time::Instant;

use super::pace::Pace;
use crate::turns::{Limit, Opening};

/// Once each call that may run at once has been served this many times, one more may run.
const REPLIES_TO_WIDEN: usize = 4;
/// After this long without a call, the prompts that filled a context are taken to be gone.
const IDLE_TIME: Duration = Duration::from_secs(60);

pub struct Throttle {
    pub pace: Pace,
    concurrency: usize,
    /// The calls that may run at once, which is `concurrency` until they overflow a context.
    width: usize,
    replies_at_width: usize,
    last_ended: Instant,
}

impl Throttle {
    pub fn new(concurrency: usize) -> Self {
        let now = Instant::now();
        Self {
            pace: Pace::new(now),
            concurrency,
            width: concurrency,
            replies_at_width: 0,
            last_ended: now,
        }
    }

    /// `in_flight` calls have filled the context that they share.
    pub fn overflowed(&mut self, in_flight: usize) {
        self.width = (self.width.min(in_flight) / 2).max(1);
        self.replies_at_width = 0;
        self.last_ended = Instant::now();
    }

    pub fn served(&mut self) {
        if self.width == self.concurrency {
            return;
        }
        self.last_ended = Instant::now();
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
        if in_progress == 0 && now - self.last_ended > IDLE_TIME {
            self.width = self.concurrency;
        }
        if in_progress >= self.width {
            return Opening::Full;
        }
        match self.pace.try_send(now) {
            Ok(()) => Opening::Now,
            Err(time) => Opening::At(time),
        }
    }
}
