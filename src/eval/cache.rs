//! Keeps one question's samples, so that every strategy is judged on the same ones and each is
//! paid for once. The strategies of a question run one after another.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::question::Question;
use super::sample::Sample;
use crate::llm::{Call, Message};
use crate::run::{Error, Result};

/// Says which sample a call asks for. Calls with the same key get the same reply.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SampleKey {
    model: Arc<str>,
    /// The contender's own sampling arguments. It is empty for the baseline.
    sampling_key: Arc<str>,
    /// The sample's position in launch order.
    pub index: usize,
}

pub struct SampleCache {
    pub question_number: usize,
    /// The texts of the question's messages, without its instructions.
    turns: Vec<String>,
    default_model: Arc<str>,
    samples: Mutex<HashMap<SampleKey, Sample>>,
    /// The samples that the provider failed to give. They fail alike for every strategy, and are
    /// never recorded.
    failures: Mutex<HashMap<SampleKey, Error>>,
}

impl SampleCache {
    /// Starts with the question's recorded samples, which it moves out of the question.
    pub fn new(default_model: Arc<str>, question: &mut Question) -> Self {
        let mut samples = HashMap::new();
        for (index, sample) in std::mem::take(&mut question.samples)
            .into_iter()
            .enumerate()
        {
            if let Some(sample) = sample {
                let key = SampleKey {
                    model: default_model.clone(),
                    sampling_key: Arc::default(),
                    index,
                };
                samples.insert(key, sample);
            }
        }
        Self {
            question_number: question.number,
            turns: question.prompt.turns(),
            default_model,
            samples: Mutex::new(samples),
            failures: Mutex::default(),
        }
    }

    /// Returns the sample, or the provider's failure to give it. None means that nobody has asked.
    pub fn get(&self, key: &SampleKey) -> Option<Result<Sample>> {
        if let Some(sample) = lock(&self.samples).get(key) {
            return Some(Ok(sample.clone()));
        }
        lock(&self.failures).get(key).cloned().map(Err)
    }

    pub fn insert(&self, key: SampleKey, sample: Sample) {
        lock(&self.samples).insert(key, sample);
    }

    pub fn insert_failure(&self, key: SampleKey, error: Error) {
        lock(&self.failures).insert(key, error);
    }

    /// Whether this sample is drawn just as the command line says.
    pub fn is_baseline(&self, key: &SampleKey) -> bool {
        key.model == self.default_model && key.sampling_key.is_empty()
    }

    /// Returns the indexes of the baseline's samples in order, failed ones included.
    pub fn baseline_indexes(&self) -> Vec<usize> {
        let samples = lock(&self.samples);
        let failures = lock(&self.failures);
        let mut indexes: Vec<usize> = samples
            .keys()
            .chain(failures.keys())
            .filter(|key| self.is_baseline(key))
            .map(|key| key.index)
            .collect();
        indexes.sort_unstable();
        indexes
    }
}

/// One run's view of a question's cache, with a log of what that run was served.
pub struct CacheView {
    pub cache: Arc<SampleCache>,
    sampling_key: Arc<str>,
    /// The index of the sample that the run takes as its first.
    first_index: usize,
    served: Mutex<Vec<ServedSample>>,
    was_denied_a_call: AtomicBool,
    was_denied_a_judge: AtomicBool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Cache,
    Provider,
}

struct ServedSample {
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
            served: Mutex::default(),
            was_denied_a_call: AtomicBool::new(false),
            was_denied_a_judge: AtomicBool::new(false),
        }
    }

    /// Returns None for the call of a judge, a critic or a later attempt. Such a reply depends on
    /// earlier ones, so it cannot be shared.
    pub fn key_for(&self, call: &Call) -> Option<SampleKey> {
        let messages = call.chat.prompt.messages();
        let turns = messages.iter().filter(|message| !message.is_instruction());
        let question = self.cache.turns.iter().map(String::as_str);
        let is_first_attempt = turns.map(Message::text).eq(question);
        if !is_first_attempt {
            return None;
        }
        Some(SampleKey {
            model: call.model.clone(),
            sampling_key: self.sampling_key.clone(),
            index: self.first_index + call.chat.candidate?,
        })
    }

    pub fn log_served(&self, call: &Call, key: &SampleKey, sample: &Sample, origin: Origin) {
        lock(&self.served).push(ServedSample {
            index: key.index,
            wave_size: call.chat.peers.max(1),
            elapsed_ms: sample.details.elapsed_ms,
            origin,
        });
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
        served.sort_by_key(|sample| sample.index);
        let mut rest = served.as_slice();
        let mut saved_ms: u64 = 0;
        while let Some(first) = rest.first() {
            let wave_end =
                rest.partition_point(|sample| sample.index < first.index + first.wave_size);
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

/// Ignores poisoning, because a panic on one question is reported through that question's task.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
