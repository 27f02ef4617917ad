//! What one run sees of a question's samples.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::cache::{SampleCache, SampleKey};
use super::sample::Sample;
use crate::llm::Call;
use crate::run::Error;
use crate::sync::lock;

/// One run's view of a question's cache, with a log of what that run was served.
pub struct CacheView {
    pub cache: Arc<SampleCache>,
    sampling_key: Arc<str>,
    /// The index of the sample that the run takes as its first.
    first_index: usize,
    /// By model.
    positions: Mutex<HashMap<Arc<str>, Position>>,
    served: Mutex<Vec<ServedSample>>,
    was_denied_a_call: AtomicBool,
    was_denied_a_judge: AtomicBool,
    first_failure: OnceLock<Error>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Cache,
    Provider,
}

/// The samples of one model that the latest invocation has asked for.
#[derive(Default)]
struct Position {
    invocation: u32,
    start: usize,
    end: usize,
}

struct ServedSample {
    invocation: u32,
    /// Its number among the invocation's candidates.
    index: usize,
    /// How many samples the strategy launched together with this one, itself included.
    wave_size: usize,
    elapsed_ms: Option<u64>,
    origin: Origin,
}

impl CacheView {
    pub fn new(cache: Arc<SampleCache>, sampling_key: Arc<str>, first_index: usize) -> Self {
        Self {
            cache,
            sampling_key,
            first_index,
            positions: Mutex::default(),
            served: Mutex::default(),
            was_denied_a_call: AtomicBool::new(false),
            was_denied_a_judge: AtomicBool::new(false),
            first_failure: OnceLock::new(),
        }
    }

    /// Returns None for a call whose reply cannot be shared.
    pub fn key_for(&self, call: &Call) -> Option<SampleKey> {
        if !self.cache.is_first_attempt(call) {
            return None;
        }
        let mut positions = lock(&self.positions);
        let position = positions.entry(call.model.clone()).or_default();
        // An invocation counts its samples from 0, and must not get those of an earlier one.
        if position.invocation != call.cx.invocation() {
            (position.invocation, position.start) = (call.cx.invocation(), position.end);
        }
        let index = position.start + call.chat.repeat;
        position.end = position.end.max(index + 1);
        Some(SampleKey {
            model: call.model.clone(),
            sampling_key: self.sampling_key.clone(),
            index: self.first_index + index,
        })
    }

    pub fn log_served(&self, call: &Call, sample: &Sample, origin: Origin) {
        lock(&self.served).push(ServedSample {
            invocation: call.cx.invocation(),
            index: call.chat.candidate.unwrap_or_default(),
            wave_size: call.chat.peers.max(1),
            elapsed_ms: sample.details.elapsed_ms,
            origin,
        });
    }

    pub fn log_failure(&self, error: &Error) {
        self.first_failure.get_or_init(|| error.clone());
    }

    /// The first of the run's calls that a provider failed.
    pub fn first_failure(&self) -> Option<&Error> {
        self.first_failure.get()
    }

    pub fn log_denied_call(&self) {
        self.was_denied_a_call.store(true, Ordering::Relaxed);
    }

    pub fn log_denied_judge(&self) {
        self.was_denied_a_judge.store(true, Ordering::Relaxed);
    }

    /// Whether a replay asked a model to judge or to group its samples, which no record can answer.
    pub fn was_denied_a_judge(&self) -> bool {
        self.was_denied_a_judge.load(Ordering::Relaxed)
    }

    /// Whether a call got no full reply because the record or the evaluation had run out.
    pub fn was_denied_a_call(&self) -> bool {
        self.was_denied_a_call.load(Ordering::Relaxed)
    }

    /// How much longer the run would have taken if it had waited for the cached samples too.
    /// Returns None if a sample's time was not recorded.
    pub fn time_saved_ms(&self) -> Option<u64> {
        let mut served = lock(&self.served);
        served.sort_by_key(|sample| (sample.invocation, sample.index));
        let mut rest = served.as_slice();
        let mut saved_ms: u64 = 0;
        while let Some(first) = rest.first() {
            let next_wave = (first.invocation, first.index + first.wave_size);
            let wave_end = rest.partition_point(|it| (it.invocation, it.index) < next_wave);
            saved_ms = saved_ms.saturating_add(time_saved_in_wave(&rest[..wave_end])?);
            rest = &rest[wave_end..];
        }
        Some(saved_ms)
    }
}

/// A wave lasts as long as its slowest sample, but the run waited only for the new ones.
fn time_saved_in_wave(wave: &[ServedSample]) -> Option<u64> {
    let mut slowest_ms = 0;
    let mut waited_ms = 0;
    for sample in wave {
        let elapsed_ms = sample.elapsed_ms?;
        slowest_ms = elapsed_ms.max(slowest_ms);
        if sample.origin == Origin::Provider {
            waited_ms = elapsed_ms.max(waited_ms);
        }
    }
    Some(slowest_ms - waited_ms)
}
