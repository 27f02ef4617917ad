//! How sure a model was of its final answer, by the log-probabilities of the tokens that spell it.

use std::ops::Range;

use crate::ballot::{Ballot, Content};
use crate::llm::Completion;

/// A reply of no more tokens is taken to be its answer, however that is spelt.
const BARE_ANSWER_TOKENS: usize = 8;

/// None when the model gave no figures, or when the answer cannot be found among the tokens.
pub fn answer_logprob(reply: &Completion, ballot: &Ballot) -> Option<f64> {
    let scored = reply.logprobs.as_ref()?.scored_text()?;
    let text = scored.bytes.as_slice();
    let span = match &ballot.content {
        Content::Essay | Content::Refusal | Content::Nothing => return None,
        // All that follows the reasoning is the answer.
        Content::Object(_) | Content::Code(_) | Content::Sentence(_) => {
            last_mention(text, reply.visible_text())
        }
        Content::Value(_) | Content::Words(_) | Content::Exact(_) => {
            last_mention(text, ballot.content.answer()?)
        }
    };
    let whole = (scored.token_count() <= BARE_ANSWER_TOKENS).then_some(0..text.len());
    Some(scored.logprob_of(span.or(whole)?))
}

/// An answer is known in its canonical form, so only its letters and digits are looked for: `1250`
/// is found in `$1,250`. Case counts at first, which tells the option `A` from the word `a`.
fn last_mention(text: &[u8], answer: &str) -> Option<Range<usize>> {
    let wanted: Vec<u8> = answer.bytes().filter(is_in_word).collect();
    if wanted.is_empty() {
        return None;
    }
    let places: Vec<usize> = (0..text.len())
        .filter(|place| is_in_word(&text[*place]))
        .collect();
    let find = |is_same: fn(&u8, &u8) -> bool| {
        let mut spans = places.windows(wanted.len()).rev().filter_map(|window| {
            let mut pairs = window.iter().zip(&wanted);
            let is_match = pairs.all(|(place, byte)| is_same(&text[*place], byte));
            is_match.then(|| window[0]..window[window.len() - 1] + 1)
        });
        spans.find(|span| stands_alone(text, span))
    };
    find(u8::eq).or_else(|| find(u8::eq_ignore_ascii_case))
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

/// Whether the span is no part of a longer word or number. A unit may touch a number, as in `5km`.
fn stands_alone(text: &[u8], span: &Range<usize>) -> bool {
    let continues = |edge: u8, neighbour: Option<&u8>| match neighbour {
        Some(next) if edge.is_ascii_digit() => next.is_ascii_digit(),
        Some(next) => next.is_ascii_alphanumeric(),
        None => false,
    };
    !continues(text[span.start], text[..span.start].last())
        && !continues(text[span.end - 1], text.get(span.end))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::strategy::{Reading, read};

    /// The tokens are parted by `|`. Token number `n`, from 0, has the log-probability -2^n.
    async fn logprob_in(tokens: &str) -> Option<f64> {
        let scored = tokens.split('|').zip(0..);
        let content: Vec<_> = scored
            .map(|(token, n)| json!({"token": token, "logprob": -(2_f64.powi(n))}))
            .collect();
        let reply = Completion {
            text: tokens.replace('|', ""),
            logprobs: serde_json::from_value(json!({"content": content})).unwrap(),
            ..Completion::default()
        };
        let reader = Reading::default().reader().unwrap();
        answer_logprob(&reply, &read(&reader, &reply).await.unwrap())
    }

    #[tokio::test]
    async fn only_the_tokens_of_the_final_answer_count() {
        assert_eq!(logprob_in("The answer is $|1|,|250|.").await, Some(-14.0));
        assert_eq!(
            logprob_in("25 + 25 = 50. Answer: |50|\nNot 500.").await,
            Some(-2.0)
        );
        assert_eq!(
            logprob_in("The answer is (|A|), a fine one.").await,
            Some(-2.0)
        );
        assert_eq!(
            logprob_in(r#"<think>Hm.</think>|{"a": 1,| "b": 2}"#).await,
            Some(-6.0)
        );
        assert_eq!(logprob_in("I cannot| tell.").await, None);
    }
}
