//! The chat model's thread. It takes the oldest prompt, reads it once, and decodes all its requests together.
//!
//! Every job is answered or dropped, which its caller sees, and a job whose caller has left costs no further step.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use candle_core::Tensor;
use candle_transformers::generation::LogitsProcessor;
use tokenizers::{
    DecodeStream, DecoderWrapper, ModelWrapper, NormalizerWrapper, PostProcessorWrapper,
    PreTokenizerWrapper,
};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::prompt::Prompter;
use super::reply::Reply;
use super::transformer::{Cache, PAGE, Transformer};
use super::{Fallible, Generated, LocalError, brief};

const MAX_BATCH: usize = 8;
/// How long an idle model waits for the other samples of a prompt. They can also join while it is being read.
const GATHER: Duration = Duration::from_millis(5);

pub struct Job {
    pub prompt: Vec<u32>,
    /// At least one, and no more than the context has room for.
    pub max_tokens: usize,
    pub sampler: LogitsProcessor,
    pub reply: Reply,
    pub answer: oneshot::Sender<Result<Generated, LocalError>>,
    pub _place: OwnedSemaphorePermit,
}

/// Serves jobs until every sender is gone.
pub fn serve(model: &Transformer, prompter: &Prompter, arrivals: Receiver<Job>) {
    let mut queue = Queue {
        arrivals,
        waiting: VecDeque::new(),
    };
    while let Some(first) = queue.next() {
        let prompt = first.prompt.clone();
        let mut batch = Batch {
            model,
            prompter,
            prompt,
            pending: VecDeque::from([first]),
            running: Vec::new(),
        };
        let cause = match catch_unwind(AssertUnwindSafe(|| batch.run(&mut queue))) {
            Ok(Ok(())) => continue,
            Ok(Err(cause)) => brief(cause),
            Err(_) => "it panicked; the log has the details".to_owned(),
        };
        for job in batch
            .pending
            .into_iter()
            .chain(batch.running.into_iter().map(|sequence| sequence.job))
        {
            let _ = job.answer.send(Err(LocalError::Unavailable(format!(
                "the embedded model failed: {cause}"
            ))));
        }
    }
}

struct Queue {
    arrivals: Receiver<Job>,
    waiting: VecDeque<Job>,
}

impl Queue {
    fn next(&mut self) -> Option<Job> {
        self.waiting.pop_front().or_else(|| {
            self.arrivals
                .recv()
                .ok()
                .inspect(|_| std::thread::sleep(GATHER))
        })
    }

    /// Takes in new jobs, and frees the places of those whose callers have left.
    fn refresh(&mut self) {
        self.waiting.extend(self.arrivals.try_iter());
        self.waiting.retain(|job| !job.answer.is_closed());
    }

    fn take_all(&mut self, prompt: &[u32]) -> VecDeque<Job> {
        self.refresh();
        let (same, others) = self.waiting.drain(..).partition(|job| job.prompt == prompt);
        self.waiting = others;
        same
    }
}

/// The requests for one prompt.
struct Batch<'a> {
    model: &'a Transformer,
    prompter: &'a Prompter,
    prompt: Vec<u32>,
    pending: VecDeque<Job>,
    running: Vec<Sequence<'a>>,
}

impl Batch<'_> {
    fn run(&mut self, queue: &mut Queue) -> Fallible<()> {
        let Some((cache, logits)) = self.read_prompt(queue)? else {
            return Ok(());
        };
        // Nobody joins after this, so one popular prompt cannot keep the others waiting for ever.
        self.pending.extend(queue.take_all(&self.prompt));
        while !(self.pending.is_empty() && self.running.is_empty()) {
            self.admit(&cache, &logits);
            self.step()?;
            queue.refresh();
        }
        Ok(())
    }

    /// The prompt's cache and the logits of the first token, unless everybody leaves first.
    fn read_prompt(&mut self, queue: &mut Queue) -> Fallible<Option<(Cache, Tensor)>> {
        let (mut cache, mut logits) = (Cache::default(), None);
        for page in self.prompt.chunks(PAGE) {
            self.pending.extend(queue.take_all(&self.prompt));
            self.pending.retain(|job| !job.answer.is_closed());
            if self.pending.is_empty() {
                return Ok(None);
            }
            logits = Some(self.model.forward(page, &mut [&mut cache])?.get(0)?);
        }
        Ok(logits.map(|logits| (cache, logits)))
    }

    /// Fills the batch. Its replies together may not outgrow one context, which bounds the memory.
    fn admit(&mut self, cache: &Cache, logits: &Tensor) {
        while self.running.len() < MAX_BATCH {
            let room = self.model.context
                - self
                    .running
                    .iter()
                    .map(|one| one.job.max_tokens)
                    .sum::<usize>();
            let Some(job) = self.pending.pop_front_if(|job| job.max_tokens <= room) else {
                return;
            };
            let decoder = self.prompter.tokenizer.decode_stream(true);
            self.running.push(Sequence {
                job,
                cache: cache.clone(),
                logits: logits.clone(),
                decoder,
                length: 0,
            });
        }
    }

    /// Gives each sequence one more token, and answers those that end with it.
    fn step(&mut self) -> Fallible<()> {
        self.running
            .retain(|sequence| !sequence.job.answer.is_closed());
        let mut tokens = Vec::new();
        while let Some(sequence) = self.running.get_mut(tokens.len()) {
            match sequence.sample(&self.prompter.end_ids)? {
                Next::Token(token) => tokens.push(token),
                Next::End { cut_off } => self.running.remove(tokens.len()).answer(cut_off),
            }
        }
        if !tokens.is_empty() {
            let mut caches: Vec<_> = self
                .running
                .iter_mut()
                .map(|sequence| &mut sequence.cache)
                .collect();
            let logits = self.model.forward(&tokens, &mut caches)?;
            for (row, sequence) in self.running.iter_mut().enumerate() {
                sequence.logits = logits.get(row)?;
            }
        }
        Ok(())
    }
}

struct Sequence<'a> {
    job: Job,
    cache: Cache,
    logits: Tensor,
    decoder: DecodeStream<
        'a,
        ModelWrapper,
        NormalizerWrapper,
        PreTokenizerWrapper,
        PostProcessorWrapper,
        DecoderWrapper,
    >,
    length: usize,
}

enum Next {
    Token(u32),
    End { cut_off: bool },
}

impl Sequence<'_> {
    fn sample(&mut self, end_ids: &[u32]) -> Fallible<Next> {
        let token = self.job.sampler.sample(&self.logits)?;
        self.length += 1;
        if end_ids.contains(&token)
            || self
                .decoder
                .step(token)?
                .is_some_and(|piece| self.job.reply.push(&piece))
        {
            return Ok(Next::End { cut_off: false });
        }
        Ok(if self.length < self.job.max_tokens {
            Next::Token(token)
        } else {
            Next::End { cut_off: true }
        })
    }

    fn answer(self, cut_off: bool) {
        let Job {
            prompt,
            reply,
            answer,
            ..
        } = self.job;
        let (prompt_tokens, completion_tokens) = (prompt.len() as u64, self.length as u64);
        let _ = answer.send(Ok(Generated {
            text: reply.finish(),
            prompt_tokens,
            completion_tokens,
            cut_off,
        }));
    }
}
