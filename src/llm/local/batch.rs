//! The chat model's thread. It takes the oldest prompt, reads what it does not remember of it, and
//! decodes all the requests for that prompt together.
//!
//! Every request is answered or dropped, and its caller sees either. A request whose caller has
//! left costs no further step.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::Receiver;

use candle_core::Tensor;

use super::error::{Fallible, LocalError, first_line};
use super::kv_cache::KvCache;
use super::prefix_cache::{CHUNK_TOKENS, Prefix, PrefixCache};
use super::prompt::PromptEncoder;
use super::sequence::{QueuedRequest, Sequence, Step};
use super::transformer::Transformer;

const MAX_BATCH: usize = 8;
/// The samples of a prompt arrive a moment apart, so they can join a batch during its first steps.
/// None joins later, or a popular prompt could keep the others waiting for ever.
const OPEN_STEPS: usize = 8;

/// Serves requests until every sender is gone.
pub fn serve(
    model: &Transformer,
    encoder: &PromptEncoder,
    mut prefixes: PrefixCache,
    arrivals: Receiver<QueuedRequest>,
) {
    let mut queue = Queue {
        arrivals,
        waiting: VecDeque::new(),
    };
    while let Some(first) = queue.next() {
        let mut batch = Batch {
            model,
            encoder,
            prompt: first.prepared.prompt.clone(),
            pending: VecDeque::from([first]),
            running: Vec::new(),
        };
        match catch_unwind(AssertUnwindSafe(|| batch.run(&mut queue, &mut prefixes))) {
            Ok(Ok(())) => {}
            Ok(Err(cause)) => batch.fail(&first_line(cause)),
            Err(_) => batch.fail("it panicked; the log has the details"),
        }
    }
}

struct Queue {
    arrivals: Receiver<QueuedRequest>,
    waiting: VecDeque<QueuedRequest>,
}

impl Queue {
    /// Blocks until there is a request. Returns `None` once every sender is gone.
    fn next(&mut self) -> Option<QueuedRequest> {
        match self.waiting.pop_front() {
            Some(request) => Some(request),
            None => self.arrivals.recv().ok(),
        }
    }

    /// Takes in new requests, and frees the permits of those whose callers have left.
    fn refresh(&mut self) {
        self.waiting.extend(self.arrivals.try_iter());
        self.waiting.retain(|request| !request.is_abandoned());
    }

    fn take_requests_for(&mut self, prompt: &[u32]) -> VecDeque<QueuedRequest> {
        self.refresh();
        let requests = self.waiting.drain(..);
        let (matching, others) = requests.partition(|request| request.prepared.prompt == prompt);
        self.waiting = others;
        matching
    }
}

/// The requests for one prompt.
struct Batch<'a> {
    model: &'a Transformer,
    encoder: &'a PromptEncoder,
    prompt: Vec<u32>,
    /// The requests that wait for room in `running`.
    pending: VecDeque<QueuedRequest>,
    running: Vec<Sequence<'a>>,
}

/// The result of reading the prompt, from which every sequence of the batch starts.
struct Prefill {
    cache: KvCache,
    /// The logits of a reply's first token.
    logits: Tensor,
    /// How many of the prompt's tokens the next sequence gets without their being read for it.
    cached_tokens: usize,
}

impl Batch<'_> {
    fn run(&mut self, queue: &mut Queue, prefixes: &mut PrefixCache) -> Fallible<()> {
        let Some(mut prefill) = self.prefill(queue, prefixes)? else {
            return Ok(());
        };
        let mut steps = 0;
        while !self.pending.is_empty() || !self.running.is_empty() {
            self.admit(&mut prefill);
            self.step()?;
            steps += 1;
            if steps <= OPEN_STEPS && !self.running.is_empty() {
                self.pending.extend(queue.take_requests_for(&self.prompt));
            }
            queue.refresh();
        }
        Ok(())
    }

    /// Reads the prompt a chunk at a time. Returns `None` if every caller leaves before the end.
    /// What has been read is kept even then, since a caller who ran out of time may ask again.
    fn prefill(
        &mut self,
        queue: &mut Queue,
        prefixes: &mut PrefixCache,
    ) -> Fallible<Option<Prefill>> {
        let Prefix {
            mut cache,
            mut logits,
        } = prefixes.longest_for(&self.prompt)?;
        let cached_tokens = cache.tokens();
        for chunk in self.prompt[cached_tokens..].chunks(CHUNK_TOKENS) {
            self.pending.extend(queue.take_requests_for(&self.prompt));
            self.pending.retain(|request| !request.is_abandoned());
            if self.pending.is_empty() {
                logits = None;
                break;
            }
            logits = Some(self.model.forward(chunk, &mut [&mut cache])?.get(0)?);
        }
        let prefix = Prefix { cache, logits };
        prefixes.keep(&self.prompt, prefix.clone())?;
        self.pending.extend(queue.take_requests_for(&self.prompt));
        Ok(prefix.logits.map(|logits| Prefill {
            cache: prefix.cache,
            logits,
            cached_tokens,
        }))
    }

    /// Fills the batch. Its replies together may not outgrow one context, which bounds the memory.
    fn admit(&mut self, prefill: &mut Prefill) {
        while self.running.len() < MAX_BATCH {
            let reserved: usize = self.running.iter().map(Sequence::max_tokens).sum();
            let room = self.model.context - reserved;
            let fits = |next: &mut QueuedRequest| next.prepared.max_tokens <= room;
            let Some(request) = self.pending.pop_front_if(fits) else {
                return;
            };
            let (cache, logits) = (prefill.cache.clone(), prefill.logits.clone());
            let sequence =
                Sequence::new(request, self.encoder, cache, logits, prefill.cached_tokens);
            self.running.push(sequence);
            prefill.cached_tokens = self.prompt.len();
        }
    }

    /// Gives each sequence one more token, and answers those that end with it.
    fn step(&mut self) -> Fallible<()> {
        self.running.retain(|sequence| !sequence.is_abandoned());
        let mut tokens = Vec::new();
        let mut index = 0;
        while index < self.running.len() {
            match self.running[index].step() {
                Ok(Step::Token(token)) => {
                    tokens.push(token);
                    index += 1;
                }
                Ok(Step::End(finish)) => self.running.remove(index).answer(finish),
                // One request's schema can be at fault, so the others go on.
                Err(cause) => {
                    let sequence = self.running.remove(index);
                    let cause = first_line(cause);
                    let error = if sequence.is_stuck() {
                        dead_end(&cause)
                    } else {
                        failure(&cause)
                    };
                    sequence.fail(error);
                }
            }
        }
        if tokens.is_empty() {
            return Ok(());
        }
        let sequences = self.running.iter_mut();
        let mut caches: Vec<_> = sequences.map(|sequence| &mut sequence.cache).collect();
        let logits = self.model.forward(&tokens, &mut caches)?;
        for (row, sequence) in self.running.iter_mut().enumerate() {
            sequence.logits = logits.get(row)?;
        }
        Ok(())
    }

    /// Answers every remaining request with an error.
    fn fail(self, cause: &str) {
        for request in self.pending {
            let _ = request.caller.send(Err(failure(cause)));
        }
        for sequence in self.running {
            sequence.fail(failure(cause));
        }
    }
}

fn dead_end(cause: &str) -> LocalError {
    LocalError::Invalid(format!(
        "the embedded model cannot follow a schema in `response_format` or `tools`, which may \
         be circular or too complex: {cause}"
    ))
}

fn failure(cause: &str) -> LocalError {
    LocalError::Unavailable(format!("the embedded model failed: {cause}"))
}
