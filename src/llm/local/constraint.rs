//! Keeps a reply to what the request allows: JSON that follows a schema, or valid tool calls.
//!
//! A reply is text until the model writes the marker of a call, and is calls from then on.

use candle_core::{Device, Tensor};
use llguidance::Matcher;

use super::error::Fallible;
use super::sampler::TokenSampler;

/// A token whose logit is this far under another's is about a fiftieth as likely.
const CLOSE_LOGITS: f32 = 4.0;

#[derive(Default)]
pub struct Constraint {
    /// The grammar that the next token must fit. None while any text will do.
    pub grammar: Option<Matcher>,
    /// Present while the model may still turn to calling tools.
    pub calls: Option<CallOption>,
}

pub struct CallOption {
    pub marker_id: u32,
    /// The grammar of what follows the marker.
    pub grammar: Matcher,
    pub is_required: bool,
}

/// What a token is to the reply.
#[derive(PartialEq)]
pub enum Meaning {
    Content,
    /// It completes the grammar, so nothing can follow it.
    LastContent,
    CallMarker,
    End,
}

impl Constraint {
    /// Picks the next token among those that are allowed.
    pub fn sample(
        &mut self,
        sampler: &mut TokenSampler,
        logits: &Tensor,
        end_ids: &[u32],
    ) -> Fallible<(u32, Meaning)> {
        let mut token = match &self.calls {
            Some(calls) if calls.is_required => calls.marker_id,
            _ => sampler.sample(logits)?,
        };
        if let Some(calls) = self.calls.take_if(|calls| calls.marker_id == token) {
            self.grammar = Some(calls.grammar);
            return Ok((token, Meaning::CallMarker));
        }
        if let Some(grammar) = &mut self.grammar {
            // JSON that has begun cannot give way to a call.
            self.calls = None;
            // Checking one token is far cheaper than checking all, and the model's own choice
            // usually fits.
            if !fits(grammar, token, end_ids)? {
                token = sampler.sample(&only_fitting(grammar, logits)?)?;
            }
            token = avoid_escape(grammar, token, logits)?;
        }
        if end_ids.contains(&token) {
            return Ok((token, Meaning::End));
        }
        if let Some(grammar) = &mut self.grammar {
            grammar.consume_token(token)?;
            if grammar.is_stopped() {
                return Ok((token, Meaning::LastContent));
            }
        }
        Ok((token, Meaning::Content))
    }

    /// Whether the grammar has failed, as when a schema is only a reference to itself or is past
    /// llguidance's limits.
    pub fn is_stuck(&self) -> bool {
        self.grammar.as_ref().is_some_and(Matcher::is_error)
    }

    /// The parts of the schemas that are not enforced.
    pub fn warnings(&mut self) -> Vec<String> {
        let for_calls = self.calls.as_mut().map(|calls| &mut calls.grammar);
        let grammars = self.grammar.iter_mut().chain(for_calls);
        grammars.flat_map(Matcher::grammar_warnings).collect()
    }
}

fn fits(grammar: &mut Matcher, token: u32, end_ids: &[u32]) -> Fallible<bool> {
    if end_ids.contains(&token) {
        return Ok(grammar.is_accepting()?);
    }
    let has_bytes = !grammar.tok_env()?.tok_trie().token(token).is_empty();
    Ok(has_bytes && grammar.validate_tokens(&[token])? == 1)
}

/// `logits`, with no chance left to the tokens that the grammar refuses.
fn only_fitting(grammar: &mut Matcher, logits: &Tensor) -> Fallible<Tensor> {
    let mask = grammar.compute_mask()?;
    let mut logits: Vec<f32> = logits.to_vec1()?;
    for (logit, token) in logits.iter_mut().zip(0..) {
        if !mask.is_allowed(token) {
            *logit = f32::NEG_INFINITY;
        }
    }
    Ok(Tensor::new(logits, &Device::Cpu)?)
}

/// Small models get the digits of an escape wrong: they write `\u00e9` for `à`, and then lose their
/// way. So a token that opens an escape gives way to the likeliest one without a backslash, if that
/// is a close rival and has a character outside ASCII in the same place.
fn avoid_escape(grammar: &mut Matcher, token: u32, logits: &Tensor) -> Fallible<u32> {
    let tokens = grammar.tok_env()?;
    let bytes_of = |token| tokens.tok_trie().token(token);
    let Some(before_escape) = bytes_of(token).strip_suffix(b"\\") else {
        return Ok(token);
    };
    let logits: Vec<f32> = logits.to_vec1()?;
    let least = logits[token as usize] - CLOSE_LOGITS;
    let rivals = (0..)
        .zip(logits)
        .filter(|(rival, logit)| *logit >= least && !bytes_of(*rival).contains(&b'\\'));
    let Some((rival, _)) = rivals.max_by(|(_, a), (_, b)| a.total_cmp(b)) else {
        return Ok(token);
    };
    let rest = bytes_of(rival).strip_prefix(before_escape);
    let is_unescaped = rest
        .and_then(<[u8]>::first)
        .is_some_and(|byte| !byte.is_ascii());
    if is_unescaped && grammar.validate_tokens(&[rival])? == 1 {
        return Ok(rival);
    }
    Ok(token)
}

#[cfg(test)]
mod tests {
    use llguidance::toktrie::ApproximateTokEnv;
    use serde_json::json;

    use super::super::generation::Generation;
    use super::super::grammar::for_schema;
    use super::super::token_table::TokenTable;
    use super::*;

    #[test]
    fn an_escape_gives_way_only_to_a_close_accent_that_fits() {
        let table = TokenTable(ApproximateTokEnv::single_byte_env());
        let accent = "à".as_bytes()[0];
        for (written, rival, gap, expected) in [
            ("\"", accent, 1.0, accent),
            ("\"", accent, 9.0, b'\\'),
            ("\"", b'a', 1.0, b'\\'),
            ("\"\\", accent, 1.0, b'\\'),
        ] {
            let mut grammar = for_schema(&table, &json!({"type": "string"})).unwrap();
            for byte in written.bytes() {
                grammar.consume_token(byte.into()).unwrap();
            }
            let mut logits = vec![0.0_f32; table.0.tok_trie().vocab_size()];
            logits[usize::from(b'\\')] = 20.0;
            logits[usize::from(rival)] = 20.0 - gap;
            let logits = Tensor::new(logits, &Device::Cpu).unwrap();
            let mut constraint = Constraint {
                grammar: Some(grammar),
                calls: None,
            };
            let mut greedy = TokenSampler::new(&Generation::default());
            let (token, _) = constraint.sample(&mut greedy, &logits, &[]).unwrap();
            assert_eq!(token, u32::from(expected), "{written} {rival} {gap}");
        }
    }
}
