//! The server's budget for the bytes of requests, replies and responses that it holds at once.
//!
//! Replies have been paid for, so large requests leave half of the budget to them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::error::{ErrorKind, Result};

/// Ordinary requests and replies are no larger, and a few large ones should not shut them out.
const SMALL_BYTES: usize = 64 << 10;

/// Clones share one budget.
#[derive(Clone)]
pub struct Buffers {
    limit: usize,
    held: Arc<AtomicUsize>,
}

/// Bytes that count against the budget until this is dropped.
pub struct Lease {
    buffers: Buffers,
    bytes: usize,
}

impl Buffers {
    pub fn new(limit: usize) -> Self {
        let held = Arc::default();
        Self { limit, held }
    }

    /// A lease of no bytes yet.
    pub fn lease(&self) -> Lease {
        let buffers = self.clone();
        Lease { buffers, bytes: 0 }
    }

    pub fn held(&self) -> usize {
        self.held.load(Relaxed)
    }
}

impl Lease {
    /// The whole budget.
    pub fn limit(&self) -> usize {
        self.buffers.limit
    }

    /// Makes room for a request of `bytes` in all.
    pub fn cover_request(&mut self, bytes: usize) -> Result<()> {
        let limit = self.buffers.limit;
        let ceiling = if bytes <= SMALL_BYTES {
            limit
        } else {
            limit / 2
        };
        self.cover(bytes, ceiling, "request")
    }

    /// Makes room for a reply of `bytes` in all. A small one is never refused.
    pub fn cover_reply(&mut self, bytes: usize) -> Result<()> {
        let limit = self.buffers.limit;
        let ceiling = if bytes <= SMALL_BYTES {
            usize::MAX
        } else {
            limit
        };
        self.cover(bytes, ceiling, "reply")
    }

    /// Counts `bytes` more, which are in memory already and so cannot be refused.
    pub fn add(&mut self, bytes: usize) {
        self.buffers.held.fetch_add(bytes, Relaxed);
        self.bytes += bytes;
    }

    pub(super) fn absorb(&mut self, mut other: Self) {
        self.bytes += std::mem::take(&mut other.bytes);
    }

    /// An empty lease on the same buffers.
    pub fn sibling(&self) -> Self {
        self.buffers.lease()
    }

    fn cover(&mut self, bytes: usize, ceiling: usize, what: &str) -> Result<()> {
        if bytes <= self.bytes {
            return Ok(());
        }
        let more = bytes - self.bytes;
        let with_more = |held: usize| held.checked_add(more).filter(|held| *held <= ceiling);
        let Buffers { limit, held } = &self.buffers;
        if held.fetch_update(Relaxed, Relaxed, with_more).is_err() {
            return Err(ErrorKind::Overloaded.because(format!(
                "there is no room for this {what} in the {limit} bytes that the server holds at \
                 once (limits.buffer_bytes); try again shortly"
            )));
        }
        self.bytes = bytes;
        Ok(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.buffers.held.fetch_sub(self.bytes, Relaxed);
    }
}
