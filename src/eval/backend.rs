//! Stands in for every model. A sample that the question already has is served again, with its first bill, so each
//! strategy is charged what it would have spent alone. Anything else goes to the real model, under the total budget.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use futures_util::future::BoxFuture;
use tokio::time::Instant;

use super::record::{Record, Sample};
use crate::llm::{Backend, Call, Chat, Completion, Fault, Llm, Sampling};
use crate::run::{Ctx, Error, ErrorKind, Result};

pub struct Source {
    model: Arc<str>,
    /// None under replay.
    live: Option<Live>,
    record: Mutex<Option<Record>>,
    /// By run id, since two questions may have the same text.
    readers: Mutex<HashMap<String, Arc<Reader>>>,
    halt: OnceLock<Error>,
}

pub struct Live {
    llm: Llm,
    total: Ctx,
    /// The questions whose calls have failed since the last reply.
    failing: Mutex<HashSet<usize>>,
    /// How many such questions mean that the provider is down.
    patience: usize,
}

/// One question's samples, by model and shaping and then by launch index. Its strategies run one after another.
pub struct Shelf {
    number: usize,
    question: String,
    samples: Mutex<HashMap<Batch, BTreeMap<usize, Sample>>>,
    /// Samples that the provider failed to give. They fail alike for every strategy, and are never recorded.
    failures: Mutex<HashMap<(Batch, usize), Error>>,
}

type Batch = (Arc<str>, Arc<str>);

/// One run's view of a shelf.
pub struct Reader {
    shelf: Arc<Shelf>,
    shaping: Arc<str>,
    /// The sample that the run takes as its first.
    offset: usize,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    served: Vec<Served>,
    lacked: bool,
}

#[derive(Clone, Copy)]
struct Served {
    index: usize,
    wave_size: usize,
    elapsed_ms: Option<u64>,
    is_fresh: bool,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Live {
    pub fn new(llm: Llm, total: Ctx, patience: usize) -> Self {
        Self {
            llm,
            total,
            failing: Mutex::default(),
            patience,
        }
    }

    /// Whether the token limit of a call that sets none comes from the total budget.
    fn limits_tokens_of(&self, model: &str) -> bool {
        let budget = self.total.budget();
        let has_own_limit = self
            .llm
            .settings()
            .models
            .get(model)
            .is_some_and(|model| model.max_tokens.is_some());
        !has_own_limit && (budget.max_total_tokens.is_some() || budget.max_cost_usd.is_some())
    }
}

impl Source {
    pub fn new(model: &str, live: Option<Live>) -> Self {
        Self {
            model: model.into(),
            live,
            record: Mutex::default(),
            readers: Mutex::default(),
            halt: OnceLock::new(),
        }
    }

    pub fn is_replay(&self) -> bool {
        self.live.is_none()
    }

    pub fn record_in(&self, record: Record) {
        *locked(&self.record) = Some(record);
    }

    pub fn close_record(&self) -> Result<()> {
        locked(&self.record).take().map_or(Ok(()), Record::close)
    }

    /// Fails once the evaluation cannot go on.
    pub fn check(&self) -> Result<()> {
        self.halt.get().cloned().map_or(Ok(()), Err)
    }

    /// Whether this question's failures were part of what halted the evaluation, and so say nothing of a strategy.
    pub fn was_hit_by_halt(&self, question: usize) -> bool {
        self.halt.get().is_some()
            && self
                .live
                .as_ref()
                .is_some_and(|live| locked(&live.failing).contains(&question))
    }

    pub fn shelf(&self, number: usize, question: &str, known: Vec<Option<Sample>>) -> Arc<Shelf> {
        let known = known
            .into_iter()
            .enumerate()
            .filter_map(|(index, sample)| Some((index, sample?)))
            .collect();
        Arc::new(Shelf {
            number,
            question: question.into(),
            samples: Mutex::new([(self.plain(), known)].into()),
            failures: Mutex::default(),
        })
    }

    /// The launch indexes of the samples that were drawn as the command line says.
    pub fn plain_samples(&self, shelf: &Shelf) -> Vec<usize> {
        let mut indexes: Vec<usize> = locked(&shelf.samples)
            .get(&self.plain())
            .into_iter()
            .flat_map(BTreeMap::keys)
            .copied()
            .collect();
        indexes.extend(
            locked(&shelf.failures)
                .keys()
                .filter(|(batch, _)| *batch == self.plain())
                .map(|(_, index)| *index),
        );
        indexes.sort_unstable();
        indexes
    }

    fn plain(&self) -> Batch {
        (self.model.clone(), "".into())
    }

    /// Awaits `run`, whose calls are answered through `reader`.
    pub async fn serving<T>(
        &self,
        run_id: String,
        reader: &Arc<Reader>,
        run: impl Future<Output = T>,
    ) -> T {
        locked(&self.readers).insert(run_id.clone(), reader.clone());
        let result = run.await;
        locked(&self.readers).remove(&run_id);
        result
    }

