//! Lets one call put a long prompt in the provider's cache before the others that share it leave.
//! Calls that leave together all miss the cache, since an entry exists only once a reply has begun.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};

use crate::llm::backend::Call;
use crate::sync::lock;

/// The first call may have stalled, so the others wait only this long, and as long again as a slow
/// provider takes to read the prompt. Nor do they spend more than a third of the time they have left.
const LEAST_WAIT: Duration = Duration::from_secs(15);
const TOKENS_READ_IN_A_SECOND: u64 = 1000;

/// For one prompt, the gate of each model that it has been sent to.
#[derive(Debug, Default)]
pub struct CacheGates(Mutex<Vec<(Arc<str>, CacheGate)>>);

/// Lets one call through at a time until a reply begins, and from then on all of them.
#[derive(Clone, Debug)]
pub struct CacheGate(Arc<Semaphore>);

impl CacheGates {
    fn of(&self, model: &Arc<str>) -> CacheGate {
        let mut gates = lock(&self.0);
        if let Some((_, gate)) = gates.iter().find(|(known, _)| known == model) {
            return gate.clone();
        }
        let gate = CacheGate(Arc::new(Semaphore::new(1)));
        gates.push((model.clone(), gate.clone()));
        gate
    }
}

/// Held by the call that goes first. If it is dropped, the next call goes in that one's place.
pub struct WarmUp {
    gate: CacheGate,
    _permit: OwnedSemaphorePermit,
}

impl WarmUp {
    pub fn succeed(self) {
        self.gate.open();
    }
}

/// Waits until the cache has the prefix of `call`, or else makes it the call that goes first.
pub async fn wait_for_cache(call: &mut Call) -> Option<WarmUp> {
    let prefix = call.chat.prompt.prefix();
    let gate = prefix.cache_gates.of(&call.model_name);
    let reading = Duration::from_secs(prefix.estimated_tokens() / TOKENS_READ_IN_A_SECOND);
    let wait = (LEAST_WAIT + reading).min((call.cx.deadline() - Instant::now()) / 3);
    let permit = timeout(wait, gate.0.clone().acquire_owned()).await;
    let _permit = permit.ok()?.ok()?;
    call.warms = Some(gate.clone());
    Some(WarmUp { gate, _permit })
}

impl CacheGate {
    pub fn open(&self) {
        // A closed semaphore turns every waiter away, which here means that none waits.
        self.0.close();
    }
}
