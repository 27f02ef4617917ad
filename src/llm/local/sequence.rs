//! One request while its reply is written, a token at a time.

use candle_core::Tensor;
use tokenizers::{
    DecodeStream, DecoderWrapper, ModelWrapper, NormalizerWrapper, PostProcessorWrapper,
    PreTokenizerWrapper,
};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::call_syntax::read_calls;
use super::constraint::{Constraint, Meaning};
use super::error::{Fallible, LocalError};
use super::generation::Generated;
use super::kv_cache::KvCache;
use super::prompt::PromptEncoder;
use super::sampler::TokenSampler;
use super::streamed_text::StreamedText;
use super::token_table::TokenTable;

/// A request that has been checked and tokenised.
pub struct PreparedRequest {
    pub prompt: Vec<u32>,
    /// At least one, and no more than the context has room for.
    pub max_tokens: usize,
    pub sampler: TokenSampler,
    pub constraint: Constraint,
    pub logprobs: Option<Logprobs>,
    pub text: StreamedText,
    pub warnings: Vec<String>,
}

pub struct Logprobs {
    pub table: TokenTable,
    /// How many of the likeliest tokens to give beside each sampled one.
    pub top: usize,
}

pub struct QueuedRequest {
    pub prepared: PreparedRequest,
    pub caller: oneshot::Sender<Result<Generated, LocalError>>,
    /// Counts the request against the queue's limit until it is dropped.
    pub _permit: OwnedSemaphorePermit,
}

impl QueuedRequest {
    pub fn is_abandoned(&self) -> bool {
        self.caller.is_closed()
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

pub struct Sequence<'a> {
    pub cache: KvCache,
    /// The logits of the next token.
    pub logits: Tensor,
    request: QueuedRequest,
    decoder: Decoder<'a>,
    end_ids: &'a [u32],
    /// What the model has written since the marker of its tool calls, if it wrote one.
    calls_json: Option<String>,
    cached_tokens: usize,
    sampled_tokens: usize,
}

pub enum Step {
    /// The model has to read this token next.
    Token(u32),
    End(Finish),
}

#[derive(PartialEq)]
pub enum Finish {
    /// The model wrote an end token or a stop string, or completed its JSON.
    Stopped,
    OutOfTokens,
}

impl<'a> Sequence<'a> {
    pub fn new(
        request: QueuedRequest,
        encoder: &'a PromptEncoder,
        cache: KvCache,
        logits: Tensor,
        cached_tokens: usize,
    ) -> Self {
        let skip_special_tokens = true;
        Self {
            cache,
            logits,
            request,
            decoder: encoder.tokenizer.decode_stream(skip_special_tokens),
            end_ids: &encoder.end_ids,
            calls_json: None,
            cached_tokens,
            sampled_tokens: 0,
        }
    }

    pub fn max_tokens(&self) -> usize {
        self.request.prepared.max_tokens
    }

    pub fn is_abandoned(&self) -> bool {
        self.request.is_abandoned()
    }

    pub fn is_stuck(&self) -> bool {
        self.request.prepared.constraint.is_stuck()
    }

    /// Samples one token.
    pub fn step(&mut self) -> Fallible<Step> {
        let PreparedRequest {
            sampler,
            constraint,
            ..
        } = &mut self.request.prepared;
        let (token, meaning) = constraint.sample(sampler, &self.logits, self.end_ids)?;
        self.sampled_tokens += 1;
        let is_over = match meaning {
            Meaning::End => true,
            Meaning::CallMarker => {
                self.calls_json = Some(String::new());
                false
            }
            Meaning::Content | Meaning::LastContent => {
                let found_stop_string = self.write(token)?;
                found_stop_string || meaning == Meaning::LastContent
            }
        };
        if is_over {
            return Ok(Step::End(Finish::Stopped));
        }
        if self.sampled_tokens >= self.max_tokens() {
            return Ok(Step::End(Finish::OutOfTokens));
        }
        Ok(Step::Token(token))
    }

    /// Adds a token to the calls or to the text. Returns whether a stop string has ended the reply.
    fn write(&mut self, token: u32) -> Fallible<bool> {
        let piece = self.decoder.step(token)?.unwrap_or_default();
        if let Some(json) = &mut self.calls_json {
            json.push_str(&piece);
            return Ok(false);
        }
        let PreparedRequest { text, logprobs, .. } = &mut self.request.prepared;
        if let Some(Logprobs { table, top }) = logprobs {
            text.push_token(table.describe(token, &self.logits, *top)?);
        }
        Ok(text.push(&piece))
    }

    /// Calls that were cut off are left out, since half a call cannot be made.
    pub fn answer(self, finish: Finish) {
        let calls = match &self.calls_json {
            Some(json) if finish == Finish::Stopped => read_calls(json),
            _ => Ok(Vec::new()),
        };
        let calls = match calls {
            Ok(calls) => calls,
            Err(cause) => {
                let message = format!("the embedded model wrote an unreadable tool call: {cause}");
                return self.fail(LocalError::Unavailable(message));
            }
        };
        let prepared = self.request.prepared;
        let (text, tokens) = prepared.text.finish();
        let generated = Generated {
            text,
            calls,
            tokens,
            warnings: prepared.warnings,
            prompt_tokens: prepared.prompt.len() as u64,
            cached_tokens: self.cached_tokens as u64,
            completion_tokens: self.sampled_tokens as u64,
            cut_off: finish == Finish::OutOfTokens,
        };
        let _ = self.request.caller.send(Ok(generated));
    }

    pub fn fail(self, error: LocalError) {
        let _ = self.request.caller.send(Err(error));
    }
}
