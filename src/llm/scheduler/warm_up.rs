//! Lets one call put a long prompt in the provider's cache before the others that share it leave.
//! Calls that leave together all miss the cache, since an entry exists only once a reply has begun.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};

/// The first call may have stalled, so the others wait no longer than this, nor than a third of the
/// time that they have left.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// For one prompt, the gate of each model that it has been sent to.
#[derive(Debug, Default)]
pub struct CacheGates(Mutex<Vec<(Arc<str>, CacheGate)>>);

/// Lets one call through at a time until a reply begins, and from then on all of them.
#[derive(Clone, Debug)]
pub struct CacheGate(Arc<Semaphore>);

impl CacheGates {
    pub fn of(&self, model: &Arc<str>) -> CacheGate {
        let mut gates = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, gate)) = gates.iter().find(|(known, _)| known == model) {
            return gate.clone();
        }
        let gate = CacheGate(Arc::new(Semaphore::new(1)));
        gates.push((model.clone(), gate.clone()));
        gate
    }
}

impl CacheGate {
    /// Gives a permit to the call that is to go first. If that is dropped before the gate is opened,
    /// the next call goes in its place.
    pub async fn pass(&self, deadline: Instant) -> Option<OwnedSemaphorePermit> {
        let wait = LONGEST_WAIT.min((deadline - Instant::now()) / 3);
        let permit = timeout(wait, self.0.clone().acquire_owned()).await;
        permit.ok()?.ok()
    }

    pub fn open(&self) {
        // A closed semaphore turns every waiter away, which here means that none waits.
        self.0.close();
    }
}
