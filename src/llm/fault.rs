//! A failed attempt at a call: its error, whether to try again, and what it cost.

use std::time::Duration;

use super::completion::Completion;
use crate::run::{Error, Spend};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{error}")]
pub struct Fault {
    pub error: Error,
    pub remedy: Remedy,
    pub bill: Bill,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    None,
    /// The fault may be transient. Holds the wait that the provider asked for.
    Retry(Option<Duration>),
    /// The request has been adapted to a refusal and can go again at once.
    Resend,
    /// The connection broke before any response, and the pool's others may be as dead.
    Reconnect,
    /// A rate limit. Holds the wait that the provider asked for.
    SlowDown(Option<Duration>),
    /// The calls in flight have filled a context that they share.
    TakeTurns,
}

#[derive(Clone, Copy, Debug)]
pub enum Bill {
    /// The request never left.
    Unsent,
    /// A call, with no tokens.
    Refused,
    Spent(Spend),
    /// The provider may have done the work, and did not say how much.
    Unknown {
        /// An estimate of the tokens that arrived.
        written: u64,
    },
}

impl Bill {
    pub const UNKNOWN: Self = Self::Unknown { written: 0 };
}

impl Fault {
    /// A fault of the provider's.
    pub(super) fn upstream(cause: impl std::fmt::Display, remedy: Remedy, bill: Bill) -> Self {
        let error = Error::upstream(cause);
        Self {
            error,
            remedy,
            bill,
        }
    }

    /// A call that was sent, and failed for good without using tokens.
    pub fn refused(error: Error) -> Self {
        Self {
            error,
            remedy: Remedy::None,
            bill: Bill::Refused,
        }
    }

    /// Ends the attempts, and says why.
    pub(super) fn give_up(&mut self, reason: impl std::fmt::Display) {
        self.error.detail += &format!(" (not tried again: {reason})");
        self.remedy = Remedy::None;
    }

    /// Charges the fault for what the provider reported or had already written of `partial`.
    pub(super) fn billed_for(self, partial: &Completion) -> Self {
        let bill = match (partial.spend, partial.estimated_tokens()) {
            (Some(spend), _) => Bill::Spent(spend),
            (None, 0) => self.bill,
            (None, written) => Bill::Unknown { written },
        };
        Self { bill, ..self }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self {
            error,
            remedy: Remedy::None,
            bill: Bill::Unsent,
        }
    }
}
