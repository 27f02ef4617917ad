//! The chat model's thread. It takes the oldest prompt, reads it once, and decodes all the requests
//! for that prompt together.
//!
//! Every request is answered or dropped, and its caller sees either. A request whose caller has
//! left costs no further step.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use candle_core::Tensor;
use tokenizers::{
    DecodeStream, DecoderWrapper, ModelWrapper, NormalizerWrapper, PostProcessorWrapper,
    PreTokenizerWrapper,
};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::error::{Fallible, LocalError, first_line};
use super::generation::Generated;
use super::prompt::PromptEncoder;
use super::sampler::TokenSampler;
use super::streamed_text::StreamedText;
use super::transformer::{KvCache, PAGE_TOKENS, Transformer};

const MAX_BATCH: usize = 8;
/// How long an idle model waits for the other samples of a prompt. They can also join while the
/// prompt is being read.
const GATHER_TIME: Duration = Duration::from_millis(5);

/// A request that has been checked and tokenised.
pub struct QueuedRequest {
    pub prompt: Vec<u32>,
    /// At least one, and no more than the context has room for.
    pub max_tokens: usize,
    pub sampler: TokenSampler,
    pub text: StreamedText,
    pub caller: oneshot::Sender<Result<Generated, LocalError>>,
    /// Counts the request against the queue's limit until it is dropped.
    pub _permit: OwnedSemaphorePermit,
}

impl QueuedRequest {
    fn is_abandoned(&self) -> bool {
        self.caller.is_closed()
    }
}

/// Serves requests until every sender is gone.
pub fn serve(model: &Transformer, encoder: &PromptEncoder, arrivals: Receiver<QueuedRequest>) {
    let mut queue = Queue {
        arrivals,
        waiting: VecDeque::new(),
    };
    while let Some(first) = queue.next() {
        let mut batch = Batch {
            model,
            encoder,
            prompt: first.prompt.clone(),
            pending: VecDeque::from([first]),
            running: Vec::new(),
        };
        match catch_unwind(AssertUnwindSafe(|| batch.run(&mut queue))) {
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
        if let Some(request) = self.waiting.pop_front() {
            return Some(request);
        }
        let request = self.arrivals.recv().ok()?;
        std::thread::sleep(GATHER_TIME);
        Some(request)
    }

    /// Takes in new requests, and frees the permits of those whose callers have left.
    fn refresh(&mut self) {
        self.waiting.extend(self.arrivals.try_iter());
        self.waiting.retain(|request| !request.is_abandoned());
    }

    fn take_requests_for(&mut self, prompt: &[u32]) -> VecDeque<QueuedRequest> {
        self.refresh();
        let requests = self.waiting.drain(..);
        let (matching, others) = requests.partition(|request| request.prompt == prompt);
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
}

impl Batch<'_> {
    fn run(&mut self, queue: &mut Queue) -> Fallible<()> {
        let Some(prefill) = self.prefill(queue)? else {
            return Ok(());
        };
        // No request joins after this, so a popular prompt cannot keep the others waiting for ever.
        self.pending.extend(queue.take_requests_for(&self.prompt));
        while !self.pending.is_empty() || !self.running.is_empty() {
            self.admit(&prefill);
            self.step()?;
            queue.refresh();
        }
        Ok(())
    }

    /// Reads the prompt a page at a time. Returns `None` if every caller leaves before the end.
    fn prefill(&mut self, queue: &mut Queue) -> Fallible<Option<Prefill>> {
        let mut cache = KvCache::default();
        let mut logits = None;
        for page in self.prompt.chunks(PAGE_TOKENS) {
            self.pending.extend(queue.take_requests_for(&self.prompt));
            self.pending.retain(|request| !request.is_abandoned());
            if self.pending.is_empty() {
                return Ok(None);
            }
            logits = Some(self.model.forward(page, &mut [&mut cache])?.get(0)?);
        }
        Ok(logits.map(|logits| Prefill { cache, logits }))
    }

    /// Fills the batch. Its replies together may not outgrow one context, which bounds the memory.
    fn admit(&mut self, prefill: &Prefill) {
        while self.running.len() < MAX_BATCH {
            let room = self.model.context - self.reserved_tokens();
            let Some(request) = self.pending.pop_front_if(|next| next.max_tokens <= room) else {
                return;
            };
            let skip_special_tokens = true;
            self.running.push(Sequence {
                request,
                cache: prefill.cache.clone(),
                logits: prefill.logits.clone(),
                decoder: self.encoder.tokenizer.decode_stream(skip_special_tokens),
                sampled_tokens: 0,
            });
        }
    }

    fn reserved_tokens(&self) -> usize {
        let sequences = self.running.iter();
        sequences.map(|sequence| sequence.request.max_tokens).sum()
    }

    /// Gives each sequence one more token, and answers those that end with it.
    fn step(&mut self) -> Fallible<()> {
        self.running
            .retain(|sequence| !sequence.request.is_abandoned());
        let mut tokens = Vec::new();
        let mut index = 0;
        while index < self.running.len() {
            match self.running[index].sample(&self.encoder.end_ids)? {
                Sampled::Token(token) => {
                    tokens.push(token);
                    index += 1;
                }
                Sampled::End(finish) => self.running.remove(index).answer(finish),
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
        let error = LocalError::Unavailable(format!("the embedded model failed: {cause}"));
        let running = self.running.into_iter().map(|sequence| sequence.request);
        for request in self.pending.into_iter().chain(running) {
            let _ = request.caller.send(Err(error.clone()));
        }
    }
}

/// Turns tokens into text one at a time, holding back a character that spans several.
type Decoder<'a> = DecodeStream<
    'a,
    ModelWrapper,
    NormalizerWrapper,
    PreTokenizerWrapper,
    PostProcessorWrapper,
    DecoderWrapper,
>;

/// A request whose reply is being generated.
struct Sequence<'a> {
    request: QueuedRequest,
    cache: KvCache,
    /// The logits of the next token.
    logits: Tensor,
    decoder: Decoder<'a>,
    sampled_tokens: usize,
}

enum Sampled {
    Token(u32),
    End(Finish),
}

#[derive(PartialEq)]
enum Finish {
    /// The model wrote an end token or a stop string.
    Stopped,
    OutOfTokens,
}

impl Sequence<'_> {
    fn sample(&mut self, end_ids: &[u32]) -> Fallible<Sampled> {
        let token = self.request.sampler.sample(&self.logits)?;
        self.sampled_tokens += 1;
        if end_ids.contains(&token) {
            return Ok(Sampled::End(Finish::Stopped));
        }
        if let Some(piece) = self.decoder.step(token)? {
            let found_stop_string = self.request.text.push(&piece);
            if found_stop_string {
                return Ok(Sampled::End(Finish::Stopped));
            }
        }
        if self.sampled_tokens >= self.request.max_tokens {
            return Ok(Sampled::End(Finish::OutOfTokens));
        }
        Ok(Sampled::Token(token))
    }

    fn answer(self, finish: Finish) {
        let generated = Generated {
            text: self.request.text.finish(),
            prompt_tokens: self.request.prompt.len() as u64,
            completion_tokens: self.sampled_tokens as u64,
            cut_off: finish == Finish::OutOfTokens,
        };
        let _ = self.request.caller.send(Ok(generated));
    }
}