    async fn answer(&self, call: &Call) -> Result<Completion> {
        let reader = locked(&self.readers).get(call.cx.run_id()).cloned();
        let reader = reader.ok_or_else(|| Error::internal("a call belongs to no question"))?;
        let Some(index) = reader.sample_index(&call.chat) else {
            return self.ask(call, &reader).await;
        };
        let (shelf, batch) = (&reader.shelf, (call.model.clone(), reader.shaping.clone()));
        let served = |sample: &Sample, is_fresh| {
            let (wave_size, elapsed_ms) = (call.chat.peers, sample.details.elapsed_ms);
            locked(&reader.log).served.push(Served {
                index,
                wave_size,
                elapsed_ms,
                is_fresh,
            });
        };
        if let Some(sample) = locked(&shelf.samples)
            .get(&batch)
            .and_then(|samples| samples.get(&index))
        {
            served(sample, false);
            return Ok(sample.completion());
        }
        if let Some(error) = locked(&shelf.failures).get(&(batch.clone(), index)) {
            return Err(error.clone());
        }
        let started = Instant::now();
        let reply = self.ask(call, &reader).await.inspect_err(|error| {
            if error.kind == ErrorKind::UpstreamFailed {
                locked(&shelf.failures).insert((batch.clone(), index), error.clone());
            }
        })?;
        let sample = Sample::new(&reply, started.elapsed().as_millis() as u64);
        served(&sample, true);
        // Recorded, such a sample would spoil every later run, whatever its budget.
        let is_cut_by_budget = reply.cut_off
            && call.token_limit.is_none()
            && self
                .live
                .as_ref()
                .is_some_and(|live| live.limits_tokens_of(&call.model));
        if is_cut_by_budget {
            call.cx
                .warn("The total budget's limit for one call cut a reply off: set --max-tokens.");
            locked(&reader.log).lacked = true;
        } else if batch == self.plain()
            && let Some(Err(error)) = locked(&self.record)
                .as_mut()
                .map(|to| to.append(shelf.number, index, &sample))
        {
            self.halt.get_or_init(|| error);
        }
        locked(&shelf.samples)
            .entry(batch)
            .or_default()
            .insert(index, sample);
        Ok(reply)
    }

    async fn ask(&self, call: &Call, reader: &Reader) -> Result<Completion> {
        let Some(live) = &self.live else {
            locked(&reader.log).lacked = true;
            return Err(ErrorKind::Unavailable.because("the record holds no reply to this call"));
        };
        self.check()
            .inspect_err(|_| locked(&reader.log).lacked = true)?;
        let sampling = Sampling {
            max_tokens: call.token_limit,
            ..call.chat.sampling
        };
        let model = live.llm.model(&live.total, Some(&call.model)).await?;
        let result = model
            .chat(
                &live.total,
                Chat {
                    sampling,
                    ..call.chat.clone()
                },
            )
            .await;
        let mut failing = locked(&live.failing);
        match &result {
            Ok(_) => failing.clear(),
            Err(error) => {
                failing.insert(reader.shelf.number);
                if error.kind == ErrorKind::BudgetExhausted || failing.len() >= live.patience {
                    self.halt.get_or_init(|| error.clone());
                    locked(&reader.log).lacked = true;
                }
            }
        }
        result
    }
}

impl Backend for Source {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Completion, Fault>> {
        let billed = |error: Error| {
            if error.kind == ErrorKind::UpstreamFailed {
                Fault::refused(error)
            } else {
                error.into()
            }
        };
        Box::pin(async move { self.answer(call).await.map_err(billed) })
    }
}

impl Reader {
    pub fn new(shelf: &Arc<Shelf>, shaping: Arc<str>, offset: usize) -> Arc<Self> {
        Arc::new(Self {
            shelf: shelf.clone(),
            shaping,
            offset,
            log: Mutex::default(),
        })
    }

    /// None for a judge, a critic or a later attempt, whose reply depends on earlier ones.
    fn sample_index(&self, chat: &Chat) -> Option<usize> {
        let mut turns = chat
            .prompt
            .messages()
            .iter()
            .filter(|message| !message.is_instruction());
        let is_first_attempt =
            turns.next()?.text() == self.shelf.question && turns.next().is_none();
        chat.candidate
            .filter(|_| is_first_attempt)
            .map(|index| index + self.offset)
    }

    /// Whether a call went unanswered because the record or the evaluation had ended.
    pub fn has_lacked(&self) -> bool {
        locked(&self.log).lacked
    }

    /// How much longer the run would have taken had it waited for every sample: each wave lasts as long as its
    /// slowest. None when a sample's time was not recorded.
    pub fn spared_ms(&self) -> Option<u64> {
        let mut served = locked(&self.log).served.clone();
        served.sort_by_key(|sample| sample.index);
        let (mut rest, mut spared) = (&served[..], 0);
        while let Some(first) = rest.first() {
            let size =
                rest.partition_point(|sample| sample.index < first.index + first.wave_size.max(1));
            let (wave, later) = rest.split_at(size);
            let slowest = wave
                .iter()
                .try_fold(0, |slowest, sample| Some(sample.elapsed_ms?.max(slowest)))?;
            let waited = wave
                .iter()
                .filter(|sample| sample.is_fresh)
                .filter_map(|sample| sample.elapsed_ms)
                .max();
            (rest, spared) = (
                later,
                (slowest - waited.unwrap_or(0)).saturating_add(spared),
            );
        }
        Some(spared)
    }
}
