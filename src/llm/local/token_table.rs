//! The bytes of every token, which log-probabilities show and grammars are matched against.

use std::sync::Arc;

use candle_core::Tensor;
use candle_nn::ops::log_softmax;
use llguidance::token_bytes_from_tokenizer_json;
use llguidance::toktrie::{ApproximateTokEnv, TokEnv, TokRxInfo, TokTrie};

use super::error::Fallible;
use super::generation::{TokenChoice, TokenLogprob};
use super::prompt::PromptEncoder;

#[derive(Clone)]
pub struct TokenTable(pub TokEnv);

impl TokenTable {
    /// A model may have more logits than its tokenizer has tokens. Those get no bytes, and so fit
    /// no grammar.
    pub fn new(encoder: &PromptEncoder, vocabulary_size: usize) -> Fallible<Self> {
        let tokenizer = serde_json::to_value(&encoder.tokenizer)?;
        let mut tokens = token_bytes_from_tokenizer_json(&tokenizer)?;
        tokens.resize(vocabulary_size, Vec::new());
        let end_id = *encoder.end_ids.first().ok_or("it has no end token")?;
        let trie = TokTrie::from(&TokRxInfo::new(vocabulary_size as u32, end_id), &tokens);
        Ok(Self(Arc::new(ApproximateTokEnv::new(trie))))
    }

    /// `token` and the `count` likeliest tokens, each with its log-probability under `logits`.
    pub fn describe(&self, token: u32, logits: &Tensor, count: usize) -> Fallible<TokenChoice> {
        let logprobs: Vec<f32> = log_softmax(logits, 0)?.to_vec1()?;
        let likelier_first =
            |a: &u32, b: &u32| logprobs[*b as usize].total_cmp(&logprobs[*a as usize]);
        let mut likeliest: Vec<u32> = (0..logprobs.len() as u32).collect();
        if count < likeliest.len() {
            likeliest.select_nth_unstable_by(count, likelier_first);
            likeliest.truncate(count);
        }
        likeliest.sort_by(likelier_first);
        let with_logprob = |token: u32| TokenLogprob {
            bytes: self.bytes(token).to_vec(),
            logprob: logprobs[token as usize],
        };
        Ok(TokenChoice {
            chosen: with_logprob(token),
            likeliest: likeliest.into_iter().map(with_logprob).collect(),
        })
    }

    fn bytes(&self, token: u32) -> &[u8] {
        let bytes = self.0.tok_trie().token(token);
        match bytes {
            [TokTrie::SPECIAL_TOKEN_MARKER, name @ ..] if !name.is_empty() => name,
            _ => bytes,
        }
    }
}
